/*
 * querytext.c
 *	  Which statement of its text a query came from.
 *
 * Most queries carry their bounds.  The query inside EXPLAIN, DECLARE or CREATE
 * TABLE AS does not, nor does a rule's action, so we note those of the utility
 * statement that is running and of the statement that was last analyzed.
 */
#include "postgres.h"

#include "parser/analyze.h"
#include "tcop/utility.h"

#include "hint/outline.h"
#include "plan/querytext.h"

typedef struct NotedStatement
{
	const char *text;
	StatementPlace place;
	int64 query_id;
	bool awaits_plan; /* an EXPLAIN whose query has not yet reached the planner */
} NotedStatement;

static ProcessUtility_hook_type previous_utility;
static post_parse_analyze_hook_type previous_analyze;

static NotedStatement running_utility;
static NotedStatement last_analyzed; /* its text may be gone, and another at its address */

static void
note_utility(PlannedStmt *statement, const char *text, bool read_only_tree,
			 ProcessUtilityContext context, ParamListInfo params, QueryEnvironment *environment,
			 DestReceiver *dest, QueryCompletion *completion)
{
	ProcessUtility_hook_type process = previous_utility ? previous_utility :
														  standard_ProcessUtility;
	NotedStatement outer = running_utility;

	PG_TRY();
	{
		running_utility = (NotedStatement){text,
										   {statement->stmt_location, statement->stmt_len, -1},
										   (int64) statement->queryId,
										   IsA(statement->utilityStmt, ExplainStmt)};
		process(statement, text, read_only_tree, context, params, environment, dest, completion);
	}
	PG_FINALLY();
	{
		running_utility = outer;
	}
	PG_END_TRY();
}

static void
note_analysis(ParseState *parse, Query *query, JumbleState *jumble)
{
	last_analyzed.text = parse->p_sourcetext;
	last_analyzed.place = (StatementPlace){query->stmt_location, query->stmt_len, -1};
	if (previous_analyze)
		previous_analyze(parse, query, jumble);
}

static bool
was_last_analyzed(const char *text, int inside)
{
	StatementPlace place = last_analyzed.place;
	int rest = place.location + place.length - inside;

	return text == last_analyzed.text && place.location >= 0 && place.location <= inside &&
		   (place.length == 0 || (rest > 0 && strnlen(text + inside, rest) == (Size) rest));
}

/* The statement that a rule's action replaces has left its expressions in it. */
static Statement
replaced_statement(Query *action, const char *text)
{
	int inside = query_any_location(action);

	if (text == NULL || inside < 0)
		return NO_STATEMENT;
	return statement_scan(text, was_last_analyzed(text, inside) ? last_analyzed.place :
																  (StatementPlace){0, 0, inside});
}

/* Citus takes over every EXPLAIN, and plans its query with no text.  Call this once for each query. */
const char *
query_text(const char *given)
{
	bool is_explained = running_utility.awaits_plan;

	running_utility.awaits_plan = false;
	return given == NULL && is_explained ? running_utility.text : given;
}

/* Read the hints and blocks of the query's statement. */
Statement
query_statement(Query *query, const char *text)
{
	StatementPlace place = {query->stmt_location, query->stmt_len, -1};

	/* Every action comes with the text that fired the rule, but the hints are for only one. */
	if (query->querySource != QSRC_ORIGINAL)
		return query->querySource == QSRC_INSTEAD_RULE && query->canSetTag ?
				   replaced_statement(query, text) :
				   NO_STATEMENT;

	if (place.location == 0 && place.length == 0 && text == running_utility.text)
		place = running_utility.place;
	return statement_scan(text, place);
}

QueryIds
query_identifiers(const Query *query, const char *text)
{
	return (QueryIds){(int64) query->queryId,
					  text == running_utility.text ? running_utility.query_id : 0};
}

void
querytext_hooks_install(void)
{
	previous_utility = ProcessUtility_hook;
	ProcessUtility_hook = note_utility;
	previous_analyze = post_parse_analyze_hook;
	post_parse_analyze_hook = note_analysis;
}
