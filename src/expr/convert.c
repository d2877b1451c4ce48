/*
 * convert.c
 *	  Changing the form of values: numerics to and from inline decimals, and a
 *	  uniform value to a column.
 */
#include "postgres.h"

#include "expr/convert.h"
#include "expr/decimal.h"

static bool
evaluate_to_decimal(Step *step, Selection rows)
{
	if (!step_evaluate_args(step, rows))
		return false;
	decimals_from_numerics(step->own.values, step->args[0]->result->values,
						   step_propagate_nulls(step, rows));
	return true;
}

static bool
evaluate_to_datum(Step *step, Selection rows)
{
	MemoryContext caller;

	if (!step_evaluate_args(step, rows))
		return false;
	rows = step_propagate_nulls(step, rows);
	caller = MemoryContextSwitchTo(evaluator_arena(step->evaluator));
	for (int i = 0; i < rows.nrows && evaluator_has_room(step->evaluator); i++)
		step->own.values[rows.rows[i]] = decimal_to_numeric(
			step_value(step->args[0], rows.rows[i]));
	MemoryContextSwitchTo(caller);
	return evaluator_has_room(step->evaluator);
}

static bool
evaluate_to_column(Step *step, Selection rows)
{
	if (!step_evaluate_args(step, rows))
		return false;
	step_copy_values(step, step->args[0], rows);
	return true;
}

static Step *
wrap(Step *inner, bool (*evaluate)(Step *, Selection), bool is_decimal)
{
	Step *step = step_create(inner->evaluator, inner->expression, list_make1(inner));

	step->evaluate = evaluate;
	step->is_decimal = is_decimal;
	return step;
}

Step *
convert_to_decimal(Step *step)
{
	if (step->is_decimal)
		return step;
	if (!step_is_constant(step))
		return wrap(step, evaluate_to_decimal, true);

	step = step_create_constant(step->evaluator, step->expression, step->only_value,
								step->only_null);
	if (!step->only_null)
		decimals_from_numerics(&step->only_value, &step->only_value,
							   (Selection){1, &(RowIndex){0}});
	step->is_decimal = true;
	return step;
}

Step *
convert_to_datum(Step *step)
{
	return step->is_decimal ? wrap(step, evaluate_to_datum, false) : step;
}

Step *
convert_to_column(Step *step)
{
	if (step_is_uniform(step))
	{
		step = wrap(step, evaluate_to_column, step->is_decimal);
		step->mask = -1;
	}
	return step;
}
