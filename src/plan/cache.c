/*
 * cache.c
 *	  Putting SkewCache nodes above the correlated subqueries of a finished plan.
 *
 * A subquery is correlated through a SubPlan's arguments or, if it is LATERAL,
 * through a nested loop's parameters.  Whether their values will repeat is not
 * asked: under skew the estimates cannot tell, and the node costs little where
 * they do not.  What matters is that the same values give the same rows.
 *
 * One walk, from the leaves up, learns that of each subtree.  A subplan may be
 * referred to many times and is walked once.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "parser/parsetree.h"

#include "nodes/cache.h"
#include "plan/cache.h"
#include "plan/walk.h"

/* A function that costs this many operators is worth a look in the cache. */
#define COSTLY_FUNCTION 10

/* What is known of a plan and all beneath it. */
typedef struct Subtree
{
	bool visited;
	bool is_volatile; /* two runs with the same parameters may differ, or have effects */
	Bitmapset *tags;  /* of the hinted entries that it scans */
} Subtree;

typedef struct CachePass
{
	Planning *planning;
	PlannedStmt *statement;
	bool has_lateral;
	Subtree *subplans; /* by plan_id, from 0 */
	List *caches;
	int last_node_id;
} CachePass;

/* For walking the expressions of one plan node. */
typedef struct NodeVisit
{
	CachePass *pass;
	Plan *plan;
	Subtree *subtree;
} NodeVisit;

/* How a subquery is called. */
typedef struct Call
{
	Plan *caller;
	List *param_ids;
	List *arguments;
	bool only_searches; /* so that a row which it has passed over may come again */
} Call;

static void visit_plan(CachePass *pass, Plan *plan, bool in_subquery, Subtree *subtree);

/* The column of a tagged entry that a Var of the plan stands for; its tag is 0 if there is none. */
static Origin
origin_of_var(const CachePass *pass, const Var *var, Plan *plan)
{
	List *entries = pass->statement->rtable;

	for (; var != NULL; var = plan_var_source(var, &plan))
	{
		if (var->varnosyn > 0 && entry_tag(rt_fetch(var->varnosyn, entries)) != 0)
			return (Origin){entry_tag(rt_fetch(var->varnosyn, entries)), var->varattnosyn};
		if (!IS_SPECIAL_VARNO(var->varno))
			return (Origin){entry_tag(rt_fetch(var->varno, entries)), var->varattno};
	}
	return (Origin){0};
}

/* The columns that the call's arguments read. */
static List *
origins_of_call(const CachePass *pass, const Call *call)
{
	List *origins = NIL;
	ListCell *cell;

	foreach(cell, pull_var_clause((Node *) call->arguments,
								  PVC_RECURSE_AGGREGATES | PVC_RECURSE_WINDOWFUNCS))
		origins = origins_add(origins, origin_of_var(pass, lfirst(cell), call->caller));
	return origins;
}

/* Does the hint name a table of the subquery, or columns that it is correlated on? */
static bool
target_means_call(const Target *target, List *arguments, const Subtree *subquery)
{
	ListCell *cell;

	if (bms_overlap(target->tags, subquery->tags))
		return true;
	foreach(cell, target->columns)
		if (!target_is_read(target, lfirst(cell), arguments))
			return false;
	return target_is_read(target, NIL, arguments);
}

static List *
hints_for_call(const CachePass *pass, const Call *call, const Subtree *subquery)
{
	List *arguments = origins_of_call(pass, call);
	List *hints = NIL;
	ListCell *cell;

	foreach(cell, pass->planning->targets)
	{
		const Target *target = lfirst(cell);

		if (target->hint->kind == HINT_SKEWJOIN && target_means_call(target, arguments, subquery))
			hints = lappend(hints, target->hint);
	}
	return hints;
}

/* The child's columns, unchanged, as Vars of the given kind. */
static List *
pass_columns(const Plan *child, int varno)
{
	List *columns = NIL;
	ListCell *cell;

	foreach(cell, child->targetlist)
	{
		TargetEntry *column = flatCopyTargetEntry(lfirst(cell));
		Var *var = makeVarFromTargetEntry(varno, column);

		var->varnosyn = var->varattnosyn = 0;
		column->expr = (Expr *) var;
		columns = lappend(columns, column);
	}
	return columns;
}

