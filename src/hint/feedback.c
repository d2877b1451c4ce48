/*
 * feedback.c
 *	  Telling the user why a hint had no effect.
 */
#include "postgres.h"

#include "lib/stringinfo.h"
#include "mb/pg_wchar.h"
#include "tcop/tcopprot.h"
#include "utils/memutils.h"

#include "hint/spelling.h"
#include "settings.h"

/* A position costs the server and the client time in proportion, for each warning. */
#define MAX_TEXT_AHEAD 8192

/*
 * Record a problem, unless a more telling one is known.  The remedy must last
 * as long as the hint.
 */
void
hint_set_problem(Hint *hint, ProblemKind kind, const char *remedy, const char *cause, ...)
{
	MemoryContext caller;
	StringInfoData text;
	va_list arguments;
	int needed;

	if (kind <= hint->problem.kind)
		return;

	/* The caller's memory may not last as long as the hint. */
	caller = MemoryContextSwitchTo(GetMemoryChunkContext(hint));
	initStringInfo(&text);
	do
	{
		va_start(arguments, cause);
		needed = appendStringInfoVA(&text, cause, arguments);
		va_end(arguments);
		enlargeStringInfo(&text, needed);
	} while (needed > 0);
	hint->problem = (Problem){kind, pstrdup(text.data), remedy};
	pfree(text.data);
	MemoryContextSwitchTo(caller);
}

static int
problem_sqlstate(ProblemKind kind)
{
	switch (kind)
	{
		case PROBLEM_SYNTAX:
			return ERRCODE_SYNTAX_ERROR;
		case PROBLEM_BAD_NAME:
			return ERRCODE_UNDEFINED_OBJECT;
		case PROBLEM_BAD_VALUE:
			return ERRCODE_INVALID_PARAMETER_VALUE;
		default:
			return ERRCODE_FEATURE_NOT_SUPPORTED;
	}
}

/*
 * The client can show a position only in what it has just sent.  Any other
 * statement goes with the message, as does one that is far into a long text.
 */
static int
hint_position(const Hint *hint, const char *text, int start, int end)
{
	char *statement;

	if (hint->from_setting)
		return errdetail("The hint is in skewjoin.hints.");
	if (start <= MAX_TEXT_AHEAD && debug_query_string &&
		strncmp(text, debug_query_string, end) == 0)
		return errposition(pg_mbstrlen_with_len(text, hint->location) + 1);
	statement = pnstrdup(text + start, end - start);
	internalerrquery(statement);
	pfree(statement);
	return internalerrposition(pg_mbstrlen_with_len(text + start, hint->location - start) + 1);
}

/*
 * Warn of the unused hints of the statement in text[start, end).  The client did
 * not write the setting's, so of those only a bad value is worth a word.
 */
void
hints_report(List *hints, const char *text, int start, int end)
{
	ListCell *cell;

	foreach(cell, hints)
	{
		const Hint *hint = lfirst(cell);
		const Problem *problem = &hint->problem;

		if (!hint_is_unused(hint) || (hint->from_setting && problem->kind != PROBLEM_BAD_VALUE))
			continue;
		Assert(problem->kind != PROBLEM_NONE);
		ereport(skewjoin_strict ? ERROR : WARNING, errcode(problem_sqlstate(problem->kind)),
				errmsg("%s hint cannot be used: %s", hint_keyword(hint->kind), problem->cause),
				errhint("%s", problem->remedy), hint_position(hint, text, start, end));
	}
}

/* The cause of an unused hint's problem, in words that may name objects but quote no value. */
const char *
hint_public_cause(const Hint *hint)
{
	switch (hint->problem.kind)
	{
		case PROBLEM_SYNTAX:
			return "a hint has a syntax error";
		case PROBLEM_BAD_NAME:
			/* With a slip in the parentheses, a value is read as a name. */
			return "a hint names a table or column that the statement lacks";
		case PROBLEM_BAD_VALUE:
			return "a hint has a value that is not of its key's type";
		default:
			return hint->problem.cause;
	}
}
