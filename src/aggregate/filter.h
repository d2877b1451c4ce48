/*
 * filter.h
 *	  Passing a join's key filter through an aggregate to its input.
 */
#ifndef SKEWJOIN_AGGREGATE_FILTER_H
#define SKEWJOIN_AGGREGATE_FILTER_H

#include "aggregate/grouper.h"
#include "batch/source.h"

/* What the input gets in place of the join's filter. */
typedef struct GroupFilter
{
	KeyFilter relay;
	KeyFilter *filter;
	bool has_dropped_rows;
	int keys[FLEXIBLE_ARRAY_MEMBER]; /* the group keys that are the filter's */
} GroupFilter;

extern GroupFilter *group_filter_create(KeyFilter *filter);
extern GroupFilter *group_filter_remember(List **filters, GroupFilter *own);
extern void group_filter_apply(const GroupFilter *filter, Grouper *grouper, const Batch *groups);

#endif /* SKEWJOIN_AGGREGATE_FILTER_H */
