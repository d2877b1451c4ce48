/*
 * agg_node.c
 *	  The SkewAgg node.  The algorithm is in aggregate/aggregator.c.
 *
 * In a parallel plan each process aggregates its own rows in a partial node, and a
 * final node above the Gather merges their states.  The partial node is parallel
 * aware only so that workers can report their memory and disk.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"

#include "aggregate/aggregator.h"
#include "aggregate/method.h"
#include "nodes/agg_plan.h"
#include "nodes/batch_node.h"
#include "nodes/explain_input.h"

typedef struct AggNode
{
	BatchNode base;
	AggPlan plan;
	Aggregator *aggregator; /* NULL until rows are first asked for */

	int nworkers;
	AggregatorUsage *shared_usage; /* one for each worker; in a worker, its own */
	AggregatorUsage workers_usage; /* the leader's copy of their total */
} AggNode;

static BatchSource *
open_aggregator(BatchNode *base, const Bitmapset *wanted, const Measures *measures)
{
	AggNode *node = (AggNode *) base;
	PlanState *state = &base->css.ss.ps;
	AggregatorSpec spec = {
		.owner = state,
		.input_desc = ExecGetResultType(outerPlanState(state)),
		.output_desc = base->css.ss.ss_ScanTupleSlot->tts_tupleDescriptor,
		.wanted = wanted,
		.key_columns = node->plan.key_columns,
		.key_operators = node->plan.key_operators,
		.aggrefs = node->plan.aggrefs,
		.always_has_row = !node->plan.is_grouped && !DO_AGGSPLIT_SKIPFINAL(node->plan.split),
		.open_input = scan_open,
	};

	node->aggregator = aggregator_create(&spec, get_hash_memory_limit());
	return aggregator_source(node->aggregator);
}

/* What the node evaluates on its input. */
static List *
argument_expressions(const AggPlan *plan)
{
	List *expressions = NIL;
	ListCell *cell;
	ListCell *argument;

	foreach(cell, plan->aggrefs)
	{
		const Aggref *aggref = lfirst_node(Aggref, cell);

		foreach(argument, aggref->args)
			expressions = lappend(expressions, lfirst_node(TargetEntry, argument)->expr);
		if (aggref->aggfilter)
			expressions = lappend(expressions, aggref->aggfilter);
	}
	return expressions;
}

/* The server checks privileges at this point, whether or not any row will come. */
static void
check_privileges(const AggPlan *plan)
{
	ListCell *cell;

	foreach(cell, plan->aggrefs)
		aggregate_check_privileges(lfirst_node(Aggref, cell));
	foreach(cell, argument_expressions(plan))
		if (!IsA(lfirst(cell), Var))
			ExecInitExpr(lfirst(cell), NULL);
}

static void
begin_agg(CustomScanState *css, EState *estate, int eflags)
{
	AggNode *node = (AggNode *) css;
	CustomScan *scan = castNode(CustomScan, css->ss.ps.plan);

	node->plan = agg_plan_load(scan);
	if (node->plan.key_columns != NIL)
		eflags &= ~EXEC_FLAG_REWIND;
	outerPlanState(css) = ExecInitNode(outerPlan(scan), estate, eflags);
	check_privileges(&node->plan);
	batch_node_begin(&node->base, scan->scan.plan.targetlist, open_aggregator);
}

static void
end_agg(CustomScanState *css)
{
	AggNode *node = (AggNode *) css;

	if (node->aggregator)
		aggregator_destroy(node->aggregator);
	ExecEndNode(outerPlanState(css));
}

/*
 * Like a hashed Agg, keep the groups if nothing that they depend on has changed.
 * The server's other strategies read their input again, which shows if that is
 * volatile, so we do the same in the cases where it must use those.
 */
static bool
can_repeat(const AggNode *node)
{
	const PlanState *state = &node->base.css.ss.ps;
	ListCell *cell;

	if (node->plan.key_columns == NIL || outerPlanState(state)->chgParam != NULL ||
		!aggregator_can_repeat(node->aggregator))
		return false;
	foreach(cell, node->plan.aggrefs)
		if (lfirst_node(Aggref, cell)->aggdistinct != NIL)
			return false;
	return !bms_overlap(state->chgParam, pull_paramids((Expr *) node->plan.aggrefs));
}

static void
rescan_agg(CustomScanState *css)
{
	AggNode *node = (AggNode *) css;

	if (node->aggregator == NULL || !can_repeat(node))
	{
		if (node->aggregator)
			aggregator_reset(node->aggregator);
		if (outerPlanState(css)->chgParam == NULL)
			ExecReScan(outerPlanState(css));
	}
	batch_node_rescan(&node->base);
}

