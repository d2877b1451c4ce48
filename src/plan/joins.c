/*
 * joins.c
 *	  The hooks into the planner's search for a join order.
 *
 * The search is left alone, and our nodes are put into the few paths that it
 * ends with.  So the join order, and the way to each table, are those that the
 * statement would have had with no hint, and planning takes hardly longer.
 * Where the estimates behind them are wrong, the nodes find out as they run.
 */
#include "postgres.h"

#include "optimizer/geqo.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"

#include "plan/joins.h"
#include "plan/not_in.h"

static set_join_pathlist_hook_type previous_join_pathlist;
static join_search_hook_type previous_join_search;
static join_search_hook_type later_join_search;

static bool
has_work(const Planning *planning)
{
	return planning && planning->mode != MODE_HINT;
}

static void
observe_join(PlannerInfo *root, RelOptInfo *joinrel, RelOptInfo *outer, RelOptInfo *inner,
			 JoinType type, JoinPathExtraData *extra)
{
	if (previous_join_pathlist)
		previous_join_pathlist(root, joinrel, outer, inner, type, extra);

	if (has_work(current_planning) && type == JOIN_ANTI)
		not_in_reprice(joinrel, inner, extra->restrictlist);

	/* The genetic optimizer frees each trial, and then builds the best one again. */
	if (has_work(current_planning) && CurrentMemoryContext == root->planner_cxt &&
		(list_length(inner->cheapest_parameterized_paths) > 1 || inner->lateral_relids))
		pair_remember(current_planning, outer, inner, extra);
}

/* A subquery is not told of a LIMIT above a join, or above an ORDER BY that it may serve. */
static bool
may_stop_early(const PlannerInfo *root)
{
	const Query *above = root->parent_root ? root->parent_root->parse : NULL;

	if (root->tuple_fraction > 0)
		return true;
	return above && !above->hasAggs && above->groupClause == NIL &&
		   (above->sortClause == NIL || root->parse->sortClause != NIL) &&
		   may_stop_early(root->parent_root);
}

/* Could the statement end, or return rows, before it has had all of this path's? */
static bool
serves_first_rows(const PlannerInfo *root, const Path *path)
{
	const Query *query = root->parse;

	if (!may_stop_early(root))
		return false;
	if (root->query_pathkeys == NIL)
		return !query->hasAggs && query->groupClause == NIL && root->sort_pathkeys == NIL;
	return path->pathkeys != NIL && (root->sort_pathkeys == NIL ||
									 linitial(root->sort_pathkeys) == linitial(path->pathkeys));
}

/*
 * An order is kept for the sake of first rows, or where a merge join gives it.
 * A nested loop's is not worth its risk: if the rows are few, so is the sort.
 */
static Goal
goal_of(const PlannerInfo *root, const Path *path)
{
	Goal goal = {.first_rows = serves_first_rows(root, path)};

	if (goal.first_rows || IsA(path, MergePath) || IsA(path, ForeignPath))
		goal.order = path->pathkeys;
	return goal;
}

/* add_path() frees what it rejects, and a path that is unchanged may be part of another. */
static void
offer(const Path *stock, Path *path)
{
	Path *copy = path == stock ? copy_path(path) : NULL;

	(is_partial(path) ? add_partial_path : add_path)(path->parent, copy ? copy : path);
}

/* Offer those of the other paths that are good for something that the cheapest is not. */
static void
convert_alternatives(Planning *planning, PlannerInfo *root, List *paths, const Path *cheapest)
{
	ListCell *cell;

	foreach(cell, paths)
	{
		Path *path = lfirst(cell);
		Goal goal = goal_of(root, path);
		bool is_safer = path->parallel_safe && !cheapest->parallel_safe && path->pathkeys == NIL;

		if (goal.order || (path != cheapest && (goal.first_rows || path->param_info || is_safer)))
			offer(path, convert_path(planning, root, path, goal));
	}
}

/* Is this level, or one around it, run again for each row of some outer query? */
bool
is_correlated(const PlannerInfo *root)
{
	return root->parent_root &&
		   (root->parent_root->plan_params != NIL || is_correlated(root->parent_root));
}

