/*
 * walk.c
 *	  The parts of a finished plan node.
 *
 * These follow set_plan_refs() in the server's setrefs.c, and must be checked
 * against it for each new major version.
 */
#include "postgres.h"

#include "parser/parsetree.h"

#include "plan/walk.h"

/* The plans right beneath a node, other than its subplans.  The list is not to be changed. */
List *
plan_children(Plan *plan)
{
	List *children = NIL;

	switch (nodeTag(plan))
	{
		case T_Append:
			return ((Append *) plan)->appendplans;
		case T_MergeAppend:
			return ((MergeAppend *) plan)->mergeplans;
		case T_BitmapAnd:
			return ((BitmapAnd *) plan)->bitmapplans;
		case T_BitmapOr:
			return ((BitmapOr *) plan)->bitmapplans;
		case T_SubqueryScan:
			return list_make1(((SubqueryScan *) plan)->subplan);
		case T_CustomScan:
			children = list_copy(((CustomScan *) plan)->custom_plans);
			break;
		default:
			break;
	}
	if (innerPlan(plan))
		children = lcons(innerPlan(plan), children);
	return outerPlan(plan) ? lcons(outerPlan(plan), children) : children;
}

static List *
modify_expressions(ModifyTable *modify)
{
	return list_make5(modify->returningLists, modify->withCheckOptionLists, modify->onConflictSet,
					  modify->onConflictWhere, modify->mergeActionLists);
}

static void *
special_expressions(Plan *plan)
{
	switch (nodeTag(plan))
	{
		case T_Result:
			return ((Result *) plan)->resconstantqual;
		case T_ModifyTable:
			return modify_expressions((ModifyTable *) plan);
		case T_SampleScan:
			return ((SampleScan *) plan)->tablesample;
		case T_IndexScan:
			return list_make2(((IndexScan *) plan)->indexqual, ((IndexScan *) plan)->indexorderby);
		case T_IndexOnlyScan:
			return list_make2(((IndexOnlyScan *) plan)->indexqual,
							  ((IndexOnlyScan *) plan)->indexorderby);
		case T_BitmapIndexScan:
			return ((BitmapIndexScan *) plan)->indexqual;
		case T_TidScan:
			return ((TidScan *) plan)->tidquals;
		case T_TidRangeScan:
			return ((TidRangeScan *) plan)->tidrangequals;
		case T_FunctionScan:
			return ((FunctionScan *) plan)->functions;
		case T_ValuesScan:
			return ((ValuesScan *) plan)->values_lists;
		case T_TableFuncScan:
			return ((TableFuncScan *) plan)->tablefunc;
		case T_ForeignScan:
			return list_make2(((ForeignScan *) plan)->fdw_exprs,
							  ((ForeignScan *) plan)->fdw_scan_tlist);
		case T_CustomScan:
			return list_make2(((CustomScan *) plan)->custom_exprs,
							  ((CustomScan *) plan)->custom_scan_tlist);
		case T_NestLoop:
			return ((Join *) plan)->joinqual;
		case T_MergeJoin:
			return list_make2(((Join *) plan)->joinqual, ((MergeJoin *) plan)->mergeclauses);
		case T_HashJoin:
			return list_make2(((Join *) plan)->joinqual, ((HashJoin *) plan)->hashclauses);
		case T_Memoize:
			return ((Memoize *) plan)->param_exprs;
		case T_WindowAgg:
			return list_make3(((WindowAgg *) plan)->startOffset, ((WindowAgg *) plan)->endOffset,
							  ((WindowAgg *) plan)->runCondition);
		case T_Limit:
			return list_make2(((Limit *) plan)->limitOffset, ((Limit *) plan)->limitCount);
		default:
			return NULL;
	}
}

/* All that a node evaluates, with its initplans, as nested lists for expression_tree_walker(). */
List *
plan_expressions(Plan *plan)
{
	return list_make4(plan->targetlist, plan->qual, plan->initPlan, special_expressions(plan));
}

/* The range table entry that the node scans, or 0. */
Index
plan_scanned_relid(const Plan *plan)
{
	switch (nodeTag(plan))
	{
		case T_SeqScan:
		case T_SampleScan:
		case T_IndexScan:
		case T_IndexOnlyScan:
		case T_BitmapHeapScan:
		case T_TidScan:
		case T_TidRangeScan:
		case T_SubqueryScan:
		case T_FunctionScan:
		case T_ValuesScan:
		case T_TableFuncScan:
		case T_CteScan:
		case T_NamedTuplestoreScan:
		case T_WorkTableScan:
		case T_ForeignScan:
		case T_CustomScan:
			return ((const Scan *) plan)->scanrelid;
		default:
			return 0;
	}
}

/* The child that OUTER_VAR or INNER_VAR refers to, or NULL. */
static Plan *
child_of_var(const Var *var, Plan *plan)
{
	List *children = plan_children(plan);

	/* MERGE calls its only child the inner one, and ON CONFLICT the EXCLUDED row. */
	if (var->varno == INNER_VAR && IsA(plan, ModifyTable))
		return ((ModifyTable *) plan)->operation == CMD_MERGE ? outerPlan(plan) : NULL;
	if (var->varno == INNER_VAR)
		return innerPlan(plan);
	return var->varno == OUTER_VAR && children != NIL ? linitial(children) : NULL;
}

/* The Var that a special Var of *plan merely repeats, or NULL.  *plan becomes that one's node. */
Var *
plan_var_source(const Var *var, Plan **plan)
{
	List *columns = NIL;
	TargetEntry *source;

	if (var->varno == INDEX_VAR && IsA(*plan, CustomScan))
		columns = ((CustomScan *) *plan)->custom_scan_tlist;
	else if (var->varno == INDEX_VAR && IsA(*plan, IndexOnlyScan))
		columns = ((IndexOnlyScan *) *plan)->indextlist;
	else if ((*plan = child_of_var(var, *plan)) != NULL)
		columns = (*plan)->targetlist;
	source = get_tle_by_resno(columns, var->varattno);
	return source && IsA(source->expr, Var) ? (Var *) source->expr : NULL;
}
