/*
 * feed.c
 *	  The SkewFeed node, through which a join passes outer rows to its lookups.
 *
 * It has no child and no state: the join above decides what it returns, and
 * rescans the real input.
 */
#include "postgres.h"

#include "executor/executor.h"

#include "nodes/feed.h"
#include "nodes/joinplan.h"

typedef struct FeedNode
{
	CustomScanState css;
	FeedRow next_row;
	void *arg;
} FeedNode;

static void
begin_feed(CustomScanState *css, EState *estate, int eflags)
{
	Assert(css->ss.ps.qual == NULL);
}

static TupleTableSlot *
exec_feed(CustomScanState *css)
{
	FeedNode *node = (FeedNode *) css;
	TupleTableSlot *slot = ExecClearTuple(css->ss.ss_ScanTupleSlot);

	return node->next_row(node->arg, slot) ? ExecStoreVirtualTuple(slot) : NULL;
}

static void
do_nothing(CustomScanState *css)
{
}

static const CustomExecMethods exec_methods = {
	.BeginCustomScan = begin_feed,
	.ExecCustomScan = exec_feed,
	.EndCustomScan = do_nothing,
	.ReScanCustomScan = do_nothing,
	.CustomName = "SkewFeed",
};

/* The planner may have put a Result between the join and its feed. */
void
feed_connect(PlanState *lookups, FeedRow next_row, void *arg)
{
	FeedNode *node;

	while (outerPlanState(lookups))
		lookups = outerPlanState(lookups);
	node = (FeedNode *) castNode(CustomScanState, lookups);
	Assert(node->css.methods == &exec_methods);
	node->next_row = next_row;
	node->arg = arg;
}

static Node *
create_feed_state(CustomScan *scan)
{
	CustomScanState *css = (CustomScanState *) newNode(sizeof(FeedNode), T_CustomScanState);

	css->methods = &exec_methods;
	return (Node *) css;
}

const CustomScanMethods feed_methods = {"SkewFeed", create_feed_state};
