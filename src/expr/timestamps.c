/*
 * timestamps.c
 *	  Kernels for arithmetic, casts and mixed comparisons of dates and times.
 *
 * Values of one type compare as integers; see integers.c.
 */
#include "postgres.h"

#include "common/int.h"
#include "utils/datetime.h"

#include "expr/zone.h"

static pg_attribute_always_inline bool
cast_time(ValueType from, ValueType to, Datum value, Datum *result)
{
	Timestamp local;

	if (from != to)
		return read_local_time(from, value, &local) && write_local_time(to, local, result);
	*result = value;
	return true;
}

static pg_attribute_always_inline bool
cast_row(const Kernel *kernel, const void *prepared, Datum a, Datum b, Datum *result)
{
	return cast_time(kernel->left, kernel->result, a, result);
}

/* The server converts to whichever type says more. */
static pg_attribute_always_inline bool
compare_row(const Kernel *kernel, const void *prepared, Datum a, Datum b, Datum *result)
{
	bool has_zone = kernel->left == VALUE_TIMESTAMPTZ || kernel->right == VALUE_TIMESTAMPTZ;
	ValueType common = has_zone ? VALUE_TIMESTAMPTZ : VALUE_TIMESTAMP;

	if (!cast_time(kernel->left, common, a, &a) || !cast_time(kernel->right, common, b, &b))
		return false;
	*result = COMPARISON_HOLDS(kernel->variant, DatumGetTimestamp(a), DatumGetTimestamp(b));
	return true;
}

/* A day past the end of the new month becomes its last. */
static bool
add_months(ValueType type, Datum *value, int64 months)
{
	Timestamp local;
	DateADT date;
	int year;
	int month;
	int day;

	if (!read_local_time(type, *value, &local))
		return false;
	date = day_of(local);
	j2date(date + POSTGRES_EPOCH_JDATE, &year, &month, &day);
	months += (int64) year * MONTHS_PER_YEAR + month - 1;
	if (months < MONTHS_PER_YEAR || months >= INT64CONST(10000) * MONTHS_PER_YEAR)
		return false;
	year = (int) (months / MONTHS_PER_YEAR);
	month = (int) (months % MONTHS_PER_YEAR) + 1;
	day = Min(day, day_tab[isleap(year)][month - 1]);
	local += (date2j(year, month, day) - POSTGRES_EPOCH_JDATE - date) * USECS_PER_DAY;
	return write_local_time(type, local, value);
}

static inline bool
add_days(ValueType type, Datum *value, int64 days)
{
	Timestamp local;

	return llabs(days) < END_ORDINARY_DAY && read_local_time(type, *value, &local) &&
		   write_local_time(type, local + days * USECS_PER_DAY, value);
}

/* Months and then days are added in local time, and the rest as elapsed time. */
static pg_attribute_always_inline bool
add_interval_row(const Kernel *kernel, const void *prepared, Datum a, Datum b, Datum *result)
{
	const Interval *interval = DatumGetIntervalP(b);
	int64 sign = kernel->variant == ARITHMETIC_ADD ? 1 : -1;
	Timestamp time;

	if (!cast_time(kernel->left, kernel->result, a, &a) ||
		(interval->month != 0 && !add_months(kernel->result, &a, sign * interval->month)) ||
		(interval->day != 0 && !add_days(kernel->result, &a, sign * interval->day)) ||
		!time_is_ordinary(DatumGetTimestamp(a)) || !time_is_ordinary(interval->time))
		return false;
	time = DatumGetTimestamp(a) + sign * interval->time;
	*result = TimestampGetDatum(time);
	return time_is_ordinary(time);
}

/* A date plus or minus days, or minus a date. */
static pg_attribute_always_inline bool
date_arithmetic_row(const Kernel *kernel, const void *prepared, Datum a, Datum b, Datum *result)
{
	int64 left = DatumGetDateADT(a);
	int64 right = DatumGetInt32(b);
	int64 value = kernel->variant == ARITHMETIC_ADD ? left + right : left - right;

	*result = Int64GetDatum(value);
	return day_is_ordinary(left) && day_is_ordinary(kernel->right == VALUE_DATE ? right : value);
}

