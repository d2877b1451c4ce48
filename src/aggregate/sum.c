/*
 * sum.c
 *	  Kernels for count(), and for sum() and avg() of integers and floats.
 *
 * Each does the arithmetic of the server's transition function, so it overflows
 * where that does: a count or a float with an error, and a sum of int2 or int4 by
 * wrapping around.
 */
#include "postgres.h"

#include "utils/float.h"
#include "utils/fmgrprotos.h"
#include "utils/numeric.h"

#include "aggregate/kernel.h"
#include "expr/decimal.h"

typedef struct IntegerSum
{
	uint64 sum;
	int64 count;
} IntegerSum;

/* Fewer than 2^63 values of 64 bits cannot overflow it. */
typedef struct BigintSum
{
	int128 sum;
	int64 count;
} BigintSum;

typedef struct FloatSum
{
	float8 sum;
	bool has_value;
} FloatSum;

/* The squares have no part in an average, but the server reports their overflow. */
typedef struct FloatAverage
{
	float8 count;
	float8 sum;
	float8 squares;
} FloatAverage;

static void
add_counts(const Accumulator *accumulator, const AggRows *input)
{
	const Selection rows = input->rows;
	char *const *groups = input->groups;
	const int offset = accumulator->offset;

	if (input->weights)
		for (int i = 0; i < rows.nrows; i++)
			add_to_count(state_of_row(accumulator, input, rows.rows[i]),
						 input->weights[rows.rows[i]]);
	else if (groups)
		for (int i = 0; i < rows.nrows; i++)
			add_to_count((int64 *) (groups[rows.rows[i]] + offset), 1);
	else
		add_to_count((int64 *) (input->only_group + offset), rows.nrows);
}

static void
merge_count(const Accumulator *accumulator, void *state, const void *other, bytea *extra)
{
	add_to_count(state, (int64) load_uint64(other));
}

static Datum
finish_count(const Accumulator *accumulator, void *state, bool *isnull)
{
	*isnull = false;
	return Int64GetDatum(*(int64 *) state);
}

const AggKernel count_kernel = {
	.state_size = sizeof(int64),
	.add = add_counts,
	.merge = merge_count,
	.finish = finish_count,
};

static Datum
average_of(int128 sum, int64 count, bool *isnull)
{
	*isnull = count == 0;
	return *isnull ? (Datum) 0 :
					 DirectFunctionCall2(numeric_div, numeric_from_units(sum, 0),
										 numeric_from_units(count, 0));
}

static inline void
add_integer(const Accumulator *accumulator, void *state, Datum value, int64 weight)
{
	IntegerSum *total = state;

	total->sum += (uint64) integer_value(value, accumulator->arg_length) * weight;
	add_to_count(&total->count, weight);
}

static void
add_integers(const Accumulator *accumulator, const AggRows *input)
{
	add_values(accumulator, input, add_integer, sizeof(IntegerSum));
}

static void
merge_integer_sum(const Accumulator *accumulator, void *state, const void *other, bytea *extra)
{
	IntegerSum *total = state;
	const IntegerSum part = LOAD_STATE(IntegerSum, other);

	total->sum += part.sum;
	add_to_count(&total->count, part.count);
}

static Datum
finish_integer_sum(const Accumulator *accumulator, void *state, bool *isnull)
{
	IntegerSum *total = state;

	*isnull = total->count == 0;
	return Int64GetDatum((int64) total->sum);
}

static Datum
finish_integer_average(const Accumulator *accumulator, void *state, bool *isnull)
{
	IntegerSum *total = state;

	return average_of((int64) total->sum, total->count, isnull);
}

const AggKernel integer_sum_kernel = {
	.state_size = sizeof(IntegerSum),
	.add = add_integers,
	.merge = merge_integer_sum,
	.finish = finish_integer_sum,
	.finish_average = finish_integer_average,
};

static inline void
add_bigint(const Accumulator *accumulator, void *state, Datum value, int64 weight)
{
	BigintSum *total = state;

	add_to_count(&total->count, weight);
	total->sum += (int128) DatumGetInt64(value) * weight;
}

static void
add_bigints(const Accumulator *accumulator, const AggRows *input)
{
	add_values(accumulator, input, add_bigint, sizeof(BigintSum));
}

static void
merge_bigint_sum(const Accumulator *accumulator, void *state, const void *other, bytea *extra)
{
	BigintSum *total = state;
	const BigintSum part = LOAD_STATE(BigintSum, other);

	add_to_count(&total->count, part.count);
	total->sum += part.sum;
}

