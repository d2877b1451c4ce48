/*
 * zone.h
 *	  Converting between instants and local time, as the server would.
 *
 * All of this holds only for ordinary times, those of the years 2 to 9998.  The
 * rest, with the infinities, BC and every overflow, are left to the server.
 */
#ifndef SKEWJOIN_ZONE_H
#define SKEWJOIN_ZONE_H

#include "pgtime.h"
#include "utils/date.h"
#include "utils/timestamp.h"

#include "expr/kernel.h"

/* The years 2 and 9999 start on these days, counted from 2000. */
#define FIRST_ORDINARY_DAY (-729754)
#define END_ORDINARY_DAY 2921575

#define UNIX_EPOCH_SECONDS ((int64) (UNIX_EPOCH_JDATE - POSTGRES_EPOCH_JDATE) * SECS_PER_DAY)

/* Time is cut into eras of 2^43 microseconds, some 100 days; the cache covers 35 years. */
#define ERA_BITS 43
#define CACHED_ERAS 128

/* A stretch of time in which a zone's offset from UTC is constant, and the next one's offset. */
typedef struct ZoneSpan
{
	TimestampTz end;
	int64 offset;
	int64 next_offset;
} ZoneSpan;

typedef struct ZoneEra
{
	const pg_tz *zone;
	int64 number;
	bool is_usable; /* the two spans cover all of it */
	ZoneSpan spans[2];
} ZoneEra;

extern ZoneEra zone_eras[CACHED_ERAS];
extern void zone_load_era(ZoneEra *era, int64 number);

static inline bool
day_is_ordinary(int64 day)
{
	return day >= FIRST_ORDINARY_DAY && day < END_ORDINARY_DAY;
}

static inline bool
time_is_ordinary(Timestamp time)
{
	return time >= FIRST_ORDINARY_DAY * USECS_PER_DAY && time < END_ORDINARY_DAY * USECS_PER_DAY;
}

/* The date of a local time, which may be a day short of being ordinary. */
static inline DateADT
day_of(Timestamp local)
{
	const int64 origin = FIRST_ORDINARY_DAY - 366;

	return (DateADT) ((int64) ((uint64) (local - origin * USECS_PER_DAY) / USECS_PER_DAY) + origin);
}

/* The span of the session's zone that the instant lies in, or NULL. */
static inline const ZoneSpan *
zone_span(TimestampTz instant)
{
	int64 number = instant >> ERA_BITS;
	ZoneEra *era = &zone_eras[number & (CACHED_ERAS - 1)];

	if (unlikely(era->number != number || era->zone != session_timezone))
		zone_load_era(era, number);
	return era->is_usable ? &era->spans[instant >= era->spans[0].end] : NULL;
}

/* The local time of a date, timestamp or timestamptz. */
static pg_attribute_always_inline bool
read_local_time(ValueType type, Datum value, Timestamp *local)
{
	const ZoneSpan *span;

	if (type == VALUE_DATE)
	{
		if (!day_is_ordinary(DatumGetDateADT(value)))
			return false;
		*local = DatumGetDateADT(value) * USECS_PER_DAY;
		return true;
	}
	*local = DatumGetTimestamp(value);
	if (!time_is_ordinary(*local))
		return false;
	if (type == VALUE_TIMESTAMP)
		return true;
	if ((span = zone_span(*local)) == NULL)
		return false;
	*local += span->offset;
	return true;
}

/*
 * The date, timestamp or timestamptz of a local time.  Like the server's
 * DetermineTimeZoneOffset(), this looks at the first change of offset since a day
 * before.  It declines a time that the change skips or repeats.
 */
static pg_attribute_always_inline bool
write_local_time(ValueType type, Timestamp local, Datum *result)
{
	const ZoneSpan *span;

	if (!time_is_ordinary(local))
		return false;
	if (type != VALUE_TIMESTAMPTZ)
	{
		*result = type == VALUE_DATE ? DateADTGetDatum(day_of(local)) : TimestampGetDatum(local);
		return true;
	}
	if ((span = zone_span(local - USECS_PER_DAY)) == NULL)
		return false;
	if (local - Min(span->offset, span->next_offset) < span->end)
		*result = TimestampTzGetDatum(local - span->offset);
	else if (local - Max(span->offset, span->next_offset) >= span->end)
		*result = TimestampTzGetDatum(local - span->next_offset);
	else
		return false;
	return true;
}

#endif /* SKEWJOIN_ZONE_H */
