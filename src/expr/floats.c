/*
 * floats.c
 *	  Kernels for real and double precision.
 *
 * Both are computed as doubles.  For the four operators, rounding that to a real
 * gives just what computing in reals would.
 */
#include "postgres.h"

#include <math.h>

#include "expr/kernel.h"

static pg_attribute_always_inline float8
read_float(ValueType type, Datum value)
{
	if (type == VALUE_FLOAT8)
		return DatumGetFloat8(value);
	if (type == VALUE_FLOAT4)
		return DatumGetFloat4(value);
	return (float8) read_integer(type, value);
}

/* In SQL, NaN equals itself and is greater than any number. */
static pg_attribute_always_inline bool
compare_row(const Kernel *kernel, const void *prepared, Datum a, Datum b, Datum *result)
{
	float8 left = read_float(kernel->left, a);
	float8 right = read_float(kernel->right, b);

	if (unlikely(isunordered(left, right)))
		*result = COMPARISON_HOLDS(kernel->variant, isnan(left) != 0, isnan(right) != 0);
	else
		*result = COMPARISON_HOLDS(kernel->variant, left, right);
	return true;
}

static pg_attribute_always_inline float8
calculate(Arithmetic operation, float8 a, float8 b)
{
	switch (operation)
	{
		case ARITHMETIC_ADD:
			return a + b;
		case ARITHMETIC_SUBTRACT:
			return a - b;
		case ARITHMETIC_MULTIPLY:
			return a * b;
		case ARITHMETIC_DIVIDE:
			return a / b;
		case ARITHMETIC_NEGATE:
			return -a;
		case ARITHMETIC_ABS:
			return fabs(a);
		default:
			Assert(operation == ARITHMETIC_CAST);
			return a;
	}
}

/* Overflow and division by zero show as a result that is not finite, and underflow as a zero. */
static pg_attribute_always_inline bool
arithmetic_row(const Kernel *kernel, const void *prepared, Datum a, Datum b, Datum *result)
{
	float8 left = read_float(kernel->left, a);
	float8 right = kernel->right == VALUE_NONE ? left : read_float(kernel->right, b);
	float8 value = calculate(kernel->variant, left, right);

	if (kernel->result == VALUE_FLOAT4)
	{
		*result = Float4GetDatum((float4) value);
		value = DatumGetFloat4(*result);
	}
	else
		*result = Float8GetDatum(value);
	if (unlikely(value == 0))
		return left == 0 || right == 0 || kernel->variant == ARITHMETIC_ADD ||
			   kernel->variant == ARITHMETIC_SUBTRACT;
	return isfinite(value);
}

TEST_METHODS(comparison, NULL, compare_row);
COMPUTE_METHODS(arithmetic, NULL, arithmetic_row);

/* clang-format off */
#define FLOAT_KERNELS(prefix, left, right, result) \
	COMPARISON_KERNELS(prefix, , &comparison, left, right), \
	ARITHMETIC_KERNELS(prefix, &arithmetic, left, right, result)
/* clang-format on */

const Kernel float_kernels[] = {
	FLOAT_KERNELS(F_FLOAT4, VALUE_FLOAT4, VALUE_FLOAT4, VALUE_FLOAT4),
	FLOAT_KERNELS(F_FLOAT8, VALUE_FLOAT8, VALUE_FLOAT8, VALUE_FLOAT8),
	FLOAT_KERNELS(F_FLOAT48, VALUE_FLOAT4, VALUE_FLOAT8, VALUE_FLOAT8),
	FLOAT_KERNELS(F_FLOAT84, VALUE_FLOAT8, VALUE_FLOAT4, VALUE_FLOAT8),
	{F_FLOAT4UM, &arithmetic, ARITHMETIC_NEGATE, VALUE_FLOAT4, VALUE_NONE, VALUE_FLOAT4},
	{F_FLOAT8UM, &arithmetic, ARITHMETIC_NEGATE, VALUE_FLOAT8, VALUE_NONE, VALUE_FLOAT8},
	{F_ABS_FLOAT4, &arithmetic, ARITHMETIC_ABS, VALUE_FLOAT4, VALUE_NONE, VALUE_FLOAT4},
	{F_ABS_FLOAT8, &arithmetic, ARITHMETIC_ABS, VALUE_FLOAT8, VALUE_NONE, VALUE_FLOAT8},

	/* A bigint would be rounded twice on its way to a real. */
	{F_FLOAT4_INT2, &arithmetic, ARITHMETIC_CAST, VALUE_INT2, VALUE_NONE, VALUE_FLOAT4},
	{F_FLOAT4_INT4, &arithmetic, ARITHMETIC_CAST, VALUE_INT4, VALUE_NONE, VALUE_FLOAT4},
	{F_FLOAT4_FLOAT8, &arithmetic, ARITHMETIC_CAST, VALUE_FLOAT8, VALUE_NONE, VALUE_FLOAT4},
	{F_FLOAT8_INT2, &arithmetic, ARITHMETIC_CAST, VALUE_INT2, VALUE_NONE, VALUE_FLOAT8},
	{F_FLOAT8_INT4, &arithmetic, ARITHMETIC_CAST, VALUE_INT4, VALUE_NONE, VALUE_FLOAT8},
	{F_FLOAT8_INT8, &arithmetic, ARITHMETIC_CAST, VALUE_INT8, VALUE_NONE, VALUE_FLOAT8},
	{F_FLOAT8_FLOAT4, &arithmetic, ARITHMETIC_CAST, VALUE_FLOAT4, VALUE_NONE, VALUE_FLOAT8},
	{0},
};
