/*
 * lookups.c
 *	  The stock join that the node starts with, for as long as the rows are few.
 *
 * A lookup goes through an index or, where it should stop early, is a plain scan.
 * Only a nested loop can give an index scan its parameters.  So the node has a
 * third child: a whole stock join, whose outer input is a SkewFeed through which
 * the node passes it rows.  It tests the clauses that decide a match, and returns
 * the columns of both inputs; the node does the rest, as for a whole read.
 */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/tlist.h"
#include "parser/parsetree.h"

#include "plan/joins.h"

/* A whole read that costs less is not worth trying to avoid, unless stock does. */
#define LEAST_WHOLE_COST 100.0

/* With so many rows for each key, a scan comes to the first of them soon. */
#define MANY_MATCHES 100

#define FIRST_CACHE_ENTRIES 128

/* The inner relation is planned twice over, which only a local table is sure to allow. */
static bool
is_local_table(PlannerInfo *root, Index relid)
{
	const RangeTblEntry *entry = planner_rt_fetch(relid, root);
	ListCell *cell;

	foreach(cell, entry->inh ? root->append_rel_list : NIL)
	{
		const AppendRelInfo *child = lfirst(cell);

		if (child->parent_relid == relid && !is_local_table(root, child->child_relid))
			return false;
	}
	return entry->inh || entry->rtekind == RTE_JOIN ||
		   (entry->rtekind == RTE_RELATION && entry->relkind != RELKIND_FOREIGN_TABLE &&
			entry->tablesample == NULL);
}

static bool
has_hashed_subplan(Node *node, void *context)
{
	if (node == NULL)
		return false;
	if (IsA(node, RestrictInfo))
		return has_hashed_subplan((Node *) ((RestrictInfo *) node)->clause, context);
	if (IsA(node, SubPlan) && ((SubPlan *) node)->useHashTable)
		return true;
	return expression_tree_walker(node, has_hashed_subplan, context);
}

/*
 * Two copies of a clause would each keep a hash table of a subplan's rows.  When a
 * parameter from an outer query changes, only the first to run would rebuild it.
 */
static bool
can_be_copied(const PlannerInfo *root, List *clauses)
{
	return root->parent_root == NULL || !has_hashed_subplan((Node *) clauses, NULL);
}

/* Can the join be run both ways? */
static bool
allows_lookups(const Split *split, JoinInput driver)
{
	int relid = -1;
	ListCell *cell;

	while ((relid = bms_next_member(split->inputs[!driver]->relids, relid)) >= 0)
	{
		const RelOptInfo *base = split->root->simple_rel_array[relid];

		if (!is_local_table(split->root, relid) ||
			(base && !can_be_copied(split->root, base->baserestrictinfo)))
			return false;
	}

	/* EXPLAIN names a record's fields by following it down the plan, and a feed has no child. */
	foreach(cell, split->inputs[driver]->reltarget->exprs)
		if (exprType(lfirst(cell)) == RECORDOID)
			return false;
	return split->type != JOIN_FULL && can_be_copied(split->root, split->clauses);
}

/* Can stock's own nested loop or merge join be the one that the node starts with? */
bool
lookups_can_follow_stock(const Split *split)
{
	const JoinPath *stock = split->stock;

	if (IsA(stock, MergePath) &&
		(((const MergePath *) stock)->outersortkeys != NIL || stock->jointype != split->type))
		return false;
	return stock->outerjoinpath->parent == split->inputs[INPUT_OUTER] &&
		   allows_lookups(split, INPUT_OUTER);
}

/* Is the relation as large as its tables are, so that no estimate of it can be far too high? */
static bool
is_unfiltered(PlannerInfo *root, const RelOptInfo *rel)
{
	int relid = -1;

	while ((relid = bms_next_member(rel->relids, relid)) >= 0)
	{
		const RelOptInfo *base = root->simple_rel_array[relid];

		if (base && (base->rtekind != RTE_RELATION || base->baserestrictinfo != NIL))
			return false;
	}
	return true;
}

/* Is it a join that should return more rows than its tables have?  Those had better be weighted. */
static bool
multiplies(PlannerInfo *root, const RelOptInfo *rel)
{
	double inputs = 0;
	int relid = -1;

	while ((relid = bms_next_member(rel->relids, relid)) >= 0)
		inputs += root->simple_rel_array[relid] ? root->simple_rel_array[relid]->rows : 0;
	return rel->rows > inputs;
}

/* Is the driver sure to have too many rows for lookups? */
static bool
is_too_large(const Split *split, JoinInput driver)
{
	const RelOptInfo *rel = split->inputs[driver];

	return rel->rows > split->paths[!driver]->total_cost &&
		   (is_unfiltered(split->root, rel) || multiplies(split->root, rel));
}

/* Should the matches of one outer row fill the LIMIT? */
static bool
one_row_fills_limit(const Split *split, Goal goal)
{
	double wanted = split->root->tuple_fraction;

	return goal.first_rows && wanted >= 1 && split->type != JOIN_ANTI &&
		   split->joinrel->rows >= wanted * split->inputs[INPUT_OUTER]->rows;
}

