/*
 * integers.c
 *	  Kernels for integers, and for the types that compare as integers do.
 *
 * Every width is computed in 64 bits, and a result that does not fit its type is
 * left to the server, which raises the error.
 */
#include "postgres.h"

#include "common/int.h"

#include "expr/kernel.h"

/* Subtraction wraps whatever is below the range to above it, so one test serves both ends. */
static pg_attribute_always_inline void
keep_in_range(Selection *rows, const Datum *values, ValueType type, int64 low, int64 high,
			  bool outside)
{
	const uint64 span = (uint64) high - (uint64) low;

	SELECTION_KEEP(rows, row,
				   ((uint64) read_integer(type, values[row]) - (uint64) low <= span) != outside);
}

/* Each comparison with one value asks whether a row is inside some range, or outside it. */
static void
compare_with_value(Selection *rows, const Step *column, ValueType type, int variant, int64 value)
{
	const bool outside = !(variant & WHEN_EQUAL);
	const int inside = outside ? ~variant : variant;
	const int64 low = inside & WHEN_LESS ? PG_INT64_MIN : value;
	const int64 high = inside & WHEN_GREATER ? PG_INT64_MAX : value;

	if (type == VALUE_INT2)
		keep_in_range(rows, column->result->values, VALUE_INT2, low, high, outside);
	else if (type == VALUE_INT4)
		keep_in_range(rows, column->result->values, VALUE_INT4, low, high, outside);
	else
		keep_in_range(rows, column->result->values, VALUE_INT8, low, high, outside);
}

static pg_attribute_always_inline bool
compare_row(const Kernel *kernel, const void *prepared, Datum a, Datum b, Datum *result)
{
	*result = COMPARISON_HOLDS(kernel->variant, read_integer(kernel->left, a),
							   read_integer(kernel->right, b));
	return true;
}

static void
test_comparison(ExprCall *call, Selection *rows)
{
	const Kernel *kernel = call->kernel;
	const Step *left = call->step->args[0];
	const Step *right = call->step->args[1];
	int variant = kernel->variant;
	int mirrored = (variant & WHEN_EQUAL) | (variant & WHEN_LESS ? WHEN_GREATER : 0) |
				   (variant & WHEN_GREATER ? WHEN_LESS : 0);

	if (step_is_uniform(right))
		compare_with_value(rows, left, kernel->left, variant,
						   read_integer(kernel->right, step_value(right, 0)));
	else if (step_is_uniform(left))
		compare_with_value(rows, right, kernel->right, mirrored,
						   read_integer(kernel->left, step_value(left, 0)));
	else
		kernel_test(call, rows, compare_row);
}

/* The server has its own rules for dividing the least integer by -1. */
static pg_attribute_always_inline bool
calculate(Arithmetic operation, int64 a, int64 b, int64 *result)
{
	switch (operation)
	{
		case ARITHMETIC_ADD:
			return !pg_add_s64_overflow(a, b, result);
		case ARITHMETIC_SUBTRACT:
			return !pg_sub_s64_overflow(a, b, result);
		case ARITHMETIC_MULTIPLY:
			return !pg_mul_s64_overflow(a, b, result);
		case ARITHMETIC_DIVIDE:
		case ARITHMETIC_MODULO:
			if (b == 0 || b == -1)
				return false;
			*result = operation == ARITHMETIC_DIVIDE ? a / b : a % b;
			return true;
		case ARITHMETIC_NEGATE:
			return !pg_sub_s64_overflow(0, a, result);
		case ARITHMETIC_ABS:
			return !pg_mul_s64_overflow(a, a < 0 ? -1 : 1, result);
		case ARITHMETIC_CAST:
			*result = a;
			return true;
	}
	pg_unreachable();
}

static pg_attribute_always_inline bool
arithmetic_row(const Kernel *kernel, const void *prepared, Datum a, Datum b, Datum *result)
{
	int64 value;

	if (!calculate(kernel->variant, read_integer(kernel->left, a), read_integer(kernel->right, b),
				   &value))
		return false;
	*result = Int64GetDatum(value);
	return integer_fits(kernel->result, value);
}

