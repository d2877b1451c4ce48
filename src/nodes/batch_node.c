/*
 * batch_node.c
 *	  From a node's raw source of scan tuples to its result, by rows or batches.
 *
 * A stock parent gets one row at a time, through the server's own qual and
 * projection.  They see only the rows that are fetched, so LIMIT and volatile
 * columns behave as with any node.  A parent of ours gets batches, and may
 * begin to after it has fetched some rows singly.
 *
 * ExecScan() is not used, so in an EvalPlanQual recheck a node simply works on
 * the rows that its children return, as the built-in joins do.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "miscadmin.h"

#include "expr/expr.h"
#include "expr/rights.h"
#include "nodes/activity.h"
#include "nodes/batch_node.h"
#include "scan/sources.h"

NodeActivity node_activity;

static TupleDesc
scan_desc(const BatchNode *node)
{
	return node->css.ss.ss_ScanTupleSlot->tts_tupleDescriptor;
}

static Bitmapset *
wanted_columns(const BatchNode *node)
{
	return add_columns_read(NULL,
							(Node *) list_make2(node->target_list, node->css.ss.ps.plan->qual));
}

/* The target list is the plan's, or one with the same results. */
void
batch_node_begin(BatchNode *node, List *target_list, OpenRawSource open_raw)
{
	PlanState *state = &node->css.ss.ps;

	node->target_list = target_list;
	node->open_raw = open_raw;
	rights_remember(state->state);
	node_activity.started += !(state->state->es_top_eflags & EXEC_FLAG_EXPLAIN_ONLY);
	if (target_list != state->plan->targetlist)
		state->ps_ProjInfo = ExecBuildProjectionInfo(target_list, state->ps_ExprContext,
													 state->ps_ResultTupleSlot, state,
													 scan_desc(node));
}

/* The raw batch is about to become invalid. */
void
batch_node_forget_rows(BatchNode *node)
{
	node->next_row = node->nrows = 0;
}

void
batch_node_rescan(BatchNode *node)
{
	batch_node_forget_rows(node);
	node->ended = false;
	if (node->raw)
		source_restart(node->raw);
}

/* All the columns are asked for, whatever a parent wants, as it may fetch whole rows too. */
static void
ensure_raw(BatchNode *node, const Measures *measures)
{
	MemoryContext caller;

	if (node->raw)
		return;
	caller = MemoryContextSwitchTo(node->css.ss.ps.state->es_query_cxt);
	node->raw = node->open_raw(node, wanted_columns(node), measures);
	MemoryContextSwitchTo(caller);
}

static bool
next_raw_batch(BatchNode *node)
{
	CHECK_FOR_INTERRUPTS();
	batch_node_forget_rows(node);
	node->ended = node->ended || !source_next(node->raw);
	if (!node->ended)
		node->nrows = node->raw->batch->nrows;
	return !node->ended;
}

static bool
returns_only_columns(const BatchNode *node)
{
	ListCell *cell;

	foreach(cell, node->target_list)
		if (!IsA(lfirst_node(TargetEntry, cell)->expr, Var))
			return false;
	return node->css.ss.ps.qual == NULL;
}

static void
add_slot_column(BatchNode *node, int column, int position)
{
	node->slot_columns[node->nslot_columns++] = (SlotColumn){&node->raw->batch->columns[column],
															 position};
}

static void
prepare_slot(BatchNode *node)
{
	MemoryContext caller = MemoryContextSwitchTo(node->css.ss.ps.state->es_query_cxt);
	Bitmapset *columns = wanted_columns(node);
	int column = -1;
	ListCell *cell;

	node->is_plain = returns_only_columns(node);
	node->slot = node->is_plain ? node->css.ss.ps.ps_ResultTupleSlot :
								  node->css.ss.ss_ScanTupleSlot;
	Assert(TTS_IS_VIRTUAL(node->slot));
	ExecStoreAllNullTuple(node->slot);
	node->slot_columns = palloc(node->slot->tts_tupleDescriptor->natts * sizeof(SlotColumn));

	if (node->is_plain)
		foreach(cell, node->target_list)
			add_slot_column(node, castNode(Var, lfirst_node(TargetEntry, cell)->expr)->varattno - 1,
							foreach_current_index(cell));
	else
		while ((column = bms_next_member(columns, column)) >= 0)
			add_slot_column(node, column, column);
	MemoryContextSwitchTo(caller);
}

