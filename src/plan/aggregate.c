/*
 * aggregate.c
 *	  Deciding where SkewAgg takes the place of the server's grouping nodes.
 *
 * The node is faster than those whatever the numbers of rows and groups, so it does
 * not compete with them by cost: an estimate that is too low would make a sort look
 * free.  Only the paths that do something that it cannot are left beside it.
 */
#include "postgres.h"

#include "nodes/nodeFuncs.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "optimizer/planner.h"
#include "optimizer/tlist.h"

#include "aggregate/method.h"
#include "compat.h"
#include "plan/aggregate.h"

/* On so few rows the node does not make up for its start; on that many, little is lost without it. */
#define FEW_ROWS 256
#define HARMLESS_ROWS 4096

static create_upper_paths_hook_type previous_upper_paths;

/* List the Aggrefs; true at anything that only an Agg node can evaluate. */
static bool
collect_aggrefs(Node *node, void *context)
{
	List **aggrefs = context;

	if (node == NULL)
		return false;
	if (IsA(node, GroupingFunc))
		return true;
	if (!IsA(node, Aggref))
		return expression_tree_walker(node, collect_aggrefs, context);
	*aggrefs = list_append_unique(*aggrefs, node);
	return false;
}

static bool
can_compute(const Aggref *aggref)
{
	AggMethod method = aggregate_method(aggref);

	if (method.kernel == NULL || !expr_can_batch((Node *) aggref->args) ||
		!expr_can_batch((Node *) aggref->aggfilter))
		return false;
	return !aggregate_needs_distinct_rows(aggref, method) ||
		   (list_length(aggref->args) == 1 && grouping_is_hashable(aggref->aggdistinct));
}

/* Two volatile keys may look alike and still differ, and the scan tuple is matched by looks. */
static bool
has_ambiguous_columns(const PathTarget *target)
{
	List *seen = NIL;
	ListCell *cell;

	foreach(cell, target->exprs)
	{
		if (IsA(lfirst(cell), Var))
			continue;
		if (list_member(seen, lfirst(cell)))
			return true;
		seen = lappend(seen, lfirst(cell));
	}
	return false;
}

static bool
can_run(const Grouping *grouping)
{
	ListCell *cell;

	foreach(cell, grouping->aggrefs)
		if (!can_compute(lfirst_node(Aggref, cell)))
			return false;
	return grouping_is_hashable(grouping->keys) &&
		   !has_ambiguous_columns(grouping->input->cheapest_total_path->pathtarget);
}

static bool
describe_group_by(Grouping *grouping, const GroupPathExtraData *extra)
{
	const Query *query = grouping->root->parse;

	grouping->target = grouping->output->reltarget;
	grouping->keys = processed_group_clause(grouping->root);
	grouping->is_grouped = query->groupClause != NIL;
	grouping->having = (List *) extra->havingQual;
	return query->groupingSets == NIL &&
		   !collect_aggrefs((Node *) grouping->target->exprs, &grouping->aggrefs) &&
		   !collect_aggrefs((Node *) grouping->having, &grouping->aggrefs);
}

/* If every column is known to be constant, stock reads just one row. */
static bool
describe_distinct(Grouping *grouping)
{
	grouping->target = grouping->input->cheapest_total_path->pathtarget;
	grouping->keys = processed_distinct_clause(grouping->root);
	grouping->is_grouped = true;
	return !grouping->root->parse->hasDistinctOn && grouping->keys != NIL;
}

static bool
has_distinct_aggregates(const Grouping *grouping)
{
	ListCell *cell;

	foreach(cell, grouping->aggrefs)
	{
		const Aggref *aggref = lfirst_node(Aggref, cell);

		if (aggref->aggdistinct && aggregate_needs_distinct_rows(aggref, aggregate_method(aggref)))
			return true;
	}
	return false;
}

