/*
 * joinplan.c
 *	  Storing a JoinPlan in a CustomScan.
 *
 * Plans are copied and sent to workers as text, so everything must be a Node.
 * Expressions go in custom_exprs, where the planner fixes their references.
 */
#include "postgres.h"

#include "nodes/joinplan.h"

typedef enum PrivateItem
{
	ITEM_NUMBERS,
	ITEM_OUTER_KEY_COLUMNS,
	ITEM_INNER_KEY_COLUMNS,
	ITEM_LEFT_INPUTS,
	ITEM_NULL_RULES,
	ITEM_GIVEN_KEYS,
	ITEM_GIVEN_VALUES
} PrivateItem;

typedef enum PrivateNumber
{
	NUMBER_TYPE,
	NUMBER_HELD,
	NUMBER_SKEWED,
	NUMBER_HELD_KILOBYTES,
	NUMBER_OUTER_PARTIAL,
	NUMBER_INNER_PARTIAL,
	NUMBER_OUTER_COLUMNS,
	NUMBER_INNER_COLUMNS
} PrivateNumber;

void
join_plan_store(const JoinPlan *plan, CustomScan *scan)
{
	List *numbers =
		list_concat(list_make4_int(plan->type, plan->held, plan->skewed, plan->held_kilobytes),
					list_make4_int(plan->partial[INPUT_OUTER], plan->partial[INPUT_INNER],
								   plan->ncolumns[INPUT_OUTER], plan->ncolumns[INPUT_INNER]));

	scan->methods = plan->is_mapjoin ? &mapjoin_methods : &skewjoin_methods;
	scan->custom_exprs = list_make3(plan->conditions, plan->filter, plan->computed);
	scan->custom_private =
		list_concat(list_make4(numbers, plan->key_columns[INPUT_OUTER],
							   plan->key_columns[INPUT_INNER], plan->left_inputs),
					list_make3(plan->null_rules, plan->given_keys, plan->given_values));
}

JoinPlan
join_plan_load(const CustomScan *scan)
{
	List *items = scan->custom_private;
	List *numbers = list_nth(items, ITEM_NUMBERS);

	return (JoinPlan){
		.type = list_nth_int(numbers, NUMBER_TYPE),
		.is_mapjoin = scan->methods == &mapjoin_methods,
		.held = list_nth_int(numbers, NUMBER_HELD),
		.skewed = list_nth_int(numbers, NUMBER_SKEWED),
		.partial = {list_nth_int(numbers, NUMBER_OUTER_PARTIAL),
					list_nth_int(numbers, NUMBER_INNER_PARTIAL)},
		.ncolumns = {list_nth_int(numbers, NUMBER_OUTER_COLUMNS),
					 list_nth_int(numbers, NUMBER_INNER_COLUMNS)},
		.held_kilobytes = list_nth_int(numbers, NUMBER_HELD_KILOBYTES),
		.conditions = linitial(scan->custom_exprs),
		.key_columns = {list_nth(items, ITEM_OUTER_KEY_COLUMNS),
						list_nth(items, ITEM_INNER_KEY_COLUMNS)},
		.left_inputs = list_nth(items, ITEM_LEFT_INPUTS),
		.null_rules = list_nth(items, ITEM_NULL_RULES),
		.filter = lsecond(scan->custom_exprs),
		.computed = lthird(scan->custom_exprs),
		.given_keys = list_nth(items, ITEM_GIVEN_KEYS),
		.given_values = list_nth(items, ITEM_GIVEN_VALUES),
	};
}

/* Does the result depend on whether each of this input's rows has matched? */
bool
join_type_tracks_matches(JoinType type, JoinInput input)
{
	return type == JOIN_FULL || (type != JOIN_INNER && input == INPUT_OUTER);
}
