/*
 * hooks.c
 *	  The planner hooks: read the hints, offer paths, and report what became of
 *	  each hint.
 */
#include "postgres.h"

#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "optimizer/planner.h"

#include "compat.h"
#include "hint/setting.h"
#include "plan/planning.h"
#include "settings.h"

static planner_hook_type previous_planner;

/* The planner can be re-entered, so each call restores this. */
Planning *current_planning;

static PlannedStmt *
call_planner(Planning *planning, Query *query, const char *text, int options, ParamListInfo params)
{
	planner_hook_type planner = previous_planner ? previous_planner : standard_planner;
	Planning *outer = current_planning;
	PlannedStmt *result;

	if (planning == outer)
		return planner(query, text, options, params);

	PG_TRY();
	{
		current_planning = planning;
		result = planner(query, text, options, params);
	}
	PG_FINALLY();
	{
		current_planning = outer;
	}
	PG_END_TRY();
	return result;
}

/* What is left to say of a hint that the join hook never saw. */
static void
note_absent_joins(List *hints)
{
	const char *remedy =
		JOIN_HOOK_SEES_PSEUDOCONSTANTS ?
			"Remove the hint, or see in EXPLAIN whether the planner removed the join or proved it empty." :
			"Remove the hint, or see in EXPLAIN whether the planner removed the join or proved it empty. "
			"Before PostgreSQL 17, a join under a One-Time Filter cannot be hinted.";
	ListCell *cell;

	foreach(cell, hints)
	{
		Hint *hint = lfirst(cell);

		if (!hint->satisfied && hint->problem.kind == PROBLEM_NONE)
			hint_set_problem(hint, PROBLEM_NO_JOIN, remedy,
							 "the planner offered no join with \"%s\"", hint->name);
	}
}

/* Find the query's statement in a text that may hold several, and read its hints. */
static Statement
scan_statement_of(Query *query, const char *text)
{
	StatementPlace place = {query->stmt_location, query->stmt_len, -1};
	bool replaces = query->querySource == QSRC_INSTEAD_RULE && query->canSetTag;

	/*
	 * A rule's actions come with the text that fired it; the hints are for the
	 * one that replaces the statement.
	 */
	if (replaces)
		place.location = place.length = 0;
	if ((query->querySource != QSRC_ORIGINAL && !replaces) ||
		!text_may_have_hints(text, place.location, place.length))
		return (Statement){.outermost = NO_BLOCK};

	/* The query of EXPLAIN, DECLARE or CREATE TABLE AS has no bounds of its own. */
	if (place.location == 0 && place.length == 0 && (place.inside = query_any_location(query)) < 0)
		place = utility_statement_place(text);
	return statement_scan(text, place);
}

static PlannedStmt *
plan_with_hints(Query *query, const char *text, int options, ParamListInfo params)
{
	Statement statement;
	List *setting_hints = NIL;
	Binder binder = {0};
	Planning *planning;
	PlannedStmt *result;

	if (skewjoin_mode == MODE_OFF)
		return call_planner(NULL, query, text, options, params);

	statement = scan_statement_of(query, text);
	if (skewjoin_hints[0] != '\0')
		setting_hints = hints_of_setting(skewjoin_hints);
	if (statement.hints == NIL && setting_hints == NIL && skewjoin_mode == MODE_HINT)
		return call_planner(NULL, query, text, options, params);

	planning = palloc0(sizeof(Planning));
	planning->context = CurrentMemoryContext;
	if (statement.hints || setting_hints)
		planning->targets = hints_bind(&binder, query, &statement, setting_hints);

	planning->mode = skewjoin_mode == MODE_HINT && planning->targets ? MODE_AUTO : skewjoin_mode;

	statement_prepare(planning, query, &options);
	result = call_planner(planning, query, text, options, params);
	record_inlining(&binder, result);
	statement_finish(planning, result);

	note_absent_joins(statement.hints);
	hints_report(statement.hints, text);
	hints_report(setting_hints, NULL);
	return result;
}

void
planner_hooks_install(void)
{
	previous_planner = planner_hook;
	planner_hook = plan_with_hints;
}
