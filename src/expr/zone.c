/*
 * zone.c
 *	  A cache of the session time zone's offsets from UTC.
 *
 * The server searches the zone's transitions and takes the time apart for every
 * value.  We ask it once for each era.  A process never frees or changes a zone
 * that it has loaded, so the cache can outlive queries, and a change of TimeZone
 * shows as a different pointer.
 */
#include "postgres.h"

#include "expr/zone.h"

ZoneEra zone_eras[CACHED_ERAS];

/* The server converts to local time by one function and back by another: both must agree. */
static bool
load_span(ZoneSpan *span, TimestampTz start)
{
	pg_time_t second = start / USECS_PER_SEC - (start % USECS_PER_SEC < 0) - UNIX_EPOCH_SECONDS;
	const struct pg_tm *local = pg_localtime(&second, session_timezone);
	pg_time_t boundary;
	long int before;
	long int after;
	int is_dst;
	int found = pg_next_dst_boundary(&second, &before, &is_dst, &boundary, &after, &is_dst,
									 session_timezone);

	if (found < 0 || local == NULL || local->tm_gmtoff != before ||
		labs(before) > 30L * SECS_PER_DAY)
		return false;
	span->offset = before * USECS_PER_SEC;
	span->next_offset = (found ? after : before) * USECS_PER_SEC;
	span->end = found ? (boundary + UNIX_EPOCH_SECONDS) * USECS_PER_SEC : DT_NOEND;
	return true;
}

/* At the very second of its last listed change, the server does not see that a zone repeats. */
void
zone_load_era(ZoneEra *era, int64 number)
{
	TimestampTz start = number * (INT64CONST(1) << ERA_BITS);
	TimestampTz end = start + (INT64CONST(1) << ERA_BITS);

	era->zone = session_timezone;
	era->number = number;
	era->is_usable = load_span(&era->spans[0], start) &&
					 (era->spans[0].end >= end ||
					  (load_span(&era->spans[1], era->spans[0].end + USECS_PER_SEC) &&
					   era->spans[1].end >= end));
}
