/*
 * cache.h
 *	  Putting SkewCache nodes above the correlated subqueries of a finished plan.
 */
#ifndef SKEWJOIN_PLAN_CACHE_H
#define SKEWJOIN_PLAN_CACHE_H

#include "plan/planning.h"

extern void cache_subqueries(Planning *planning, PlannedStmt *statement);

#endif /* SKEWJOIN_PLAN_CACHE_H */
