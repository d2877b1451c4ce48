/*
 * definitions.c
 *	  Hints in views, rules and SQL functions, which the planner would not see.
 *
 * A definition that is stored as a parse tree loses its comments, so a hint in
 * one gets a warning when it is made.  A SQL function with a text body keeps
 * them, but loses its text if it is inlined, so we prevent that.
 */
#include "postgres.h"

#include "catalog/pg_language.h"
#include "catalog/pg_proc.h"
#include "tcop/utility.h"
#include "utils/builtins.h"
#include "utils/syscache.h"

#include "plan/planning.h"
#include "settings.h"

static ProcessUtility_hook_type previous_utility;
static needs_fmgr_hook_type previous_needs_fmgr;

/* What the statement stores without its comments, or NULL. */
static const char *
stored_definition(Node *statement)
{
	if (IsA(statement, ViewStmt))
		return "a view";
	if (IsA(statement, RuleStmt))
		return "a rule";
	if (IsA(statement, CreateTableAsStmt) &&
		((CreateTableAsStmt *) statement)->objtype == OBJECT_MATVIEW)
		return "a materialized view";
	if (IsA(statement, CreateFunctionStmt) && ((CreateFunctionStmt *) statement)->sql_body)
		return "a function with an SQL-standard body";
	return NULL;
}

static void
warn_of_lost_hints(const PlannedStmt *statement, const char *text)
{
	const char *definition = stored_definition(statement->utilityStmt);
	StatementPlace place = {statement->stmt_location, statement->stmt_len, -1};
	Statement scanned = definition ? statement_scan(text, place) : NO_STATEMENT;
	ListCell *cell;

	foreach(cell, scanned.hints)
		hint_set_problem(lfirst(cell), PROBLEM_CANNOT_RUN,
						 "Put the hint in the statements that use it, or in skewjoin.hints.",
						 "%s is stored without its comments", definition);
	hints_report(scanned.hints, text, scanned.start, scanned.end);
}

static void
process_utility(PlannedStmt *statement, const char *text, bool read_only_tree,
				ProcessUtilityContext context, ParamListInfo params, QueryEnvironment *environment,
				DestReceiver *dest, QueryCompletion *completion)
{
	if (skewjoin_mode != MODE_OFF && context != PROCESS_UTILITY_SUBCOMMAND)
		warn_of_lost_hints(statement, text);
	(previous_utility ? previous_utility : standard_ProcessUtility)(statement, text, read_only_tree,
																	context, params, environment,
																	dest, completion);
}

/*
 * The planner does not inline a function that this hook wants.  Only set-
 * returning ones could hold a join.
 */
static bool
keeps_own_text(Oid function)
{
	HeapTuple tuple;
	Form_pg_proc form;
	bool hinted = false;

	if (previous_needs_fmgr && previous_needs_fmgr(function))
		return true;
	if (skewjoin_mode == MODE_OFF ||
		!HeapTupleIsValid(tuple = SearchSysCache1(PROCOID, ObjectIdGetDatum(function))))
		return false;

	form = (Form_pg_proc) GETSTRUCT(tuple);
	if (form->proretset && form->prolang == SQLlanguageId)
	{
		bool isnull;
		Datum source = SysCacheGetAttr(PROCOID, tuple, Anum_pg_proc_prosrc, &isnull);

		hinted = !isnull && statement_scan(TextDatumGetCString(source), WHOLE_TEXT).hints != NIL;
	}
	ReleaseSysCache(tuple);
	return hinted;
}

void
definition_hooks_install(void)
{
	previous_utility = ProcessUtility_hook;
	ProcessUtility_hook = process_utility;
	previous_needs_fmgr = needs_fmgr_hook;
	needs_fmgr_hook = keeps_own_text;
}
