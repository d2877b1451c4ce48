/*
 * join_node.c
 *	  The SkewJoin and MapJoin nodes.  MapJoin is the same with no hot keys.
 *
 * The algorithm is in join/join.c.  Starting a node costs next to nothing, as
 * it may never run: all else waits until its rows are asked for.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"

#include "nodes/join_node.h"
#include "settings.h"

/* Replace references to the scan tuple's computed columns, which no batch has. */
static Node *
inline_computed(Node *node, void *context)
{
	const JoinPlan *plan = context;
	int ninputs = plan->ncolumns[INPUT_OUTER] + plan->ncolumns[INPUT_INNER];

	if (node && IsA(node, Var) && castNode(Var, node)->varattno > ninputs)
		return list_nth(plan->computed, castNode(Var, node)->varattno - ninputs - 1);
	return expression_tree_mutator(node, inline_computed, context);
}

static void
begin_child(JoinNode *node, JoinInput input, Plan *plan, int eflags)
{
	PlanState *state = join_node_state(node);
	PlanState *child;

	/* The held side is kept across rescans that change nothing. */
	child = ExecInitNode(plan, state->state,
						 input == node->plan.held ? eflags & ~EXEC_FLAG_REWIND : eflags);
	if (!node->plan.is_mapjoin && input == node->plan.skewed)
		((TopkNode *) child)->join = node;
	node->children[input].state = child;
	*(input == INPUT_OUTER ? &outerPlanState(state) : &innerPlanState(state)) = child;
}

static void
begin_join(CustomScanState *css, EState *estate, int eflags)
{
	JoinNode *node = (JoinNode *) css;
	CustomScan *scan = castNode(CustomScan, css->ss.ps.plan);
	List *target_list = scan->scan.plan.targetlist;

	node->plan = join_plan_load(scan);
	node->held = node->plan.held;
	node->topk = node->plan.is_mapjoin ? 0 : skewjoin_topk_num;
	node->budget.limit = get_hash_memory_limit();
	begin_child(node, INPUT_OUTER, outerPlan(scan), eflags);
	begin_child(node, INPUT_INNER, innerPlan(scan), eflags);
	if (scan->custom_plans)
		lookups_begin(node, linitial(scan->custom_plans), eflags);

	if (node->plan.computed)
		target_list = (List *) inline_computed((Node *) target_list, &node->plan);
	batch_node_begin(&node->base, target_list, join_source_open);

	/* This checks privileges, and finds the subplans that even plain EXPLAIN shows. */
	node->compiled_filter = ExecInitQual(node->plan.filter, &css->ss.ps);
	node->one_time_filter = ExecInitQual(node->plan.one_time_filter, &css->ss.ps);
	join_check_key_privileges(&node->plan);
}

static void
end_join(CustomScanState *css)
{
	JoinNode *node = (JoinNode *) css;

	if (node->base.raw)
		source_close(node->base.raw);
	ExecEndNode(outerPlanState(css));
	ExecEndNode(innerPlanState(css));
	ExecEndNode(node->lookups.join);
	if (node->budget.context)
		MemoryContextDelete(node->budget.context);
}

static void
rescan_join(CustomScanState *css)
{
	JoinNode *node = (JoinNode *) css;

	batch_node_rescan(&node->base);
	if (node->lookups.join)
		lookups_rescan(node);
	if (!whole_restart(node))
		join_child_rescan(&node->children[node->held]);
	join_child_rescan(&node->children[!node->held]);
}

static const BatchNodeMethods exec_methods = {
	.custom = {.CustomName = batch_node_name,
			   .BeginCustomScan = begin_join,
			   .ExecCustomScan = batch_node_exec,
			   .EndCustomScan = end_join,
			   .ReScanCustomScan = rescan_join,
			   .EstimateDSMCustomScan = join_estimate_dsm,
			   .InitializeDSMCustomScan = join_initialize_dsm,
			   .ReInitializeDSMCustomScan = join_reinitialize_dsm,
			   .InitializeWorkerCustomScan = join_initialize_worker,
			   .ShutdownCustomScan = join_shutdown,
			   .ExplainCustomScan = explain_join},
	.open = batch_node_open,
	.has_batches = batch_node_has_batches,
};

static Node *
create_join_state(CustomScan *scan)
{
	CustomScanState *css = (CustomScanState *) newNode(sizeof(JoinNode), T_CustomScanState);

	css->methods = &exec_methods.custom;
	return (Node *) css;
}

const CustomScanMethods skewjoin_methods = {"SkewJoin", create_join_state};
const CustomScanMethods mapjoin_methods = {"MapJoin", create_join_state};
