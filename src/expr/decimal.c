/*
 * decimal.c
 *	  Between a numeric's stored form (batch/numeric.h) and its inline one.
 */
#include "postgres.h"

#include "expr/decimal.h"
#include "expr/image.h"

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

/* Most numerics have no more stored digits than this, such as any price under 10^8. */
#define RECIPE_DIGITS 3
#define RECIPE_INDEX_BITS 8
#define FRACTION_BITS 16

/*
 * How to decode the numerics that have some length and header, of which a column
 * has only a few.  With it, a value takes no branch on its sign or its digits.
 */
typedef struct Recipe
{
	uint64 key; /* never 0 */
	bool is_usable;
	uint8 scale;
	int8 sign;
	uint8 offsets[RECIPE_DIGITS]; /* of the digits; those that are missing have a factor of 0 */
	int64 factors[RECIPE_DIGITS]; /* the last may be a fraction, and is in fixed point */
} Recipe;

static Recipe recipes[1 << RECIPE_INDEX_BITS];

/* The result is, byte for byte, what the server would make. */
Datum
numeric_from_units(int128 units, int scale)
{
	uint16 digits[MAX_STORED_DIGITS];
	uint128 magnitude = units < 0 ? -(uint128) units : (uint128) units;
	int padding = -scale & (NUMERIC_BASE_DIGITS - 1);
	int64 divisor = decimal_powers[NUMERIC_BASE_DIGITS - padding];
	uint128 rest = magnitude / divisor;
	int first = MAX_STORED_DIGITS - 1;
	int end = MAX_STORED_DIGITS;
	int weight = -(scale + padding) / NUMERIC_BASE_DIGITS;

	digits[first] = (uint16) ((uint64) (magnitude - rest * divisor) * decimal_powers[padding]);
	for (; rest > PG_UINT64_MAX; rest /= NUMERIC_BASE, weight++)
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

/* The power of ten of the units that the last stored digit counts. */
static int
last_exponent(const NumericParts *parts)
{
	return (parts->weight + 1 - parts->ndigits) * NUMERIC_BASE_DIGITS + parts->scale;
}

/* With a longer header, the key does not tell the weight. */
static void
make_recipe(Recipe *recipe, uint64 key, KeyImage stored)
{
	NumericParts parts;
	int exponent;

	*recipe = (Recipe){.key = key};
	if (!numeric_take_apart(stored.data, stored.length, &parts) ||
		parts.digits != stored.data + sizeof(uint16) || parts.ndigits > RECIPE_DIGITS ||
		parts.scale > DECIMAL_MAX_SCALE)
		return;

	/* Within these bounds, neither the fixed point nor the sum can overflow. */
	exponent = last_exponent(&parts);
	if (parts.ndigits > 0 && (exponent <= -NUMERIC_BASE_DIGITS || exponent > 10 ||
							  exponent + parts.ndigits * NUMERIC_BASE_DIGITS > 17))
		return;

	recipe->is_usable = true;
	recipe->scale = parts.scale;
	recipe->sign = parts.negative ? -1 : 1;
	for (int back = 0; back < parts.ndigits; back++)
	{
		int64 *factor = &recipe->factors[RECIPE_DIGITS - 1 - back];

		recipe->offsets[RECIPE_DIGITS - 1 - back] = stored.length - (back + 1) * sizeof(uint16);
		if (back > 0)
			*factor = decimal_powers[exponent + back * NUMERIC_BASE_DIGITS];
		else if (exponent >= 0)
			*factor = decimal_powers[exponent] << FRACTION_BITS;
		else /* rounded up, which is exact for a digit that ends in so many zeros */
			*factor = (1 << FRACTION_BITS) / decimal_powers[-exponent] + 1;
	}
}

/* Whatever a division cuts off lies beyond the display scale, and so is zero. */
static pg_noinline Datum
decode_without_recipe(Datum numeric, KeyImage stored)
{
	NumericParts parts;
	int128 units = 0;
	int exponent;

	if (!numeric_take_apart(stored.data, stored.length, &parts))
		return numeric;
	exponent = last_exponent(&parts);
	if (parts.scale > DECIMAL_MAX_SCALE || abs(exponent) > DECIMAL_MAX_SCALE ||
		parts.ndigits > DECIMAL_MAX_SCALE / NUMERIC_BASE_DIGITS + 1)
		return numeric;
	for (int d = 0; d < parts.ndigits; d++)
		units = units * NUMERIC_BASE + numeric_digit(&parts, d);
	units = exponent < 0 ? units / decimal_powers[-exponent] : units * decimal_powers[exponent];
	if (units > DECIMAL_MAX_UNITS)
		return numeric;
	return decimal_make((int64) (parts.negative ? -units : units), parts.scale);
}

/* Returns the numeric itself if it has no inline form, or is toasted. */
static pg_attribute_always_inline Datum
decimal_from_numeric(Datum numeric)
{
	KeyImage stored;
	Recipe *recipe;
	uint64 key;
	int64 units = 0;

	if (!read_varlena(numeric, &stored))
		return numeric;
	key = stored.length << 16 | load_uint16(stored.data);
	recipe = &recipes[(uint32) key * 0x9E3779B1U >> (32 - RECIPE_INDEX_BITS)];
	if (unlikely(recipe->key != key))
		make_recipe(recipe, key, stored);
	if (unlikely(!recipe->is_usable))
		return decode_without_recipe(numeric, stored);

	for (int d = 0; d < RECIPE_DIGITS; d++)
		units += load_uint16(stored.data + recipe->offsets[d]) * recipe->factors[d] >>
				 (d == RECIPE_DIGITS - 1 ? FRACTION_BITS : 0);
	return decimal_make(units * recipe->sign, recipe->scale);
}

void
decimals_from_numerics(Datum *decimals, const Datum *numerics, Selection rows)
{
	for (int i = 0; i < rows.nrows; i++)
		decimals[rows.rows[i]] = decimal_from_numeric(numerics[rows.rows[i]]);
}
