/*
 * input.c
 *	  Reading a child plan in batches.
 *
 * Any plan can be read row by row.  A heap scan (pages.c) and another of our
 * joins give whole batches; to reach them we step through an Append ourselves.
 * For the nodes that we bypass we do what ExecProcNode() would: rescan them if
 * a parameter changed, and count for EXPLAIN ANALYZE.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "miscadmin.h"
#include "utils/datum.h"
#include "utils/memutils.h"

#include "nodes/node.h"

/* Batches from a slow plan start small, for the sake of a LIMIT. */
#define FIRST_BATCH_ROWS 8

static void
enter_node(PlanState *node)
{
	check_stack_depth();
	if (node->chgParam != NULL)
		ExecReScan(node);
	if (node->instrument)
		InstrStartNode(node->instrument);
}

static void
leave_node(PlanState *node, const Batch *batch)
{
	if (node->instrument)
		InstrStopNode(node->instrument, batch->nrows);
}

/* The join below, if it can fill the batch itself.  It may repeat a huge value in every row. */
static JoinNode *
batch_producer(const Input *input, PlanState *node, const Batch *batch)
{
	JoinNode *join = as_join_node(node);

	for (int c = 0; input->is_kept && c < batch->ncolumns; c++)
		if (batch->columns[c].length < 0)
			return NULL;
	return join && join_node_is_plain(join) && join->joiner->common.capacity <= batch->capacity ?
			   join :
			   NULL;
}

static void
choose_source(Input *input, PlanState *node, Batch *batch)
{
	MemoryContext caller;

	if (input->source_context == NULL)
		input->source_context = budget_context(input->budget->context, "input");
	MemoryContextReset(input->source_context);
	caller = MemoryContextSwitchTo(input->source_context);
	input->source = node;
	input->join = batch_producer(input, node, batch);
	input->pages = page_reader_create(node, batch, input->wanted);
	MemoryContextSwitchTo(caller);
}

/* Append the slot's row, and return the bytes that had to be copied. */
static Size
append_row(Input *input, TupleTableSlot *slot, Batch *batch)
{
	Size copied = 0;

	slot_getallattrs(slot);
	for (int c = 0; c < batch->ncolumns; c++)
	{
		Column *column = &batch->columns[c];
		Datum value = slot->tts_values[c];

		if (!column->byval && !slot->tts_isnull[c] && bms_is_member(c, input->wanted))
		{
			MemoryContext caller = MemoryContextSwitchTo(input->copies);

			/* This also flattens an expanded object. */
			value = datumCopy(value, false, column->length);
			copied += GetMemoryChunkSpace(DatumGetPointer(value));
			MemoryContextSwitchTo(caller);
		}
		column_set(column, batch->nrows, value, slot->tts_isnull[c]);
	}
	batch->nrows++;
	return copied;
}

/* Returns false if the node has ended. */
static bool
fill_row_by_row(Input *input, PlanState *node, Batch *batch)
{
	Size limit = budget_share(input->budget->limit, SHARE_COPIED_VALUES);
	Size copied = 0;

	if (input->copies == NULL)
		input->copies = budget_context(input->budget->context, "copied values");
	MemoryContextReset(input->copies);
	input->batch_rows = Min(Max(2 * input->batch_rows, FIRST_BATCH_ROWS), batch->capacity);

	while (batch->nrows < input->batch_rows && copied < limit)
	{
		TupleTableSlot *slot = ExecProcNode(node);

		if (TupIsNull(slot))
			return false;
		copied += append_row(input, slot, batch);
	}
	if (copied > 0)
		budget_measure(input->budget);
	return true;
}

/* A node must not be asked again once it has ended, so an end that came with rows is remembered. */
static bool
read_source(Input *input, PlanState *node, Batch *batch)
{
	bool more = false;

	if (input->source != node)
		choose_source(input, node, batch);

	if (!input->source_ended && (input->pages || input->join))
	{
		enter_node(node);
		more = input->join ? join_node_fill(input->join, batch) : page_reader_fill(input->pages);
		leave_node(node, batch);
	}
	else if (!input->source_ended)
		more = fill_row_by_row(input, node, batch);

	input->source_ended = !more && batch->nrows > 0;
	return batch->nrows > 0;
}

/* The Append still chooses its children, so run-time pruning and parallel work as ever. */
static bool
read_append(Input *input, AppendState *append, Batch *batch)
{
	bool more = true;

	enter_node(&append->ps);
	if (!append->as_begun)
		more = append->as_begun = append->as_nplans > 0 && append->choose_next_subplan(append);
	while (more && !read_source(input, append->appendplans[append->as_whichplan], batch))
		more = append->choose_next_subplan(append);
	leave_node(&append->ps, batch);
	return more;
}

/* Fill the empty batch with at least one row, or return false. */
bool
input_read(Input *input, Batch *batch)
{
	bool more;

	if (input->wrapper)
		enter_node(input->wrapper);
	if (IsA(input->plan, AppendState) && ((AppendState *) input->plan)->as_nasyncplans == 0)
		more = read_append(input, (AppendState *) input->plan, batch);
	else
		more = read_source(input, input->plan, batch);
	if (input->wrapper)
		leave_node(input->wrapper, batch);
	return more;
}

/* Rewind now, unless changed parameters will see to it at the next read. */
void
input_rescan(Input *input)
{
	PlanState *child = input->wrapper ? input->wrapper : input->plan;

	input->source_ended = false;
	input->batch_rows = 0;
	if (child->chgParam == NULL)
		ExecReScan(child);
}
