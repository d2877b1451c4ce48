/*
 * aggregate_path.c
 *	  The paths of a SkewAgg node, and the plans for them.
 *
 * Each Aggref is in the plan twice.  In the scan tuple it is as the query has it, so
 * that the planner turns it into a column wherever it is used.  In custom_exprs it is
 * marked to differ, so that the planner goes on to resolve its arguments.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/restrictinfo.h"
#include "optimizer/tlist.h"
#include "utils/selfuncs.h"

#include "compat.h"
#include "plan/aggregate.h"

/* In units of cpu_operator_cost, which is what the server's Agg pays for a key or a call. */
#define COST_OF_KEY 0.3
#define COST_OF_CALL 0.1
#define COST_OF_GROUP 2.0
#define COST_OF_SPILLED_ROW 4.0

#define GROUP_OVERHEAD_BYTES 32
#define USUAL_STATE_BYTES 24

typedef struct AggregatePath
{
	CustomPath custom;
	Planning *planning;
	AggPlan plan;
	List *results; /* the Aggrefs of the scan tuple */
	List *having;
} AggregatePath;

static int
key_column(const PathTarget *target, const SortGroupClause *key)
{
	for (int c = 0; c < list_length(target->exprs); c++)
		if (get_pathtarget_sortgroupref(target, c) == key->tleSortGroupRef)
			return c;
	elog(ERROR, "could not find a group key in the input of an aggregate");
}

static double
estimate_groups(const Grouping *grouping, const Path *input)
{
	List *keys = NIL;
	ListCell *cell;

	foreach(cell, grouping->keys)
		keys = lappend(keys, list_nth(input->pathtarget->exprs,
									  key_column(input->pathtarget, lfirst(cell))));
	return keys ? estimate_num_groups(grouping->root, keys, input->rows, NULL, NULL) : 1;
}

static void
cost_aggregate(const Grouping *grouping, AggregatePath *aggregate, const Path *input,
			   double ngroups)
{
	Path *path = &aggregate->custom.path;
	int ncalls = list_length(grouping->aggrefs);
	double bytes = ngroups *
				   (GROUP_OVERHEAD_BYTES + path->pathtarget->width + USUAL_STATE_BYTES * ncalls);
	double per_row = COST_OF_KEY * list_length(grouping->keys) + COST_OF_CALL * ncalls;
	QualCost having;

	if (bytes > (double) get_hash_memory_limit())
		per_row += COST_OF_SPILLED_ROW;
	cost_qual_eval(&having, aggregate->having, grouping->root);
	path->startup_cost = input->total_cost + having.startup + path->pathtarget->cost.startup +
						 cpu_operator_cost * (per_row * input->rows + COST_OF_GROUP * ngroups);
	path->rows = clamp_row_est(
		ngroups * clauselist_selectivity(grouping->root, aggregate->having, 0, JOIN_INNER, NULL));
	path->total_cost = path->startup_cost + having.per_tuple * ngroups +
					   (path->pathtarget->cost.per_tuple + cpu_tuple_cost) * path->rows;
	copy_disabled_nodes(path, path, input);
}

/* A partial aggregate returns the image of its state, whatever the transition type. */
static Aggref *
partial_aggref(const Aggref *whole)
{
	Aggref *partial = copyObject(unconstify(Aggref *, whole));

	partial->aggsplit = AGGSPLIT_INITIAL_SERIAL;
	partial->aggtype = BYTEAOID;
	partial->aggcollid = InvalidOid;
	return partial;
}

/* The Aggref as the node computes it.  A final one has the server's form, which EXPLAIN knows. */
static Aggref *
computed_aggref(const Aggref *result, AggSplit split)
{
	Aggref *computed = copyObject(unconstify(Aggref *, result));

	if (DO_AGGSPLIT_COMBINE(split))
	{
		computed->args = list_make1(
			makeTargetEntry((Expr *) partial_aggref(result), 1, NULL, false));
		computed->aggfilter = NULL;
		computed->aggdistinct = NIL;
		computed->aggsplit = split;
	}
	computed->aggno = -1;
	return computed;
}

static Plan *
create_aggregate_plan(PlannerInfo *root, RelOptInfo *rel, CustomPath *path, List *target_list,
					  List *clauses, List *children)
{
	AggregatePath *aggregate = (AggregatePath *) path;
	Plan *child = linitial(children);
	AggPlan plan = aggregate->plan;
	CustomScan *scan = make_scan(root, aggregate->planning, target_list,
								 list_concat(get_tlist_exprs(child->targetlist, true),
											 aggregate->results),
								 children);
	List *having = NIL;
	ListCell *cell;

	foreach(cell, aggregate->results)
		plan.aggrefs = lappend(plan.aggrefs, computed_aggref(lfirst(cell), plan.split));
	agg_plan_store(&plan, scan);

	/* Of these only the clause and its cost will be read. */
	foreach(cell, aggregate->having)
	{
		RestrictInfo *clause = makeNode(RestrictInfo);

		clause->clause = lfirst(cell);
		clause->eval_cost.startup = -1;
		having = lappend(having, clause);
	}
	scan->scan.plan.qual = get_actual_clauses(in_evaluation_order(root, having));
	aggregate->planning->changed = true;
	return &scan->scan.plan;
}