/* Does stock's nested loop stop at each outer row's first match, which should come early? */
static bool
first_match_is_near(const Split *split)
{
	double rows = split->inputs[INPUT_INNER]->rows;

	if (!IsA(split->stock, NestPath) || split_is_not_in(split) ||
		(split->stock->jointype != JOIN_SEMI && split->stock->jointype != JOIN_ANTI))
		return false;
	return rows >= MANY_MATCHES * split_count_keys(split, INPUT_INNER, rows);
}

/* Will a lookup read so little of the inner table that it needs no index? */
static bool
scan_stops_early(const Split *split, Goal goal)
{
	if (is_partial(&split->stock->path) || IsA(split->paths[INPUT_INNER], GatherPath))
		return false;
	return one_row_fills_limit(split, goal) || first_match_is_near(split);
}

/* For a join that stock reads whole: a way to find the rows that match one of the driver's. */
static Path *
find_lookup_path(const Split *split, JoinInput driver, Goal goal)
{
	RelOptInfo *rel = split->inputs[!driver];
	Cost whole = split->paths[!driver]->total_cost;
	Path *best = NULL;
	ListCell *cell;

	if (rel->reloptkind != RELOPT_BASEREL || IsA(split->paths[!driver], UniquePath) ||
		split->stock->path.param_info || whole < LEAST_WHOLE_COST || !enable_nestloop ||
		(!goal.first_rows && is_too_large(split, driver)))
		return NULL;

	/* Stock tests each row once, and lookups would test it for every outer row. */
	if (contain_volatile_functions((Node *) rel->baserestrictinfo))
		return NULL;

	foreach(cell, rel->cheapest_parameterized_paths)
	{
		Path *path = lfirst(cell);

		if (path->param_info &&
			bms_is_subset(PATH_REQ_OUTER(path), split->inputs[driver]->relids) &&
			(path->parallel_safe || !split->joinrel->consider_parallel) &&
			path->total_cost < (best ? best->total_cost : whole))
			best = path;
	}

	/* With no Material above it, a scan counts as work by the buffers that it touches. */
	if (best == NULL && driver == INPUT_OUTER && scan_stops_early(split, goal))
		best = split->paths[!driver];
	return best && allows_lookups(split, driver) ? best : NULL;
}

/* Lookups are driven by the outer input, so make that the smaller one of an inner join. */
void
lookups_choose_driver(Split *split, Goal goal)
{
	if (split->type == JOIN_INNER && !split->has_lookups && !goal.order && !goal.first_rows &&
		split->inputs[INPUT_INNER]->rows < split->inputs[INPUT_OUTER]->rows &&
		find_lookup_path(split, INPUT_INNER, goal))
		split_commute(split);
}

static JoinPath *
make_nested_loop(const Split *split, Path *feed, Path *inner)
{
	JoinPathExtraData extra = {.restrictlist = split->clauses, .semifactors = {0.5, 1}};
	JoinCostWorkspace workspace;

	initial_cost_nestloop(split->root, &workspace, split->type, feed, inner, &extra);
	return (JoinPath *) create_nestloop_path(split->root, split->joinrel, split->type, &workspace,
											 &extra, feed, inner, list_copy(split->clauses), NIL,
											 NULL);
}

/*
 * A Memoize clears room for all its expected entries before the first lookup, and grows
 * at need.  The node stops looking up if they are many, or the plan above stops early.
 */
static Path *
with_small_cache(Path *inner)
{
	MemoizePath *cache;

	if (!IsA(inner, MemoizePath))
		return inner;
	cache = makeNode(MemoizePath);
	*cache = *(MemoizePath *) inner;
	cache->est_entries = Min(cache->est_entries, FIRST_CACHE_ENTRIES);
	return &cache->path;
}

/* NULL if the node is to start with a whole read. */
JoinPath *
lookups_path(const Split *split, Goal goal, bool keeps_order)
{
	bool follows_stock = keeps_order || split->has_lookups;
	Path *inner = follows_stock ? NULL : find_lookup_path(split, INPUT_OUTER, goal);
	List *clauses = NIL;
	JoinPath *join;
	Path *feed;
	ListCell *cell;

	if (follows_stock ? !lookups_can_follow_stock(split) : inner == NULL)
		return NULL;

	feed = make_feed_path(split->root,
						  follows_stock ? split->stock->outerjoinpath : split->paths[INPUT_OUTER]);
	join = follows_stock ? (JoinPath *) copy_path(&split->stock->path) :
						   make_nested_loop(split, feed, inner);
	join->outerjoinpath = feed;
	if (IsA(join, NestPath))
		join->innerjoinpath = with_small_cache(without_bitmap(join->innerjoinpath));
	join->path.parallel_aware = false;

	foreach(cell, join->joinrestrictinfo)
		if (clause_decides_match(split->type, lfirst(cell), split->joinrel))
			clauses = lappend(clauses, lfirst(cell));
	join->joinrestrictinfo = clauses;

	join->path.pathtarget = create_empty_pathtarget();
	for (JoinInput i = INPUT_OUTER; i < NUM_INPUTS; i++)
	{
		const PathTarget *columns = split->inputs[i]->reltarget;

		join->path.pathtarget->exprs = list_concat(join->path.pathtarget->exprs, columns->exprs);
		join->path.pathtarget->width += columns->width;
	}
	return join;
}
