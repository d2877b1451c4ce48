/*
 * team.h
 *	  What the processes of one join share.  A serial join is a team of one,
 *	  whose "shared" state is in private memory.
 */
#ifndef SKEWJOIN_TEAM_H
#define SKEWJOIN_TEAM_H

#include "storage/barrier.h"
#include "storage/condition_variable.h"
#include "storage/sharedfileset.h"

#include "batch/key.h"
#include "store/segment.h"
#include "store/spill.h"

/* The steps of building the held side.  All members wait for each to end. */
typedef enum BuildPhase
{
	BUILD_COLLECT, /* read the input into private blocks */
	BUILD_ARRANGE, /* one member chooses memory or disk, and allocates */
	BUILD_DEPOSIT, /* move the blocks there */
	BUILD_SORT,	   /* sort each partition that is in memory */
	BUILD_DONE
} BuildPhase;

/* A serial join uses only the last field. */
typedef struct PartitionTotals
{
	uint64 nrows;
	Size bytes;			  /* unless spilled */
	uint64 largest_group; /* estimated */
	int area;			  /* where its run is: the team's room, or a segment */
	Size offset;
	Size deposited;
	int nslices; /* see task.c */
} PartitionTotals;

/* All of these start each execution zeroed. */
typedef struct Attendance
{
	int npresent; /* members that have entered, and not yet returned their last row */
	bool over;
} Attendance;

typedef struct BuildProgress
{
	bool claimed; /* an input that is not partial has its reader */
	bool spilled;
	bool has_null_key;
	Size most_private; /* the most that one member holds in blocks */
	Size memory_size;  /* of the runs or the Bloom filter */
	bool in_room;	   /* rather than in segments */
	int next_to_sort;
} BuildProgress;

typedef struct StreamProgress
{
	bool claimed;
	int nstreaming;
	bool finished;	  /* the input is exhausted; no member may start on it */
	bool tasks_ready; /* and what is left has been divided up */
	bool abandoned;	  /* a member stopped midway, so there will be no tasks */
	int next_partition;
	int next_task;
} StreamProgress;

typedef struct TeamShape
{
	int nmembers;
	int bits;  /* of a word that choose its partition */
	Size room; /* for a small held side */
} TeamShape;

typedef struct TeamShared
{
	TeamShape shape;
	dsm_handle home; /* the segment that this is in */
	Barrier barrier;
	ConditionVariable tasks_ready;
	SharedFileSet fileset;
	SegmentSet segments;
	pg_atomic_uint64 pulse; /* advances while any member is streaming */

	slock_t lock; /* protects the rest, where a phase does not */
	Attendance attendance;
	BuildProgress build;
	StreamProgress stream;
	PartitionTotals partitions[FLEXIBLE_ARRAY_MEMBER];
	/* Chain chains[NUM_SIDES][partitions][nmembers] follows, and then the room */
} TeamShared;

typedef struct Team
{
	TeamShared *shared;
	int member;					 /* the leader is 0 */
	SpillFile *files[NUM_SIDES]; /* of every member */
} Team;

extern Size team_size(TeamShape shape);
extern void team_create(TeamShared *shared, TeamShape shape, dsm_segment *home);
extern char *team_room(TeamShared *shared);
extern void team_attach(Team *team, TeamShared *shared, int member, MemoryContext context);
extern void team_detach(Team *team);
extern void team_reset(Team *team);
extern void team_reset_stream(Team *team);
extern void team_release(Team *team);
extern bool team_enter(Team *team);
extern void team_leave(Team *team);
extern BuildPhase team_enter_build(Team *team);
extern bool team_synchronize(Team *team);
extern void team_leave_build(Team *team);
extern bool team_claim(Team *team, bool *claimed);
extern Pile team_pile(const Team *team, Side side, int partition);

static inline bool
team_is_parallel(const Team *team)
{
	return team->shared && team->shared->shape.nmembers > 1;
}

static inline SpillFile *
team_own_file(const Team *team, Side side)
{
	return &team->files[side][team->member];
}

#endif /* SKEWJOIN_TEAM_H */
