/*
 * create.c
 *	  The CustomScan for a chosen path.
 *
 * The planner resolves every expression of the node against its scan tuple.
 * From PostgreSQL 16 a column is marked with the outer joins that can null it,
 * and the marks must agree exactly, though a join's condition has a column as
 * it comes in and the target list as it goes out.  So the scan tuple lists the
 * outgoing form, and our expressions are rewritten to use it.
 */
#include "postgres.h"

#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/restrictinfo.h"

#include "plan/joins.h"

typedef struct ScanColumns
{
	List *inputs;
	List *computed;
} ScanColumns;

/* The expression's position in the list, whatever may have nulled either; or -1. */
int
find_column(const List *columns, const Expr *expression)
{
	ListCell *cell;

	foreach(cell, columns)
	{
		const Expr *column = lfirst(cell);
		bool same;

		if (IsA(column, Var) && IsA(expression, Var))
			same = ((const Var *) column)->varno == ((const Var *) expression)->varno &&
				   ((const Var *) column)->varattno == ((const Var *) expression)->varattno;
		else if (IsA(column, PlaceHolderVar) && IsA(expression, PlaceHolderVar))
			same = ((const PlaceHolderVar *) column)->phid ==
				   ((const PlaceHolderVar *) expression)->phid;
		else
			same = equal(column, expression);
		if (same)
			return foreach_current_index(cell);
	}
	return -1;
}

static bool
is_row_identity(const Expr *expression)
{
	return IsA(expression, Var) && ((const Var *) expression)->varno == ROWID_VAR;
}

static Node *
to_scan_form(Node *node, void *context)
{
	const ScanColumns *columns = context;
	int position;

	if (node == NULL)
		return NULL;
	if ((IsA(node, Var) || IsA(node, PlaceHolderVar)) &&
		(position = find_column(columns->inputs, (Expr *) node)) >= 0)
		return copyObject(list_nth(columns->inputs, position));

	/* Conditions are tested before these columns are computed. */
	if (IsA(node, PlaceHolderVar) && find_column(columns->computed, (Expr *) node) >= 0)
		return to_scan_form((Node *) ((PlaceHolderVar *) node)->phexpr, context);
	return expression_tree_mutator(node, to_scan_form, context);
}

/*
 * An update of a partitioned table identifies rows by Vars that must not reach
 * a scan tuple.  Our path is then under an Append, which takes its columns by
 * position and is later removed, so a placeholder can stand in for each.
 */
static void
replace_row_identities(List *target_list, Index first_id)
{
	ListCell *cell;

	foreach(cell, target_list)
	{
		TargetEntry *entry = lfirst(cell);
		PlaceHolderVar *stand_in;
		Var *var = (Var *) entry->expr;

		if (!is_row_identity(entry->expr))
			continue;
		stand_in = makeNode(PlaceHolderVar);
		stand_in->phexpr = (Expr *) makeNullConst(var->vartype, var->vartypmod, var->varcollid);
		stand_in->phid = first_id + var->varattno;
		entry->expr = (Expr *) stand_in;
	}
}

/* Only an Append may return a row identity that it does not pass on by name. */
Path *
hide_row_identities(PlannerInfo *root, Path *path)
{
	ListCell *cell;

	foreach(cell, path->pathtarget->exprs)
	{
		Path *append;

		if (!is_row_identity(lfirst(cell)))
			continue;
		append = (Path *) create_append_path(NULL, path->parent, list_make1(path), NIL, NIL, NULL,
											 0, false, -1);
		append->param_info = path->param_info;
		return append;
	}
	return path;
}

static List *
make_target_list(const List *expressions)
{
	List *entries = NIL;
	ListCell *cell;

	foreach(cell, expressions)
		entries = lappend(entries,
						  makeTargetEntry(copyObject(lfirst(cell)),
										  (AttrNumber) (list_length(entries) + 1), NULL, false));
	return entries;
}

/*
 * As left and right children, the inputs get changed parameters from the
 * executor as a matter of course.
 */
CustomScan *
make_scan(PlannerInfo *root, Planning *planning, List *target_list, const List *columns,
		  List *children)
{
	CustomScan *scan = makeNode(CustomScan);
	Index first_id = root->glob->lastPHId;

	scan->scan.plan.targetlist = target_list;
	scan->custom_scan_tlist = make_target_list(columns);
	scan->scan.plan.lefttree = children ? linitial(children) : NULL;
	scan->scan.plan.righttree = list_length(children) > 1 ? lsecond(children) : NULL;
	scan->custom_plans = list_copy_tail(children, NUM_INPUTS);
	if (children)
		planning->scans = lappend(planning->scans, scan);

	root->glob->lastPHId += list_length(root->row_identity_vars);
	replace_row_identities(scan->scan.plan.targetlist, first_id);
	replace_row_identities(scan->custom_scan_tlist, first_id);
	return scan;
}

static Plan *
make_topk(PlannerInfo *root, Planning *planning, const List *columns, Plan *child)
{
	CustomScan *scan = make_scan(root, planning, make_target_list(columns), columns,
								 list_make1(child));
	Plan *plan = &scan->scan.plan;

	scan->methods = &topk_methods;
	plan->startup_cost = child->startup_cost;
	plan->total_cost = child->total_cost;
	plan->plan_rows = child->plan_rows;
	plan->plan_width = child->plan_width;
	plan->parallel_safe = child->parallel_safe;
	return plan;
}

static Plan *
create_feed_plan(PlannerInfo *root, RelOptInfo *rel, CustomPath *path, List *target_list,
				 List *clauses, List *children)
{
	CustomScan *scan = make_scan(root, NULL, target_list, path->path.pathtarget->exprs, NIL);

	scan->methods = &feed_methods;
	return &scan->scan.plan;
}

