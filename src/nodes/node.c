/*
 * node.c
 *	  The SkewJoin and MapJoin nodes.  MapJoin is the same with no hot keys.
 *
 * The algorithm is in join/join.c.  The node runs its children itself, without
 * ExecScan(), so in an EvalPlanQual recheck it simply joins the rows that they
 * return, as the built-in joins do.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "miscadmin.h"

#include "nodes/activity.h"
#include "nodes/node.h"
#include "settings.h"

NodeActivity node_activity;

static pg_noinline bool
refill(JoinNode *node)
{
	const Matches *matches = join_next(node->joiner);

	if (matches)
		output_fill(&node->output, &node->joiner->common, matches);
	return matches != NULL;
}

/*
 * Put a plain node's next rows in the batch, where they are valid until the
 * next call; false at the end.
 */
bool
join_node_fill(JoinNode *node, Batch *batch)
{
	const Matches *matches = join_next(node->joiner);

	if (matches)
		output_fill_batch(&node->output, &node->joiner->common, matches, batch);
	return matches != NULL;
}

static TupleTableSlot *
exec_plain(PlanState *state)
{
	JoinNode *node = (JoinNode *) state;

	if (unlikely(node->output.remaining == 0) && !refill(node))
		return NULL;
	return output_next(&node->output);
}

static TupleTableSlot *
exec_general(CustomScanState *css)
{
	JoinNode *node = (JoinNode *) css;
	PlanState *state = &css->ss.ps;
	ExprContext *econtext = state->ps_ExprContext;
	TupleTableSlot *slot;

	while ((slot = exec_plain(state)) != NULL)
	{
		int position = node->plan.ncolumns[INPUT_OUTER] + node->plan.ncolumns[INPUT_INNER];
		ListCell *cell;

		CHECK_FOR_INTERRUPTS();
		ResetExprContext(econtext);
		econtext->ecxt_scantuple = slot;
		if (!ExecQual(state->qual, econtext))
		{
			InstrCountFiltered1(node, 1);
			continue;
		}

		foreach(cell, node->computed)
		{
			Datum value = ExecEvalExprSwitchContext(lfirst(cell), econtext,
													&slot->tts_isnull[position]);

			/* Several expressions may read it, so none may change it in place. */
			slot->tts_values[position] = MakeExpandedObjectReadOnly(
				value, slot->tts_isnull[position],
				TupleDescAttr(slot->tts_tupleDescriptor, position)->attlen);
			position++;
		}
		return state->ps_ProjInfo ? ExecProject(state->ps_ProjInfo) : slot;
	}
	return NULL;
}

static void
begin_join(CustomScanState *css, EState *estate, int eflags)
{
	JoinNode *node = (JoinNode *) css;
	CustomScan *scan = (CustomScan *) css->ss.ps.plan;

	node->plan = join_plan_load(scan);
	node->topk = node->plan.is_mapjoin ? 0 : skewjoin_topk_num;

	for (JoinInput i = INPUT_OUTER; i < NUM_INPUTS; i++)
	{
		Input *input = &node->inputs[side_of_input(&node->plan, i)];
		PlanState **child = i == INPUT_OUTER ? &outerPlanState(css) : &innerPlanState(css);

		/* The held side is kept across rescans that change nothing. */
		*child = ExecInitNode(i == INPUT_OUTER ? outerPlan(scan) : innerPlan(scan), estate,
							  i == node->plan.held ? eflags & ~EXEC_FLAG_REWIND : eflags);
		input->plan = *child;
		if (!node->plan.is_mapjoin && i == node->plan.skewed)
		{
			TopkNode *topk = (TopkNode *) input->plan;

			topk->join = node;
			input->wrapper = input->plan;
			input->plan = outerPlanState(topk);
		}
	}

	/* Even plain EXPLAIN needs these, to find their subplans. */
	node->filter = ExecInitQual(node->plan.filter, &css->ss.ps);
	node->computed = ExecInitExprList(node->plan.computed, &css->ss.ps);
	if (eflags & EXEC_FLAG_EXPLAIN_ONLY)
		return;

	join_node_setup(node);
	join_nodes_started++;
	node_activity.started++;
	if (join_node_is_plain(node))
		css->ss.ps.ExecProcNode = exec_plain;
}

static void
end_join(CustomScanState *css)
{
	JoinNode *node = (JoinNode *) css;

	if (node->joiner)
		join_destroy(node->joiner);
	ExecEndNode(outerPlanState(css));
	ExecEndNode(innerPlanState(css));
}

/* Keys are computed by the children, so only the held child's parameters bear on the held side. */
static void
rescan_join(CustomScanState *css)
{
	JoinNode *node = (JoinNode *) css;
	PlanState *held = node->plan.held == INPUT_OUTER ? outerPlanState(css) : innerPlanState(css);

	join_restart(node->joiner, held->chgParam != NULL);
	node->output.remaining = 0;
	if (node->aggregation)
		aggregation_restart(node->aggregation);
	if (node->joiner->stage == STAGE_BUILD)
		input_rescan(&node->inputs[HELD]);
	input_rescan(&node->inputs[STREAMED]);
}

static const CustomExecMethods exec_methods = {
	.BeginCustomScan = begin_join,
	.ExecCustomScan = exec_general,
	.EndCustomScan = end_join,
	.ReScanCustomScan = rescan_join,
	.EstimateDSMCustomScan = parallel_estimate,
	.InitializeDSMCustomScan = parallel_initialize,
	.ReInitializeDSMCustomScan = parallel_reinitialize,
	.InitializeWorkerCustomScan = parallel_initialize_worker,
	.ShutdownCustomScan = parallel_shutdown,
	.ExplainCustomScan = explain_join,
	.CustomName = "SkewJoin",
};

JoinNode *
as_join_node(PlanState *state)
{
	return IsA(state, CustomScanState) && ((CustomScanState *) state)->methods == &exec_methods ?
			   (JoinNode *) state :
			   NULL;
}

static Node *
create_join_state(CustomScan *scan)
{
	CustomScanState *css = (CustomScanState *) newNode(sizeof(JoinNode), T_CustomScanState);

	css->methods = &exec_methods;
	return (Node *) css;
}

const CustomScanMethods skewjoin_methods = {"SkewJoin", create_join_state};
const CustomScanMethods mapjoin_methods = {"MapJoin", create_join_state};
