/*
 * convert.c
 *	  Changing the form of values: numerics to and from inline decimals, and a
 *	  uniform value to a column.
 */
#include "postgres.h"

#include "batch/numeric.h"
#include "expr/convert.h"
#include "expr/decimal.h"

const int64 decimal_powers[DECIMAL_MAX_SCALE + 1] = {
	1,
	10,
	100,
	1000,
	10000,
	100000,
	1000000,
	10000000,
	100000000,
	1000000000,
	INT64CONST(10000000000),
	INT64CONST(100000000000),
	INT64CONST(1000000000000),
	INT64CONST(10000000000000),
	INT64CONST(100000000000000),
	INT64CONST(1000000000000000),
	INT64CONST(10000000000000000),
	INT64CONST(100000000000000000),
	INT64CONST(1000000000000000000),
};

/* The digits of an int128, and one more for the padding after the decimal point. */
#define MAX_STORED_DIGITS 11

/* With more stored digits, the sum could overflow before it is checked. */
#define MAX_INLINE_DIGITS 5

/* The result is, byte for byte, what the server would make. */
Datum
numeric_from_units(int128 units, int scale)
{
	uint16 digits[MAX_STORED_DIGITS];
	uint128 rest = units < 0 ? -(uint128) units : (uint128) units;
	int padding = -scale & (NUMERIC_BASE_DIGITS - 1);
	int64 divisor = decimal_powers[NUMERIC_BASE_DIGITS - padding];
	int first = MAX_STORED_DIGITS - 1;
	int end = MAX_STORED_DIGITS;
	int weight = -(scale + padding) / NUMERIC_BASE_DIGITS;

	digits[first] = (uint16) (rest % divisor * decimal_powers[padding]);
	for (rest /= divisor; rest > PG_UINT64_MAX; rest /= NUMERIC_BASE, weight++)
		digits[--first] = (uint16) (rest % NUMERIC_BASE);
	for (uint64 narrow = (uint64) rest; narrow > 0; narrow /= NUMERIC_BASE, weight++)
		digits[--first] = (uint16) (narrow % NUMERIC_BASE);
	while (end > first && digits[end - 1] == 0)
		end--;

	return numeric_assemble((NumericParts){.digits = (const char *) &digits[first],
										   .ndigits = end - first,
										   .weight = units == 0 ? 0 : weight,
										   .scale = scale,
										   .negative = units < 0});
}

Datum
decimal_to_numeric(Datum value)
{
	if (!decimal_is_inline(value))
		return value;
	return numeric_from_units(decimal_units(value), decimal_scale(value));
}

/* Returns the numeric itself if it has no inline form, or is toasted. */
static pg_attribute_always_inline Datum
decimal_from_numeric(Datum numeric)
{
	/* Multiplying by these and dropping 16 bits divides a digit by 1, 10, 100 or 1000. */
	static const uint32 reciprocals[NUMERIC_BASE_DIGITS] = {65536, 6554, 656, 66};
	const char *stored = DatumGetPointer(numeric);
	NumericParts parts;
	int64 units = 0;
	uint32 last;
	int shift;

	if (VARATT_IS_EXTERNAL(stored) || VARATT_IS_COMPRESSED(stored) ||
		!numeric_take_apart(VARDATA_ANY(stored), VARSIZE_ANY_EXHDR(stored), &parts) ||
		parts.scale > DECIMAL_MAX_SCALE || parts.ndigits > MAX_INLINE_DIGITS)
		return numeric;
	if (parts.ndigits == 0)
		return decimal_make(0, parts.scale);

	/* The last digit counts 10^shift units.  If that is a fraction, the digit ends in zeros. */
	shift = (parts.weight + 1 - parts.ndigits) * NUMERIC_BASE_DIGITS + parts.scale;
	if (shift <= -NUMERIC_BASE_DIGITS || shift > DECIMAL_MAX_SCALE - NUMERIC_BASE_DIGITS)
		return numeric;
	for (int d = 0; d < parts.ndigits - 1; d++)
		units = units * NUMERIC_BASE + numeric_digit(&parts, d);
	last = numeric_digit(&parts, parts.ndigits - 1);
	if (__builtin_mul_overflow(units, decimal_powers[shift + NUMERIC_BASE_DIGITS], &units) ||
		units > DECIMAL_MAX_UNITS)
		return numeric;
	units += shift < 0 ? last * reciprocals[-shift] >> 16 : last * decimal_powers[shift];
	if (units > DECIMAL_MAX_UNITS)
		return numeric;
	return decimal_make(parts.negative ? -units : units, parts.scale);
}

static bool
evaluate_to_decimal(Step *step, Selection rows)
{
	Datum *values = step->own.values;
	Operand numerics;

	if (!step_evaluate_args(step, rows))
		return false;
	rows = step_propagate_nulls(step, rows);
	numerics = step_operand(step->args[0]);
	for (int i = 0; i < rows.nrows; i++)
		values[rows.rows[i]] = decimal_from_numeric(operand_value(numerics, rows.rows[i]));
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
		step->only_value = decimal_from_numeric(step->only_value);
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
