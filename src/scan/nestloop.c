/*
 * nestloop.c
 *	  A nested loop as a batch source, for outer rows that have many matches.
 *
 * The loop is read row by row.  But if a batch ends amid the matches of an outer
 * row, the rest of them are drained from the inner side in batches, with the outer
 * row's columns repeated, and the loop is told to take its next outer row.  So a
 * hot key costs little more than a scan of its rows, and a loop with few matches
 * pays one short batch for each full one.
 */
#include "postgres.h"

#include "executor/executor.h"

#include "scan/sources.h"

typedef struct NestLoopSource
{
	BatchSource base;
	NestLoopState *node;
	SourceOpener open_inner;
	SourceRequest share; /* of the request, for each of the three below */
	MemoryContext context;
	List *filters; /* OfferedFilters on the inner side's columns */

	BatchSource *rows;
	BatchSource *inner; /* NULL until it is first drained */
	Batch *repeated;	/* has arrays for the wanted columns of the outer row */

	bool draining;
	int nrepeated; /* rows filled with this outer row: as many as its longest batch so far */
} NestLoopSource;

/* The loop must return each inner row that it fetches, and compute nothing. */
bool
nestloop_source_can_read(NestLoopState *node)
{
	ListCell *cell;

	foreach(cell, node->js.ps.plan->targetlist)
		if (!IsA(lfirst_node(TargetEntry, cell)->expr, Var))
			return false;
	return (node->js.jointype == JOIN_INNER || node->js.jointype == JOIN_LEFT) &&
		   !node->js.single_match && node->js.joinqual == NULL && node->js.ps.qual == NULL;
}

static const Var *
origin_of(const NestLoopSource *source, int column)
{
	return castNode(Var,
					list_nth_node(TargetEntry, source->node->js.ps.plan->targetlist, column)->expr);
}

static void
open_inner_side(NestLoopSource *source)
{
	MemoryContext caller = MemoryContextSwitchTo(source->context);
	TupleDesc desc = ExecGetResultType(&source->node->js.ps);
	SourceRequest request = source->share;
	Bitmapset *wanted = NULL;

	request.capacity = source->base.batch->capacity;
	source->repeated = batch_create_view(desc, request.capacity);
	for (int c = -1; (c = bms_next_member(source->share.wanted, c)) >= 0;)
	{
		if (origin_of(source, c)->varno == INNER_VAR)
			wanted = bms_add_member(wanted, origin_of(source, c)->varattno - 1);
		else
			column_init(&source->repeated->columns[c], TupleDescAttr(desc, c), request.capacity);
	}
	request.wanted = wanted;
	source->inner = source->open_inner(innerPlanState(source->node), &request);
	repeat_offers(source->filters, source->inner);
	MemoryContextSwitchTo(caller);
	budget_measure(request.budget);
}

/* The outer row stays in its slot until the loop takes the next. */
static void
repeat_outer_value(NestLoopSource *source, Column *column, AttrNumber attno, int nrows)
{
	bool isnull;
	Datum value = slot_getattr(source->node->js.ps.ps_ExprContext->ecxt_outertuple, attno, &isnull);

	if (source->nrepeated == 0)
		column_clear(column, source->repeated->capacity);
	for (int row = source->nrepeated; row < nrows; row++)
		column_set(column, row, value, isnull);
}

static void
show_matches(NestLoopSource *source)
{
	const Batch *inner = source->inner->batch;
	Batch *batch = source->base.batch;

	for (int c = -1; (c = bms_next_member(source->share.wanted, c)) >= 0;)
	{
		const Var *origin = origin_of(source, c);

		if (origin->varno == INNER_VAR)
			batch->columns[c] = inner->columns[origin->varattno - 1];
		else
		{
			repeat_outer_value(source, &source->repeated->columns[c], origin->varattno,
							   inner->nrows);
			batch->columns[c] = source->repeated->columns[c];
		}
	}
	source->nrepeated = Max(source->nrepeated, inner->nrows);
	batch->nrows = inner->nrows;
}

/* Take more matches of the current outer row; false if it has none left. */
static bool
drain_next(NestLoopSource *source)
{
	Instrumentation *instrument = source->node->js.ps.instrument;

	Assert(!source->node->nl_NeedNewOuter && source->node->nl_MatchedOuter);
	if (instrument)
		InstrStartNode(instrument);
	if (source->inner == NULL)
		open_inner_side(source);
	source->draining = source_next(source->inner);
	if (source->draining)
		show_matches(source);
	if (instrument)
		InstrStopNode(instrument, source->draining ? source->base.batch->nrows : 0);
	return source->draining;
}

static void
finish_outer_row(NestLoopSource *source)
{
	source->node->nl_NeedNewOuter = true;
	source_restart(source->inner);

	/* The next outer row may be as hot, so come to its matches after a short batch. */
	if (source->nrepeated >= MIN_DRAINED_ROWS)
		source_restart(source->rows);
}

static bool
nestloop_next(BatchSource *base)
{
	NestLoopSource *source = (NestLoopSource *) base;
	const Batch *rows = source->rows->batch;

	if (source->draining)
	{
		if (drain_next(source))
			return true;
		finish_outer_row(source);
	}
	if (!source_next(source->rows))
		return false;
	batch_view_rows(base->batch, rows, 0, rows->nrows);
	source->draining = !source->node->nl_NeedNewOuter &&
					   Max(rows->nrows, source->nrepeated) >= MIN_DRAINED_ROWS;
	source->nrepeated = 0;
	return true;
}

static void
nestloop_restart(BatchSource *base)
{
	NestLoopSource *source = (NestLoopSource *) base;

	source->draining = false;
	source_restart(source->rows);
	if (source->inner)
		source_restart(source->inner);
}

/* Under a left join, an outer row would be null-extended if the filter took all its matches. */
static bool
nestloop_accept_filter(BatchSource *base, KeyFilter *filter, const int *columns)
{
	NestLoopSource *source = (NestLoopSource *) base;
	int *inner_columns = palloc(filter->nkeys * sizeof(int));
	bool accepted = source->node->js.jointype == JOIN_INNER;

	for (int k = 0; k < filter->nkeys; k++)
	{
		accepted &= origin_of(source, columns[k])->varno == INNER_VAR;
		inner_columns[k] = origin_of(source, columns[k])->varattno - 1;
	}
	if (accepted && remember_filter(&source->filters, filter, inner_columns, source->context) &&
		source->inner)
		source_offer_filter(source->inner, filter, inner_columns);
	pfree(inner_columns);
	return accepted;
}

static void
nestloop_close(BatchSource *base)
{
	NestLoopSource *source = (NestLoopSource *) base;

	if (source->inner)
		source_close(source->inner);
}

static const SourceMethods nestloop_methods = {
	.next = nestloop_next,
	.restart = nestloop_restart,
	.accept_filter = nestloop_accept_filter,
	.close = nestloop_close,
};

BatchSource *
nestloop_source_open(NestLoopState *node, SourceOpener open_inner, const SourceRequest *request)
{
	NestLoopSource *source = palloc0(sizeof(NestLoopSource));

	source->node = node;
	source->open_inner = open_inner;
	source->context = CurrentMemoryContext;

	/* The inner side also returns rows singly, which cannot be weighted. */
	source->share = *request;
	source->share.wanted = bms_copy(request->wanted);
	source->share.measures = NULL;
	source->share.allowance /= 3;

	source->rows = row_source_open(&node->js.ps, &source->share);
	source->base = (BatchSource){&nestloop_methods,
								 batch_create_view(ExecGetResultType(&node->js.ps),
												   source->rows->batch->capacity)};
	return &source->base;
}
