/*
 * extreme.c
 *	  Kernels for min() and max() of integers, dates, times, floats and numeric.
 *
 * Of two values that are equal but not identical, such as 1.0 and 1.00, the later
 * one is kept, as by the server's functions.
 */
#include "postgres.h"

#include "utils/datum.h"
#include "utils/float.h"
#include "utils/fmgrprotos.h"
#include "utils/memutils.h"

#include "aggregate/kernel.h"
#include "compat.h"
#include "expr/decimal.h"

typedef struct Extreme
{
	Datum value;
	bool has_value;
} Extreme;

static inline bool
is_better(int comparison, bool is_max)
{
	return is_max ? comparison >= 0 : comparison <= 0;
}

static inline void
offer_integer(const Accumulator *accumulator, Extreme *best, Datum value, bool is_max)
{
	int64 offered = integer_value(value, accumulator->arg_length);
	int64 kept = best->has_value ? DatumGetInt64(best->value) : offered;

	best->value = Int64GetDatum(is_max ? Max(kept, offered) : Min(kept, offered));
	best->has_value = true;
}

static inline void
offer_float(const Accumulator *accumulator, Extreme *best, Datum value, bool is_max)
{
	float8 offered = float_argument(accumulator, value);
	float8 kept = float_argument(accumulator, best->value);

	if (!best->has_value || !(is_max ? float8_gt(kept, offered) : float8_lt(kept, offered)))
		*best = (Extreme){value, true};
}

/* The state owns a copy of a value that is not inline. */
static pg_noinline void
offer_unusual_numeric(const Accumulator *accumulator, Extreme *best, Datum value, bool is_max)
{
	StateMemory *memory = accumulator->memory;

	if (!best->has_value ||
		is_better(DatumGetInt32(DirectFunctionCall2(numeric_cmp, decimal_to_numeric(value),
													decimal_to_numeric(best->value))),
				  is_max))
	{
		if (best->has_value && !decimal_is_inline(best->value))
			pfree(DatumGetPointer(best->value));
		if (!decimal_is_inline(value))
		{
			MemoryContextSwitchTo(memory->values);
			value = PointerGetDatum(PG_DETOAST_DATUM_COPY(value));
			MemoryContextSwitchTo(memory->scratch);
			memory->in_use = true;
		}
		*best = (Extreme){value, true};
	}
	MemoryContextReset(memory->scratch);
}

static inline void
offer_numeric(const Accumulator *accumulator, Extreme *best, Datum value, bool is_max)
{
	Datum kept = best->has_value ? best->value : value;

	if (likely(decimal_is_inline(value & kept) && decimal_scale(value) == decimal_scale(kept)))
	{
		int64 excess = decimal_units(value) - decimal_units(kept);

		best->value = (is_max ? excess > 0 : excess < 0) ? value : kept;
		best->has_value = true;
	}
	else
		offer_unusual_numeric(accumulator, best, value, is_max);
}

static Datum
finish_extreme(const Accumulator *accumulator, void *state, bool *isnull)
{
	Extreme *best = state;

	*isnull = !best->has_value;
	return best->value;
}

static Datum
finish_numeric(const Accumulator *accumulator, void *state, bool *isnull)
{
	return decimal_to_numeric(finish_extreme(accumulator, state, isnull));
}

static bytea *
save_numeric(const Accumulator *accumulator, void *state)
{
	Extreme *best = state;

	return decimal_is_inline(best->value) ? NULL : (bytea *) DatumGetPointer(best->value);
}

/* The functions that differ between min() and max() of one type, and their kernel. */
#define EXTREME_KERNEL(name, offer, is_max, ...)                                                   \
	static inline void name##_add_value(const Accumulator *accumulator, void *state, Datum value,  \
										int64 weight)                                              \
	{                                                                                              \
		offer(accumulator, state, value, is_max);                                                  \
	}                                                                                              \
	static void name##_add(const Accumulator *accumulator, const AggRows *input)                   \
	{                                                                                              \
		add_values(accumulator, input, name##_add_value, sizeof(Extreme));                         \
	}                                                                                              \
	static void name##_merge(const Accumulator *accumulator, void *state, const void *other,       \
							 bytea *extra)                                                         \
	{                                                                                              \
		const Extreme part = LOAD_STATE(Extreme, other);                                           \
                                                                                                   \
		if (part.has_value)                                                                        \
			offer(accumulator, state, extra ? PointerGetDatum(extra) : part.value, is_max);        \
	}                                                                                              \
	const AggKernel name##_kernel = {.state_size = sizeof(Extreme),                                \
									 .add = name##_add,                                            \
									 .merge = name##_merge,                                        \
									 __VA_ARGS__}

EXTREME_KERNEL(integer_min, offer_integer, false, .finish = finish_extreme);
EXTREME_KERNEL(integer_max, offer_integer, true, .finish = finish_extreme);
EXTREME_KERNEL(float_min, offer_float, false, .finish = finish_extreme);
EXTREME_KERNEL(float_max, offer_float, true, .finish = finish_extreme);
EXTREME_KERNEL(numeric_min, offer_numeric, false, .form = RESULT_DECIMAL, .save = save_numeric,
			   .finish = finish_numeric);
EXTREME_KERNEL(numeric_max, offer_numeric, true, .form = RESULT_DECIMAL, .save = save_numeric,
			   .finish = finish_numeric);