static const KernelMethods comparison = {.test = test_comparison};
COMPUTE_METHODS(arithmetic, NULL, arithmetic_row);

/* clang-format off */
#define INTEGER_KERNELS(prefix, left, right, result) \
	COMPARISON_KERNELS(prefix, , &comparison, left, right), \
	ARITHMETIC_KERNELS(prefix, &arithmetic, left, right, result)
#define ONE_WIDTH_KERNELS(name, type) \
	INTEGER_KERNELS(F_##name, type, type, type), \
	{F_##name##MOD, &arithmetic, ARITHMETIC_MODULO, type, type, type}, \
	{F_MOD_##name##_##name, &arithmetic, ARITHMETIC_MODULO, type, type, type}, \
	{F_##name##UM, &arithmetic, ARITHMETIC_NEGATE, type, VALUE_NONE, type}, \
	{F_ABS_##name, &arithmetic, ARITHMETIC_ABS, type, VALUE_NONE, type}
/* clang-format on */

const Kernel integer_kernels[] = {
	ONE_WIDTH_KERNELS(INT2, VALUE_INT2),
	ONE_WIDTH_KERNELS(INT4, VALUE_INT4),
	ONE_WIDTH_KERNELS(INT8, VALUE_INT8),
	INTEGER_KERNELS(F_INT24, VALUE_INT2, VALUE_INT4, VALUE_INT4),
	INTEGER_KERNELS(F_INT42, VALUE_INT4, VALUE_INT2, VALUE_INT4),
	INTEGER_KERNELS(F_INT28, VALUE_INT2, VALUE_INT8, VALUE_INT8),
	INTEGER_KERNELS(F_INT82, VALUE_INT8, VALUE_INT2, VALUE_INT8),
	INTEGER_KERNELS(F_INT48, VALUE_INT4, VALUE_INT8, VALUE_INT8),
	INTEGER_KERNELS(F_INT84, VALUE_INT8, VALUE_INT4, VALUE_INT8),

	{F_INT2_INT4, &arithmetic, ARITHMETIC_CAST, VALUE_INT4, VALUE_NONE, VALUE_INT2},
	{F_INT2_INT8, &arithmetic, ARITHMETIC_CAST, VALUE_INT8, VALUE_NONE, VALUE_INT2},
	{F_INT4_INT2, &arithmetic, ARITHMETIC_CAST, VALUE_INT2, VALUE_NONE, VALUE_INT4},
	{F_INT4_INT8, &arithmetic, ARITHMETIC_CAST, VALUE_INT8, VALUE_NONE, VALUE_INT4},
	{F_INT8_INT2, &arithmetic, ARITHMETIC_CAST, VALUE_INT2, VALUE_NONE, VALUE_INT8},
	{F_INT8_INT4, &arithmetic, ARITHMETIC_CAST, VALUE_INT4, VALUE_NONE, VALUE_INT8},
	{F_INT4_BOOL, &arithmetic, ARITHMETIC_CAST, VALUE_INT2, VALUE_NONE, VALUE_INT4},

	COMPARISON_KERNELS(F_BOOL, , &comparison, VALUE_INT2, VALUE_INT2),
	COMPARISON_KERNELS(F_CASH_, , &comparison, VALUE_INT8, VALUE_INT8),
	COMPARISON_KERNELS(F_DATE_, , &comparison, VALUE_INT4, VALUE_INT4),
	COMPARISON_KERNELS(F_TIME_, , &comparison, VALUE_INT8, VALUE_INT8),
	COMPARISON_KERNELS(F_TIMESTAMP_, , &comparison, VALUE_INT8, VALUE_INT8),
	COMPARISON_KERNELS(F_TIMESTAMPTZ_, , &comparison, VALUE_INT8, VALUE_INT8),
	EQUALITY_KERNELS(F_OID, , &comparison, VALUE_INT4, VALUE_INT4),
	EQUALITY_KERNELS(F_ENUM_, , &comparison, VALUE_INT4, VALUE_INT4),
	{0},
};
