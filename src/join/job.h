/*
 * job.h
 *	  Cutting a member's tasks into jobs that can be merged within its memory.
 */
#ifndef SKEWJOIN_JOB_H
#define SKEWJOIN_JOB_H

#include "join/piece.h"
#include "join/task.h"

/* A task, or a part of one.  All its streamed rows pass by each piece of its held ones. */
typedef struct Job
{
	int partition;
	Pile piles[NUM_SIDES]; /* the held one is empty if its rows are resident */
	Slice slice;
	JoinRule rule;
	int skip;	   /* leading bits that all its words share */
	bool one_word; /* so that repartitioning cannot help */
	Size piece_size;
	Size settled_size; /* of a bit for each streamed row; zero if they need none */
} Job;

typedef struct Jobs
{
	Held *held;
	MemoryContext context;
	BatchReader *batches; /* the merge's, which are idle between jobs */
	PieceReader *pieces;
	Job whole;	 /* that the latest job is, or is a slice of */
	int nslices; /* zero if it needs no work */
	int next_slice;
	List *repartitions; /* with parts still to do, innermost last */
	SpillFile file;		/* of their rows */
} Jobs;

extern bool jobs_next(Jobs *jobs, Job *job);

#endif /* SKEWJOIN_JOB_H */
