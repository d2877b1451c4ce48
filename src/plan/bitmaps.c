/*
 * bitmaps.c
 *	  Reading a btree directly, where stock would build a bitmap from it.
 *
 * For a scan that is run again and again, a bitmap is poor at both ends of a skewed
 * key.  Setting it up is most of the cost of a rare value.  For a hot value it
 * outgrows work_mem, and then every row of its pages is tested.  What it is for,
 * reading the pages in order and ahead of need, a btree and scan/foresight.c give too.
 */
#include "postgres.h"

#include "access/stratnum.h"
#include "catalog/pg_am.h"
#include "miscadmin.h"
#include "optimizer/cost.h"
#include "utils/lsyscache.h"

#include "plan/joins.h"

/* The btree scan that is the path's whole bitmap, or NULL. */
static IndexPath *
only_index(const Path *path)
{
	IndexPath *index;

	if (!IsA(path, BitmapHeapPath) || path->parallel_aware || !enable_indexscan)
		return NULL;
	index = (IndexPath *) ((const BitmapHeapPath *) path)->bitmapqual;
	return IsA(index, IndexPath) && index->indexinfo->relam == BTREE_AM_OID &&
				   index->path.param_info == path->param_info ?
			   index :
			   NULL;
}

/* The path with its bitmap left out, if it can be.  It keeps its columns and its cost. */
Path *
without_bitmap(Path *path)
{
	IndexPath *index = only_index(path);
	IndexPath *direct;

	if (index == NULL)
		return path;
	direct = makeNode(IndexPath);
	*direct = *index;
	direct->path = *path;
	direct->path.type = T_IndexPath;
	direct->path.pathtype = index->path.pathtype;
	return &direct->path;
}

/* Those that must equal one value.  If all must, the entries lie in the table's order. */
static Bitmapset *
fixed_columns(const IndexPath *index)
{
	Bitmapset *fixed = NULL;
	ListCell *cell;

	foreach(cell, index->indexclauses)
	{
		const IndexClause *clause = lfirst(cell);
		const OpExpr *test = (OpExpr *) linitial_node(RestrictInfo, clause->indexquals)->clause;

		if (IsA(test, OpExpr) &&
			get_op_opfamily_strategy(test->opno, index->indexinfo->opfamily[clause->indexcol]) ==
				BTEqualStrategyNumber)
			fixed = bms_add_member(fixed, clause->indexcol);
	}
	return fixed;
}

/* For a scan that has no whole read to fall back on: only if coming back to a page is cheap. */
Path *
without_needless_bitmap(Path *path)
{
	IndexPath *index;
	Bitmapset *fixed;

	if (IsA(path, ProjectionPath))
	{
		ProjectionPath *projection = makeNode(ProjectionPath);

		*projection = *(ProjectionPath *) path;
		projection->subpath = without_needless_bitmap(projection->subpath);
		return &projection->path;
	}
	if (IsA(path, NestPath) && only_index(((JoinPath *) path)->innerjoinpath))
	{
		JoinPath *loop = (JoinPath *) copy_path(path);

		loop->innerjoinpath = without_needless_bitmap(loop->innerjoinpath);
		return &loop->path;
	}
	if ((index = only_index(path)) == NULL)
		return path;
	fixed = fixed_columns(index);
	return bms_num_members(fixed) == index->indexinfo->nkeycolumns ||
				   (bms_is_member(0, fixed) && path->parent->pages <= (BlockNumber) NBuffers / 2) ?
			   without_bitmap(path) :
			   path;
}