static Size
estimate_shared(CustomScanState *css, ParallelContext *pcxt)
{
	return Max(pcxt->nworkers, 1) * sizeof(AggregatorUsage);
}

static void
initialize_shared(CustomScanState *css, ParallelContext *pcxt, void *space)
{
	AggNode *node = (AggNode *) css;

	node->nworkers = pcxt->nworkers;
	node->shared_usage = memset(space, 0, estimate_shared(css, pcxt));
}

static void
initialize_worker(CustomScanState *css, shm_toc *toc, void *space)
{
	((AggNode *) css)->shared_usage = (AggregatorUsage *) space + ParallelWorkerNumber;
}

static AggregatorUsage
larger_usage(AggregatorUsage a, AggregatorUsage b)
{
	return (AggregatorUsage){Max(a.peak_memory, b.peak_memory), Max(a.peak_disk, b.peak_disk)};
}

/* Memory is that of the greediest process, and disk that of all together. */
static AggregatorUsage
concurrent_usage(AggregatorUsage a, AggregatorUsage b)
{
	return (AggregatorUsage){Max(a.peak_memory, b.peak_memory), a.peak_disk + b.peak_disk};
}

/* The final node reads all its input before it returns a row, so the workers get here first. */
static void
shutdown_agg(CustomScanState *css)
{
	AggNode *node = (AggNode *) css;
	AggregatorUsage total = {0};

	if (node->shared_usage == NULL)
		return;
	if (IsParallelWorker() && node->aggregator)
		*node->shared_usage = larger_usage(*node->shared_usage, aggregator_usage(node->aggregator));
	for (int worker = 0; worker < node->nworkers; worker++)
		total = concurrent_usage(total, node->shared_usage[worker]);
	node->workers_usage = larger_usage(node->workers_usage, total);
	node->shared_usage = NULL;
}

static List *
key_labels(const PlanState *state, const AggPlan *plan, List *ancestors, ExplainState *es)
{
	const PlanState *input = outerPlanState(state);
	List *keys = NIL;
	ListCell *cell;

	foreach(cell, plan->key_columns)
		keys = lappend(keys,
					   list_nth_node(TargetEntry, input->plan->targetlist, lfirst_int(cell))->expr);
	return explain_deparse(input, keys, lcons(state->plan, list_copy(ancestors)), es);
}

static void
explain_agg(CustomScanState *css, List *ancestors, ExplainState *es)
{
	AggNode *node = (AggNode *) css;
	AggregatorUsage usage = node->workers_usage;

	if (node->plan.split != AGGSPLIT_SIMPLE)
		ExplainPropertyText("Partial Mode",
							DO_AGGSPLIT_COMBINE(node->plan.split) ? "Finalize" : "Partial", es);
	if (node->plan.key_columns != NIL)
		ExplainPropertyList("Group Key", key_labels(&css->ss.ps, &node->plan, ancestors, es), es);
	explain_input("Input", &css->ss.ps, outerPlanState(css), ancestors, es);
	explain_row_by_row(&css->ss.ps, argument_expressions(&node->plan), ancestors, es);

	if (node->aggregator)
		usage = concurrent_usage(usage, aggregator_usage(node->aggregator));
	if (es->analyze && usage.peak_memory > 0)
		explain_usage(usage.peak_memory, usage.peak_disk, es);
}

static const BatchNodeMethods agg_exec_methods = {
	.custom = {.CustomName = batch_node_name,
			   .BeginCustomScan = begin_agg,
			   .ExecCustomScan = batch_node_exec,
			   .EndCustomScan = end_agg,
			   .ReScanCustomScan = rescan_agg,
			   .EstimateDSMCustomScan = estimate_shared,
			   .InitializeDSMCustomScan = initialize_shared,
			   .InitializeWorkerCustomScan = initialize_worker,
			   .ShutdownCustomScan = shutdown_agg,
			   .ExplainCustomScan = explain_agg},
	.open = batch_node_open,
	.has_batches = batch_node_has_batches,
};

static Node *
create_agg_state(CustomScan *scan)
{
	CustomScanState *css = (CustomScanState *) newNode(sizeof(AggNode), T_CustomScanState);

	css->methods = &agg_exec_methods.custom;
	return (Node *) css;
}

const CustomScanMethods agg_methods = {"SkewAgg", create_agg_state};
