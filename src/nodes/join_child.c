/*
 * join_child.c
 *	  The two inputs of a join node, as batch sources that can be read ahead.
 */
#include "postgres.h"

#include "nodes/join_node.h"

/* Those of the scan tuple's columns that are an input's, by its own numbers. */
Bitmapset *
join_child_columns(const JoinPlan *plan, JoinInput input, const Bitmapset *scan_columns)
{
	int first = first_column_of(plan, input);
	Bitmapset *columns = NULL;

	for (int c = first - 1;
		 (c = bms_next_member(scan_columns, c)) >= 0 && c < first + plan->ncolumns[input];)
		columns = bms_add_member(columns, c - first);
	return columns;
}

Bitmapset *
join_child_columns_read(const JoinNode *node, JoinInput input)
{
	Bitmapset *columns = bms_union(node->children[input].returned, node->children[input].tested);
	ListCell *cell;

	foreach(cell, node->plan.key_columns[input])
		columns = bms_add_member(columns, lfirst_int(cell));
	for (int t = 0; t < node->plan.nterms; t++)
	{
		columns = bms_add_member(columns, node->plan.terms[t].column[input]);
		if (node->plan.terms[t].exempt[input] >= 0)
			columns = bms_add_member(columns, node->plan.terms[t].exempt[input]);
	}

	/* Of columns that are known to be equal, the lookups may use others than the keys do. */
	if (input == INPUT_OUTER && node->lookups.join)
		columns = bms_add_range(columns, 0, node->plan.ncolumns[input] - 1);
	return columns;
}

/* What the node asks of any source that it reads. */
SourceRequest
join_source_request(JoinNode *node, const Bitmapset *wanted)
{
	return (SourceRequest){.wanted = wanted,
						   .capacity = node->raw.batch->capacity,
						   .allowance = budget_share(node->budget.limit, SHARE_SOURCE),
						   .budget = &node->budget};
}

static RowQueue *
open_rows(JoinNode *node, JoinInput input)
{
	const JoinChild *child = &node->children[input];
	SourceRequest request = join_source_request(node, join_child_columns_read(node, input));
	TupleDesc desc = ExecGetResultType(child->state);
	BatchSource *source;

	request.measures = child->weighted ? join_child_measures(node, input) : NULL;
	source = scan_open(child->state, &request);
	if (child->weighted)
	{
		request.wanted = bms_add_range(bms_copy(request.wanted), desc->natts,
									   desc->natts + NUM_WEIGHT_COLUMNS - 1);
		desc = weighted_desc(desc);
		source = weighted_source_open(source, desc);
	}
	return queue_open(source, desc, &request);
}

/* The input's rows, from the first that has not been fetched singly. */
RowQueue *
join_child_rows(JoinNode *node, JoinInput input)
{
	JoinChild *child = &node->children[input];

	if (child->rows == NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(node->budget.context);

		child->rows = open_rows(node, input);
		join_offer_filters(child);
		MemoryContextSwitchTo(caller);
	}
	return child->rows;
}

void
join_child_rescan(JoinChild *child)
{
	child->filtered_before = join_rows_filtered(child);
	if (child->rows)
		source_restart(&child->rows->source);

	/* Changed parameters will see to it at the next read. */
	if (child->state->chgParam == NULL)
		ExecReScan(child->state);
}
