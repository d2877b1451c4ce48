/*
 * cost.c
 *	  What the node costs, in the planner's units.
 *
 * The node takes a join's place whatever it costs.  The cost chooses the input
 * to hold at first, and lets the planner weigh a sort or a Gather above it.  The
 * scans keep their own costs, so it understates the node's lead.
 */
#include "postgres.h"

#include "executor/nodeHash.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "join/shares.h"
#include "plan/joins.h"

/* In units of cpu_operator_cost. */
#define HELD_ROW_COST 1.2
#define STREAMED_ROW_COST 0.4
#define RESULT_ROW_COST 0.3
#define BY_REFERENCE_KEY_COST 0.5 /* for each row of either input */
#define SPILLED_ROW_COST 0.4

/*
 * Of seq_page_cost, to write a page's worth and read it back.  The blocks are
 * large, and short-lived.
 */
#define SPILLED_PAGE_COST 0.5

/* A packed row has a word and flags, and an entry and directory slots in its run. */
#define ROW_OVERHEAD 9
#define RUN_OVERHEAD 22

/* The processes' worth of work that a partial path is divided among, as costsize.c reckons it. */
static double
parallel_divisor(const Path *path)
{
	double leader = parallel_leader_participation ? Max(1.0 - 0.3 * path->parallel_workers, 0.0) :
													0.0;

	return is_partial(path) ? path->parallel_workers + leader : 1.0;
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
	double nkeys;

	if ((split->type != JOIN_SEMI && split->type != JOIN_ANTI) || plan->held != INPUT_INNER ||
		split->filter || keys_by_reference > 0)
		return rows;
	nkeys = split_count_keys(split, INPUT_INNER, rows);
	return nkeys <= 256 ? Min(rows, nkeys + 0.2 * rows) : rows;
}

/*
 * Set the path's rows and the costs of a whole read, for its choice of held input.
 * Returns whether that is expected to fit in memory.
 */
bool
cost_join(const Split *split, JoinPathData *join)
{
	Path *path = &join->custom.path;
	JoinPlan *plan = &join->plan;
	const Path *stock = &split->stock->path;
	Path *held = list_nth(join->custom.custom_paths, plan->held);
	Path *streamed = list_nth(join->custom.custom_paths, !plan->held);
	int keys_by_reference = count_keys_by_reference(split);
	double key_cost = keys_by_reference * BY_REFERENCE_KEY_COST;
	double kept = rows_held(split, plan, held->rows, keys_by_reference);
	double all_kept = kept * parallel_divisor(held);
	double held_bytes = all_kept * (held->pathtarget->width + ROW_OVERHEAD);

	/* An input that is not partial is read by one process, but its rows may meet in any. */
	double held_part = parallel_divisor(held) / parallel_divisor(path);
	double streamed_rows = streamed->rows * parallel_divisor(streamed) / parallel_divisor(path);
	bool fits = held_bytes + all_kept * RUN_OVERHEAD <=
				(double) budget_share(get_hash_memory_limit(), SHARE_RESIDENT);
	QualCost clauses;
	Cost streaming;

	path->rows = clamp_row_est(stock->rows * parallel_divisor(stock) / parallel_divisor(path));
	plan->held_kilobytes = (int) Min(held_bytes / 1024, PG_INT32_MAX);
	cost_qual_eval(&clauses, join->clauses, split->root);
	copy_disabled_nodes(path, held, streamed);

	path->startup_cost = held->total_cost + streamed->startup_cost + clauses.startup +
						 path->pathtarget->cost.startup +
						 cpu_operator_cost * held_part *
							 (held->rows * key_cost + kept * HELD_ROW_COST);
	streaming = streamed->total_cost - streamed->startup_cost +
				cpu_operator_cost * streamed_rows * (key_cost + STREAMED_ROW_COST);

	if (!fits)
	{
		double bytes = held_bytes / parallel_divisor(path) +
					   streamed_rows * (streamed->pathtarget->width + ROW_OVERHEAD);

		/* Cold rows come out only once the whole input has been read. */
		path->startup_cost += streaming +
							  cpu_operator_cost * (kept * held_part + streamed_rows) *
								  SPILLED_ROW_COST +
							  seq_page_cost * SPILLED_PAGE_COST * bytes / BLCKSZ;
		streaming = 0;
	}

	path->total_cost = path->startup_cost + streaming +
					   path->rows * (clauses.per_tuple + cpu_operator_cost * RESULT_ROW_COST +
									 path->pathtarget->cost.per_tuple);
	return fits;
}

/*
 * A node that starts with stock's own join costs what that does, unless it is
 * free to change to a whole read that costs less.
 */
void
cost_lookups(const Split *split, JoinPathData *join)
{
	Path *path = &join->custom.path;
	const JoinPath *stock = split->stock;
	const Path *outer = linitial(join->custom.custom_paths);
	Cost total = stock->path.total_cost + outer->total_cost - stock->outerjoinpath->total_cost;

	if (list_length(join->custom.custom_paths) == NUM_INPUTS ||
		!(split->has_lookups || join->plan.keeps_order))
		return;
	path->total_cost = join->plan.keeps_order ? total : Min(path->total_cost, total);
	path->startup_cost = Min(stock->path.startup_cost, path->total_cost);
	copy_disabled_nodes(path, outer, stock->innerjoinpath);
}
