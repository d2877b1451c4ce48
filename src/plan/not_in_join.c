/*
 * not_in_join.c
 *	  Correcting what the planner makes of the anti joins that not_in.c writes.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "parser/parsetree.h"

#include "plan/not_in.h"
#include "plan/walk.h"

static int
compare_total_costs(const ListCell *a, const ListCell *b)
{
	return compare_path_costs(lfirst(a), lfirst(b), TOTAL_COST);
}

static void
reprice_paths(List *paths, const RelOptInfo *inner)
{
	const Path *list = inner->cheapest_total_path;
	Cost per_row = cpu_tuple_cost + cpu_operator_cost;
	ListCell *cell;

	foreach(cell, paths)
	{
		JoinPath *join = lfirst(cell);

		if (!IsA(join, NestPath) || join->jointype != JOIN_ANTI ||
			join->innerjoinpath->parent != inner)
			continue;
		join->path.startup_cost = join->outerjoinpath->startup_cost + list->total_cost +
								  list->rows * per_row;
		join->path.total_cost = join->outerjoinpath->total_cost + list->total_cost +
								(list->rows + join->outerjoinpath->rows) * per_row;
	}
	list_sort(paths, compare_total_costs);
}

/*
 * To the planner, an anti join with these clauses may be a nested loop, whose
 * cost would swamp every choice above it.  Give it that of the hash join which
 * it will become.
 */
void
not_in_reprice(RelOptInfo *joinrel, const RelOptInfo *inner, const List *clauses)
{
	ListCell *cell;

	foreach(cell, clauses)
	{
		BooleanTest *test = (BooleanTest *) lfirst_node(RestrictInfo, cell)->clause;

		if (IsA(test, BooleanTest) && test->booltesttype == IS_NOT_FALSE && is_opclause(test->arg))
		{
			reprice_paths(joinrel->pathlist, inner);
			reprice_paths(joinrel->partial_pathlist, inner);
			return;
		}
	}
}

/* A subquery that the user wrote is always from a FROM clause, whatever its alias. */
static bool
is_list_entry(const RangeTblEntry *entry)
{
	return entry->rtekind == RTE_SUBQUERY && !entry->inFromCl &&
		   strcmp(entry->eref->aliasname, NOT_IN_ALIAS) == 0;
}

static void
unmark_lists(Plan *plan, List *entries)
{
	List **marks = NULL;
	ListCell *cell;

	check_stack_depth();
	if (IsA(plan, ModifyTable))
		marks = &((ModifyTable *) plan)->rowMarks;
	else if (IsA(plan, LockRows))
		marks = &((LockRows *) plan)->rowMarks;

	if (marks)
	{
		List *kept = NIL;

		foreach(cell, *marks)
			if (!is_list_entry(rt_fetch(lfirst_node(PlanRowMark, cell)->rti, entries)))
				kept = lappend(kept, lfirst(cell));
		*marks = kept;
	}
	foreach(cell, plan_children(plan))
		unmark_lists(lfirst(cell), entries);
}

/*
 * After a concurrent update, NOT IN tests the row's new value against the whole
 * list.  But a join is rechecked only with the rows that it matched, which for an
 * anti join are none.  Without its row mark, the list is read in full again.
 */
void
not_in_finish(PlannedStmt *statement)
{
	ListCell *cell;

	if (statement->rowMarks == NIL)
		return;
	foreach(cell, lcons(statement->planTree, list_copy(statement->subplans)))
		if (lfirst(cell) != NULL)
			unmark_lists(lfirst(cell), statement->rtable);
}
