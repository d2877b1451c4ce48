/*
 * numerics.c
 *	  Kernels for numerics, as the inline decimals of decimal.h.
 *
 * A result has the display scale that the server gives it: the greater of the
 * two for a sum, and their sum for a product.  If an operand or the result has
 * no inline form, the server computes that row, and its ordinary numeric goes on
 * among the inline ones.
 */
#include "postgres.h"

#include <float.h>

#include "common/int.h"
#include "utils/numeric.h"

#include "compat.h"
#include "batch/numeric.h"
#include "expr/decimal.h"
#include "expr/kernel.h"

/* The variants of rounding. */
#define ROUND_NEAREST 0
#define ROUND_TOWARD_ZERO 1

static pg_attribute_always_inline bool
both_inline(Datum a, Datum b)
{
	return decimal_is_inline(a & b);
}

static pg_attribute_always_inline bool
make_if_fits(int64 units, int scale, Datum *result)
{
	if (units < -DECIMAL_MAX_UNITS || units > DECIMAL_MAX_UNITS || scale > DECIMAL_MAX_SCALE)
		return false;
	*result = decimal_make(units, scale);
	return true;
}

/* The value's units at any scale.  To the nearest, a half goes away from zero. */
static inline bool
rescale(Datum value, int scale, int rounding, int64 *units)
{
	int64 divisor;
	int64 half;

	if (!decimal_is_inline(value) || scale < 0 || scale > DECIMAL_MAX_SCALE)
		return false;
	if (scale >= decimal_scale(value))
		return !pg_mul_s64_overflow(decimal_units(value),
									decimal_powers[scale - decimal_scale(value)], units);
	divisor = decimal_powers[decimal_scale(value) - scale];
	half = rounding == ROUND_NEAREST ? divisor / 2 : 0;
	*units = (decimal_units(value) + (decimal_units(value) < 0 ? -half : half)) / divisor;
	return true;
}

static pg_attribute_always_inline bool
compare_row(const Kernel *kernel, const void *prepared, Datum a, Datum b, Datum *result)
{
	int128 left;
	int128 right;

	if (!both_inline(a, b))
		return false;
	left = (int128) decimal_units(a) * decimal_powers[decimal_scale(b)];
	right = (int128) decimal_units(b) * decimal_powers[decimal_scale(a)];
	*result = COMPARISON_HOLDS(kernel->variant, left, right);
	return true;
}

static pg_attribute_always_inline bool
sum_row(const Kernel *kernel, const void *prepared, Datum a, Datum b, Datum *result)
{
	int excess = decimal_scale(a) - decimal_scale(b);
	int64 left = decimal_wide_units(a);
	int64 right = decimal_wide_units(b);
	int64 sum;

	if (!both_inline(a, b))
		return false;
	if (kernel->variant == ARITHMETIC_SUBTRACT)
		right = -right;
	if ((excess > 0 && pg_mul_s64_overflow(right, decimal_powers[excess], &right)) ||
		(excess < 0 && pg_mul_s64_overflow(left, decimal_powers[-excess], &left)) ||
		pg_add_s64_overflow(left, right, &sum) || sum == PG_INT64_MIN)
		return false;
	*result = decimal_make_wide(sum, decimal_scale(excess > 0 ? a : b));
	return true;
}

static pg_attribute_always_inline bool
product_row(const Kernel *kernel, const void *prepared, Datum a, Datum b, Datum *result)
{
	int scale = decimal_scale(a) + decimal_scale(b);
	int64 product;

	if (!both_inline(a, b) || scale > DECIMAL_MAX_SCALE ||
		pg_mul_s64_overflow(decimal_wide_units(a), decimal_units(b), &product) ||
		product == PG_INT64_MIN)
		return false;
	*result = decimal_make_wide(product, scale);
	return true;
}

