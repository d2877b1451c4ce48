/*
 * calendar.c
 *	  Kernels for date_trunc, extract and date_part with a constant unit.
 *
 * The server parses the unit and takes the whole time apart for every value.
 * Here the unit is parsed once, the time of day is plain arithmetic on local time
 * (zone.h), and the months that rows have fallen in are remembered.
 */
#include "postgres.h"

#include "parser/scansup.h"
#include "utils/builtins.h"
#include "utils/datetime.h"

#include "expr/decimal.h"
#include "expr/zone.h"

/* Of microseconds, in a number of seconds. */
#define SECOND_SCALE 6

/* A month is looked up by runs of 16 days; the cache covers 22 years. */
#define RUN_BITS 4
#define CACHED_RUNS 512

typedef struct Month
{
	DateADT first_day;
	int16 year;
	uint8 number;
	uint8 ndays; /* 0 in an empty entry */
} Month;

/* For each run, the month of its first day and the month after. */
static Month cached_months[CACHED_RUNS][2];

static void
load_month(Month *month, DateADT date)
{
	int year;
	int number;
	int day;

	j2date(date + POSTGRES_EPOCH_JDATE, &year, &number, &day);
	*month = (Month){date - day + 1, (int16) year, number, day_tab[isleap(year)][number - 1]};
}

static pg_attribute_always_inline Month
month_of(DateADT date)
{
	Month *pair = cached_months[date >> RUN_BITS & (CACHED_RUNS - 1)];
	const Month *month = &pair[date >= pair[1].first_day];

	if (likely((uint32) (date - month->first_day) < month->ndays))
		return *month;
	load_month(&pair[0], date & ~((1 << RUN_BITS) - 1));
	load_month(&pair[1], pair[0].first_day + pair[0].ndays);
	return pair[date >= pair[1].first_day];
}

/* The first day of the date's year, or quarter. */
static inline DateADT
start_of_period(DateADT date, int nmonths)
{
	Month month = month_of(date);

	return date2j(month.year, month.number - (month.number - 1) % nmonths, 1) -
		   POSTGRES_EPOCH_JDATE;
}

/* From 0 for a Monday.  Julian day 0 was one. */
static inline int
weekday_of(DateADT date)
{
	return (date + POSTGRES_EPOCH_JDATE) % 7;
}

/* Set "prepared" to the DTK code of the unit, if it is one of those given. */
static bool
prepare_unit(ExprCall *call, const int *units, int nunits)
{
	const Step *arg = call->step->args[0];
	char *name;
	int type;
	int unit;

	if (!step_is_constant(arg) || step_is_null(arg, 0))
		return false;
	name = TextDatumGetCString(step_value(arg, 0));
	name = downcase_truncate_identifier(name, (int) strlen(name), false);
	type = DecodeUnits(0, name, &unit);

	/* Only extract and date_part know the names that DecodeUnits() does not. */
	if (type == UNKNOWN_FIELD && call->kernel->result != call->kernel->right)
		type = DecodeSpecial(0, name, &unit);
	if (type != UNITS && !(type == RESERV && unit == DTK_EPOCH))
		return false;
	for (int u = 0; u < nunits; u++)
		if (units[u] == unit)
			call->prepared = unconstify(int *, &units[u]);
	return call->prepared != NULL;
}

static bool
prepare_truncation(ExprCall *call)
{
	static const int units[] = {DTK_SECOND, DTK_MINUTE, DTK_HOUR,	 DTK_DAY,
								DTK_WEEK,	DTK_MONTH,	DTK_QUARTER, DTK_YEAR};

	return prepare_unit(call, units, lengthof(units));
}

static bool
prepare_extraction(ExprCall *call)
{
	/* The last three are errors for a date. */
	static const int units[] = {DTK_EPOCH, DTK_YEAR, DTK_QUARTER, DTK_MONTH,
								DTK_WEEK,  DTK_DAY,	 DTK_DOY,	  DTK_ISODOW,
								DTK_DOW,   DTK_HOUR, DTK_MINUTE,  DTK_SECOND};

	return prepare_unit(call, units, lengthof(units) - (call->kernel->right == VALUE_DATE ? 3 : 0));
}

/* Within a day the value keeps its own offset from UTC.  The start of a day has its own. */
static pg_attribute_always_inline bool
truncate_row(const Kernel *kernel, const void *prepared, Datum a, Datum b, Datum *result)
{
	const int unit = *(const int *) prepared;
	Timestamp local;
	DateADT date;
	int64 time;

	if (!read_local_time(kernel->right, b, &local))
		return false;
	date = day_of(local);
	time = local - date * USECS_PER_DAY;
	if (unit == DTK_HOUR || unit == DTK_MINUTE || unit == DTK_SECOND)
	{
		*result = TimestampGetDatum(DatumGetTimestamp(b) -
									(unit == DTK_HOUR	? time % USECS_PER_HOUR :
									 unit == DTK_MINUTE ? time % USECS_PER_MINUTE :
														  time % USECS_PER_SEC));
		return true;
	}
	if (unit == DTK_MONTH)
		date = month_of(date).first_day;
	else if (unit == DTK_WEEK)
		date -= weekday_of(date);
	else if (unit == DTK_QUARTER)
		date = start_of_period(date, 3);
	else if (unit == DTK_YEAR)
		date = start_of_period(date, MONTHS_PER_YEAR);
	return write_local_time(kernel->result, date * USECS_PER_DAY, result);
}

