/*
 * join.h
 *	  The join itself, apart from any plan node.
 */
#ifndef SKEWJOIN_JOIN_H
#define SKEWJOIN_JOIN_H

#include "join/merge.h"
#include "join/skew.h"
#include "join/stream.h"

typedef enum JoinStage
{
	STAGE_START,
	STAGE_COLLECT,
	STAGE_SETTLE,
	STAGE_START_STREAM,
	STAGE_READ,
	STAGE_PROMOTE, /* change the hot keys, before the latest batch is routed */
	STAGE_PAIRS,
	STAGE_END_STREAM,
	STAGE_AWAIT_TASKS,
	STAGE_MERGE,
	STAGE_FINISH,
	STAGE_DONE
} JoinStage;

typedef struct Joiner
{
	JoinCommon common;
	JoinStage stage;
	Batch *views[NUM_SIDES]; /* of the sources' batches, with words */
	HashedBatch latest;
	Held held;
	Skew skew;
	Front front;
	Matcher matcher;
	Reducer *reducer; /* or NULL */
	Stream stream;
	Merge merge;
	uint64 peak_disk;
} Joiner;

extern int join_capacity(Size memory_limit, int ncolumns);
extern Joiner *join_create(const JoinSpec *spec);
extern bool join_collect(Joiner *joiner, uint64 max_rows);
extern bool join_next(Joiner *joiner);
extern bool join_restart(Joiner *joiner, bool held_changed);
extern void join_measure(Joiner *joiner);
extern void join_destroy(Joiner *joiner);

#endif /* SKEWJOIN_JOIN_H */
