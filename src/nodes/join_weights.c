/*
 * join_weights.c
 *	  Passing an aggregate's measures down through join nodes.
 *
 * To an input, the measures are those parts of ours that read its columns, and
 * whatever decides a match is a grouping column.  An input is asked for weights
 * only if it could have any, since they make each packed row longer.  So a join
 * on a unique key, above others of the kind, pays nothing.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "nodes/nodeFuncs.h"

#include "join/reduce_computed.h"
#include "nodes/join_node.h"
#include "scan/sources.h"

/* Can a key have several rows in both inputs, all of which pair? */
bool
join_plan_reduces(const JoinPlan *plan)
{
	return plan->type != JOIN_SEMI && plan->type != JOIN_ANTI && plan->filter == NIL &&
		   !plan->unique[INPUT_OUTER] && !plan->unique[INPUT_INNER];
}

static bool input_may_be_weighted(const JoinNode *node, JoinInput input);

static bool
may_return_weights(const PlanState *state)
{
	const JoinNode *node = (const JoinNode *) state;
	const CustomScanMethods *methods;
	bool may = false;

	check_stack_depth();
	methods = IsA(state, CustomScanState) ? castNode(CustomScan, state->plan)->methods : NULL;
	if (methods == &topk_methods)
		return may_return_weights(outerPlanState(state));
	if (methods != &skewjoin_methods && methods != &mapjoin_methods)
		return false;
	for (JoinInput i = INPUT_OUTER; i < NUM_INPUTS; i++)
		may = may || join_plan_reduces(&node->plan) || input_may_be_weighted(node, i);
	return may;
}

static bool
input_may_be_weighted(const JoinNode *node, JoinInput input)
{
	const JoinPlan *plan = &node->plan;

	/* A volatile filter must see every pair, and the inner rows of these joins are not counted. */
	if (!expr_can_batch((Node *) plan->filter) ||
		(input == INPUT_INNER && (plan->type == JOIN_SEMI || plan->type == JOIN_ANTI)))
		return false;

	/* Only a nested loop is known to return the rows of the latest outer one. */
	if (input == INPUT_OUTER && node->lookups.join && !IsA(node->lookups.join, NestLoopState))
		return false;
	return may_return_weights(node->children[input].state);
}

static Node *
renumber_columns(Node *node, void *first_column)
{
	Var *var;

	if (node == NULL || !IsA(node, Var))
		return expression_tree_mutator(node, renumber_columns, first_column);
	var = copyObject((Var *) node);
	var->varattno = (AttrNumber) (var->varattno - *(int *) first_column);
	return (Node *) var;
}

/* The input's columns that a result column is computed from; NULL if it is not from those alone. */
static Bitmapset *
sources_in_input(const JoinPlan *plan, JoinInput input, TargetEntry *entry)
{
	Bitmapset *columns = add_columns_read(NULL, (Node *) entry);

	if (IsA(entry->expr, Var) || !bms_is_empty(join_child_columns(plan, !input, columns)))
		return NULL;
	return join_child_columns(plan, input, columns);
}

/* What the target list shows in place of some of the input's grouping columns; NULL if of none. */
static const ComputedColumns *
find_computed_columns(JoinNode *node, JoinInput input)
{
	const JoinPlan *plan = &node->plan;
	int first_column = first_column_of(plan, input);
	Bitmapset *hidden;
	ComputedColumns *computed;
	ListCell *cell;

	/* A qual may be what keeps an expression from a row that it would fail on. */
	if (join_node_state(node)->plan->qual != NIL)
		return NULL;
	hidden = bms_copy(node->children[input].measures->grouping);
	foreach(cell, node->base.target_list)
		if (sources_in_input(plan, input, lfirst(cell)) == NULL)
			hidden = bms_del_members(hidden,
									 join_child_columns(plan, input,
														add_columns_read(NULL, lfirst(cell))));
	if (bms_is_empty(hidden))
		return NULL;

	computed = palloc(sizeof(ComputedColumns));
	*computed = (ComputedColumns){join_node_state(node), NIL, hidden};
	foreach(cell, node->base.target_list)
		if (bms_overlap(sources_in_input(plan, input, lfirst(cell)), hidden))
			computed->expressions =
				lappend(computed->expressions,
						renumber_columns((Node *) lfirst_node(TargetEntry, cell)->expr,
										 &first_column));
	return computed;
}

/* Set each child's measures and whether it is weighted.  Its other columns must be known. */
void
join_divide_measures(JoinNode *node, const Measures *measures)
{
	for (JoinInput i = INPUT_OUTER; i < NUM_INPUTS; i++)
	{
		JoinChild *child = &node->children[i];

		child->measures = palloc(sizeof(Measures));
		child->measures->count = measures->count;
		child->measures->grouping = join_child_columns(&node->plan, i, measures->grouping);
		for (int m = 0; m < measures->count; m++)
			child->measures->columns[m] = join_child_columns(&node->plan, i, measures->columns[m]);
		child->weighted = input_may_be_weighted(node, i);
		if (join_plan_reduces(&node->plan))
			child->computed = find_computed_columns(node, i);
	}
}

/* What to ask of a weighted child. */
const Measures *
join_child_measures(const JoinNode *node, JoinInput input)
{
	const JoinChild *child = &node->children[input];
	Measures *measures = palloc(sizeof(Measures));
	ListCell *cell;

	*measures = *child->measures;
	measures->grouping = bms_union(measures->grouping, child->tested);
	foreach(cell, node->plan.key_columns[input])
		measures->grouping = bms_add_member(measures->grouping, lfirst_int(cell));
	return measures;
}
