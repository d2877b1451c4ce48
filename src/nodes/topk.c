/*
 * topk.c
 *	  The topk_agg node, which marks the input in which hot keys are sought.
 *
 * It passes rows and batches through.  The join above samples their words
 * (join/skew.c), which it has to compute anyway, and the node's part is to show
 * that in EXPLAIN.
 */
#include "postgres.h"

#include "executor/executor.h"

#include "nodes/join_node.h"

static void
begin_topk(CustomScanState *css, EState *estate, int eflags)
{
	outerPlanState(css) = ExecInitNode(outerPlan(css->ss.ps.plan), estate, eflags);

	/* It returns the child's own rows, with the computed keys that its target list leaves out. */
	css->ss.ps.ps_ResultTupleDesc = ExecGetResultType(outerPlanState(css));
	css->ss.ps.resultopsset = true;
	css->ss.ps.resultops = ExecGetResultSlotOps(outerPlanState(css), &css->ss.ps.resultopsfixed);
}

static TupleTableSlot *
exec_topk(CustomScanState *css)
{
	return ExecProcNode(outerPlanState(css));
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

static BatchSource *
open_topk(CustomScanState *css, const SourceRequest *request)
{
	return scan_open(outerPlanState(css), request);
}

static bool
topk_has_batches(CustomScanState *css)
{
	return scan_has_batches(outerPlanState(css));
}

static const BatchNodeMethods exec_methods = {
	.custom = {.CustomName = batch_node_name,
			   .BeginCustomScan = begin_topk,
			   .ExecCustomScan = exec_topk,
			   .EndCustomScan = end_topk,
			   .ReScanCustomScan = rescan_topk,
			   .ExplainCustomScan = explain_topk},
	.open = open_topk,
	.has_batches = topk_has_batches,
};

static Node *
create_topk_state(CustomScan *scan)
{
	CustomScanState *css = (CustomScanState *) newNode(sizeof(TopkNode), T_CustomScanState);

	css->methods = &exec_methods.custom;
	return (Node *) css;
}

const CustomScanMethods topk_methods = {"topk_agg", create_topk_state};
