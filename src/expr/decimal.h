/*
 * decimal.h
 *	  A numeric as a scaled integer inside its Datum.
 *
 * No pointer has its top bit set, so such a Datum can be told from an ordinary
 * numeric, and each value that does not fit simply stays one.  The server must
 * never see the inline form.
 *
 *	  1 | display scale, 5 bits | the value times 10^scale, 58 bits
 */
#ifndef SKEWJOIN_DECIMAL_H
#define SKEWJOIN_DECIMAL_H

#include "batch/batch.h"

#define DECIMAL_UNIT_BITS 58
#define DECIMAL_MAX_SCALE 18
#define DECIMAL_MAX_UNITS ((INT64CONST(1) << (DECIMAL_UNIT_BITS - 1)) - 1)

extern const int64 decimal_powers[DECIMAL_MAX_SCALE + 1]; /* of ten */

static inline bool
decimal_is_inline(Datum value)
{
	return (int64) value < 0;
}

static inline int
decimal_scale(Datum value)
{
	return (int) (value >> DECIMAL_UNIT_BITS) & 31;
}

/*
 * With its units in the top bits, as "wide", a value overflows an int64 just when
 * it would no longer fit.  Sums and products are quickest in that form.
 */
static inline int64
decimal_wide_units(Datum value)
{
	return (int64) (value << (64 - DECIMAL_UNIT_BITS));
}

static inline int64
decimal_units(Datum value)
{
	return decimal_wide_units(value) >> (64 - DECIMAL_UNIT_BITS);
}

static inline Datum
decimal_make_wide(int64 wide_units, int scale)
{
	Assert(wide_units != PG_INT64_MIN && scale <= DECIMAL_MAX_SCALE);
	return (Datum) (32 + scale) << DECIMAL_UNIT_BITS |
		   (Datum) wide_units >> (64 - DECIMAL_UNIT_BITS);
}

static inline Datum
decimal_make(int64 units, int scale)
{
	Assert(units >= -DECIMAL_MAX_UNITS && units <= DECIMAL_MAX_UNITS);
	return decimal_make_wide((int64) ((uint64) units << (64 - DECIMAL_UNIT_BITS)), scale);
}

/* None of the rows may be NULL.  A value that does not fit stays as it is. */
extern void decimals_from_numerics(Datum *decimals, const Datum *numerics, Selection rows);

/* Both allocate in the current context; the first returns an ordinary numeric as it is. */
extern Datum decimal_to_numeric(Datum value);
extern Datum numeric_from_units(int128 units, int scale);

#endif /* SKEWJOIN_DECIMAL_H */
