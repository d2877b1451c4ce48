/*
 * append.c
 *	  An Append as a batch source.
 *
 * The node still chooses its children, so run-time pruning and Parallel Append
 * work as ever.  Only one child's source exists at a time, in a context of its
 * own, so memory does not grow with the number of partitions.  Our batch points
 * at that child's arrays.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "miscadmin.h"
#include "utils/memutils.h"

#include "scan/sources.h"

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

static bool
append_next(BatchSource *base)
{
	AppendSource *source = (AppendSource *) base;
	AppendState *node = source->node;
	bool more = true;

	if (!node->as_begun)
		more = node->as_begun = choose_child(node);
	while (more && !read_chosen_child(source))
		more = choose_child(node);
	if (more)
		batch_view_rows(base->batch, source->child->batch, 0, source->child->batch->nrows);
	return more;
}

/* The child stays open, since a rescan that prunes often picks the same one. */
static void
append_restart(BatchSource *base)
{
	AppendSource *source = (AppendSource *) base;

	if (source->child)
		source_restart(source->child);
	source->child_ended = false;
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
