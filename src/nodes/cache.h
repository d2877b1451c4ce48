/*
 * cache.h
 *	  The SkewCache node, as the planner sees it.
 *
 * Its left child is the subquery, and custom_exprs has the PARAM_EXEC Params that
 * make up the key.  custom_private has one Boolean: whether the parent only
 * searches the rows, so that it does no harm to return some of them twice.
 */
#ifndef SKEWJOIN_CACHE_H
#define SKEWJOIN_CACHE_H

#include "nodes/extensible.h"

extern const CustomScanMethods cache_methods;

#endif /* SKEWJOIN_CACHE_H */
