/*
 * inline.c
 *	  Inlining SQL functions and CTEs ahead of the planner.
 *
 * The planner would do just this, but too late for the tables inside to be
 * tagged.  We must not go further than it would: a call in a branch that it
 * folds away may fail, or recurse for ever.  It always reaches the calls in the
 * outermost FROM clause.  Which others it reaches is learnt by letting it plan
 * a copy of the statement.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_language.h"
#include "catalog/pg_proc.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "rewrite/rewriteManip.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "hint/inline.h"

/* Each level of calls takes a run of the planner.  Deeper ones are left to it, and get no tags. */
#define MAX_ROUNDS 8

/* The item's call, if it is of a set-returning SQL function that is not volatile. */
static FuncExpr *
inlinable_call(const FromItem *item)
{
	FuncExpr *call;

	if (item->entry->rtekind != RTE_FUNCTION)
		return NULL;
	call = (FuncExpr *) linitial_node(RangeTblFunction, item->entry->functions)->funcexpr;
	if (!IsA(call, FuncExpr) || !call->funcretset ||
		GetSysCacheOid1(PROCOID, Anum_pg_proc_prolang, ObjectIdGetDatum(call->funcid)) !=
			SQLlanguageId)
		return NULL;
	return func_volatile(call->funcid) == PROVOLATILE_VOLATILE ? NULL : call;
}

static PlannerInfo *
inlining_root(Inliner *inliner)
{
	if (inliner->root == NULL)
	{
		inliner->root = makeNode(PlannerInfo);
		inliner->root->glob = makeNode(PlannerGlobal);
		inliner->root->glob->boundParams = inliner->params;
	}
	return inliner->root;
}

/* Returns whether the entry is now the function's body. */
static bool
inline_call(Inliner *inliner, RangeTblEntry *entry)
{
	Query *body = inline_set_returning_function(inlining_root(inliner), entry);

	if (body == NULL)
		return false;

	/* entry->functions stays: the planner consults it for whole-row references. */
	entry->rtekind = RTE_SUBQUERY;
	entry->subquery = body;
	entry->security_barrier = false;
	return true;
}

/* These are the planner's own first steps. */
static bool
inline_outermost_calls(Inliner *inliner, const Scope *top)
{
	bool inlined = false;
	ListCell *cell;

	foreach(cell, top->items)
	{
		RangeTblEntry *entry = ((FromItem *) lfirst(cell))->entry;

		CHECK_FOR_INTERRUPTS();
		if (inlinable_call(lfirst(cell)) == NULL)
			continue;
		entry->functions = (List *) eval_const_expressions(inlining_root(inliner),
														   (Node *) entry->functions);
		inlined |= inline_call(inliner, entry);
	}
	return inlined;
}

/* The tags of the entries that the planner takes for subqueries, inlined calls among them. */
static Bitmapset *
planned_subqueries(Inliner *inliner, Query *query)
{
	Bitmapset *tags = NULL;
	ListCell *cell;

	foreach(cell, inliner->plan(copyObject(query), inliner->argument)->rtable)
		if (lfirst_node(RangeTblEntry, cell)->rtekind == RTE_SUBQUERY)
			tags = bms_add_member(tags, entry_tag(lfirst(cell)));
	return tags;
}

/* They are not folded: the planner may first put constants in them that guard a failing part. */
static void
put_arguments_in_order(FuncExpr *call)
{
	HeapTuple tuple = SearchSysCache1(PROCOID, ObjectIdGetDatum(call->funcid));

	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "cache lookup failed for function %u", call->funcid);
	call->args = expand_function_arguments(call->args, false, call->funcresulttype, tuple);
	ReleaseSysCache(tuple);
}

