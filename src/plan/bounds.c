/*
 * bounds.c
 *	  How many rows a path can return, however wrong its estimate is.
 *
 * Skew spoils selectivities.  It does not spoil the sizes of tables, which the
 * planner takes from their files, or what a unique index or a LIMIT guarantees.
 */
#include "postgres.h"

#include "access/stratnum.h"
#include "catalog/pg_opfamily.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "optimizer/paths.h"
#include "utils/float.h"
#include "utils/lsyscache.h"

#include "plan/joins.h"

/* The value of an integer constant, or "otherwise". */
static double
constant_or(const Node *node, double otherwise)
{
	const Const *constant = (const Const *) node;

	if (node == NULL || !IsA(node, Const) || constant->constisnull)
		return otherwise;
	if (constant->consttype == INT4OID)
		return DatumGetInt32(constant->constvalue);
	return constant->consttype == INT8OID ? (double) DatumGetInt64(constant->constvalue) :
											otherwise;
}

/* A unique key has no more rows between two integers than there are integers. */
static double
most_rows_in_range(const IndexPath *scan)
{
	const IndexOptInfo *index = scan->indexinfo;
	double least = -get_float8_infinity();
	double most = get_float8_infinity();
	ListCell *cell;

	if (!index->unique || index->nkeycolumns > 1 || index->opfamily[0] != INTEGER_BTREE_FAM_OID)
		return get_float8_infinity();
	foreach(cell, scan->indexclauses)
	{
		const List *quals = lfirst_node(IndexClause, cell)->indexquals;
		const OpExpr *test = (OpExpr *) linitial_node(RestrictInfo, quals)->clause;

		if (!IsA(test, OpExpr))
			continue;
		if (get_op_opfamily_strategy(test->opno, index->opfamily[0]) < BTEqualStrategyNumber)
			most = Min(most, constant_or(lsecond(test->args), most));
		else
			least = Max(least, constant_or(lsecond(test->args), least));
	}
	return Max(most - least + 1, 1);
}

static double
most_rows_of_subquery(const Query *subquery)
{
	if (subquery->limitOption == LIMIT_OPTION_WITH_TIES)
		return get_float8_infinity();
	return Max(constant_or(subquery->limitCount, get_float8_infinity()), 1);
}

static double
most_rows_of_scan(PlannerInfo *root, const Path *path)
{
	RelOptInfo *rel = path->parent;

	if (rel->rtekind == RTE_RESULT)
		return 1;
	if (rel->rtekind == RTE_VALUES)
		return rel->tuples;
	if (rel->rtekind == RTE_SUBQUERY && rel->subroot)
		return most_rows_of_subquery(rel->subroot->parse);
	if (rel->rtekind != RTE_RELATION || rel->fdwroutine)
		return get_float8_infinity();
	if (path->rows <= 1 && relation_has_unique_index_for(root, rel, NIL, NIL, NIL))
		return 1;
	if (IsA(path, IndexPath))
		return Min(Max(rel->tuples, 1), most_rows_in_range((const IndexPath *) path));
	return Max(rel->tuples, 1);
}

static double
most_rows_of_join(PlannerInfo *root, JoinType type, const Path *outer, const Path *inner,
				  bool inner_unique)
{
	double rows = most_rows(root, outer);

	if (type == JOIN_SEMI || type == JOIN_ANTI ||
		(inner_unique && (type == JOIN_INNER || type == JOIN_LEFT)))
		return rows;
	return rows * most_rows(root, inner);
}

/* Infinity if nothing is known. */
double
most_rows(PlannerInfo *root, const Path *path)
{
	const JoinPath *stock = (const JoinPath *) path;
	const JoinPathData *ours = (const JoinPathData *) path;
	double rows = 0;
	ListCell *cell;

	check_stack_depth();
	if (IsA(path, MaterialPath))
		return most_rows(root, ((const MaterialPath *) path)->subpath);
	if (IsA(path, ProjectionPath))
		return most_rows(root, ((const ProjectionPath *) path)->subpath);
	if (IsA(path, AppendPath))
	{
		foreach(cell, ((const AppendPath *) path)->subpaths)
			rows += most_rows(root, lfirst(cell));
		return Max(rows, 1);
	}
	if (IS_SIMPLE_REL(path->parent))
		return most_rows_of_scan(root, path);
	if (is_stock_join(path))
		return most_rows_of_join(root, stock->jointype, stock->outerjoinpath, stock->innerjoinpath,
								 stock->inner_unique);
	if (IsA(path, CustomPath) && ours->custom.methods == &join_path_methods)
		return most_rows_of_join(root, ours->plan.type, linitial(ours->custom.custom_paths),
								 lsecond(ours->custom.custom_paths),
								 ours->plan.unique[INPUT_INNER]);
	return get_float8_infinity();
}
