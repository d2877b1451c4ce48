/*
 * common.h
 *	  What all the stages of a join know about it.
 *
 * Some words have one meaning throughout this folder:
 *
 *	  group		the held rows that have one word
 *	  hit		a streamed row, and the group that has its word
 *	  run		a partition's held rows, sorted by word
 *	  pile		a partition's rows of one side on disk: a chain of blocks from each member
 *	  piece		as much of a held pile as fits in memory, made into a run
 *	  slice		every n'th row of a streamed pile
 *	  task		a slice to be joined with its held rows, by any member
 *	  member	one of the processes that run a join together
 */
#ifndef SKEWJOIN_COMMON_H
#define SKEWJOIN_COMMON_H

#include "join/run.h"
#include "join/spec.h"

/* For EXPLAIN, over all executions. */
typedef struct RowCounts
{
	/* Rows of the sampled side. */
	uint64 keyed;
	uint64 hot;
	uint64 null_keyed;

	/* Streamed rows that were not hot, by how they met the held side. */
	uint64 merged;	  /* after a trip to disk */
	uint64 sought;	  /* in a run in memory */
	uint64 addressed; /* in an array of dense keys */

	uint64 sieved; /* rows beneath the streamed source that the key filter removed */
	double spared; /* pairs that weights stood in for; they can pass any integer */
} RowCounts;

/* Only the team's state and the counts change once the join is created. */
typedef struct JoinCommon
{
	JoinSpec spec;
	MemoryContext context;
	int capacity; /* of every batch */
	Keys keys;
	RowLayout layouts[NUM_SIDES];
	Bitmapset *stored_keys[NUM_SIDES]; /* the key columns, unless the keys are exact */
	const Search *search;			   /* NULL unless the spec has terms */
	Team *team;
	RowCounts counts;
} JoinCommon;

/* A batch with its words, and its rows by whether they can match. */
typedef struct HashedBatch
{
	Batch *batch;
	Selection keyed;
	Selection null_keyed;
} HashedBatch;

extern void common_init(JoinCommon *join, const JoinSpec *spec);
extern Bitmapset *stored_columns(const JoinCommon *join, Side side);
extern void common_init_layout(const JoinCommon *join, Side side, RowLayout *layout);
extern Batch *common_create_batch(const JoinCommon *join, Side side, const Bitmapset *columns);
extern HashedBatch hashed_batch_create(Batch *batch);

static inline Size
join_share(const JoinCommon *join, Share share)
{
	return budget_share(join->spec.memory_limit, share);
}

static inline void *
join_alloc(const JoinCommon *join, MemoryContext context, Size size)
{
	return budget_alloc(join->spec.budget, context, size);
}

#endif /* SKEWJOIN_COMMON_H */