/* The first digit of the value's stored form, and its weight.  Both are 0 for zero. */
static int
leading_digit(Datum value, int *weight)
{
	int scale = decimal_scale(value);
	int64 whole = llabs(decimal_units(value));
	int64 digit_unit = decimal_powers[scale % NUMERIC_BASE_DIGITS];

	*weight = whole == 0 ? 0 : -(scale / NUMERIC_BASE_DIGITS);
	if (whole > 0 && whole < digit_unit)
	{
		(*weight)--;
		return (int) (whole * (NUMERIC_BASE / digit_unit));
	}
	for (whole /= digit_unit; whole >= NUMERIC_BASE; whole /= NUMERIC_BASE)
		(*weight)++;
	return (int) whole;
}

/* The server's select_div_scale(): enough for so many significant digits, by its estimate. */
static int
quotient_scale(Datum dividend, Datum divisor)
{
	int dividend_weight;
	int divisor_weight;
	bool is_smaller = leading_digit(dividend, &dividend_weight) <=
					  leading_digit(divisor, &divisor_weight);
	int weight = dividend_weight - divisor_weight - is_smaller;

	return Max(NUMERIC_MIN_SIG_DIGITS - weight * NUMERIC_BASE_DIGITS,
			   Max(decimal_scale(dividend), decimal_scale(divisor)));
}

/* A quotient has too many digits to be inline, so this allocates in the current context. */
static pg_attribute_always_inline bool
quotient_row(const Kernel *kernel, const void *prepared, Datum a, Datum b, Datum *result)
{
	int128 dividend = llabs(decimal_units(a));
	int64 divisor = llabs(decimal_units(b));
	int128 quotient;
	int scale;

	if (!both_inline(a, b) || divisor == 0)
		return false;
	scale = quotient_scale(a, b);
	for (int zeros = scale - decimal_scale(a) + decimal_scale(b); zeros > 0;
		 zeros -= DECIMAL_MAX_SCALE)
		if (__builtin_mul_overflow(dividend, decimal_powers[Min(zeros, DECIMAL_MAX_SCALE)],
								   &dividend))
			return false;
	quotient = dividend / divisor;
	quotient += 2 * (dividend - quotient * divisor) >= divisor;
	*result = numeric_from_units((decimal_units(a) < 0) != (decimal_units(b) < 0) ? -quotient :
																					quotient,
								 scale);
	return true;
}

static pg_attribute_always_inline bool
sign_row(const Kernel *kernel, const void *prepared, Datum a, Datum b, Datum *result)
{
	int64 units = decimal_units(a);

	return decimal_is_inline(a) &&
		   make_if_fits(kernel->variant == ARITHMETIC_NEGATE ? -units : llabs(units),
						decimal_scale(a), result);
}

static pg_attribute_always_inline bool
round_row(const Kernel *kernel, const void *prepared, Datum a, Datum b, Datum *result)
{
	int64 units;

	return rescale(a, DatumGetInt32(b), kernel->variant, &units) &&
		   make_if_fits(units, DatumGetInt32(b), result);
}

/* A cast to numeric(precision, scale).  A negative scale reads as one that is too large. */
static pg_attribute_always_inline bool
typmod_row(const Kernel *kernel, const void *prepared, Datum a, Datum b, Datum *result)
{
	int32 typmod = DatumGetInt32(b);
	int precision;
	int scale;
	int64 units;

	if (typmod < VARHDRSZ)
		return false;
	precision = (typmod - VARHDRSZ) >> 16;
	scale = (typmod - VARHDRSZ) & 0xFFFF;
	return rescale(a, scale, ROUND_NEAREST, &units) && make_if_fits(units, scale, result) &&
		   llabs(units) < decimal_powers[Min(precision, DECIMAL_MAX_SCALE)];
}

static pg_attribute_always_inline bool
from_integer_row(const Kernel *kernel, const void *prepared, Datum a, Datum b, Datum *result)
{
	return make_if_fits(read_integer(kernel->left, a), 0, result);
}

static pg_attribute_always_inline bool
to_integer_row(const Kernel *kernel, const void *prepared, Datum a, Datum b, Datum *result)
{
	int64 units;

	if (!rescale(a, 0, ROUND_NEAREST, &units))
		return false;
	*result = Int64GetDatum(units);
	return integer_fits(kernel->result, units);
}

