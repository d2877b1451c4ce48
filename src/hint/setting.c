/*
 * setting.c
 *	  The hints in skewjoin.hints.
 *
 * They meet every statement, so they are parsed once for each value of the
 * setting.  A statement copies the few that concern it.
 */
#include "postgres.h"

#include "access/parallel.h"
#include "access/xact.h"
#include "tcop/pquery.h"
#include "utils/catcache.h"
#include "utils/memutils.h"
#include "utils/syscache.h"

#include "compat.h"
#include "hint/lexer.h"
#include "hint/setting.h"
#include "settings.h"

/* The hints may be bare, or pasted with their comment marks. */
List *
hints_of_setting(const char *value)
{
	int end = (int) strlen(value);
	List *hints = NIL;

	for (int start = 0; start < end;)
	{
		const char *mark = strstr(value + start, "/*+");
		int comment = mark ? (int) (mark - value) : end;
		int after = skip_sql_comment(value, comment, end);

		hints = hints_parse(hints, value, start, comment, true);
		if (mark)
			hints = hints_parse(hints, value, comment + 3, after, true);
		start = after;
	}
	return hints;
}

static bool
hints_are_valid(List *hints, const char *value)
{
	Lexer lexer = {value, 0, (int) strlen(value)};
	ListCell *cell;

	if (hints == NIL && lexer_skip_space(&lexer) != CHAR_END)
	{
		GUC_check_errdetail("It has no skewjoin, mapjoin, no_skewjoin or query hint.");
		GUC_check_errhint("Write, for example, skewjoin(orders).");
		return false;
	}
	foreach(cell, hints)
	{
		const Problem *problem = &((Hint *) lfirst(cell))->problem;

		if (problem->kind == PROBLEM_NONE)
			continue;
		GUC_check_errdetail("A hint cannot be read: %s.", problem->cause);
		GUC_check_errhint("%s", problem->remedy);
		return false;
	}
	return true;
}

/* A function's SET clause is applied at each call, one level of settings further in. */
static bool
in_function_with_settings(void)
{
	int level = NewGUCNestLevel();

	AtEOXact_GUC(true, level);
	return level > GetCurrentTransactionNestLevel() + 1;
}

/* Is someone giving the value now, rather than the server applying one that it has stored? */
static bool
is_given_by_user(GucSource source)
{
	if (!IsTransactionState() || IsParallelWorker())
		return false;
	if (source == PGC_S_FILE)
		return ActivePortal && ActivePortal->commandTag == CMDTAG_ALTER_SYSTEM;
	return source == PGC_S_TEST || (source == PGC_S_SESSION && !in_function_with_settings());
}

static void
warn_of_absent_query_ids(List *hints)
{
	ListCell *cell;

	foreach(cell, hints)
	{
		if (((Hint *) lfirst(cell))->query_id == 0 || IsQueryIdEnabled())
			continue;
		ereport(WARNING, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("query() in skewjoin.hints matches nothing while query identifiers are off"),
				errhint("Set compute_query_id to on."));
		return;
	}
}

static bool
some_relation_is_named(const char *name)
{
	CatCList *relations = SearchSysCacheList1(RELNAMENSP, CStringGetDatum(name));
	bool found = relations->n_members > 0;

	ReleaseSysCacheList(relations);
	return found;
}

/* Only a notice, like the server's for a setting that names no object: an alias may be meant. */
static void
point_out_unknown_names(List *hints)
{
	ListCell *cell;

	foreach(cell, hints)
	{
		const char *name = ((Hint *) lfirst(cell))->name;

		if (name && !some_relation_is_named(name))
			ereport(
				NOTICE, errcode(ERRCODE_UNDEFINED_TABLE),
				errmsg(
					"no relation is named %s in this database, so its hint can only match an alias",
					describe_name(name)));
	}
}

bool
check_hints_setting(char **value, void **extra, GucSource source)
{
	MemoryContext scratch = AllocSetContextCreate(CurrentMemoryContext, "skewjoin.hints check",
												  ALLOCSET_SMALL_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(scratch);
	List *hints = hints_of_setting(*value);
	bool valid = hints_are_valid(hints, *value);

	if (valid && hints && is_given_by_user(source))
	{
		warn_of_absent_query_ids(hints);
		/* A value that is being stored may be for another database. */
		if (source == PGC_S_SESSION)
			point_out_unknown_names(hints);
	}
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(scratch);
	return valid;
}

static List *
parsed_setting(void)
{
	static MemoryContext context;
	static List *hints;
	MemoryContext caller;

	if (!skewjoin_hints_changed)
		return hints;
	if (context == NULL)
		context = AllocSetContextCreate(TopMemoryContext, "skewjoin.hints", ALLOCSET_SMALL_SIZES);
	MemoryContextReset(context);
	caller = MemoryContextSwitchTo(context);
	hints = hints_of_setting(skewjoin_hints);
	MemoryContextSwitchTo(caller);
	skewjoin_hints_changed = false;
	return hints;
}

/*
 * The hints that are for every statement or for this one.  They must not be
 * changed, nor kept across anything that may run a user's function.
 */
List *
setting_hints_for(QueryIds ids)
{
	List *hints = NIL;
	ListCell *cell;

	foreach(cell, parsed_setting())
	{
		int64 id = ((Hint *) lfirst(cell))->query_id;

		if (id == 0 || id == ids.own || id == ids.utility)
			hints = lappend(hints, lfirst(cell));
	}
	return hints;
}

static List *
copy_strings(List *strings)
{
	List *copy = NIL;
	ListCell *cell;

	foreach(cell, strings)
		copy = lappend(copy, lfirst(cell) ? pstrdup(lfirst(cell)) : NULL);
	return copy;
}

/* One statement's own copy, which has no more need of a query() around it. */
Hint *
setting_hint_copy(const Hint *hint)
{
	Hint *copy = palloc(sizeof(Hint));
	ListCell *cell;

	*copy = (Hint){.kind = hint->kind,
				   .name = hint->name ? pstrdup(hint->name) : NULL,
				   .columns = copy_strings(hint->columns),
				   .from_setting = true};
	foreach(cell, hint->values)
		copy->values = lappend(copy->values, copy_strings(lfirst(cell)));
	return copy;
}