static bool
inline_inner_calls(Inliner *inliner, const Outline *outline)
{
	List *callers = NIL;
	Bitmapset *reached;
	bool inlined = false;
	ListCell *cell;

	foreach(cell, outline->items)
		if (((FromItem *) lfirst(cell))->scope != outline->top && inlinable_call(lfirst(cell)))
			callers = lappend(callers, lfirst(cell));
	if (callers == NIL)
		return false;

	reached = planned_subqueries(inliner, outline->top->query);
	foreach(cell, callers)
	{
		FromItem *item = lfirst(cell);
		FuncExpr *call = inlinable_call(item);

		CHECK_FOR_INTERRUPTS();
		if (call == NULL || !bms_is_member(item->tag, reached))
			continue;
		put_arguments_in_order(call);
		inlined |= inline_call(inliner, item->entry);
	}
	return inlined;
}

/* Inline one level of calls.  If there were any, the outline must be built again. */
bool
inline_functions(Inliner *inliner, const Outline *outline)
{
	if (inliner->rounds++ == 0 && inline_outermost_calls(inliner, outline->top))
		return true;
	return inliner->rounds <= MAX_ROUNDS && inline_inner_calls(inliner, outline);
}

/* The plan must be made again if an inlined function changes, or depends on the role. */
void
inliner_add_dependencies(const Inliner *inliner, PlannedStmt *statement)
{
	const PlannerGlobal *glob = inliner->root ? inliner->root->glob : NULL;

	if (glob == NULL)
		return;
	statement->invalItems = list_concat(statement->invalItems, glob->invalItems);
	statement->relationOids = list_concat(statement->relationOids, glob->relationOids);
	statement->dependsOnRole |= glob->dependsOnRole;
}

/* Stops at what would keep the planner from copying a CTE to each reference. */
static bool
must_run_once(Node *node, void *context)
{
	if (node == NULL)
		return false;
	CHECK_FOR_INTERRUPTS();
	if (IsA(node, Query))
		return ((Query *) node)->commandType != CMD_SELECT || ((Query *) node)->rowMarks ||
			   query_tree_walker((Query *) node, must_run_once, NULL, 0);
	return expression_tree_walker(node, must_run_once, NULL);
}

/* A CTE inside a recursive one may read its work table, and then must not be copied. */
static bool
may_read_work_table(const Scope *body)
{
	for (const Scope *outer = body->parent->parent; outer; outer = outer->parent)
		if (outer->query->hasRecursive)
			return true;
	return false;
}

static bool
is_copied_to_each_reference(const CommonTableExpr *cte, const Scope *body)
{
	return cte->ctematerialized == CTEMaterializeNever && cte->cterefcount > 1 &&
		   !cte->cterecursive && !may_read_work_table(body) &&
		   !must_run_once(cte->ctequery, NULL) && !contain_volatile_functions(cte->ctequery);
}

/*
 * The planner's copies of a CTE would all have the same tags, so make these
 * items' copies now.  If there were any, the outline must be built again.
 */
bool
inline_shared_ctes(List *items)
{
	List *entries = NIL;
	List *bodies = NIL;
	ListCell *cell;
	ListCell *body;

	/* All are copied before any is put in place, or a chain of them would double at each link. */
	foreach(cell, items)
	{
		FromItem *item = lfirst(cell);
		CommonTableExpr *cte = item->cte;

		/* Several hints may name one item. */
		item->cte = NULL;
		if (cte == NULL || !is_copied_to_each_reference(cte, item->behind))
			continue;
		entries = lappend(entries, item->entry);
		bodies = lappend(bodies, copyObject(cte->ctequery));
		cte->cterefcount--;
	}
	forboth(cell, entries, body, bodies)
	{
		RangeTblEntry *entry = lfirst(cell);

		IncrementVarSublevelsUp(lfirst(body), (int) entry->ctelevelsup, 1);
		entry->rtekind = RTE_SUBQUERY;
		entry->subquery = lfirst_node(Query, body);
		entry->ctename = NULL;
		entry->ctelevelsup = 0;
		entry->coltypes = entry->coltypmods = entry->colcollations = NIL;
	}
	return entries != NIL;
}