static List *
key_params(const CachePass *pass, const Call *call)
{
	List *params = NIL;
	ListCell *id;
	ListCell *argument;

	forboth(id, call->param_ids, argument, call->arguments)
	{
		Param *param = makeNode(Param);

		param->paramkind = PARAM_EXEC;
		param->paramid = lfirst_int(id);
		param->paramtype = exprType(lfirst(argument));
		param->paramtypmod = exprTypmod(lfirst(argument));
		param->paramcollid = exprCollation(lfirst(argument));
		param->location = -1;
		params = lappend(params, param);
	}
	return params;
}

static Plan *
make_cache(CachePass *pass, const Call *call, Plan *child)
{
	CustomScan *scan = makeNode(CustomScan);
	Plan *plan = &scan->scan.plan;

	plan->startup_cost = child->startup_cost;
	plan->total_cost = child->total_cost;
	plan->plan_rows = child->plan_rows;
	plan->plan_width = child->plan_width;
	plan->parallel_safe = child->parallel_safe;
	plan->targetlist = pass_columns(child, INDEX_VAR);
	plan->lefttree = child;
	plan->extParam = bms_copy(child->extParam);
	plan->allParam = bms_copy(child->extParam);

	scan->methods = &cache_methods;
	scan->custom_scan_tlist = pass_columns(child, OUTER_VAR);
	scan->custom_exprs = key_params(pass, call);
	scan->custom_private = list_make1(makeBoolean(call->only_searches));
	pass->caches = lappend(pass->caches, scan);
	pass->planning->changed = true;
	return plan;
}

static bool
is_cache(const Plan *plan)
{
	return IsA(plan, CustomScan) && ((const CustomScan *) plan)->methods == &cache_methods;
}

/* Does no_skewjoin name a table of the subquery, or one that it is correlated with? */
static bool
is_left_to_stock(const CachePass *pass, const Call *call, const Subtree *subquery)
{
	Target excluded = {.tags = pass->planning->stock_tags};

	return excluded.tags != NULL &&
		   target_means_call(&excluded, origins_of_call(pass, call), subquery);
}

/* Return the plan to call in the subquery's place, and tell the hints that mean it. */
static Plan *
cache_call(CachePass *pass, const Call *call, Plan *plan, const Subtree *subquery)
{
	List *hints = hints_for_call(pass, call, subquery);
	ListCell *cell;

	/* Memoize does much the same, so only a hint replaces it. */
	if ((IsA(plan, Memoize) && hints == NIL) || is_left_to_stock(pass, call, subquery))
		return plan;

	foreach(cell, hints)
	{
		Hint *hint = lfirst(cell);

		if (subquery->is_volatile)
			hint_set_problem(
				hint, PROBLEM_CANNOT_RUN,
				"Move volatile functions, TABLESAMPLE and row locks out of the subquery.",
				"the subquery correlated with \"%s\" is volatile, so it must run for every row",
				hint->name);
		else
			hint->satisfied = true;
	}
	if (subquery->is_volatile || is_cache(plan))
		return plan;
	return make_cache(pass, call, IsA(plan, Memoize) ? outerPlan(plan) : plan);
}

static void
include_subtree(Subtree *whole, const Subtree *part)
{
	whole->is_volatile |= part->is_volatile;
	whole->tags = bms_add_members(whole->tags, part->tags);
}

static const Subtree *
visit_subplan(CachePass *pass, int index)
{
	Subtree *subtree = &pass->subplans[index];
	Plan *plan = list_nth(pass->statement->subplans, index);

	/* The planner leaves a gap for an alternative that it did not choose. */
	if (!subtree->visited && plan != NULL)
		visit_plan(pass, plan, true, subtree);
	subtree->visited = true;
	return subtree;
}

static bool
visit_expression(Node *node, void *context)
{
	NodeVisit *visit = context;

	if (node == NULL)
		return false;
	if (IsA(node, SubPlan))
	{
		SubPlan *subplan = (SubPlan *) node;
		const Subtree *subquery = visit_subplan(visit->pass, subplan->plan_id - 1);
		ListCell *plan = list_nth_cell(visit->pass->statement->subplans, subplan->plan_id - 1);
		Call call = {.caller = visit->plan,
					 .param_ids = subplan->parParam,
					 .arguments = subplan->args};

		call.only_searches = subplan->subLinkType == EXISTS_SUBLINK ||
							 ((subplan->subLinkType == ANY_SUBLINK ||
							   subplan->subLinkType == ALL_SUBLINK) &&
							  !contain_volatile_functions(subplan->testexpr) &&
							  !contain_subplans(subplan->testexpr));
		if (subplan->parParam != NIL)
			lfirst(plan) = cache_call(visit->pass, &call, lfirst(plan), subquery);
		include_subtree(visit->subtree, subquery);
	}
	return expression_tree_walker(node, visit_expression, visit);
}

