/*
 * joinplan.c
 *	  Storing a JoinPlan in a CustomScan.
 *
 * Plans are copied and sent to workers as text, so everything must be a Node.
 * Expressions go in custom_exprs, where the planner fixes their references.
 * One function lists the fields, for storing and for loading.
 */
#include "postgres.h"

#include "nodes/joinplan.h"

/* A list that fields are added to, or taken from in the same order. */
typedef struct Carrier
{
	List *items;
	int position; /* or -1 when storing */
} Carrier;

static void
carry_list(Carrier *carrier, List **field)
{
	if (carrier->position < 0)
		carrier->items = lappend(carrier->items, *field);
	else
		*field = list_nth(carrier->items, carrier->position++);
}

static int
carried_number(Carrier *carrier, int value)
{
	if (carrier->position >= 0)
		return list_nth_int(carrier->items, carrier->position++);
	carrier->items = lappend_int(carrier->items, value);
	return value;
}

#define carry_number(carrier, field) (*(field) = carried_number(carrier, *(field)))

static void
carry_term(Carrier *numbers, PlannedTerm *term)
{
	carry_number(numbers, &term->inequality);
	carry_number(numbers, &term->left);
	carry_number(numbers, &term->collation);
	for (JoinInput i = INPUT_OUTER; i < NUM_INPUTS; i++)
	{
		carry_number(numbers, &term->column[i]);
		carry_number(numbers, &term->exempt[i]);
		carry_number(numbers, &term->less[i]);
		carry_number(numbers, &term->compare[i]);
	}
}

static void
carry_fields(JoinPlan *plan, Carrier *numbers, Carrier *lists, Carrier *expressions)
{
	carry_number(numbers, &plan->type);
	carry_number(numbers, &plan->is_hinted);
	carry_number(numbers, &plan->first_rows);
	carry_number(numbers, &plan->keeps_order);
	carry_number(numbers, &plan->is_small);
	carry_number(numbers, &plan->held);
	carry_number(numbers, &plan->skewed);
	carry_number(numbers, &plan->held_kilobytes);
	for (JoinInput i = INPUT_OUTER; i < NUM_INPUTS; i++)
	{
		carry_number(numbers, &plan->partial[i]);
		carry_number(numbers, &plan->may_hold[i]);
		carry_number(numbers, &plan->unique[i]);
		carry_number(numbers, &plan->ncolumns[i]);
		carry_list(lists, &plan->key_columns[i]);
	}
	carry_number(numbers, &plan->nterms);
	for (int t = 0; t < plan->nterms; t++)
		carry_term(numbers, &plan->terms[t]);
	carry_list(lists, &plan->left_inputs);
	carry_list(lists, &plan->null_rules);
	carry_list(lists, &plan->given_keys);
	carry_list(lists, &plan->given_values);

	carry_list(expressions, &plan->conditions);
	carry_list(expressions, &plan->filter);
	carry_list(expressions, &plan->one_time_filter);
	carry_list(expressions, &plan->computed);
	carry_list(expressions, &plan->searched);
}

void
join_plan_store(JoinPlan *plan, CustomScan *scan)
{
	Carrier numbers = {NIL, -1};
	Carrier lists = {NIL, -1};
	Carrier expressions = {NIL, -1};

	carry_fields(plan, &numbers, &lists, &expressions);
	scan->methods = plan->is_mapjoin ? &mapjoin_methods : &skewjoin_methods;
	scan->custom_private = list_make2(numbers.items, lists.items);
	scan->custom_exprs = expressions.items;
}

JoinPlan
join_plan_load(const CustomScan *scan)
{
	JoinPlan plan = {.is_mapjoin = scan->methods == &mapjoin_methods};
	Carrier numbers = {linitial(scan->custom_private), 0};
	Carrier lists = {lsecond(scan->custom_private), 0};
	Carrier expressions = {scan->custom_exprs, 0};

	carry_fields(&plan, &numbers, &lists, &expressions);
	return plan;
}

/* Does the result depend on whether each of this input's rows has matched? */
bool
join_type_tracks_matches(JoinType type, JoinInput input)
{
	return type == JOIN_FULL || (type != JOIN_INNER && input == INPUT_OUTER);
}