static const CustomPathMethods aggregate_path_methods = {.CustomName = "SkewAgg",
														 .PlanCustomPath = create_aggregate_plan};

static Path *
make_path(const Grouping *grouping, Path *input, AggSplit split, PathTarget *target, double ngroups)
{
	AggregatePath *aggregate = (AggregatePath *) newNode(sizeof(AggregatePath), T_CustomPath);
	Path *path = &aggregate->custom.path;
	bool is_partial = DO_AGGSPLIT_SKIPFINAL(split);
	ListCell *cell;

	path->pathtype = T_CustomScan;
	path->parent = grouping->output;
	path->pathtarget = target;
	path->parallel_aware = is_partial;
	path->parallel_safe = grouping->output->consider_parallel && input->parallel_safe;
	path->parallel_workers = input->parallel_workers;
	aggregate->custom.custom_paths = list_make1(input);
	aggregate->custom.methods = &aggregate_path_methods;
	aggregate->planning = grouping->planning;
	aggregate->having = is_partial ? NIL : grouping->having;

	aggregate->plan = (AggPlan){.split = split, .is_grouped = grouping->is_grouped};
	foreach(cell, grouping->keys)
	{
		const SortGroupClause *key = lfirst_node(SortGroupClause, cell);

		aggregate->plan.key_columns = lappend_int(aggregate->plan.key_columns,
												  key_column(input->pathtarget, key));
		aggregate->plan.key_operators = lappend_oid(aggregate->plan.key_operators, key->eqop);
	}
	foreach(cell, grouping->aggrefs)
		aggregate->results = lappend(aggregate->results,
									 is_partial ? partial_aggref(lfirst(cell)) : lfirst(cell));
	cost_aggregate(grouping, aggregate, input, ngroups);
	return path;
}

Path *
make_aggregate_path(const Grouping *grouping, Path *input)
{
	if (is_correlated(grouping->root))
		input = without_needless_bitmap(input);
	return make_path(grouping, input, AGGSPLIT_SIMPLE, grouping->target,
					 estimate_groups(grouping, input));
}

typedef struct CarriedColumns
{
	const PathTarget *input;
	PathTarget *partial;
} CarriedColumns;

/* Add the input columns that are read outside the aggregates. */
static bool
add_carried_columns(Node *node, void *context)
{
	CarriedColumns *columns = context;

	if (node == NULL)
		return false;
	if (list_member(columns->input->exprs, node))
		add_new_column_to_pathtarget(columns->partial, (Expr *) node);
	else if (!IsA(node, Aggref))
		return expression_tree_walker(node, add_carried_columns, context);
	return false;
}

static PathTarget *
make_partial_target(const Grouping *grouping, const PathTarget *input)
{
	CarriedColumns columns = {input, create_empty_pathtarget()};
	ListCell *cell;

	foreach(cell, grouping->keys)
	{
		const SortGroupClause *key = lfirst_node(SortGroupClause, cell);

		add_column_to_pathtarget(columns.partial, list_nth(input->exprs, key_column(input, key)),
								 key->tleSortGroupRef);
	}
	add_carried_columns((Node *) list_make2(grouping->target->exprs, grouping->having), &columns);
	foreach(cell, grouping->aggrefs)
		add_column_to_pathtarget(columns.partial, (Expr *) partial_aggref(lfirst(cell)), 0);
	return set_pathtarget_cost_width(grouping->root, columns.partial);
}

Path *
make_parallel_aggregate_path(const Grouping *grouping, Path *partial_input)
{
	PathTarget *target = make_partial_target(grouping, partial_input->pathtarget);
	Path *partial = make_path(grouping, partial_input, AGGSPLIT_INITIAL_SERIAL, target,
							  estimate_groups(grouping, partial_input));
	double rows = partial->rows * partial->parallel_workers;
	Path *gather = (Path *) create_gather_path(grouping->root, grouping->output, partial, target,
											   NULL, &rows);

	return make_path(grouping, gather, AGGSPLIT_FINAL_DESERIAL, grouping->target,
					 estimate_groups(grouping, grouping->input->cheapest_total_path));
}

/* As point_at_children() does for a join: let EXPLAIN follow the scan tuple down the plan. */
void
point_aggregate_at_child(CustomScan *scan)
{
	List *aggrefs = agg_plan_load(scan).aggrefs;
	int ncolumns = list_length(scan->custom_scan_tlist) - list_length(aggrefs);
	ListCell *cell;

	foreach(cell, scan->custom_scan_tlist)
	{
		TargetEntry *entry = lfirst(cell);
		Var *column = makeVarFromTargetEntry(OUTER_VAR, entry);

		column->varnosyn = column->varattnosyn = 0;
		entry->expr = entry->resno > ncolumns ? list_nth(aggrefs, entry->resno - ncolumns - 1) :
												(Expr *) column;
	}
}
