/*
 * merge.h
 *	  The cold path's second half: merging postponed rows with their partition.
 */
#ifndef SKEWJOIN_MERGE_H
#define SKEWJOIN_MERGE_H

#include "join/job.h"
#include "join/reduce.h"

typedef enum MergeState
{
	MERGE_NEXT_JOB,
	MERGE_NEXT_PIECE,
	MERGE_NEXT_BATCH,
	MERGE_PAIRS,
	MERGE_UNMATCHED_STREAMED,
	MERGE_FLUSH, /* the reducer, before the piece goes */
	MERGE_UNMATCHED_HELD
} MergeState;

typedef struct Merge
{
	Held *held;
	Matcher *matcher;
	Reducer *reducer;
	MemoryContext context; /* NULL until there is something to merge */
	MergeState state;
	Jobs jobs;
	Job job;

	/* The held rows. */
	PieceReader pieces;
	bool has_more_pieces;
	Run run;
	uint32 position; /* in the run, when looking for unmatched rows */

	/* The streamed rows, which come in the same order for every piece. */
	BatchReader batches;
	Batch *batch;
	uint8 *settled;	  /* a bit for each that has matched in an earlier piece; or NULL */
	uint64 first_row; /* of the batch, among them */
	bool any_open;	  /* some row has passed this piece and is still without a match */
} Merge;

extern bool merge_next(Merge *merge);
extern void merge_reset(Merge *merge);

#endif /* SKEWJOIN_MERGE_H */
