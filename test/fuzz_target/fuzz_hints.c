/*
 * fuzz_hints.c
 *	  libFuzzer, run inside a backend so that the hint parser has the real
 *	  scanner, memory contexts and encoding routines beneath it.
 */
#include "postgres.h"

#include "fmgr.h"
#include "mb/pg_wchar.h"
#include "utils/builtins.h"
#include "utils/memutils.h"

#include "hint/setting.h"
#include "hint/statement.h"

PG_MODULE_MAGIC;

extern int LLVMFuzzerRunDriver(int *argc, char ***argv,
							   int (*test)(const uint8 *data, size_t size));

/* A hint that was read must print as a comment that reads back as the same hint. */
static void
check_round_trip(const Hint *hint)
{
	char *printed = hint_print(hint);
	List *again = hint->from_setting ?
					  hints_of_setting(printed) :
					  statement_scan(psprintf("SELECT %s 1", printed), WHOLE_TEXT).hints;

	if (list_length(again) != 1 || ((Hint *) linitial(again))->problem.kind != PROBLEM_NONE ||
		strcmp(hint_print(linitial(again)), printed) != 0)
		abort();
}

static int
test_one_input(const uint8 *data, size_t size)
{
	MemoryContext context = AllocSetContextCreate(CurrentMemoryContext, "fuzz",
												  ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(context);
	char *text = malloc(size + 1); /* so that the sanitizer sees an overrun */
	ListCell *cell;

	memcpy(text, data, size);
	text[size] = '\0';
	if (pg_verifymbstr(text, (int) size, true))
	{
		foreach(cell, list_concat(hints_of_setting(text), statement_scan(text, WHOLE_TEXT).hints))
			if (((Hint *) lfirst(cell))->problem.kind == PROBLEM_NONE)
				check_round_trip(lfirst(cell));
	}
	free(text);
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(context);
	return 0;
}

PG_FUNCTION_INFO_V1(fuzz_hints);

/* Takes libFuzzer's command line, and ends the process. */
PGDLLEXPORT Datum
fuzz_hints(PG_FUNCTION_ARGS)
{
	char **arguments = palloc0((PG_NARGS() + 1) * sizeof(char *));
	int count = PG_NARGS();

	for (int i = 0; i < count; i++)
		arguments[i] = TextDatumGetCString(PG_GETARG_DATUM(i));
	PG_RETURN_INT32(LLVMFuzzerRunDriver(&count, &arguments, test_one_input));
}
