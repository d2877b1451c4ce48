/*
 * stats_table.h
 *	  The shared table behind the view skewjoin_stats.
 */
#ifndef SKEWJOIN_STATS_TABLE_H
#define SKEWJOIN_STATS_TABLE_H

/* It is hashed and compared as bytes, and has no padding. */
typedef struct StatsKey
{
	Oid user;
	Oid database;
	int64 query; /* 0 while query identifiers are off */
} StatsKey;

/* Of one call, or summed over many. */
typedef struct StatsCounters
{
	int64 calls;
	double exec_time; /* in milliseconds */
	int64 switches;
	int64 temp_bytes;
	int64 hints_unused;
} StatsCounters;

extern void stats_table_install(void);
extern bool stats_table_attach(void);
extern void stats_table_add(const StatsKey *key, const StatsCounters *call, const char *problem);

#endif /* SKEWJOIN_STATS_TABLE_H */
