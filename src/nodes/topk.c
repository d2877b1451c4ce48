/*
 * topk.c
 *	  The topk_agg node, which marks the input in which hot keys are sought.
 *
 * Like Hash under Hash Join, it is driven by its parent: the join takes whole
 * batches from the plan below and samples their words (join/skew.c), which it
 * has to compute anyway.  The node's part is to show that in EXPLAIN.
 */
#include "postgres.h"

#include "executor/executor.h"

#include "nodes/node.h"

static void
begin_topk(CustomScanState *css, EState *estate, int eflags)
{
	outerPlanState(css) = ExecInitNode(outerPlan(css->ss.ps.plan), estate, eflags);
}

static TupleTableSlot *
exec_topk(CustomScanState *css)
{
	elog(ERROR, "topk_agg node does not support ExecProcNode call convention");
}

static void
end_topk(CustomScanState *css)
{
	ExecEndNode(outerPlanState(css));
}

static void
rescan_topk(CustomScanState *css)
{
	PlanState *child = outerPlanState(css);

	if (child->chgParam == NULL)
		ExecReScan(child);
}

static const CustomExecMethods exec_methods = {
	.BeginCustomScan = begin_topk,
	.ExecCustomScan = exec_topk,
	.EndCustomScan = end_topk,
	.ReScanCustomScan = rescan_topk,
	.ExplainCustomScan = explain_topk,
	.CustomName = "topk_agg",
};

static Node *
create_topk_state(CustomScan *scan)
{
	CustomScanState *css = (CustomScanState *) newNode(sizeof(TopkNode), T_CustomScanState);

	css->methods = &exec_methods;
	return (Node *) css;
}

const CustomScanMethods topk_methods = {"topk_agg", create_topk_state};