/* Make sure of a raw row and a slot for it; false at the end. */
static pg_noinline bool
prepare_row(BatchNode *node)
{
	ensure_raw(node, NULL);
	if (node->slot == NULL)
		prepare_slot(node);
	if (!next_raw_batch(node))
		return false;
	if (node->raw->batch->weights)
		elog(ERROR, "weighted rows cannot be fetched singly");
	return true;
}

static inline TupleTableSlot *
next_scan_row(BatchNode *node)
{
	TupleTableSlot *slot;
	const SlotColumn *columns;
	int ncolumns;
	int row;

	if (unlikely(node->next_row == node->nrows) && !prepare_row(node))
		return NULL;
	slot = node->slot;
	columns = node->slot_columns;
	ncolumns = node->nslot_columns;
	row = node->next_row++;

	/* The parent may have cleared or materialized the previous row. */
	if (unlikely(slot->tts_flags & (TTS_FLAG_EMPTY | TTS_FLAG_SHOULDFREE)))
		ExecStoreVirtualTuple(ExecClearTuple(slot));
	for (int c = 0; c < ncolumns; c++)
	{
		slot->tts_values[columns[c].position] = columns[c].column->values[row];
		slot->tts_isnull[columns[c].position] = columns[c].column->nulls[row];
	}
	return slot;
}

static pg_noinline TupleTableSlot *
qualify_and_project(BatchNode *node, TupleTableSlot *slot)
{
	PlanState *state = &node->css.ss.ps;
	ExprContext *econtext = state->ps_ExprContext;

	for (; slot; slot = next_scan_row(node))
	{
		CHECK_FOR_INTERRUPTS();
		ResetExprContext(econtext);
		econtext->ecxt_scantuple = slot;
		if (ExecQual(state->qual, econtext))
			return state->ps_ProjInfo ? ExecProject(state->ps_ProjInfo) : slot;
		InstrCountFiltered1(state, 1);
	}
	return NULL;
}

TupleTableSlot *
batch_node_exec(CustomScanState *css)
{
	BatchNode *node = (BatchNode *) css;
	TupleTableSlot *slot = next_scan_row(node);

	return node->is_plain ? slot : qualify_and_project(node, slot);
}

static BatchNode *
owner_of(BatchSource *remainder)
{
	return (BatchNode *) ((char *) remainder - offsetof(BatchNode, remainder));
}

static bool
remainder_next(BatchSource *source)
{
	BatchNode *node = owner_of(source);

	if (node->next_row == node->nrows && !next_raw_batch(node))
		return false;
	batch_view_rows(source->batch, node->raw->batch, node->next_row, node->nrows - node->next_row);
	node->next_row = node->nrows;
	return true;
}

/* The pending rows are the node's, which forgets them when it is rescanned. */
static void
remainder_restart(BatchSource *source)
{
}

static bool
remainder_accept_filter(BatchSource *source, KeyFilter *filter, const int *columns)
{
	return source_offer_filter(owner_of(source)->raw, filter, columns);
}

static const SourceMethods remainder_methods = {
	.next = remainder_next,
	.restart = remainder_restart,
	.accept_filter = remainder_accept_filter,
};

bool
batch_node_has_batches(CustomScanState *css)
{
	return expr_can_batch((Node *) css->ss.ps.plan->qual) &&
		   expr_can_batch((Node *) ((BatchNode *) css)->target_list);
}

BatchSource *
batch_node_open(CustomScanState *css, const SourceRequest *request)
{
	BatchNode *node = (BatchNode *) css;
	List *qual = css->ss.ps.plan->qual;

	if (!batch_node_has_batches(css))
		return NULL;
	if (node->remainder.methods == NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(css->ss.ps.state->es_query_cxt);

		ensure_raw(node, project_request(qual, node->target_list, request).measures);
		node->remainder.methods = &remainder_methods;
		node->remainder.batch = batch_create_view(scan_desc(node), node->raw->batch->capacity);
		MemoryContextSwitchTo(caller);
	}
	return project_open(&css->ss.ps, &node->remainder, scan_desc(node), qual, node->target_list,
						request);
}