/* Is any of the grouping done elsewhere: by a foreign server, or for each partition? */
static bool
delegates(const Path *path)
{
	ListCell *cell;

	switch (nodeTag(path))
	{
		case T_ForeignPath:
			return IS_UPPER_REL(path->parent);
		case T_AggPath:
			return delegates(((const AggPath *) path)->subpath);
		case T_GroupPath:
			return delegates(((const GroupPath *) path)->subpath);
		case T_SortPath:
			return delegates(((const SortPath *) path)->subpath);
		case T_AppendPath:
			foreach(cell, ((const AppendPath *) path)->subpaths)
				if (delegates(lfirst(cell)))
					return true;
			return false;
		default:
			return false;
	}
}

/* Does it return its first groups early, in an order that the query can stop in? */
static bool
serves_first_rows(const PlannerInfo *root, const Path *path)
{
	return root->tuple_fraction > 0 && path->pathkeys != NIL &&
		   path->startup_cost < path->total_cost / 2 &&
		   (root->sort_pathkeys == NIL ||
			linitial(root->sort_pathkeys) == linitial(path->pathkeys));
}

/* An Append here is of the partitions' own groupings, which have been through the hook. */
static bool
remains(const Grouping *grouping, const Path *path)
{
	return IsA(path, MinMaxAggPath) || IsA(path, CustomPath) ||
		   (IsA(path, AppendPath) && path->pathkeys == NIL) || delegates(path) ||
		   serves_first_rows(grouping->root, path);
}

static bool
is_gathered(const Path *path)
{
	if (IsA(path, ProjectionPath))
		path = ((const ProjectionPath *) path)->subpath;
	return IsA(path, GatherPath);
}

/* If the input is parallel anyway, its rows are grouped before a Gather, however few they seem. */
static void
replace_paths(const Grouping *grouping)
{
	RelOptInfo *input = grouping->input;
	RelOptInfo *output = grouping->output;
	bool can_split = output->consider_parallel && input->partial_pathlist != NIL &&
					 !has_distinct_aggregates(grouping);
	ListCell *cell;

	foreach(cell, output->pathlist)
		if (!remains(grouping, lfirst(cell)))
			output->pathlist = foreach_delete_current(output->pathlist, cell);

	if (!can_split || !is_gathered(input->cheapest_total_path))
		add_path(output, make_aggregate_path(grouping, input->cheapest_total_path));
	if (can_split)
		add_path(output, make_parallel_aggregate_path(grouping, linitial(input->partial_pathlist)));
}

/* Are the rows expected to be few, and sure not to be many?  A subquery may be rerun. */
static bool
has_tiny_input(const Grouping *grouping)
{
	const Path *input = grouping->input->cheapest_total_path;

	return grouping->root->query_level == 1 && input->rows <= FEW_ROWS &&
		   most_rows(grouping->root, input) <= HARMLESS_ROWS;
}

static bool
is_worthwhile(const Grouping *grouping)
{
	return !IS_DUMMY_REL(grouping->input) &&
		   (grouping->planning->mode == MODE_FORCE || !has_tiny_input(grouping));
}

static void
plan_grouping(PlannerInfo *root, UpperRelationKind stage, RelOptInfo *input, RelOptInfo *output,
			  void *extra)
{
	Grouping grouping = {.planning = current_planning,
						 .root = root,
						 .input = input,
						 .output = output};

	if (previous_upper_paths)
		previous_upper_paths(root, stage, input, output, extra);
	if (grouping.planning == NULL || grouping.planning->mode == MODE_HINT ||
		!grouping.planning->has_joins || !enable_hashagg)
		return;

	if (((stage == UPPERREL_GROUP_AGG && describe_group_by(&grouping, extra)) ||
		 (stage == UPPERREL_DISTINCT && describe_distinct(&grouping))) &&
		is_worthwhile(&grouping) && can_run(&grouping))
		replace_paths(&grouping);
}

void
grouping_hook_install(void)
{
	previous_upper_paths = create_upper_paths_hook;
	create_upper_paths_hook = plan_grouping;
}
