/*
 * aggregate.h
 *	  Planning SkewAgg nodes, for GROUP BY, aggregates and SELECT DISTINCT.
 *
 *	  aggregate.c		the hook: where the node is used, and which stock paths remain
 *	  aggregate_path.c	its paths, and the plans for them
 */
#ifndef SKEWJOIN_PLAN_AGGREGATE_H
#define SKEWJOIN_PLAN_AGGREGATE_H

#include "nodes/agg_plan.h"
#include "plan/planning.h"

/* One grouping step of a query. */
typedef struct Grouping
{
	Planning *planning;
	PlannerInfo *root;
	RelOptInfo *input;
	RelOptInfo *output;
	PathTarget *target;
	List *keys; /* SortGroupClauses, on the input's target */
	bool is_grouped;
	List *having;
	List *aggrefs; /* each once */
} Grouping;

extern void grouping_hook_install(void);
extern Path *make_aggregate_path(const Grouping *grouping, Path *input);
extern Path *make_parallel_aggregate_path(const Grouping *grouping, Path *partial_input);
extern void point_aggregate_at_child(CustomScan *scan);

#endif /* SKEWJOIN_PLAN_AGGREGATE_H */
