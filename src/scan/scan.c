/*
 * scan.c
 *	  Reading any plan node as a batch source.
 *
 * A node that can give whole batches is bypassed: we do its work, or ask it for
 * a source, and never call ExecProcNode().  Its position stays in its own state,
 * so it may be rescanned, run in parallel and explained as ever.  Any other node
 * is read row by row, and so is everything in an EvalPlanQual recheck, where a
 * scan returns a substituted row.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "miscadmin.h"

#include "expr/expr.h"
#include "scan/sources.h"

const char batch_node_name[] = "skewjoin batch node";

typedef enum NodeAccess
{
	ACCESS_ROWS,
	ACCESS_HEAP,
	ACCESS_APPEND,
	ACCESS_PROJECT, /* a SubqueryScan or Result above a node that is bypassed too */
	ACCESS_OWN_NODE
} NodeAccess;

/* Does for a bypassed node what ExecProcNode() would. */
typedef struct BypassSource
{
	BatchSource base;
	PlanState *node;
	BatchSource *input;
} BypassSource;

static const BatchNodeMethods *
own_node_methods(PlanState *node)
{
	const CustomExecMethods *methods = castNode(CustomScanState, node)->methods;

	return methods->CustomName == batch_node_name ? (const BatchNodeMethods *) methods : NULL;
}

/* NULL for a Result that has none. */
static PlanState *
projected_child(PlanState *node)
{
	return IsA(node, SubqueryScanState) ? castNode(SubqueryScanState, node)->subplan :
										  outerPlanState(node);
}

static NodeAccess
choose_access(PlanState *node)
{
	check_stack_depth();
	if (node->state->es_epq_active != NULL)
		return ACCESS_ROWS;

	switch (nodeTag(node))
	{
		case T_AppendState:
			return castNode(AppendState, node)->as_nasyncplans == 0 ? ACCESS_APPEND : ACCESS_ROWS;
		case T_SubqueryScanState:
		case T_ResultState:
			return projected_child(node) && expr_can_batch((Node *) node->plan->qual) &&
						   expr_can_batch((Node *) node->plan->targetlist) &&
						   choose_access(projected_child(node)) != ACCESS_ROWS ?
					   ACCESS_PROJECT :
					   ACCESS_ROWS;
		case T_CustomScanState:
			return own_node_methods(node) ? ACCESS_OWN_NODE : ACCESS_ROWS;
		default:
			return heap_source_can_read(node) ? ACCESS_HEAP : ACCESS_ROWS;
	}
}

/* As in ExecResult(), a One-Time Filter is tested before the child is first read. */
static bool
passes_one_time_filter(ResultState *node)
{
	if (node->rs_checkqual)
	{
		node->rs_checkqual = false;
		node->rs_done = !ExecQualAndReset(node->resconstantqual, node->ps.ps_ExprContext);
	}
	return !node->rs_done;
}

static bool
bypass_next(BatchSource *base)
{
	BypassSource *source = (BypassSource *) base;
	PlanState *node = source->node;
	MemoryContext caller = MemoryContextSwitchTo(node->state->es_query_cxt);
	bool more;

	check_stack_depth();
	if (node->chgParam != NULL)
		ExecReScan(node);
	if (node->instrument)
		InstrStartNode(node->instrument);

	more = (!IsA(node, ResultState) || passes_one_time_filter(castNode(ResultState, node))) &&
		   source_next(source->input);

	if (node->instrument)
		InstrStopNode(node->instrument, more ? base->batch->nrows : 0);
	MemoryContextSwitchTo(caller);
	return more;
}

static void
bypass_restart(BatchSource *base)
{
	source_restart(((BypassSource *) base)->input);
}

static bool
bypass_accept_filter(BatchSource *base, KeyFilter *filter, const int *columns)
{
	return source_offer_filter(((BypassSource *) base)->input, filter, columns);
}

static void
bypass_close(BatchSource *base)
{
	source_close(((BypassSource *) base)->input);
}

static const SourceMethods bypass_methods = {
	.next = bypass_next,
	.restart = bypass_restart,
	.accept_filter = bypass_accept_filter,
	.close = bypass_close,
};

static BatchSource *
open_projection(PlanState *node, const SourceRequest *request)
{
	PlanState *child = projected_child(node);
	SourceRequest child_request = project_request(node->plan->qual, node->plan->targetlist,
												  request);

	return project_open(node, scan_open(child, &child_request), ExecGetResultType(child),
						node->plan->qual, node->plan->targetlist, request);
}

/* NULL if the node cannot be bypassed. */
static BatchSource *
open_batches(PlanState *node, const SourceRequest *request)
{
	switch (choose_access(node))
	{
		case ACCESS_HEAP:
			return heap_source_open((ScanState *) node, request);
		case ACCESS_APPEND:
			return append_source_open(castNode(AppendState, node), scan_open, request);
		case ACCESS_PROJECT:
			return open_projection(node, request);
		case ACCESS_OWN_NODE:
			return own_node_methods(node)->open(castNode(CustomScanState, node), request);
		case ACCESS_ROWS:
			break;
	}
	return NULL;
}

BatchSource *
scan_open(PlanState *node, const SourceRequest *request)
{
	BatchSource *input = open_batches(node, request);
	BypassSource *source;

	if (input == NULL)
		return row_source_open(node, request);
	source = palloc(sizeof(BypassSource));
	*source = (BypassSource){{&bypass_methods, input->batch}, node, input};
	return &source->base;
}

bool
scan_has_batches(PlanState *node)
{
	switch (choose_access(node))
	{
		case ACCESS_HEAP:
			return true;
		case ACCESS_APPEND:
			for (int i = 0; i < castNode(AppendState, node)->as_nplans; i++)
				if (!scan_has_batches(castNode(AppendState, node)->appendplans[i]))
					return false;
			return true;
		case ACCESS_PROJECT:
			return scan_has_batches(projected_child(node));
		case ACCESS_OWN_NODE:
			return own_node_methods(node)->has_batches(castNode(CustomScanState, node));
		case ACCESS_ROWS:
			break;
	}
	return false;
}