/* A path that stands for the input beneath the lookups; see lookups.c. */
Path *
make_feed_path(PlannerInfo *root, const Path *input)
{
	static const CustomPathMethods methods = {.CustomName = "SkewFeed",
											  .PlanCustomPath = create_feed_plan};
	CustomPath *feed = makeNode(CustomPath);

	feed->methods = &methods;
	feed->path.pathtype = T_CustomScan;
	feed->path.parent = input->parent;
	feed->path.pathtarget = input->parent->reltarget;
	feed->path.parallel_safe = input->parallel_safe;
	feed->path.rows = input->rows;
	feed->path.pathkeys = input->pathkeys;
	return hide_row_identities(root, &feed->path);
}

static Cost
clause_cost(PlannerInfo *root, RestrictInfo *clause)
{
	QualCost cost;

	cost_qual_eval_node(&cost, (Node *) clause, root);
	return cost.per_tuple;
}

/* As in the server, a cheap clause that leaks nothing may go ahead of any other. */
static Index
clause_level(PlannerInfo *root, RestrictInfo *clause)
{
	return clause->leakproof && clause_cost(root, clause) < 10 * cpu_operator_cost ?
			   0 :
			   clause->security_level;
}

/*
 * Lower security levels must come first.  Then the cheaper do, and otherwise
 * the order is as written.
 */
List *
in_evaluation_order(PlannerInfo *root, const List *clauses)
{
	List *ordered = NIL;
	ListCell *cell;

	foreach(cell, clauses)
	{
		RestrictInfo *clause = lfirst(cell);
		int position = list_length(ordered);

		for (; position > 0; position--)
		{
			RestrictInfo *previous = list_nth(ordered, position - 1);

			if (clause_level(root, previous) < clause_level(root, clause) ||
				(clause_level(root, previous) == clause_level(root, clause) &&
				 clause_cost(root, previous) <= clause_cost(root, clause)))
				break;
		}
		ordered = list_insert_nth(ordered, position, clause);
	}
	return ordered;
}

static ScanColumns
list_scan_columns(const JoinPathData *join)
{
	ScanColumns columns = {list_concat_copy(join->columns[INPUT_OUTER], join->columns[INPUT_INNER]),
						   NIL};
	ListCell *cell;

	foreach(cell, join->results)
	{
		int position = find_column(columns.inputs, lfirst(cell));

		if (position >= 0)
			lfirst(list_nth_cell(columns.inputs, position)) = lfirst(cell);
		else
			columns.computed = lappend(columns.computed, lfirst(cell));
	}
	return columns;
}

/* With projection, the target list may be NIL here and be set later. */
static Plan *
create_join_plan(PlannerInfo *root, RelOptInfo *rel, CustomPath *path, List *target_list,
				 List *clauses, List *children)
{
	JoinPathData *join = (JoinPathData *) path;
	JoinPlan plan = join->plan;
	ScanColumns columns = list_scan_columns(join);
	List *qual = NIL;
	CustomScan *scan;
	ListCell *cell;

	foreach(cell, in_evaluation_order(root, join->clauses))
	{
		RestrictInfo *clause = lfirst(cell);
		List **list = clause_decides_match(plan.type, clause, rel) ? &plan.filter : &qual;

		if (clause->pseudoconstant)
			list = &plan.one_time_filter;
		*list = lappend(*list, to_scan_form((Node *) clause->clause, &columns));
	}
	plan.conditions = (List *) to_scan_form((Node *) plan.conditions, &columns);
	plan.searched = (List *) to_scan_form((Node *) plan.searched, &columns);
	plan.computed = (List *) to_scan_form((Node *) columns.computed, &columns);

	if (!plan.is_mapjoin)
	{
		cell = list_nth_cell(children, plan.skewed);
		lfirst(cell) = make_topk(root, join->planning, join->columns[plan.skewed], lfirst(cell));
	}

	scan = make_scan(root, join->planning, target_list,
					 list_concat_copy(columns.inputs, columns.computed), children);
	scan->scan.plan.qual = qual;
	scan->flags = path->flags;
	join_plan_store(&plan, scan);

	join->planning->changed = true;
	foreach(cell, join->hints)
		((Hint *) lfirst(cell))->satisfied = true;
	return &scan->scan.plan;
}

/*
 * Once the planner has finished with the scan tuple, only EXPLAIN reads its
 * expressions.  That must follow columns down the plan, as it does for any
 * join: the subqueries that they name are gone by then.
 */
void
point_at_children(CustomScan *scan)
{
	JoinPlan plan = {.ncolumns[INPUT_OUTER] = list_length(scan->custom_scan_tlist)};
	ListCell *cell;

	if (scan->methods != &topk_methods)
		plan = join_plan_load(scan);

	foreach(cell, scan->custom_scan_tlist)
	{
		TargetEntry *entry = lfirst(cell);
		int inner = entry->resno - plan.ncolumns[INPUT_OUTER];
		int computed = inner - plan.ncolumns[INPUT_INNER];
		Var *column = makeVarFromTargetEntry(inner > 0 ? INNER_VAR : OUTER_VAR, entry);

		column->varattno = (AttrNumber) (inner > 0 ? inner : entry->resno);
		column->varnosyn = column->varattnosyn = 0;
		entry->expr = computed > 0 ? copyObject(list_nth(plan.computed, computed - 1)) :
									 (Expr *) column;
	}
}

const CustomPathMethods join_path_methods = {.CustomName = "SkewJoin",
											 .PlanCustomPath = create_join_plan};
