/*
 * agg_plan.h
 *	  What the plan of a SkewAgg node carries.
 *
 * Its scan tuple is the input's columns, followed by one for each aggregate.  As
 * with the server's Agg, the target list and HAVING may read the input columns that
 * are the same throughout a group.
 */
#ifndef SKEWJOIN_AGG_PLAN_H
#define SKEWJOIN_AGG_PLAN_H

#include "nodes/extensible.h"

typedef struct AggPlan
{
	AggSplit split;
	bool is_grouped;   /* there is a GROUP BY, even if none of its keys is needed */
	List *key_columns; /* from 0 */
	List *key_operators;
	List *aggrefs; /* in the order of the scan tuple */
} AggPlan;

extern const CustomScanMethods agg_methods;

static inline void
agg_plan_store(const AggPlan *plan, CustomScan *scan)
{
	scan->methods = &agg_methods;
	scan->custom_exprs = plan->aggrefs;
	scan->custom_private = list_make3(list_make2_int(plan->split, plan->is_grouped),
									  plan->key_columns, plan->key_operators);
}

static inline AggPlan
agg_plan_load(const CustomScan *scan)
{
	List *numbers = linitial(scan->custom_private);

	return (AggPlan){.split = linitial_int(numbers),
					 .is_grouped = lsecond_int(numbers),
					 .key_columns = lsecond(scan->custom_private),
					 .key_operators = lthird(scan->custom_private),
					 .aggrefs = scan->custom_exprs};
}

#endif /* SKEWJOIN_AGG_PLAN_H */