/* Allocates in the current context. */
static pg_attribute_always_inline bool
difference_row(const Kernel *kernel, const void *prepared, Datum a, Datum b, Datum *result)
{
	Interval *interval;
	int64 elapsed;

	if (!time_is_ordinary(DatumGetTimestamp(a)) || !time_is_ordinary(DatumGetTimestamp(b)))
		return false;
	elapsed = DatumGetTimestamp(a) - DatumGetTimestamp(b);
	interval = palloc(sizeof(Interval));
	*interval = (Interval){.day = (int32) (elapsed / USECS_PER_DAY),
						   .time = elapsed % USECS_PER_DAY};
	*result = IntervalPGetDatum(interval);
	return true;
}

static inline int128
interval_length(Datum value)
{
	const Interval *interval = DatumGetIntervalP(value);

	return (int128) ((int64) interval->month * DAYS_PER_MONTH + interval->day) * USECS_PER_DAY +
		   interval->time;
}

static pg_attribute_always_inline bool
compare_intervals_row(const Kernel *kernel, const void *prepared, Datum a, Datum b, Datum *result)
{
	*result = COMPARISON_HOLDS(kernel->variant, interval_length(a), interval_length(b));
	return true;
}

TEST_METHODS(comparison, NULL, compare_row);
TEST_METHODS(interval_comparison, NULL, compare_intervals_row);
COMPUTE_METHODS(cast, NULL, cast_row);
COMPUTE_METHODS(add_interval, NULL, add_interval_row);
COMPUTE_METHODS(date_arithmetic, NULL, date_arithmetic_row);
ALLOCATING_METHODS(difference, NULL, difference_row);

/* clang-format off */
#define MIXED_KERNELS(a, b) \
	COMPARISON_KERNELS(F_##a##_, _##b, &comparison, VALUE_##a, VALUE_##b), \
	{F_##a##_##b, &cast, 0, VALUE_##b, VALUE_NONE, VALUE_##a}
#define INTERVAL_KERNELS(a, result) \
	{F_##a##_PL_INTERVAL, &add_interval, ARITHMETIC_ADD, VALUE_##a, VALUE_INTERVAL, result}, \
	{F_##a##_MI_INTERVAL, &add_interval, ARITHMETIC_SUBTRACT, VALUE_##a, VALUE_INTERVAL, result}
/* clang-format on */

const Kernel timestamp_kernels[] = {
	MIXED_KERNELS(DATE, TIMESTAMP),
	MIXED_KERNELS(DATE, TIMESTAMPTZ),
	MIXED_KERNELS(TIMESTAMP, DATE),
	MIXED_KERNELS(TIMESTAMP, TIMESTAMPTZ),
	MIXED_KERNELS(TIMESTAMPTZ, DATE),
	MIXED_KERNELS(TIMESTAMPTZ, TIMESTAMP),
	COMPARISON_KERNELS(F_INTERVAL_, , &interval_comparison, VALUE_INTERVAL, VALUE_INTERVAL),

	INTERVAL_KERNELS(DATE, VALUE_TIMESTAMP),
	INTERVAL_KERNELS(TIMESTAMP, VALUE_TIMESTAMP),
	INTERVAL_KERNELS(TIMESTAMPTZ, VALUE_TIMESTAMPTZ),
	{F_DATE_PLI, &date_arithmetic, ARITHMETIC_ADD, VALUE_DATE, VALUE_INT4, VALUE_DATE},
	{F_DATE_MII, &date_arithmetic, ARITHMETIC_SUBTRACT, VALUE_DATE, VALUE_INT4, VALUE_DATE},
	{F_DATE_MI, &date_arithmetic, ARITHMETIC_SUBTRACT, VALUE_DATE, VALUE_DATE, VALUE_INT4},
	{F_TIMESTAMP_MI, &difference, 0, VALUE_TIMESTAMP, VALUE_TIMESTAMP, VALUE_INTERVAL},
	{F_TIMESTAMPTZ_MI, &difference, 0, VALUE_TIMESTAMPTZ, VALUE_TIMESTAMPTZ, VALUE_INTERVAL},
	{0},
};
