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
#include "utils/ruleutils.h"

#include "compat.h"
#include "expr/expr.h"
#include "scan/sources.h"

const char batch_node_name[] = "skewjoin batch node";

typedef enum NodeAccess
{
	ACCESS_ROWS,
	ACCESS_HEAP,
	ACCESS_INDEX_ONLY, /* the tuples come singly, but are tested and projected in batches */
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

static bool
can_project(const PlanState *node)
{
	return expr_can_batch((Node *) node->plan->qual) &&
		   expr_can_batch((Node *) node->plan->targetlist);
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
			if (projected_child(node) == NULL || !can_project(node))
				return ACCESS_ROWS;
			return choose_access(projected_child(node)) != ACCESS_ROWS ? ACCESS_PROJECT :
																		 ACCESS_ROWS;
		case T_IndexOnlyScanState:
			return can_project(node) ? ACCESS_INDEX_ONLY : ACCESS_ROWS;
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

static BatchSource *
open_index_only(ScanState *node, const SourceRequest *request)
{
	const Plan *plan = node->ps.plan;
	TupleDesc desc = node->ss_ScanTupleSlot->tts_tupleDescriptor;
	SourceRequest tuple_request = project_request(plan->qual, plan->targetlist, request);

	return project_open(&node->ps, scan_tuple_source_open(&node->ps, desc, &tuple_request), desc,
						plan->qual, plan->targetlist, request);
}

/* NULL if the node cannot be bypassed. */
static BatchSource *
open_batches(PlanState *node, const SourceRequest *request)
{
	switch (choose_access(node))
	{
		case ACCESS_HEAP:
			return heap_source_open((ScanState *) node, request);
		case ACCESS_INDEX_ONLY:
			return open_index_only((ScanState *) node, request);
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

/* Is it a nested loop whose longer runs of matches can be read in batches? */
static bool
has_batches_inside(PlanState *node)
{
	return IsA(node, NestLoopState) && nestloop_source_can_read(castNode(NestLoopState, node)) &&
		   choose_access(innerPlanState(node)) != ACCESS_ROWS;
}

BatchSource *
scan_open(PlanState *node, const SourceRequest *request)
{
	BatchSource *input = open_batches(node, request);
	BypassSource *source;

	if (input == NULL && has_batches_inside(node))
		return nestloop_source_open(castNode(NestLoopState, node), scan_open, request);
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
		case ACCESS_INDEX_ONLY:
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

/* Partitions repeat one another's expressions, so each text is listed once. */
static List *
add_parts_by_row(List *texts, PlanState *node, List *ancestors, ExplainState *es)
{
	Plan *plan = node->plan;
	List *parts = expr_parts_by_row((Node *) list_concat_copy(plan->qual, plan->targetlist));
	List *context = set_deparse_context_plan(es->deparse_cxt, plan, ancestors);
	ListCell *cell;

	foreach(cell, parts)
		texts = list_append_unique(texts, makeString(deparse_expression(lfirst(cell), context,
																		false, false)));
	return texts;
}

static List *
collect_parts_by_row(List *texts, PlanState *node, List *ancestors, ExplainState *es)
{
	NodeAccess access = choose_access(node);
	List *path = lcons(node->plan, list_copy(ancestors));

	if (access == ACCESS_HEAP || access == ACCESS_INDEX_ONLY || access == ACCESS_PROJECT)
		texts = add_parts_by_row(texts, node, ancestors, es);
	if (access == ACCESS_PROJECT)
		texts = collect_parts_by_row(texts, projected_child(node), path, es);
	for (int i = 0; access == ACCESS_APPEND && i < castNode(AppendState, node)->as_nplans; i++)
		texts = collect_parts_by_row(texts, castNode(AppendState, node)->appendplans[i], path, es);
	return texts;
}

List *
scan_parts_by_row(PlanState *node, List *ancestors, ExplainState *es)
{
	List *texts = NIL;
	ListCell *cell;

	foreach(cell, collect_parts_by_row(NIL, node, ancestors, es))
		texts = lappend(texts, strVal(lfirst(cell)));
	return texts;
}
