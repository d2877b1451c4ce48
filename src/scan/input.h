/*
 * input.h
 *	  Reading a child plan in batches.
 */
#ifndef SKEWJOIN_INPUT_H
#define SKEWJOIN_INPUT_H

#include "scan/pages.h"
#include "store/budget.h"

typedef struct Input
{
	PlanState *plan;
	PlanState *wrapper; /* the topk_agg above it, if any */
	Bitmapset *wanted;	/* columns that are read */
	bool is_kept;		/* whole batches are copied, so they must be small in bytes too */
	Budget *budget;

	/* The node that rows come from: the plan, or a child of its Append. */
	PlanState *source;
	MemoryContext source_context;
	PageReader *pages; /* if neither is set, it is read row by row */
	struct JoinNode *join;
	bool source_ended;

	MemoryContext copies; /* of the current batch's values */
	int batch_rows;
} Input;

extern bool input_read(Input *input, Batch *batch);
extern void input_rescan(Input *input);

#endif /* SKEWJOIN_INPUT_H */
