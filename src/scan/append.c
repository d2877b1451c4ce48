/*
 * append.c
 *	  An Append as a batch source.
 *
 * The node still chooses its children, so run-time pruning and Parallel Append
 * work as ever.  Only one child's source exists at a time, in a context of its
 * own, so memory does not grow with the number of partitions.  Our batch points
 * at that child's arrays.
 *
 * Opening a child's source costs as much as several index lookups, and a subquery
 * would pay that for every partition on every rescan.  So if the children's scans
 * may be short, a rescan reads the Append row by row, and drains in batches only
 * the rest of a child that has filled a whole batch by itself.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "miscadmin.h"
#include "optimizer/optimizer.h"
#include "utils/memutils.h"

#include "scan/sources.h"

/* A sequential scan that costs as much as this many pages repays its source, whatever it finds. */
#define LONG_SCAN_PAGES 16

typedef struct AppendSource
{
	BatchSource base;
	AppendState *node;
	SourceOpener open_child;
	SourceRequest request;
	List *filters; /* OfferedFilters, for every child */
	MemoryContext context;

	MemoryContext child_context;
	PlanState *child_node;
	BatchSource *child; /* NULL if none is open */
	bool child_ended;	/* and has not been restarted since */

	bool was_restarted;
	BatchSource *rows; /* of the Append itself; NULL unless rescans start row by row */
	bool draining;	   /* the chosen child is read in batches all the same */
} AppendSource;

static void
append_close(BatchSource *base)
{
	AppendSource *source = (AppendSource *) base;

	if (source->child)
		source_close(source->child);
	source->child = NULL;
	source->child_node = NULL;
	MemoryContextReset(source->child_context);
}

static void
switch_to_child(AppendSource *source, PlanState *node)
{
	MemoryContext caller;

	append_close(&source->base);
	caller = MemoryContextSwitchTo(source->child_context);
	source->child = source->open_child(node, &source->request);
	source->child_node = node;
	source->child_ended = false;
	repeat_offers(source->filters, source->child);
	MemoryContextSwitchTo(caller);
	budget_measure(source->request.budget);
}

/* Parallel Append may choose a child again that has ended in this process. */
static bool
read_chosen_child(AppendSource *source)
{
	PlanState *chosen = source->node->appendplans[source->node->as_whichplan];

	CHECK_FOR_INTERRUPTS();
	if (chosen != source->child_node)
		switch_to_child(source, chosen);
	source->child_ended = source->child_ended || !source_next(source->child);
	return !source->child_ended;
}

/* Run-time pruning leaves its result in the current context. */
static bool
choose_child(AppendState *node)
{
	MemoryContext caller = MemoryContextSwitchTo(node->ps.state->es_query_cxt);
	bool found = node->as_nplans > 0 && node->choose_next_subplan(node);

	MemoryContextSwitchTo(caller);
	return found;
}

/* This and the next return NULL at the end. */
static const Batch *
next_by_children(AppendSource *source)
{
	AppendState *node = source->node;
	bool more = true;

	if (!node->as_begun)
		more = node->as_begun = choose_child(node);
	while (more && !read_chosen_child(source))
		more = choose_child(node);
	return more ? source->child->batch : NULL;
}

static const Batch *
next_by_rows(AppendSource *source)
{
	AppendState *node = source->node;
	int first_child;

	if (source->draining && read_chosen_child(source))
		return source->child->batch;
	if (source->draining && !choose_child(node))
		return NULL;

	first_child = node->as_whichplan;
	if (!source_next(source->rows))
		return NULL;
	source->draining = node->as_whichplan == first_child && !row_source_has_ended(source->rows) &&
					   source->rows->batch->nrows >= MIN_DRAINED_ROWS;
	return source->rows->batch;
}

static bool
append_next(BatchSource *base)
{
	AppendSource *source = (AppendSource *) base;
	const Batch *batch = source->rows ? next_by_rows(source) : next_by_children(source);

	if (batch)
		batch_view_rows(base->batch, batch, 0, batch->nrows);
	return batch != NULL;
}

/* Only scans qualify, since a node of ours may have rows that cannot be fetched singly. */
static bool
children_may_be_short(const AppendState *node)
{
	for (int i = 0; i < node->as_nplans; i++)
	{
		const Plan *child = node->appendplans[i]->plan;

		if (!IsA(child, IndexScan) && !IsA(child, IndexOnlyScan) && !IsA(child, BitmapHeapScan) &&
			!(IsA(child, SeqScan) && child->total_cost < LONG_SCAN_PAGES * seq_page_cost))
			return false;
	}
	return !node->ps.plan->parallel_aware;
}

/* Its batches are short, so that little is read this way before a long child is noticed. */
static void
open_rows(AppendSource *source)
{
	MemoryContext caller = MemoryContextSwitchTo(source->context);
	PlanState *node = &source->node->ps;
	SourceRequest request = source->request;

	request.capacity = Min(request.capacity, MIN_DRAINED_ROWS);
	request.allowance /= 8;
	source->rows = scan_tuple_source_open(node, ExecGetResultType(node), &request);
	MemoryContextSwitchTo(caller);
}

/* The child stays open, since a rescan that prunes often picks the same one. */
static void
append_restart(BatchSource *base)
{
	AppendSource *source = (AppendSource *) base;

	if (source->child)
		source_restart(source->child);
	if (source->rows)
		source_restart(source->rows);
	else if (!source->was_restarted && children_may_be_short(source->node))
		open_rows(source);
	source->was_restarted = true;
	source->child_ended = source->draining = false;
}

static bool
append_accept_filter(BatchSource *base, KeyFilter *filter, const int *columns)
{
	AppendSource *source = (AppendSource *) base;

	if (remember_filter(&source->filters, filter, columns, source->context) && source->child)
		source_offer_filter(source->child, filter, columns);
	return true;
}

static const SourceMethods append_methods = {
	.next = append_next,
	.restart = append_restart,
	.accept_filter = append_accept_filter,
	.close = append_close,
};

BatchSource *
append_source_open(AppendState *node, SourceOpener open_child, const SourceRequest *request)
{
	AppendSource *source = palloc(sizeof(AppendSource));

	Assert(node->as_nasyncplans == 0);
	*source = (AppendSource){
		.base = {&append_methods,
				 batch_create_view(ExecGetResultType(&node->ps), request->capacity)},
		.node = node,
		.open_child = open_child,
		.request = request_copy(request),
		.context = CurrentMemoryContext,
		.child_context = budget_context(CurrentMemoryContext, "child of Append"),
	};
	return &source->base;
}