/* Does a nested loop's inner plan do more than a cache would?  Lookups are for the join node. */
static bool
is_worth_caching(Plan *inner)
{
	switch (nodeTag(inner))
	{
		case T_BitmapHeapScan:
		case T_ForeignScan:
		case T_IndexOnlyScan:
		case T_IndexScan:
		case T_TidScan:
		case T_ValuesScan:
			return false;
		case T_FunctionScan:
			return inner->startup_cost >= COSTLY_FUNCTION * cpu_operator_cost;
		case T_Append:
		case T_Memoize:
		case T_ProjectSet:
		case T_Result:
			return inner->initPlan != NIL ||
				   (plan_children(inner) && is_worth_caching(linitial(plan_children(inner))));
		default:
			return true;
	}
}

static void
visit_lateral_join(CachePass *pass, NestLoop *loop, bool in_subquery, Subtree *subtree)
{
	Plan *plan = &loop->join.plan;
	Subtree subquery = {0};
	Call call = {.caller = plan};
	ListCell *cell;

	visit_plan(pass, outerPlan(plan), in_subquery, subtree);
	visit_plan(pass, innerPlan(plan), true, &subquery);
	include_subtree(subtree, &subquery);

	foreach(cell, loop->nestParams)
	{
		call.param_ids = lappend_int(call.param_ids, lfirst_node(NestLoopParam, cell)->paramno);
		call.arguments = lappend(call.arguments, lfirst_node(NestLoopParam, cell)->paramval);
	}
	call.only_searches = (loop->join.inner_unique || loop->join.jointype == JOIN_SEMI ||
						  loop->join.jointype == JOIN_ANTI) &&
						 !contain_volatile_functions((Node *) loop->join.joinqual) &&
						 !contain_subplans((Node *) loop->join.joinqual);
	innerPlan(plan) = cache_call(pass, &call, innerPlan(plan), &subquery);
}

/* Add what is known of the plan to the subtree.  Outside subqueries, volatility is of no interest. */
static void
visit_plan(CachePass *pass, Plan *plan, bool in_subquery, Subtree *subtree)
{
	NodeVisit visit = {pass, plan, subtree};
	Node *expressions = (Node *) plan_expressions(plan);
	Index relid = plan_scanned_relid(plan);
	int tag = relid > 0 ? entry_tag(rt_fetch(relid, pass->statement->rtable)) : 0;
	ListCell *cell;

	check_stack_depth();
	CHECK_FOR_INTERRUPTS();
	pass->last_node_id = Max(pass->last_node_id, plan->plan_node_id);
	if (tag != 0)
		subtree->tags = bms_add_member(subtree->tags, tag);
	if (in_subquery && !subtree->is_volatile)
		subtree->is_volatile = IsA(plan, LockRows) || IsA(plan, SampleScan) ||
							   contain_volatile_functions(expressions);
	if (pass->statement->subplans != NIL)
		visit_expression(expressions, &visit);

	if (pass->has_lateral && IsA(plan, NestLoop) && ((NestLoop *) plan)->nestParams != NIL &&
		is_worth_caching(innerPlan(plan)))
		visit_lateral_join(pass, (NestLoop *) plan, in_subquery, subtree);
	else
		foreach(cell, plan_children(plan))
			visit_plan(pass, lfirst(cell), in_subquery, subtree);
}

void
cache_subqueries(Planning *planning, PlannedStmt *statement)
{
	CachePass pass = {.planning = planning, .statement = statement};
	Subtree whole = {0};
	ListCell *cell;

	foreach(cell, statement->rtable)
		pass.has_lateral |= lfirst_node(RangeTblEntry, cell)->lateral;
	if (statement->subplans == NIL && !pass.has_lateral)
		return;

	pass.subplans = palloc0(list_length(statement->subplans) * sizeof(Subtree));
	visit_plan(&pass, statement->planTree, false, &whole);
	for (int i = 0; i < list_length(statement->subplans); i++)
		visit_subplan(&pass, i);

	/* Parallel workers report their instrumentation by these. */
	foreach(cell, pass.caches)
		((Plan *) lfirst(cell))->plan_node_id = ++pass.last_node_id;
}
