/*
 * join_report.h
 *	  What a process has counted for EXPLAIN ANALYZE, in a form it can share.
 */
#ifndef SKEWJOIN_JOIN_REPORT_H
#define SKEWJOIN_JOIN_REPORT_H

#include "lib/stringinfo.h"

#include "join/join.h"

#define MAX_REPORTED_KEYS 100
#define KEY_LABEL_SIZE 128

typedef struct ReportedKey
{
	uint64 word;
	uint64 rows;
	char label[KEY_LABEL_SIZE];
} ReportedKey;

/* How the node's rows were joined, over all executions. */
typedef struct WayCounts
{
	uint64 probes;
	uint64 lookup_rows;
	uint64 whole_rows;
	uint64 switches; /* from lookups to a whole read */
} WayCounts;

typedef struct Report
{
	bool executed; /* a whole read */
	WayCounts ways;
	RowCounts counts;
	Size peak_memory;
	uint64 peak_disk;
	int nkeys;
	ReportedKey keys[MAX_REPORTED_KEYS]; /* most frequent first */
} Report;

/* How two reports relate. */
typedef enum ReportRelation
{
	REPORTS_SUCCESSIVE,		/* executions one after the other */
	REPORTS_CONCURRENT,		/* members of a team */
	REPORTS_CONCURRENT_HELD /* members that each counted the same hot rows, on the held side */
} ReportRelation;

extern void report_add_joiner(Report *total, Joiner *joiner);
extern void report_add_ways(Report *total, const WayCounts *ways);
extern void report_add(Report *total, const Report *part, ReportRelation how);
extern void append_key_value(StringInfo values, Oid type, Datum value, bool isnull);
extern char *short_key_label(StringInfo values);

#endif /* SKEWJOIN_JOIN_REPORT_H */
