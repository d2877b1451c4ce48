/*
 * loading.c
 *	  Getting the library loaded in every connection to the database.
 *
 * Hints are comments, so nothing in a statement would make the server load us.
 * From PostgreSQL 17 a login event trigger does it.  Its function is in
 * PL/pgSQL and catches the error, so a server without the library refuses
 * nobody.  Older servers have only session_preload_libraries; see preload.c.
 *
 * The same function runs ahead of any command that could drop the extension,
 * so that a connection older than the extension has our hook to undo all this.
 */
#include "postgres.h"

#include "catalog/objectaccess.h"
#include "catalog/pg_database.h"
#include "catalog/pg_extension.h"
#include "commands/event_trigger.h"
#include "commands/extension.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "tcop/utility.h"

#include "compat.h"
#include "extension/admin.h"
#include "extension/loading.h"
#include "extension/preload.h"

#define EXTENSION "skewjoin"

/* pg_upgrade restores them in order of name, so the second finds the first if there was one. */
#define LOGIN_TRIGGER "skewjoin_connect"
#define DROP_TRIGGER "skewjoin_load"

static object_access_hook_type previous_object_access;
static ProcessUtility_hook_type previous_utility;

/*
 * The server guards pg_database.dathasloginevt with an exclusive lock on the
 * database, which would hold up every new connection until our transaction
 * ends.  Anyone who changes the flag asks for that lock, so the weakest one is
 * enough to keep them out.
 */
static void
lock_login_flag(void)
{
	LockSharedObject(DatabaseRelationId, MyDatabaseId, 0, AccessShareLock);
}

/* Run a command that sets the flag, and let go of the exclusive lock that it takes. */
static void
run_setting_login_flag(const char *command)
{
	lock_login_flag();
	admin_run(command);
	UnlockSharedObject(DatabaseRelationId, MyDatabaseId, 0, AccessExclusiveLock);
}

static void
create_login_trigger(void)
{
	char *function = admin_value(
		"SELECT evtfoid::regprocedure FROM pg_event_trigger WHERE evtname = '" DROP_TRIGGER "'");

	run_setting_login_flag(
		psprintf("CREATE EVENT TRIGGER " LOGIN_TRIGGER " ON login EXECUTE FUNCTION %s", function));
	run_setting_login_flag("ALTER EVENT TRIGGER " LOGIN_TRIGGER " ENABLE ALWAYS");
	if (!creating_extension)
		admin_run("ALTER EXTENSION " EXTENSION " ADD EVENT TRIGGER " LOGIN_TRIGGER);
}

/* A standby cannot take a serializable snapshot, and any login trigger runs under a snapshot. */
static bool
standby_would_refuse_trigger(void)
{
	return cluster_has_standby() &&
		   admin_value(psprintf(
			   "SELECT 1 FROM pg_settings WHERE name = 'default_transaction_isolation' AND reset_val = 'serializable' "
			   "UNION ALL SELECT 1 FROM pg_db_role_setting, unnest(setconfig) item "
			   "WHERE setdatabase IN (0, %u) AND lower(item) = 'default_transaction_isolation=serializable'",
			   MyDatabaseId));
}

static void
arrange_loading(void)
{
	if (!HAS_LOGIN_TRIGGERS || standby_would_refuse_trigger())
	{
		preload_add();
		return;
	}
	create_login_trigger();
	preload_remove();
	preload_report_leftovers();
}

/*
 * The server leaves the flag for the next login to clear.  On a standby, before
 * the minor releases that mend this, that login is refused for trying.
 */
static void
clear_login_flag(void)
{
	LockSharedObject(DatabaseRelationId, MyDatabaseId, 0, AccessExclusiveLock);
	lock_login_flag();
	UnlockSharedObject(DatabaseRelationId, MyDatabaseId, 0, AccessExclusiveLock);
	admin_run("UPDATE pg_database SET dathasloginevt = false "
			  "WHERE datname = current_database() AND dathasloginevt "
			  "AND NOT EXISTS (SELECT FROM pg_event_trigger WHERE evtevent = 'login')");
}

static void
run_for_script(void (*step)(void))
{
	AdminCaller caller;

	if (!creating_extension)
		elog(ERROR, "this function can only be called by the extension's scripts");
	caller = admin_begin();
	step();
	admin_end(caller);
}

PG_FUNCTION_INFO_V1(skewjoin_arrange_loading);

PGDLLEXPORT Datum
skewjoin_arrange_loading(PG_FUNCTION_ARGS)
{
	run_for_script(arrange_loading);
	PG_RETURN_VOID();
}

PG_FUNCTION_INFO_V1(skewjoin_preload);

/* What version 1.0.0's script calls instead. */
PGDLLEXPORT Datum
skewjoin_preload(PG_FUNCTION_ARGS)
{
	run_for_script(preload_add);
	PG_RETURN_VOID();
}

PG_FUNCTION_INFO_V1(skewjoin_load);

/* Version 1.0.0's trigger function.  Being called is what loads the library. */
PGDLLEXPORT Datum
skewjoin_load(PG_FUNCTION_ARGS)
{
	PG_RETURN_VOID();
}

/* The extension's members, the triggers among them, are gone by the time that it is dropped. */
static void
watch_for_drop(ObjectAccessType access, Oid class, Oid object, int column, void *arg)
{
	AdminCaller caller;

	if (previous_object_access)
		previous_object_access(access, class, object, column, arg);
	if (access != OAT_DROP || class != ExtensionRelationId ||
		object != get_extension_oid(EXTENSION, true))
		return;

	caller = admin_begin();
	preload_remove();
	preload_report_leftovers();
	if (HAS_LOGIN_TRIGGERS)
		clear_login_flag();
	admin_end(caller);
}

/*
 * pg_upgrade runs no script: it copies the extension's objects, and the setting
 * with them.  Coming from an older server, change over once the trigger
 * function is in place.  Version 1.0.0 has none that would do, and changes over
 * when it is updated.
 */
static void
watch_upgrade(PlannedStmt *statement, const char *text, bool read_only_tree,
			  ProcessUtilityContext context, ParamListInfo params, QueryEnvironment *environment,
			  DestReceiver *dest, QueryCompletion *completion)
{
	Node *command = statement->utilityStmt;
	AdminCaller caller;

	(previous_utility ? previous_utility : standard_ProcessUtility)(statement, text, read_only_tree,
																	context, params, environment,
																	dest, completion);
	if (!IsA(command, CreateEventTrigStmt) ||
		strcmp(((CreateEventTrigStmt *) command)->trigname, DROP_TRIGGER) != 0 ||
		OidIsValid(get_event_trigger_oid(LOGIN_TRIGGER, true)))
		return;

	caller = admin_begin();
	if (admin_value("SELECT 1 FROM pg_extension WHERE extname = '" EXTENSION
					"' AND extversion <> '1.0.0'"))
		arrange_loading();
	admin_end(caller);
}

void
loading_hooks_install(void)
{
	previous_object_access = object_access_hook;
	object_access_hook = watch_for_drop;

	if (HAS_LOGIN_TRIGGERS && IsBinaryUpgrade)
	{
		previous_utility = ProcessUtility_hook;
		ProcessUtility_hook = watch_upgrade;
	}
}
