/*
 * preload.c
 *	  The library's place in the database's session_preload_libraries.
 *
 * A library in that list that cannot be loaded refuses every connection, and
 * the list travels to standbys.  So we add ours only by a name that does not
 * depend on dynamic_library_path, and only where no standby is in sight.
 *
 * A database's list replaces the server's, so it starts as a copy of that, and
 * is reset when nothing of its own is left.  All changes are transactional.
 */
#include "postgres.h"

#include "commands/dbcommands.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/varlena.h"

#include "extension/admin.h"
#include "extension/preload.h"

#define LIBRARY "skewjoin"
#define LIBRARY_PATH "$libdir/" LIBRARY
#define SETTING "session_preload_libraries"

/* The setting's value for each role and database that has one. */
#define STORED_VALUES                                                                              \
	"(SELECT setrole, setdatabase, substr(item, length('" SETTING "=') + 1) AS value "             \
	" FROM pg_db_role_setting, unnest(setconfig) item WHERE starts_with(item, '" SETTING           \
	"=')) stored "

/*
 * The value for all roles in a database, or with InvalidOid in all databases;
 * NULL if there is none.
 */
static char *
stored_value(Oid database)
{
	return admin_value(psprintf("SELECT value FROM " STORED_VALUES
								"WHERE setrole = 0 AND setdatabase = %u",
								database));
}

/* What the database would have with no value of its own.  This session's may come from its role. */
static char *
inherited_value(void)
{
	char *value = stored_value(InvalidOid);

	if (value)
		return value;
	return admin_value(
		"SELECT CASE WHEN source IN ('default', 'configuration file', 'command line') THEN reset_val"
		"       ELSE coalesce((SELECT f.setting FROM pg_file_settings f WHERE lower(f.name) = s.name"
		"                      ORDER BY seqno DESC LIMIT 1), '') END"
		" FROM pg_settings s WHERE name = '" SETTING "'");
}

static List *
split_libraries(const char *value)
{
	List *libraries;

	if (!SplitDirectoriesString(pstrdup(value), ',', &libraries))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("invalid list of libraries: %s", value),
				errhint("Correct " SETTING ", then try again."));
	return libraries;
}

/* The library may be named with a directory or a suffix. */
static bool
is_this_library(const char *path)
{
	const char *name = last_dir_separator(path) ? last_dir_separator(path) + 1 : path;

	return strcmp(name, LIBRARY) == 0 || strcmp(name, LIBRARY DLSUFFIX) == 0;
}

static List *
other_libraries(const char *value)
{
	List *libraries = split_libraries(value);
	ListCell *cell;

	foreach(cell, libraries)
		if (is_this_library(lfirst(cell)))
			libraries = foreach_delete_current(libraries, cell);
	return libraries;
}

static bool
has_this_library(const char *value)
{
	return list_length(other_libraries(value)) < list_length(split_libraries(value));
}

/* The setting's clause of ALTER DATABASE or ALTER ROLE.  An empty list cannot be dumped. */
static char *
set_clause(List *libraries)
{
	StringInfoData clause;
	ListCell *cell;

	initStringInfo(&clause);
	appendStringInfoString(&clause, libraries ? "SET " SETTING " = " : "RESET " SETTING);
	foreach(cell, libraries)
		appendStringInfo(&clause, "%s%s", foreach_current_index(cell) > 0 ? ", " : "",
						 quote_literal_cstr(lfirst(cell)));
	return clause.data;
}

static const char *
database_name(void)
{
	return quote_identifier(get_database_name(MyDatabaseId));
}

static char *
alter_database_command(List *libraries)
{
	return psprintf("ALTER DATABASE %s %s", database_name(), set_clause(libraries));
}

/* A slot stands for a standby that is not connected just now. */
bool
cluster_has_standby(void)
{
	return admin_value("SELECT 1 FROM pg_stat_get_wal_senders() "
					   "UNION ALL SELECT 1 FROM pg_replication_slots") != NULL;
}

static void
report_overriding_roles(void)
{
	List *rows = admin_run(
		psprintf("SELECT DISTINCT ON (setrole) setrole::regrole, value FROM " STORED_VALUES
				 "WHERE setrole <> 0 AND setdatabase IN (0, %u) ORDER BY setrole, setdatabase DESC",
				 MyDatabaseId));
	ListCell *cell;

	foreach(cell, rows)
	{
		char **row = lfirst(cell);

		if (!has_this_library(row[1]))
			ereport(WARNING,
					errmsg("hints will not work for role %s, which has its own " SETTING, row[0]),
					errhint("Add '" LIBRARY_PATH "' to that role's list with ALTER ROLE."));
	}
}

/* Have the database preload the library.  An extension script would suppress a NOTICE. */
void
preload_add(void)
{
	char *own = stored_value(MyDatabaseId);
	char *value = own ? own : inherited_value();
	char *command = alter_database_command(lappend(other_libraries(value), LIBRARY_PATH));

	if (has_this_library(shared_preload_libraries_string))
		return;

	if (has_this_library(value))
	{
		/* Version 1.0.0 stored the bare name. */
		if (own && !cluster_has_standby())
			admin_run(command);
	}
	else if (cluster_has_standby())
		ereport(WARNING,
				errmsg("hints will not work in new connections to database %s yet",
					   database_name()),
				errdetail(
					"The cluster has a standby or a replication slot, and a standby that lacks a "
					"preloaded library refuses every connection."),
				errhint("Once every standby has the library, run: %s;", command));
	else
	{
		admin_run(command);
		ereport(INFO,
				errmsg("added " LIBRARY " to " SETTING
					   " of database %s, so that hints work in every connection",
					   database_name()),
				errhint("DROP EXTENSION " LIBRARY " undoes this, as does %s.",
						alter_database_command(own ? other_libraries(own) : NIL)));
	}
	report_overriding_roles();
}

/* Take the library out of the database's list, and out of each role's list for this database. */
void
preload_remove(void)
{
	char *own = stored_value(MyDatabaseId);
	ListCell *cell;

	if (own && has_this_library(own))
	{
		List *others = other_libraries(own);
		bool is_copy = strcmp(set_clause(others), set_clause(split_libraries(inherited_value()))) ==
					   0;

		admin_run(alter_database_command(is_copy ? NIL : others));
	}

	foreach(cell, admin_run(psprintf("SELECT setrole::regrole, value FROM " STORED_VALUES
									 "WHERE setrole <> 0 AND setdatabase = %u",
									 MyDatabaseId)))
	{
		char **row = lfirst(cell);

		if (has_this_library(row[1]))
			admin_run(psprintf("ALTER ROLE %s IN DATABASE %s %s", row[0], database_name(),
							   set_clause(other_libraries(row[1]))));
	}
}

/* A role's list for all databases is not ours to change: another database may need it. */
void
preload_report_leftovers(void)
{
	ListCell *cell;

	foreach(cell, admin_run("SELECT coalesce(nullif(setrole, 0)::regrole::text, 'ALL'), value "
							"FROM " STORED_VALUES "WHERE setdatabase = 0 ORDER BY 1"))
	{
		char **row = lfirst(cell);

		if (has_this_library(row[1]))
			ereport(WARNING,
					errmsg("role %s still preloads " LIBRARY
						   ", and cannot connect to a server that lacks the library",
						   row[0]),
					errhint("Once no database needs that, run: ALTER ROLE %s %s;", row[0],
							set_clause(other_libraries(row[1]))));
	}
}