/* The quotient of two exact doubles is correctly rounded, as is the server's strtod(). */
static pg_attribute_always_inline bool
to_float_row(const Kernel *kernel, const void *prepared, Datum a, Datum b, Datum *result)
{
	if (!decimal_is_inline(a) || llabs(decimal_units(a)) > INT64CONST(1) << DBL_MANT_DIG)
		return false;
	*result = Float8GetDatum((float8) decimal_units(a) / (float8) decimal_powers[decimal_scale(a)]);
	return true;
}

TEST_METHODS(comparison, NULL, compare_row);
COMPUTE_METHODS(sum, NULL, sum_row);
COMPUTE_METHODS(product, NULL, product_row);
ALLOCATING_METHODS(quotient, NULL, quotient_row);
COMPUTE_METHODS(sign, NULL, sign_row);
COMPUTE_METHODS(rounding, NULL, round_row);
COMPUTE_METHODS(to_typmod, NULL, typmod_row);
COMPUTE_METHODS(from_integer, NULL, from_integer_row);
COMPUTE_METHODS(to_integer, NULL, to_integer_row);
COMPUTE_METHODS(to_float, NULL, to_float_row);

const Kernel numeric_kernels[] = {
	COMPARISON_KERNELS(F_NUMERIC_, , &comparison, VALUE_NUMERIC, VALUE_NUMERIC),
	{F_NUMERIC_ADD, &sum, ARITHMETIC_ADD, VALUE_NUMERIC, VALUE_NUMERIC, VALUE_NUMERIC},
	{F_NUMERIC_SUB, &sum, ARITHMETIC_SUBTRACT, VALUE_NUMERIC, VALUE_NUMERIC, VALUE_NUMERIC},
	{F_NUMERIC_MUL, &product, 0, VALUE_NUMERIC, VALUE_NUMERIC, VALUE_NUMERIC},
	{F_NUMERIC_DIV, &quotient, 0, VALUE_NUMERIC, VALUE_NUMERIC, VALUE_NONE},
	{F_NUMERIC_UMINUS, &sign, ARITHMETIC_NEGATE, VALUE_NUMERIC, VALUE_NONE, VALUE_NUMERIC},
	{F_ABS_NUMERIC, &sign, ARITHMETIC_ABS, VALUE_NUMERIC, VALUE_NONE, VALUE_NUMERIC},
	{F_ROUND_NUMERIC_INT4, &rounding, ROUND_NEAREST, VALUE_NUMERIC, VALUE_INT4, VALUE_NUMERIC},
	{F_TRUNC_NUMERIC_INT4, &rounding, ROUND_TOWARD_ZERO, VALUE_NUMERIC, VALUE_INT4, VALUE_NUMERIC},
	{F_NUMERIC_NUMERIC_INT4, &to_typmod, 0, VALUE_NUMERIC, VALUE_INT4, VALUE_NUMERIC},
	{F_NUMERIC_INT2, &from_integer, 0, VALUE_INT2, VALUE_NONE, VALUE_NUMERIC},
	{F_NUMERIC_INT4, &from_integer, 0, VALUE_INT4, VALUE_NONE, VALUE_NUMERIC},
	{F_NUMERIC_INT8, &from_integer, 0, VALUE_INT8, VALUE_NONE, VALUE_NUMERIC},
	{F_INT2_NUMERIC, &to_integer, 0, VALUE_NUMERIC, VALUE_NONE, VALUE_INT2},
	{F_INT4_NUMERIC, &to_integer, 0, VALUE_NUMERIC, VALUE_NONE, VALUE_INT4},
	{F_INT8_NUMERIC, &to_integer, 0, VALUE_NUMERIC, VALUE_NONE, VALUE_INT8},
	{F_FLOAT8_NUMERIC, &to_float, 0, VALUE_NUMERIC, VALUE_NONE, VALUE_FLOAT8},
	{0},
};
