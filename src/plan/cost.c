/*
 * cost.c
 *	  What the node costs, in the planner's units.
 *
 * The weights are calibrated so that the node is cheaper than a built-in hash
 * join where it is measured to be faster; "make bench ARGS=costs" checks that.
 * They understate its lead, since the scans and aggregate keep their costs.
 */
#include "postgres.h"

#include "executor/nodeHash.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "utils/lsyscache.h"
#include "utils/selfuncs.h"

#include "store/budget.h"
#include "plan/planning.h"

/* In units of cpu_operator_cost. */
#define STARTUP_COST 2000.0
#define HELD_ROW_COST 1.2
#define STREAMED_ROW_COST 0.5
#define RESULT_ROW_COST 0.4
#define BY_REFERENCE_KEY_COST 0.5 /* for each row of either input */
#define SPILLED_ROW_COST 0.4

/*
 * Of seq_page_cost, to write a page's worth and read it back.  The blocks are
 * large, and short-lived.
 */
#define SPILLED_PAGE_COST 0.5

/* The part of a skewed input that is assumed to take the hot path. */
#define HOT_FRACTION 0.2

/* A packed row has a word and flags, and an entry and directory slots in its run. */
#define ROW_OVERHEAD 9
#define RUN_OVERHEAD 22

/* No path of ours for the split can cost less. */
Cost
least_join_cost(const Split *split)
{
	Cost outer = split->inputs[INPUT_OUTER]->cheapest_total_path->total_cost;
	Cost inner = split->inputs[INPUT_INNER]->cheapest_total_path->total_cost;

	/* In parallel, or under a LIMIT, only the held input is sure to be paid for. */
	return Min(outer, inner) + STARTUP_COST * cpu_operator_cost;
}

/* The processes' worth of work that a partial path is divided among, as costsize.c reckons it. */
static double
parallel_divisor(const Path *path)
{
	double leader = parallel_leader_participation ? Max(1.0 - 0.3 * path->parallel_workers, 0.0) :
													0.0;

	return path->parallel_workers > 0 ? path->parallel_workers + leader : 1.0;
}

static int
count_keys_by_reference(const Split *split)
{
	int count = 0;
	ListCell *cell;

	foreach(cell, split->keys)
		count += !get_typbyval(exprType((Node *) ((JoinKey *) lfirst(cell))->value[INPUT_OUTER]));
	return count;
}

/*
 * A semi or anti join on integer keys alone drops repeats of its inner rows, if
 * there are few keys.
 */
static double
rows_held(const Split *split, const JoinPlan *plan, double rows, int keys_by_reference)
{
	List *values = NIL;
	ListCell *cell;
	double nkeys;

	if ((split->type != JOIN_SEMI && split->type != JOIN_ANTI) || plan->held != INPUT_INNER ||
		split->filter || keys_by_reference > 0)
		return rows;
	foreach(cell, split->keys)
		values = lappend(values, ((JoinKey *) lfirst(cell))->value[INPUT_INNER]);
	nkeys = estimate_num_groups(split->root, values, rows, NULL, NULL);
	return nkeys <= 256 ? Min(rows, nkeys + 0.2 * rows) : rows;
}

/*
 * The cost of all the conditions besides the keys, which are tested on each
 * pair with equal keys.
 */
static QualCost
cost_clauses(const Split *split, const JoinPathData *join, double *pairs)
{
	QualCost cost = {0, 0};
	List *keys = NIL;
	ListCell *cell;

	if (join->clauses == NIL)
		return cost;
	cost_qual_eval(&cost, join->clauses, split->root);
	if (split->type != JOIN_INNER)
	{
		*pairs = Max(*pairs, split->inputs[INPUT_OUTER]->rows);
		return cost;
	}
	foreach(cell, split->keys)
		keys = lappend(keys, ((JoinKey *) lfirst(cell))->clause);
	*pairs = split->inputs[INPUT_OUTER]->rows * split->inputs[INPUT_INNER]->rows *
			 clauselist_selectivity(split->root, keys, 0, JOIN_INNER, split->special);
	return cost;
}

/* Set the path's rows and costs, for its choice of held input. */
void
cost_join(const Split *split, JoinPathData *join)
{
	Path *path = &join->custom.path;
	JoinPlan *plan = &join->plan;
	Path *held = list_nth(join->custom.custom_paths, plan->held);
	Path *streamed = list_nth(join->custom.custom_paths, !plan->held);
	double divisor = parallel_divisor(path);
	double held_divisor = plan->partial[plan->held] ? parallel_divisor(held) : 1.0;
	int keys_by_reference = count_keys_by_reference(split);
	double key_cost = keys_by_reference * BY_REFERENCE_KEY_COST;
	double kept = rows_held(split, plan, held->rows, keys_by_reference);
	double held_bytes = kept * held_divisor * (held->pathtarget->width + ROW_OVERHEAD);
	double pairs = path->param_info ? path->param_info->ppi_rows : split->joinrel->rows;
	double cold = streamed->rows *
				  (plan->skewed == plan->held || plan->is_mapjoin ? 1.0 : 1.0 - HOT_FRACTION);
	QualCost clauses;
	Cost streaming;

	path->rows = clamp_row_est(pairs / divisor);
	clauses = cost_clauses(split, join, &pairs);
	plan->held_kilobytes = (int) Min(held_bytes / 1024, PG_INT32_MAX);

	path->startup_cost = held->total_cost + streamed->startup_cost + clauses.startup +
						 path->pathtarget->cost.startup +
						 cpu_operator_cost *
							 (STARTUP_COST + held->rows * key_cost + kept * HELD_ROW_COST);
	streaming = streamed->total_cost - streamed->startup_cost +
				cpu_operator_cost *
					(streamed->rows * key_cost + (streamed->rows + cold) / 2 * STREAMED_ROW_COST);

	if (held_bytes + kept * held_divisor * RUN_OVERHEAD >
		(double) budget_share(get_hash_memory_limit(), SHARE_RESIDENT))
	{
		double bytes = held_bytes / held_divisor +
					   cold * (streamed->pathtarget->width + ROW_OVERHEAD);

		/* Cold rows come out only once the whole input has been read. */
		path->startup_cost += streaming + cpu_operator_cost * (kept + cold) * SPILLED_ROW_COST +
							  seq_page_cost * SPILLED_PAGE_COST * bytes / BLCKSZ;
		streaming = 0;
	}

	path->total_cost = path->startup_cost + streaming + clauses.per_tuple * pairs / divisor +
					   path->rows *
						   (cpu_operator_cost * RESULT_ROW_COST + path->pathtarget->cost.per_tuple);
}
