/*
 * groups.h
 *	  Remembering which of an aggregation's groups some values belong to.
 */
#ifndef SKEWJOIN_GROUPS_H
#define SKEWJOIN_GROUPS_H

#include "executor/nodeAgg.h"

#include "store/budget.h"
#include "batch/key.h"

typedef struct GroupCache GroupCache;

extern GroupCache *group_cache_create(const Agg *plan, Batch *batch, Budget *budget);
extern void group_cache_clear(GroupCache *cache);
extern void group_cache_begin_batch(GroupCache *cache);
extern int group_cache_lookup(GroupCache *cache, int row, AggStatePerGroup *groups);
extern void group_cache_learn(GroupCache *cache, int row, AggStatePerGroup group);

#endif /* SKEWJOIN_GROUPS_H */
