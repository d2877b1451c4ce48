/*
 * convert.c
 *	  Putting our node in the place of each join of a path that should have it.
 *
 * Stock's paths are shared, so none is changed: a path with something new
 * beneath it is copied.  The result is partial if and only if the original is,
 * has its parameters, and is as safe in parallel.  Whether a join gets the node
 * is settled before its inputs are converted, so each is visited once.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"

#include "plan/joins.h"

/* Stock has finished a join that can have no more pairs before our node has started. */
#define TINY_JOIN_PAIRS 10000

/* So many lookups of one row each need no guard. */
#define FEW_LOOKUPS 500

/* An estimate that can be wrong by no larger factor is trusted. */
#define MOST_UNDERESTIMATE 100

/* NULL for a kind of path that cannot have a join beneath it. */
Path *
copy_path(const Path *path)
{
	Size size;

	switch (nodeTag(path))
	{
#define SIZE_OF(type)                                                                              \
	case T_##type:                                                                                 \
		size = sizeof(type);                                                                       \
		break
		SIZE_OF(NestPath);
		SIZE_OF(MergePath);
		SIZE_OF(HashPath);
		SIZE_OF(AppendPath);
		SIZE_OF(MergeAppendPath);
		SIZE_OF(MaterialPath);
		SIZE_OF(UniquePath);
		SIZE_OF(SortPath);
		SIZE_OF(IncrementalSortPath);
		SIZE_OF(GatherPath);
		SIZE_OF(GatherMergePath);
#undef SIZE_OF
		default:
			return NULL;
	}
	return memcpy(palloc(size), path, size);
}

/* Convert a child of a path that has been copied; returns whether it changed. */
static bool
convert_child(Planning *planning, PlannerInfo *root, Path *parent, Path **child, Goal goal)
{
	Path *stock = *child;

	*child = convert_path(planning, root, stock, goal);
	parent->total_cost += (*child)->total_cost - stock->total_cost;
	parent->startup_cost = Min(parent->startup_cost, parent->total_cost);
	return *child != stock;
}

/* The planner sorts any child that lacks the Append's order. */
static bool
convert_appended(Planning *planning, PlannerInfo *root, Path *append, List **children, Goal goal)
{
	bool changed = false;
	ListCell *cell;

	if (goal.order == NIL && IsA(append, AppendPath))
		append->pathkeys = NIL;
	*children = list_copy(*children);
	foreach(cell, *children)
	{
		Path *child = lfirst(cell);

		goal.order = pathkeys_contained_in(append->pathkeys, child->pathkeys) ? append->pathkeys :
																				NIL;
		changed |= convert_child(planning, root, append, (Path **) &lfirst(cell), goal);
	}
	return changed;
}

/* A join that stays stock's. */
static bool
convert_joined(Planning *planning, PlannerInfo *root, JoinPath *join, Goal goal)
{
	Goal outer = goal;
	Goal inner = {0};
	bool changed;

	if (IsA(join, MergePath))
	{
		outer.order = join->outerjoinpath->pathkeys;
		inner = (Goal){join->innerjoinpath->pathkeys, goal.first_rows};
	}
	else
		join->path.pathkeys = goal.order;
	changed = convert_child(planning, root, &join->path, &join->outerjoinpath, outer);
	return convert_child(planning, root, &join->path, &join->innerjoinpath, inner) || changed;
}

