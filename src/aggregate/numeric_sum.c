/*
 * numeric_sum.c
 *	  The kernel for sum() and avg() of numeric.
 *
 * A sum is a 128-bit integer with the largest display scale seen, which is the
 * scale that the server gives it.  At the first value that does not fit, be it
 * NaN, infinite or just long, the sum becomes "wide": it moves to the server's own
 * transition state, and stays there.
 */
#include "postgres.h"

#include "utils/fmgrprotos.h"
#include "utils/memutils.h"

#include "aggregate/kernel.h"
#include "batch/numeric.h"
#include "expr/decimal.h"

#define SCALE_OF_WIDE (-1)
#define MAX_SUM_SCALE 38

/* Anything smaller can take one more stored digit. */
#define MAX_EXTENSIBLE ((int128) 1 << 113)

typedef struct NumericSum
{
	union
	{
		int128 units;
		Datum wide;
	};
	int64 count;
	int64 scale;
} NumericSum;

StaticAssertDecl(sizeof(NumericSum) <= MAX_STATE_SIZE, "a numeric sum must fit in a state");

static inline bool
extend(int128 *units, int64 factor)
{
	if (*units > MAX_EXTENSIBLE || *units < -MAX_EXTENSIBLE)
		return false;
	*units *= factor;
	return true;
}

static bool
add_zeros(int128 *units, int64 zeros)
{
	for (; zeros > 0; zeros -= NUMERIC_BASE_DIGITS)
		if (!extend(units, decimal_powers[Min(zeros, NUMERIC_BASE_DIGITS)]))
			return false;
	return true;
}

/* Read a numeric that has no inline form, as a quotient seldom has; false if it does not fit. */
static bool
read_units(const struct varlena *numeric, int128 *units, int64 *scale)
{
	NumericParts parts;
	int zeros;

	if (!numeric_take_apart(VARDATA_ANY(numeric), VARSIZE_ANY_EXHDR(numeric), &parts) ||
		parts.scale > MAX_SUM_SCALE)
		return false;
	*scale = parts.scale;
	*units = 0;
	for (int d = 0; d < parts.ndigits; d++)
	{
		if (!extend(units, NUMERIC_BASE))
			return false;
		*units += parts.negative ? -numeric_digit(&parts, d) : numeric_digit(&parts, d);
	}

	/* The last stored digit may be padded with zeros beyond the scale. */
	zeros = (parts.weight + 1 - parts.ndigits) * NUMERIC_BASE_DIGITS + parts.scale;
	if (zeros < 0 && zeros > -NUMERIC_BASE_DIGITS)
		*units /= decimal_powers[-zeros];
	return zeros > -NUMERIC_BASE_DIGITS && add_zeros(units, zeros);
}

/* False, and nothing changed, if the sum would not fit. */
static bool
add_units(NumericSum *total, int128 units, int64 scale)
{
	int128 sum = total->units;

	if (total->scale == SCALE_OF_WIDE || !add_zeros(&sum, scale - total->scale) ||
		!add_zeros(&units, total->scale - scale) || __builtin_add_overflow(sum, units, &sum))
		return false;
	total->units = sum;
	total->scale = Max(total->scale, scale);
	return true;
}

/* Call one of the server's functions for the state, whose first argument is NULL if zero. */
static Datum
call_as_aggregate(const Accumulator *accumulator, PGFunction function, Datum first, Datum second)
{
	LOCAL_FCINFO(call, 2);

	InitFunctionCallInfoData(*call, NULL, 2, InvalidOid, accumulator->memory->call_context, NULL);
	call->args[0] = (NullableDatum){first, first == (Datum) 0};
	call->args[1] = (NullableDatum){second, false};
	return function(call);
}

static void
widen(const Accumulator *accumulator, NumericSum *total)
{
	if (total->scale == SCALE_OF_WIDE)
		return;
	total->wide = call_as_aggregate(accumulator, numeric_avg_accum, (Datum) 0,
									numeric_from_units(total->units, (int) total->scale));
	total->scale = SCALE_OF_WIDE;
	accumulator->memory->in_use = true;
}