/* The value of any unit that is a whole number. */
static pg_attribute_always_inline int64
whole_field(int unit, DateADT date, int64 time)
{
	Month month;

	switch (unit)
	{
		case DTK_YEAR:
			return month_of(date).year;
		case DTK_QUARTER:
			return (month_of(date).number + 2) / 3;
		case DTK_MONTH:
			return month_of(date).number;
		case DTK_WEEK:
			month = month_of(date);
			return date2isoweek(month.year, month.number, date - month.first_day + 1);
		case DTK_DAY:
			return date - month_of(date).first_day + 1;
		case DTK_DOY:
			return date - start_of_period(date, MONTHS_PER_YEAR) + 1;
		case DTK_ISODOW:
			return weekday_of(date) + 1;
		case DTK_DOW:
			return (weekday_of(date) + 1) % 7;
		case DTK_HOUR:
			return time / USECS_PER_HOUR;
		case DTK_MINUTE:
			return time % USECS_PER_HOUR / USECS_PER_MINUTE;
		default:
			Assert(unit == DTK_EPOCH); /* of a date */
			return (int64) date * SECS_PER_DAY - UNIX_EPOCH_SECONDS;
	}
}

/* Each double is computed by the server's own formula, so as to be rounded in the same way. */
static pg_attribute_always_inline bool
extract_row(const Kernel *kernel, const void *prepared, Datum a, Datum b, Datum *result)
{
	const int unit = *(const int *) prepared;
	const bool is_numeric = kernel->result == VALUE_NUMERIC;
	Timestamp local;
	DateADT date;
	int64 value;

	if (!read_local_time(kernel->right, b, &local))
		return false;
	date = day_of(local);
	if (unit == DTK_SECOND)
	{
		int64 second;

		value = (local - date * USECS_PER_DAY) % USECS_PER_MINUTE;
		second = value / USECS_PER_SEC;
		*result = is_numeric ? decimal_make(value, SECOND_SCALE) :
							   Float8GetDatum((float8) second +
											  (float8) (value % USECS_PER_SEC) / 1000000.0);
	}
	else if (unit == DTK_EPOCH && kernel->right != VALUE_DATE)
	{
		value = DatumGetTimestamp(b) - UNIX_EPOCH_SECONDS * USECS_PER_SEC;
		if (value > DECIMAL_MAX_UNITS)
			return false;
		*result = is_numeric ? decimal_make(value, SECOND_SCALE) :
							   Float8GetDatum((float8) value / 1000000.0);
	}
	else
	{
		value = whole_field(unit, date, local - date * USECS_PER_DAY);
		*result = is_numeric ? decimal_make(value, 0) : Float8GetDatum((float8) value);
	}
	return true;
}

COMPUTE_METHODS(truncation, prepare_truncation, truncate_row);
COMPUTE_METHODS(extraction, prepare_extraction, extract_row);

const Kernel calendar_kernels[] = {
	{F_DATE_TRUNC_TEXT_TIMESTAMP, &truncation, 0, VALUE_TEXT, VALUE_TIMESTAMP, VALUE_TIMESTAMP},
	{F_DATE_TRUNC_TEXT_TIMESTAMPTZ, &truncation, 0, VALUE_TEXT, VALUE_TIMESTAMPTZ,
	 VALUE_TIMESTAMPTZ},
	{F_EXTRACT_TEXT_DATE, &extraction, 0, VALUE_TEXT, VALUE_DATE, VALUE_NUMERIC},
	{F_EXTRACT_TEXT_TIMESTAMP, &extraction, 0, VALUE_TEXT, VALUE_TIMESTAMP, VALUE_NUMERIC},
	{F_EXTRACT_TEXT_TIMESTAMPTZ, &extraction, 0, VALUE_TEXT, VALUE_TIMESTAMPTZ, VALUE_NUMERIC},
	{F_DATE_PART_TEXT_TIMESTAMP, &extraction, 0, VALUE_TEXT, VALUE_TIMESTAMP, VALUE_FLOAT8},
	{F_DATE_PART_TEXT_TIMESTAMPTZ, &extraction, 0, VALUE_TEXT, VALUE_TIMESTAMPTZ, VALUE_FLOAT8},
	{0},
};