static Path *
convert_beneath(Planning *planning, PlannerInfo *root, Path *stock, Goal goal)
{
	Path *path = copy_path(stock);
	Path **child;

	switch (path ? nodeTag(path) : T_Invalid)
	{
		case T_NestPath:
		case T_MergePath:
		case T_HashPath:
			return convert_joined(planning, root, (JoinPath *) path, goal) ? path : stock;
		case T_AppendPath:
			return convert_appended(planning, root, path, &((AppendPath *) path)->subpaths, goal) ?
					   path :
					   stock;
		case T_MergeAppendPath:
			return convert_appended(planning, root, path, &((MergeAppendPath *) path)->subpaths,
									goal) ?
					   path :
					   stock;
		case T_MaterialPath:
			child = &((MaterialPath *) path)->subpath;
			path->pathkeys = goal.order;
			break;
		case T_UniquePath:
			child = &((UniquePath *) path)->subpath;
			path->pathkeys = goal.order;
			break;
		case T_GatherPath:
			child = &((GatherPath *) path)->subpath;
			break;
		case T_GatherMergePath:
			child = &((GatherMergePath *) path)->subpath;
			goal.order = path->pathkeys;
			break;
		case T_IncrementalSortPath:
			child = &((SortPath *) path)->subpath;
			goal.order = (*child)->pathkeys;
			break;
		case T_SortPath:
			child = &((SortPath *) path)->subpath;
			goal = (Goal){0};
			break;
		default:
			return stock;
	}
	return convert_child(planning, root, path, child, goal) ? path : stock;
}

/* The input as a part of a parallel join.  One that has no partial path is read by one process. */
static Path *
convert_for_team(const Split *split, JoinInput input, bool *partial)
{
	Path *stock = split->paths[input];
	Path *path = NULL;

	if (is_partial(stock))
		path = convert_path(split->planning, split->root, stock, (Goal){0});
	else if (!IsA(stock, UniquePath) && stock->parent->partial_pathlist)
		path = convert_path(split->planning, split->root, linitial(stock->parent->partial_pathlist),
							(Goal){0});
	else
		path = convert_to_partial(split->planning, split->root, stock);

	*partial = path != NULL;
	if (path)
		return path;
	if (!stock->parallel_safe && !IsA(stock, UniquePath))
		stock = get_cheapest_parallel_safe_total_inner(stock->parent->pathlist);
	return stock && stock->parallel_safe ?
			   convert_path(split->planning, split->root, stock, (Goal){0}) :
			   NULL;
}

static Path *
make_parallel_join(const Split *split, const Claim *claim, Goal goal)
{
	JoinParts parts = {.goal = goal};

	for (JoinInput i = INPUT_OUTER; i < NUM_INPUTS; i++)
		if ((parts.inputs[i] = convert_for_team(split, i, &parts.partial[i])) == NULL)
			return NULL;
	if (!parts.partial[INPUT_OUTER] && !parts.partial[INPUT_INNER])
		return NULL;
	if (parts.partial[INPUT_OUTER])
		parts.lookups = lookups_path(split, goal, false);
	return make_join_path(split, claim, &parts);
}

static Path *
make_serial_join(const Split *split, const Claim *claim, Goal goal, bool keeps_order)
{
	JoinParts parts = {.goal = goal, .keeps_order = keeps_order};
	Path *outer = keeps_order ? split->stock->outerjoinpath : split->paths[INPUT_OUTER];

	if (keeps_order && IsA(split->stock, MergePath))
		goal.order = outer->pathkeys;
	parts.lookups = lookups_path(split, goal, keeps_order);
	parts.inputs[INPUT_OUTER] = convert_path(split->planning, split->root, outer, goal);
	if (IsA(parts.inputs[INPUT_OUTER], NestPath) && split->planning->stock_tags == NULL)
		parts.inputs[INPUT_OUTER] = without_needless_bitmap(parts.inputs[INPUT_OUTER]);
	parts.inputs[INPUT_INNER] = convert_path(split->planning, split->root,
											 split->paths[INPUT_INNER], (Goal){0});
	return make_join_path(split, claim, &parts);
}

/* Does something rely on stock's way of running this join: its order, or its quick start? */
static bool
relies_on_stock(const Split *split, Goal goal)
{
	const Path *stock = &split->stock->path;

	if (IsA(stock, MergePath))
		return goal.order || (goal.first_rows && stock->startup_cost < stock->total_cost / 2);

	/* NOT IN is a nested loop in name only; see not_in_reprice(). */
	return goal.order && (split->has_lookups || (goal.first_rows && !split_is_not_in(split)));
}

/* Does a nested loop with no lookups pass over an input that may be far larger than estimated? */
static bool
may_run_away(const Split *split)
{
	const Path *inner = split->stock->innerjoinpath;

	return IsA(split->stock, NestPath) && !split->has_lookups &&
		   most_rows(split->root, inner) > MOST_UNDERESTIMATE * inner->rows;
}

