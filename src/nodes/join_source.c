/*
 * join_source.c
 *	  A join node's raw source: batches of its scan tuples, from a Joiner.
 *
 * The children's sources, the filter and the batch belong to the node, and know
 * nothing of which input is held.  That is chosen when a Joiner is created.
 */
#include "postgres.h"

#include "executor/executor.h"

#include "nodes/join_node.h"

static JoinNode *
owner_of(BatchSource *raw)
{
	return (JoinNode *) ((char *) raw - offsetof(JoinNode, raw));
}

static TupleDesc
scan_desc(const JoinNode *node)
{
	return node->base.css.ss.ss_ScanTupleSlot->tts_tupleDescriptor;
}

/* Those of the scan tuple's columns that are an input's, by its own numbers. */
static Bitmapset *
columns_of_input(const JoinPlan *plan, JoinInput input, const Bitmapset *scan_columns)
{
	int first = first_column_of(plan, input);
	Bitmapset *columns = NULL;

	for (int c = first - 1;
		 (c = bms_next_member(scan_columns, c)) >= 0 && c < first + plan->ncolumns[input];)
		columns = bms_add_member(columns, c - first);
	return columns;
}

static Bitmapset *
columns_read(const JoinNode *node, JoinInput input)
{
	Bitmapset *columns = bms_union(node->children[input].returned, node->children[input].tested);
	ListCell *cell;

	foreach(cell, node->plan.key_columns[input])
		columns = bms_add_member(columns, lfirst_int(cell));
	return columns;
}

static void
open_child(JoinNode *node, JoinInput input)
{
	SourceRequest request = {.wanted = columns_read(node, input),
							 .capacity = node->raw.batch->capacity,
							 .allowance = budget_share(node->budget.limit, SHARE_SOURCE),
							 .budget = &node->budget};

	node->children[input].source = scan_open(node->children[input].state, &request);
}

static void
create_filter(JoinNode *node)
{
	ExprScope scope = {.owner = join_node_state(node),
					   .input = node->raw.batch,
					   .desc = scan_desc(node),
					   .allowance = budget_share(node->budget.limit, SHARE_SOURCE) / 2};

	node->filter = qual_create(node->plan.filter, node->compiled_filter, &scope);
}

static void
create_joiner(JoinNode *node, JoinInput held)
{
	MemoryContext caller = MemoryContextSwitchTo(node->budget.context);
	JoinSpec spec;

	for (JoinInput i = INPUT_OUTER; i < NUM_INPUTS; i++)
		if (node->children[i].source == NULL)
			open_child(node, i);
	if (node->plan.filter && node->filter == NULL)
		create_filter(node);

	spec = join_make_spec(node, held);
	node->held = held;
	node->joiner = join_create(&spec);
	pfree(spec.keys);
	MemoryContextSwitchTo(caller);
}

/* Rows that it has returned become invalid. */
void
join_source_discard_joiner(JoinNode *node)
{
	PlanState *state = join_node_state(node);

	if (node->joiner == NULL)
		return;
	if (state->instrument)
	{
		if (node->report == NULL)
			node->report = MemoryContextAllocZero(state->state->es_query_cxt, sizeof(Report));
		report_add_joiner(node->report, node->joiner);
	}
	join_destroy(node->joiner);
	node->joiner = NULL;
}

static bool
raw_next(BatchSource *raw)
{
	JoinNode *node = owner_of(raw);

	if (unlikely(node->joiner == NULL))
		create_joiner(node, node->plan.held);
	return join_next(node->joiner);
}

/* The node restarts the Joiner itself, since that decides which children it rescans. */
static void
raw_restart(BatchSource *raw)
{
}

static void
raw_close(BatchSource *raw)
{
	JoinNode *node = owner_of(raw);

	join_source_discard_joiner(node);
	for (JoinInput i = INPUT_OUTER; i < NUM_INPUTS; i++)
		if (node->children[i].source)
			source_close(node->children[i].source);
}

static const SourceMethods raw_methods = {
	.next = raw_next,
	.restart = raw_restart,
	.close = raw_close,
};

/* The filter's own arrays are counted as so many columns. */
static int
batch_capacity(const JoinNode *node)
{
	Size ncolumns = expr_bytes_per_row((Node *) node->plan.filter) / (2 * sizeof(Datum));

	for (JoinInput i = INPUT_OUTER; i < NUM_INPUTS; i++)
		ncolumns += bms_num_members(columns_read(node, i));
	return join_capacity(node->budget.limit, (int) ncolumns);
}

BatchSource *
join_source_open(BatchNode *base, const Bitmapset *wanted, const Measures *measures)
{
	JoinNode *node = (JoinNode *) base;
	Bitmapset *tested = scan_columns_of(node->plan.filter);

	budget_init(&node->budget, node->budget.limit);
	for (JoinInput i = INPUT_OUTER; i < NUM_INPUTS; i++)
	{
		node->children[i].returned = columns_of_input(&node->plan, i, wanted);
		node->children[i].tested = columns_of_input(&node->plan, i, tested);
	}
	node->raw = (BatchSource){&raw_methods,
							  batch_create_view(scan_desc(node), batch_capacity(node))};
	return &node->raw;
}
