/*
 * joins.c
 *	  The hooks into the planner's search for a join order.
 */
#include "postgres.h"

#include "optimizer/pathnode.h"
#include "optimizer/paths.h"

#include "plan/planning.h"

static set_join_pathlist_hook_type previous_join_pathlist;

static bool
is_pushed_down(const RelOptInfo *joinrel)
{
	ListCell *cell;

	foreach(cell, joinrel->pathlist)
		if (IsA(lfirst(cell), ForeignPath))
			return true;
	return false;
}

static bool
has_path_cheaper_than(const RelOptInfo *joinrel, Cost cost)
{
	ListCell *cell;

	foreach(cell, joinrel->pathlist)
		if (((Path *) lfirst(cell))->param_info == NULL)
			return ((Path *) lfirst(cell))->total_cost < cost;
	return false;
}

static void
consider_split(const Split *split)
{
	RelOptInfo *joinrel = split->joinrel;
	Claim claim = {.forced = skewjoin_mode == MODE_FORCE};
	Path *serial;
	Path *partial;

	if (!claim_split(split, &claim) && (skewjoin_mode == MODE_HINT || split->keys == NIL))
		return;
	if (is_pushed_down(joinrel))
	{
		claim_note_problem(&claim, PROBLEM_CANNOT_RUN, "Set skewjoin.hints on the foreign server.",
						   "the join is pushed down to a foreign server");
		return;
	}
	/* Spare a query that an index serves well the time to make our paths. */
	if (!claim.forced && has_path_cheaper_than(joinrel, least_join_cost(split)))
		return;
	if (!make_paths(split, &claim, &serial, &partial))
		return;

	claim_note_problem(
		&claim, PROBLEM_NOT_CHOSEN,
		"Write the joins in the order that you want, and set join_collapse_limit to 1.",
		"the chosen plan does not have the join that it applies to");
	if (claim.forced)
		remove_stock_paths(split);
	add_path(joinrel, serial);
	if (partial)
		add_partial_path(joinrel, partial);
}

static void
offer_paths(PlannerInfo *root, RelOptInfo *joinrel, RelOptInfo *outer, RelOptInfo *inner,
			JoinType type, JoinPathExtraData *extra)
{
	Planning *planning = current_planning;
	bool may_force;
	Split split;

	if (previous_join_pathlist)
		previous_join_pathlist(root, joinrel, outer, inner, type, extra);
	if (planning == NULL)
		return;

	may_force = skewjoin_mode == MODE_FORCE || rel_has_target(planning, root, joinrel);
	if (!may_force && skewjoin_mode != MODE_AUTO)
		return;
	split_describe(&split, planning, root, joinrel, outer, inner, type, extra);
	consider_split(&split);
	if (may_force)
		remember_survivors(&split);
}

void
join_hooks_install(void)
{
	previous_join_pathlist = set_join_pathlist_hook;
	set_join_pathlist_hook = offer_paths;
}
