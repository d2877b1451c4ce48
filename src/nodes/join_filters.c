/*
 * join_filters.c
 *	  Passing the key filters of the joins above down to a join's inputs.
 *
 * A row of an input may be dropped if every result row that it would make is
 * going to be, and its absence makes no new ones.  That holds for either input
 * of an inner join, and for the outer input of any but a full one.
 *
 * A held side that a filter has thinned is good only for the keys that the
 * filter had then, so it does not outlive a rescan.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "utils/fmgroids.h"

#include "expr/expr.h"
#include "nodes/join_node.h"
#include "scan/sources.h"

static bool
may_drop_rows(const JoinPlan *plan, JoinInput input)
{
	return plan->type == JOIN_INNER || (plan->type != JOIN_FULL && input == INPUT_OUTER);
}

/* Is the key the same Datum in both rows of any pair? */
static bool
key_is_identical(const JoinPlan *plan, int k)
{
	Oid function = list_nth_node(OpExpr, plan->conditions, k)->opfuncid;

	return (plan->type == JOIN_INNER || plan->type == JOIN_SEMI) &&
		   (function == F_INT4EQ || function == F_INT8EQ);
}

/* The input's column that has the values of this column of the scan tuple, or -1. */
static int
column_in_input(const JoinPlan *plan, JoinInput input, int scan_column)
{
	JoinInput owner = scan_column < first_column_of(plan, INPUT_INNER) ? INPUT_OUTER : INPUT_INNER;
	int column = scan_column - first_column_of(plan, owner);

	if (owner == input)
		return may_drop_rows(plan, input) ? column : -1;
	for (int k = 0; k < list_length(plan->conditions); k++)
		if (list_nth_int(plan->key_columns[owner], k) == column && key_is_identical(plan, k))
			return list_nth_int(plan->key_columns[input], k);
	return -1;
}

static bool
pass_to_input(JoinNode *node, JoinInput input, KeyFilter *filter, const int *scan_columns)
{
	JoinChild *child = &node->children[input];
	int *columns = palloc(filter->nkeys * sizeof(int));
	bool has_all = true;

	for (int k = 0; k < filter->nkeys; k++)
	{
		columns[k] = column_in_input(&node->plan, input, scan_columns[k]);
		has_all &= columns[k] >= 0;
	}
	if (has_all && remember_filter(&child->filters, filter, columns, node->budget.context) &&
		child->rows)
		source_offer_filter(&child->rows->source, filter, columns);
	pfree(columns);
	return has_all;
}

/* A volatile join filter is to see the pairs that it would without us. */
bool
join_accept_filter(JoinNode *node, KeyFilter *filter, const int *columns)
{
	bool accepted = false;

	if (!expr_can_batch((Node *) node->plan.filter))
		return false;
	for (JoinInput i = INPUT_OUTER; i < NUM_INPUTS; i++)
		accepted |= pass_to_input(node, i, filter, columns);
	return accepted;
}

/* The child has just been opened. */
void
join_offer_filters(JoinChild *child)
{
	ListCell *cell;

	foreach(cell, child->filters)
	{
		OfferedFilter *offer = lfirst(cell);

		source_offer_filter(&child->rows->source, offer->filter, offer->columns);
	}
}

/* It grows whenever a filter from above may have removed one of the child's rows. */
uint64
join_rows_filtered(const JoinChild *child)
{
	uint64 total = 0;
	ListCell *cell;

	foreach(cell, child->filters)
		total += ((OfferedFilter *) lfirst(cell))->filter->nremoved;
	return total;
}