static void
add_wide(const Accumulator *accumulator, NumericSum *total, Datum numeric)
{
	widen(accumulator, total);
	call_as_aggregate(accumulator, numeric_avg_accum, total->wide, numeric);
}

static void
add_scaled(const Accumulator *accumulator, NumericSum *total, int128 units, int64 scale)
{
	if (!add_units(total, units, scale))
		add_wide(accumulator, total, numeric_from_units(units, (int) scale));
}

static pg_noinline void
add_unusual(const Accumulator *accumulator, NumericSum *total, Datum value, int64 weight)
{
	int128 units;
	int64 scale;

	if (decimal_is_inline(value))
		add_scaled(accumulator, total, (int128) decimal_units(value) * weight,
				   decimal_scale(value));
	else
	{
		if (weight != 1)
			value = DirectFunctionCall2(numeric_mul, value, numeric_from_units(weight, 0));
		if (!read_units(PG_DETOAST_DATUM_PACKED(value), &units, &scale) ||
			!add_units(total, units, scale))
			add_wide(accumulator, total, value);
	}
	MemoryContextReset(accumulator->memory->scratch);
}

static inline void
add_numeric(const Accumulator *accumulator, void *state, Datum value, int64 weight)
{
	NumericSum *total = state;
	int64 scale = decimal_scale(value);
	int128 sum;

	if (likely((decimal_is_inline(value) & ((total->scale == scale) | (total->count == 0))) &&
			   !__builtin_add_overflow(total->units, (int128) decimal_units(value) * weight, &sum)))
	{
		total->units = sum;
		total->scale = scale;
	}
	else
		add_unusual(accumulator, total, value, weight);
	add_to_count(&total->count, weight);
}

static void
add_numerics(const Accumulator *accumulator, const AggRows *input)
{
	add_values(accumulator, input, add_numeric, sizeof(NumericSum));
}

static void
merge_numeric_sum(const Accumulator *accumulator, void *state, const void *other, bytea *extra)
{
	NumericSum *total = state;
	const NumericSum part = LOAD_STATE(NumericSum, other);

	if (unlikely(extra != NULL))
	{
		widen(accumulator, total);
		call_as_aggregate(accumulator, numeric_avg_combine, total->wide,
						  call_as_aggregate(accumulator, numeric_avg_deserialize,
											PointerGetDatum(extra), (Datum) 0));
	}
	else if (total->count == 0)
	{
		*total = part;
		return;
	}
	else
		add_scaled(accumulator, total, part.units, part.scale);
	add_to_count(&total->count, part.count);
}

static bytea *
save_numeric_sum(const Accumulator *accumulator, void *state)
{
	NumericSum *total = state;

	if (total->scale != SCALE_OF_WIDE)
		return NULL;
	return DatumGetByteaPP(
		call_as_aggregate(accumulator, numeric_avg_serialize, total->wide, (Datum) 0));
}

static Datum
finish_numeric_sum(const Accumulator *accumulator, void *state, bool *isnull)
{
	NumericSum *total = state;

	*isnull = total->count == 0;
	if (total->scale == SCALE_OF_WIDE)
		return call_as_aggregate(accumulator, numeric_sum, total->wide, (Datum) 0);
	return numeric_from_units(total->units, (int) total->scale);
}

static Datum
finish_numeric_average(const Accumulator *accumulator, void *state, bool *isnull)
{
	NumericSum *total = state;
	Datum sum = finish_numeric_sum(accumulator, state, isnull);

	return *isnull ? (Datum) 0 :
					 DirectFunctionCall2(numeric_div, sum, numeric_from_units(total->count, 0));
}

const AggKernel numeric_sum_kernel = {
	.state_size = sizeof(NumericSum),
	.form = RESULT_DECIMAL,
	.add = add_numerics,
	.merge = merge_numeric_sum,
	.save = save_numeric_sum,
	.finish = finish_numeric_sum,
	.finish_average = finish_numeric_average,
};