/* A hint asks us to bound the worst case, even at the price of a sort. */
static bool
keeps_stock_order(const Split *split, const Claim *claim, Goal goal)
{
	return relies_on_stock(split, goal) && lookups_can_follow_stock(split) &&
		   !(claim->hints && may_run_away(split));
}

/* Should a join that no hint names get the node? */
static bool
gains_from_node(const Split *split, Goal goal)
{
	const JoinPath *stock = split->stock;
	double outer_rows;

	if (split->planning->mode == MODE_FORCE)
		return true;
	if (split->planning->tries_sole_join || relies_on_stock(split, goal) ||
		(split->has_lookups && !lookups_can_follow_stock(split)))
		return false;

	outer_rows = most_rows(split->root, stock->outerjoinpath);
	if (split->has_lookups)
		return stock->path.param_info == NULL &&
			   outer_rows > (stock->inner_unique ? FEW_LOOKUPS : 1);
	return outer_rows * most_rows(split->root, stock->innerjoinpath) > TINY_JOIN_PAIRS;
}

/* Describe the join, and return whether the node is to run it. */
static bool
takes_node(Split *split, Claim *claim, Goal goal)
{
	if (split_is_left_to_stock(split))
		return false;
	lookups_choose_driver(split, goal);
	*claim = (Claim){0};
	if (rel_has_target(split->planning, split->root, split->joinrel) && claim_split(split, claim) &&
		join_is_possible(split, claim))
	{
		claim_note_problem(
			claim, PROBLEM_NOT_CHOSEN,
			"Write the joins in the order that you want, and set join_collapse_limit to 1.",
			"the chosen plan does not have the join that it applies to");
		return true;
	}
	*claim = (Claim){0};
	return split->keys != NIL && gains_from_node(split, goal) && join_is_possible(split, claim);
}

static Path *
convert_join(Planning *planning, PlannerInfo *root, JoinPath *stock, Goal goal)
{
	Path *path = NULL;
	Split split;
	Claim claim;

	split_describe(&split, planning, root, stock);
	if (!takes_node(&split, &claim, goal))
		return convert_beneath(planning, root, &stock->path, goal);

	if (is_partial(&stock->path))
		path = make_parallel_join(&split, &claim, (Goal){.first_rows = goal.first_rows});
	else if (keeps_stock_order(&split, &claim, goal))
		return make_serial_join(&split, &claim, goal, true);
	else
		path = make_serial_join(&split, &claim, (Goal){.first_rows = goal.first_rows}, false);

	if (path == NULL)
		return &stock->path;
	if (goal.order)
	{
		path = (Path *) create_sort_path(root, path->parent, path, goal.order, -1);
		path->param_info = stock->path.param_info;
	}
	return path;
}

/* Returns the path itself if nothing in it changes. */
Path *
convert_path(Planning *planning, PlannerInfo *root, Path *path, Goal goal)
{
	check_stack_depth();
	CHECK_FOR_INTERRUPTS();
	Assert(pathkeys_contained_in(goal.order, path->pathkeys));

	/* A partition's parameterized path might be translated for a sibling, which ours cannot be. */
	if (!IS_JOIN_REL(path->parent) || (IS_OTHER_REL(path->parent) && path->param_info))
		return path;
	return is_stock_join(path) ? convert_join(planning, root, (JoinPath *) path, goal) :
								 convert_beneath(planning, root, path, goal);
}

/* A partial path with the joins of a serial one, or NULL. */
Path *
convert_to_partial(Planning *planning, PlannerInfo *root, Path *path)
{
	Split split;
	Claim claim;

	check_stack_depth();
	if (!is_stock_join(path) || !path->parent->consider_parallel || path->param_info)
		return NULL;
	split_describe(&split, planning, root, (JoinPath *) path);
	if (split.has_lookups || !takes_node(&split, &claim, (Goal){0}))
		return NULL;
	return make_parallel_join(&split, &claim, (Goal){0});
}
