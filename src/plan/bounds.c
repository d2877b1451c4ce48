/*
 * bounds.c
 *	  How many rows a path can return, however wrong its estimate is.
 *
 * Skew spoils selectivities.  It does not spoil the sizes of tables, which the
 * planner takes from their files, or what a unique index guarantees.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "optimizer/paths.h"
#include "utils/float.h"

#include "plan/joins.h"

static double
most_rows_of_scan(PlannerInfo *root, const Path *path)
{
	RelOptInfo *rel = path->parent;

	if (rel->rtekind == RTE_RESULT)
		return 1;
	if (rel->rtekind == RTE_VALUES)
		return rel->tuples;
	if (rel->rtekind != RTE_RELATION || rel->fdwroutine)
		return get_float8_infinity();
	if (path->rows <= 1 && relation_has_unique_index_for(root, rel, NIL, NIL, NIL))
		return 1;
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
