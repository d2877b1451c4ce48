/*
 * statement.c
 *	  What is done to a whole statement before the planner runs, and after.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"

#include "plan/aggregate.h"
#include "plan/cache.h"
#include "plan/not_in.h"
#include "plan/planning.h"
#include "plan/shards.h"

typedef struct Survey
{
	bool has_joins;
	bool has_sublinks;
	bool has_changing_limit;
	bool has_volatile_subquery;
	int sublink_depth;
} Survey;

static bool
reads_outer_value(Node *node, void *context)
{
	if (node == NULL)
		return false;
	if (IsA(node, Var) || IsA(node, Aggref) || IsA(node, GroupingFunc) || IsA(node, SubLink))
		return true;
	return expression_tree_walker(node, reads_outer_value, context);
}

static bool
may_change(Node *limit)
{
	return limit && (reads_outer_value(limit, NULL) || contain_volatile_functions(limit));
}

static bool
survey_node(Node *node, void *context)
{
	Survey *survey = context;
	Query *query = (Query *) node;

	if (node == NULL)
		return false;
	if (IsA(node, JoinExpr) || IsA(node, SubLink) ||
		(IsA(node, FromExpr) && list_length(((FromExpr *) node)->fromlist) > 1))
		survey->has_joins = true;
	if (IsA(node, SubLink))
	{
		survey->has_sublinks = true;

		/* The outermost is enough, as the test goes down through any others. */
		if (survey->sublink_depth++ == 0)
			survey->has_volatile_subquery |= contain_volatile_functions(node);
		expression_tree_walker(node, survey_node, survey);
		survey->sublink_depth--;
		return false;
	}
	if (!IsA(node, Query))
		return expression_tree_walker(node, survey_node, survey);

	survey->has_joins |= query->commandType == CMD_MERGE;
	survey->has_changing_limit |= may_change(query->limitCount) || may_change(query->limitOffset);
	return query_tree_walker(query, survey_node, survey, QTW_IGNORE_JOINALIASES);
}

void
statement_prepare(Planning *planning, Query *query, int *cursor_options)
{
	Survey survey = {0};

	join_hooks_reclaim();
	survey_node((Node *) query, &survey);
	planning->has_joins = survey.has_joins;
	planning->has_volatile_subquery = survey.has_volatile_subquery;

	/* The workers of a rescanned Gather keep its first bound, and would return too few rows. */
	if (survey.has_joins && survey.has_changing_limit && planning->mode != MODE_HINT)
		*cursor_options &= ~CURSOR_OPT_PARALLEL_OK;
	if (survey.has_sublinks && planning->mode != MODE_HINT)
		not_in_rewrite(planning, query);
}

void
statement_finish(Planning *planning, PlannedStmt *statement)
{
	ListCell *cell;

	foreach(cell, planning->scans)
		if (lfirst_node(CustomScan, cell)->methods == &agg_methods)
			point_aggregate_at_child(lfirst(cell));
		else
			point_at_children(lfirst(cell));
	shards_pass_hints(planning, statement);
	if (!planning->has_joins || planning->mode == MODE_HINT)
		return;
	not_in_finish(statement);
	cache_subqueries(planning, statement);
}