static Datum
finish_bigint_sum(const Accumulator *accumulator, void *state, bool *isnull)
{
	BigintSum *total = state;

	*isnull = total->count == 0;
	return numeric_from_units(total->sum, 0);
}

static Datum
finish_bigint_average(const Accumulator *accumulator, void *state, bool *isnull)
{
	BigintSum *total = state;

	return average_of(total->sum, total->count, isnull);
}

const AggKernel bigint_sum_kernel = {
	.state_size = sizeof(BigintSum),
	.add = add_bigints,
	.merge = merge_bigint_sum,
	.finish = finish_bigint_sum,
	.finish_average = finish_bigint_average,
};

/* A sum of float4 is rounded to float4 at every step.  The first value is kept even if -0. */
static inline void
add_to_float_sum(const Accumulator *accumulator, FloatSum *total, float8 addend)
{
	if (!total->has_value)
		*total = (FloatSum){addend, true};
	else if (accumulator->arg_length == sizeof(float4))
		total->sum = float4_pl((float4) total->sum, (float4) addend);
	else
		total->sum = float8_pl(total->sum, addend);
}

static inline void
add_float(const Accumulator *accumulator, void *state, Datum value, int64 weight)
{
	float8 addend = float_argument(accumulator, value);

	if (weight != 1)
		addend = accumulator->arg_length == sizeof(float4) ?
					 float4_mul((float4) addend, (float4) weight) :
					 float8_mul(addend, (float8) weight);
	add_to_float_sum(accumulator, state, addend);
}

static void
add_floats(const Accumulator *accumulator, const AggRows *input)
{
	add_values(accumulator, input, add_float, sizeof(FloatSum));
}

static void
merge_float_sum(const Accumulator *accumulator, void *state, const void *other, bytea *extra)
{
	const FloatSum part = LOAD_STATE(FloatSum, other);

	if (part.has_value)
		add_to_float_sum(accumulator, state, part.sum);
}

static Datum
finish_float_sum(const Accumulator *accumulator, void *state, bool *isnull)
{
	FloatSum *total = state;

	*isnull = !total->has_value;
	return accumulator->arg_length == sizeof(float4) ? Float4GetDatum((float4) total->sum) :
													   Float8GetDatum(total->sum);
}

const AggKernel float_sum_kernel = {
	.state_size = sizeof(FloatSum),
	.add = add_floats,
	.merge = merge_float_sum,
	.finish = finish_float_sum,
};

/* As float8_combine(). */
static void
merge_float_average(const Accumulator *accumulator, void *state, const void *other, bytea *extra)
{
	FloatAverage *total = state;
	const FloatAverage part = LOAD_STATE(FloatAverage, other);
	float8 count = total->count + part.count;
	float8 squares = total->squares + part.squares;

	if (total->count > 0 && part.count > 0)
	{
		float8 distance = total->sum / total->count - part.sum / part.count;

		squares += total->count * part.count * distance * distance / count;
		if (unlikely(isinf(squares)) && !isinf(total->squares) && !isinf(part.squares))
			float_overflow_error();
	}
	*total = (FloatAverage){count, float8_pl(total->sum, part.sum), squares};
}

/* As float8_accum(). */
static inline void
add_to_average(const Accumulator *accumulator, void *state, Datum value, int64 weight)
{
	FloatAverage *total = state;
	float8 addend = float_argument(accumulator, value);
	FloatAverage next = {total->count + 1, total->sum + addend, total->squares};

	if (weight != 1)
	{
		next = (FloatAverage){(float8) weight, float8_mul(addend, (float8) weight),
							  isfinite(addend) ? 0 : get_float8_nan()};
		merge_float_average(accumulator, total, &next, NULL);
		return;
	}
	if (total->count > 0)
	{
		float8 distance = addend * next.count - next.sum;

		next.squares += distance * distance / (next.count * total->count);
	}
	if (unlikely(!isfinite(next.sum) || isinf(next.squares)))
	{
		if (isfinite(total->sum) && isfinite(addend))
			float_overflow_error();
		next.squares = get_float8_nan();
	}
	*total = next;
}

static void
add_to_averages(const Accumulator *accumulator, const AggRows *input)
{
	add_values(accumulator, input, add_to_average, sizeof(FloatAverage));
}

static Datum
finish_float_average(const Accumulator *accumulator, void *state, bool *isnull)
{
	FloatAverage *total = state;

	*isnull = total->count == 0;
	return Float8GetDatum(*isnull ? 0 : total->sum / total->count);
}

const AggKernel float_average_kernel = {
	.state_size = sizeof(FloatAverage),
	.add = add_to_averages,
	.merge = merge_float_average,
	.finish_average = finish_float_average,
};
