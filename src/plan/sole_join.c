/*
 * sole_join.c
 *	  Planning a hinted statement that has just one join.
 *
 * Such a statement may take a few dozen microseconds in all, and two steps of the
 * usual way are then much of that.  One is the copy of the query, which is kept in
 * case no hint applies.  Here that is known when the join has been searched for, so
 * only the search need be done again.  The other is the costing of merge joins, which
 * reads histograms and the ends of indexes.  The node takes the place of a merge join
 * as it would a hash join's, unless its order or its quick start is wanted.
 */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "optimizer/cost.h"
#include "optimizer/paths.h"

#include "compat.h"
#include "plan/planning.h"

/* Does the statement join two local tables, each as a whole, and read nothing else? */
bool
has_sole_join(const Outline *outline)
{
	int ntables = 0;
	ListCell *cell;

	foreach(cell, outline->items)
	{
		const RangeTblEntry *entry = ((FromItem *) lfirst(cell))->entry;

		if (entry->rtekind == RTE_RELATION && entry->relkind != RELKIND_FOREIGN_TABLE)
			ntables++;
		else if (entry->rtekind != RTE_JOIN && !grouping_expressions(entry))
			return false;
	}
	return ntables == 2 && list_length(outline->scopes) == 1 && !enable_partitionwise_join;
}

/* Merge joins are still tried if the rest of the plan could gain by one. */
RelOptInfo *
search_without_merge_joins(PlannerInfo *root, List *rels)
{
	bool were_enabled = enable_mergejoin;
	RelOptInfo *rel;

	PG_TRY();
	{
		if (enable_hashjoin && root->query_pathkeys == NIL && root->tuple_fraction <= 0)
			enable_mergejoin = false;
		rel = standard_join_search(root, list_length(rels), rels);
	}
	PG_FINALLY();
	{
		enable_mergejoin = were_enabled;
	}
	PG_END_TRY();
	return rel;
}

/* As the genetic optimizer does after each trial. */
void
forget_search(PlannerInfo *root)
{
	root->join_rel_list = NIL;
	root->join_rel_hash = NULL;
}
