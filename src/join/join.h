/*
 * join.h
 *	  The join itself, apart from any plan node.
 */
#ifndef SKEWJOIN_JOIN_H
#define SKEWJOIN_JOIN_H

#include "join/merge.h"
#include "join/stream.h"

typedef enum JoinStage
{
	STAGE_BUILD,
	STAGE_START_STREAM,
	STAGE_READ,
	STAGE_PAIRS,
	STAGE_AWAIT_TASKS,
	STAGE_MERGE,
	STAGE_FINISH,
	STAGE_DONE
} JoinStage;

typedef struct Joiner
{
	JoinCommon common;
	JoinStage stage;
	Held held;
	Skew skew;
	Matcher matcher;
	Stream stream;
	Merge merge;
	bool executed;
	uint64 peak_disk;
} Joiner;

extern Joiner *join_create(const JoinSpec *spec);
extern const Matches *join_next(Joiner *joiner);
extern void join_restart(Joiner *joiner, bool held_changed);
extern void join_measure(Joiner *joiner);
extern void join_leave_team(Joiner *joiner);
extern void join_destroy(Joiner *joiner);

#endif /* SKEWJOIN_JOIN_H */
