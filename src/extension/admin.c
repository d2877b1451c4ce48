/*
 * admin.c
 *	  Running our own SQL on the catalogs.
 *
 * It runs as a superuser, because the extension's schema may be dropped by an
 * owner who could not change a database's settings, and so under a search_path
 * of its own.  Like any DDL, it sees the catalogs as they are now, whatever the
 * transaction's isolation level.
 */
#include "postgres.h"

#include "catalog/pg_authid.h"
#include "executor/spi.h"
#include "miscadmin.h"
#include "utils/guc.h"
#include "utils/snapmgr.h"

#include "extension/admin.h"

/* Until admin_end(), changes to settings are local and allocations temporary. */
AdminCaller
admin_begin(void)
{
	AdminCaller caller = {.nest_level = NewGUCNestLevel()};

	GetUserIdAndSecContext(&caller.user, &caller.security_context);
	SetUserIdAndSecContext(BOOTSTRAP_SUPERUSERID,
						   caller.security_context | SECURITY_LOCAL_USERID_CHANGE);
	set_config_option("search_path", "pg_catalog, pg_temp", PGC_USERSET, PGC_S_SESSION,
					  GUC_ACTION_SAVE, true, 0, false);
	SPI_connect();
	return caller;
}

void
admin_end(AdminCaller caller)
{
	SPI_finish();
	AtEOXact_GUC(true, caller.nest_level);
	SetUserIdAndSecContext(caller.user, caller.security_context);
}

/* Run a statement, and return its rows, each as an array of C strings. */
List *
admin_run(const char *statement)
{
	SPIPlanPtr plan = SPI_prepare(statement, 0, NULL);
	List *rows = NIL;

	if (SPI_execute_snapshot(plan, NULL, NULL, GetLatestSnapshot(), InvalidSnapshot, false, true,
							 0) < 0)
		elog(ERROR, "could not run \"%s\"", statement);

	for (uint64 r = 0; SPI_tuptable && r < SPI_processed; r++)
	{
		TupleDesc desc = SPI_tuptable->tupdesc;
		char **row = palloc(desc->natts * sizeof(char *));

		for (int c = 0; c < desc->natts; c++)
			row[c] = SPI_getvalue(SPI_tuptable->vals[r], desc, c + 1);
		rows = lappend(rows, row);
	}
	return rows;
}

/* The first value that a query returns, or NULL if it returns no row. */
char *
admin_value(const char *query)
{
	List *rows = admin_run(query);

	return rows ? ((char **) linitial(rows))[0] : NULL;
}