/* The node runs in parallel some joins that stock cannot, so a serial path will do to start from. */
static void
convert_partial_paths(Planning *planning, PlannerInfo *root, List *paths, Path *serial)
{
	Path *cheapest = paths ? linitial(paths) : NULL;
	Path *path;

	if (serial->total_cost < parallel_setup_cost && !IS_OTHER_REL(serial->parent))
		return;

	/* Each run would start workers and build the held side anew, where a serial join keeps it. */
	if (is_correlated(root))
		return;
	path = cheapest ? convert_path(planning, root, cheapest, (Goal){0}) :
					  convert_to_partial(planning, root, serial);
	if (path)
		offer(cheapest, path);
	if (may_stop_early(root))
		convert_alternatives(planning, root, paths, cheapest);
}

/* If the cheapest path has no join for us, the relation is left just as it is. */
static void
convert_relation(Planning *planning, PlannerInfo *root, RelOptInfo *rel)
{
	List *paths = rel->pathlist;
	List *partial_paths = rel->partial_pathlist;
	Path *cheapest = rel->cheapest_total_path;
	Goal goal = goal_of(root, cheapest);
	Path *converted = convert_path(planning, root, cheapest, goal.order ? (Goal){0} : goal);

	if (converted != cheapest)
	{
		planning->changed = true;
		rel->pathlist = rel->partial_pathlist = NIL;
		add_path(rel, converted);
		convert_alternatives(planning, root, paths, cheapest);
		convert_partial_paths(planning, root, partial_paths, cheapest);
		set_cheapest(rel);
	}

	/* The planner will make the paths of a partitionwise join anew from its partitions'. */
	for (int p = 0; IS_PARTITIONED_REL(rel) && p < rel->nparts; p++)
		if (rel->part_rels[p] && rel->part_rels[p]->pathlist)
			convert_relation(planning, root, rel->part_rels[p]);
}

/* A statement's joins may be searched in parts; the last takes in the others. */
static RelOptInfo *
finish_search(Planning *planning, PlannerInfo *root, RelOptInfo *rel)
{
	if (planning == NULL || !bms_is_subset(root->all_baserels, rel->relids) ||
		(planning->join_levels && llast(planning->join_levels) == root))
		return rel;
	planning->join_levels = lappend(planning->join_levels, root);
	if (has_work(planning))
		convert_relation(planning, root, rel);
	return rel;
}

/* NULL, with the statement left to stock, unless a hint applies to the join. */
static RelOptInfo *
try_sole_join(Planning *planning, PlannerInfo *root, List *rels)
{
	RelOptInfo *rel;

	planning->mode = MODE_AUTO;
	rel = finish_search(planning, root, search_without_merge_joins(root, rels));
	if (planning->changed)
		return rel;
	planning->mode = MODE_HINT;
	forget_search(root);
	return NULL;
}

static RelOptInfo *
search_joins(PlannerInfo *root, int nlevels, List *rels)
{
	RelOptInfo *rel;

	if (current_planning && current_planning->tries_sole_join &&
		(rel = try_sole_join(current_planning, root, rels)) != NULL)
		return rel;

	if (previous_join_search)
		rel = previous_join_search(root, nlevels, rels);
	else if (enable_geqo && nlevels >= geqo_threshold)
		rel = geqo(root, nlevels, rels);
	else
		rel = standard_join_search(root, nlevels, rels);
	return finish_search(current_planning, root, rel);
}

static RelOptInfo *
search_joins_first(PlannerInfo *root, int nlevels, List *rels)
{
	return finish_search(current_planning, root, later_join_search(root, nlevels, rels));
}

/*
 * A library that was loaded after us may search by itself and never call our
 * hook, as pg_hint_plan does when it has hints.  Step in front of it.
 */
void
join_hooks_reclaim(void)
{
	if (join_search_hook == search_joins || later_join_search)
		return;
	later_join_search = join_search_hook;
	join_search_hook = search_joins_first;
}

/* Does another library take part in it? */
bool
join_search_is_shared(void)
{
	return previous_join_search || join_search_hook != search_joins;
}

void
join_hooks_install(void)
{
	previous_join_pathlist = set_join_pathlist_hook;
	set_join_pathlist_hook = observe_join;
	previous_join_search = join_search_hook;
	join_search_hook = search_joins;
}
