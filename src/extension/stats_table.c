/*
 * stats_table.c
 *	  The shared table behind the view skewjoin_stats.
 *
 * The table is a set-associative cache: a key hashes to one set, which has its
 * own lock and a fixed number of entries.  So it has a fixed size and no
 * pointers, and serves alike in the main shared memory (before PostgreSQL 17,
 * if we were preloaded) and in a segment of the DSM registry.
 *
 * A new key in a full set replaces the entry with the least usage.  Usage grows
 * with each call and decays with each replacement, so statements that run once
 * displace each other, and one that has stopped running gives way in the end.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/pg_authid.h"
#include "common/hashfn.h"
#include "funcapi.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "storage/ipc.h"
#include "storage/lwlock.h"
#include "storage/shmem.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/resowner.h"

#include "compat.h"
#include "extension/stats_table.h"

#define TABLE_NAME "skewjoin_stats"
#define NUM_SETS 128
#define SET_ENTRIES 32
#define USAGE_DECAY 0.99
#define PROBLEM_BYTES 256

typedef struct StatsEntry
{
	StatsKey key;
	StatsCounters counters;
	double usage;
	int encoding; /* of the problem, which is read from other databases too */
	char problem[PROBLEM_BYTES];
} StatsEntry;

typedef struct StatsSet
{
	LWLock lock;
	int nentries;
	StatsEntry entries[SET_ENTRIES];
} StatsSet;

#define TABLE_BYTES (NUM_SETS * sizeof(StatsSet))

/* NULL until this process has attached to the table. */
static StatsSet *sets;

static void
initialize_sets(void *memory)
{
	StatsSet *new_sets = memory;
	int tranche = LWLockNewTrancheId();

	for (int s = 0; s < NUM_SETS; s++)
	{
		LWLockInitialize(&new_sets[s].lock, tranche);
		new_sets[s].nentries = 0;
	}
}

static void
attach_sets(void)
{
	bool found;

	sets = GetNamedDSMSegment(TABLE_NAME, TABLE_BYTES, initialize_sets, &found);
	LWLockRegisterTranche(sets[0].lock.tranche, TABLE_NAME);
}

static shmem_request_hook_type previous_request;
static shmem_startup_hook_type previous_startup;

static void
request_memory(void)
{
	if (previous_request)
		previous_request();
	RequestAddinShmemSpace(TABLE_BYTES);
}

static void
start_memory(void)
{
	if (previous_startup)
		previous_startup();
	attach_sets();
}

void
stats_table_install(void)
{
	if (HAS_DSM_REGISTRY || !process_shared_preload_libraries_in_progress)
		return;
	previous_request = shmem_request_hook;
	shmem_request_hook = request_memory;
	previous_startup = shmem_startup_hook;
	shmem_startup_hook = start_memory;
}

/*
 * Can calls be counted?  A server that is out of shared memory segments must
 * not fail a statement for the sake of its statistics, so that error is only
 * logged.
 */
bool
stats_table_attach(void)
{
	MemoryContext context;
	ResourceOwner owner;

	if (sets || !HAS_DSM_REGISTRY)
		return sets != NULL;

	context = CurrentMemoryContext;
	owner = CurrentResourceOwner;
	BeginInternalSubTransaction(NULL);
	PG_TRY();
	{
		attach_sets();
		ReleaseCurrentSubTransaction();
	}
	PG_CATCH();
	{
		ErrorData *error;

		MemoryContextSwitchTo(context);
		error = CopyErrorData();
		FlushErrorState();
		RollbackAndReleaseCurrentSubTransaction();
		CurrentResourceOwner = owner;
		if (ERRCODE_TO_CATEGORY(error->sqlerrcode) == ERRCODE_OPERATOR_INTERVENTION)
			ReThrowError(error);
		ereport(LOG, errmsg("statement is not counted in " TABLE_NAME ": %s", error->message));
	}
	PG_END_TRY();
	MemoryContextSwitchTo(context);
	CurrentResourceOwner = owner;
	return sets != NULL;
}

static StatsEntry *
evict_entry(StatsSet *set)
{
	StatsEntry *victim = &set->entries[0];

	for (int e = 0; e < SET_ENTRIES; e++)
	{
		set->entries[e].usage *= USAGE_DECAY;
		if (set->entries[e].usage < victim->usage)
			victim = &set->entries[e];
	}
	return victim;
}

static StatsEntry *
find_or_add_entry(StatsSet *set, const StatsKey *key)
{
	StatsEntry *entry;

	Assert(LWLockHeldByMeInMode(&set->lock, LW_EXCLUSIVE));
	for (int e = 0; e < set->nentries; e++)
		if (memcmp(&set->entries[e].key, key, sizeof(StatsKey)) == 0)
			return &set->entries[e];

	entry = set->nentries < SET_ENTRIES ? &set->entries[set->nentries++] : evict_entry(set);
	*entry = (StatsEntry){.key = *key, .encoding = GetDatabaseEncoding()};
	return entry;
}

/* Count a call.  With a NULL problem, the entry keeps its last one. */
void
stats_table_add(const StatsKey *key, const StatsCounters *call, const char *problem)
{
	StatsSet *set = &sets[hash_bytes((const unsigned char *) key, sizeof(StatsKey)) % NUM_SETS];
	int length = problem ? pg_mbcliplen(problem, (int) strlen(problem), PROBLEM_BYTES - 1) : 0;
	StatsEntry *entry;

	LWLockAcquire(&set->lock, LW_EXCLUSIVE);
	entry = find_or_add_entry(set, key);
	entry->usage += 1;
	entry->counters.calls += call->calls;
	entry->counters.exec_time += call->exec_time;
	entry->counters.switches += call->switches;
	entry->counters.temp_bytes += call->temp_bytes;
	entry->counters.hints_unused += call->hints_unused;
	if (problem)
		strlcpy(entry->problem, problem, length + 1);
	LWLockRelease(&set->lock);
}

static void
require_table(void)
{
	if (sets == NULL && HAS_DSM_REGISTRY)
		attach_sets();
	if (sets == NULL)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg(TABLE_NAME " needs skewjoin in shared_preload_libraries"),
				errdetail("Before PostgreSQL 17, only a library that is loaded when the server "
						  "starts can have shared memory.  Hints work without it."),
				errhint("Add skewjoin to shared_preload_libraries, and restart the server."));
}

/* A conversion could fail, and make the view unreadable.  Another encoding's letters become '?'. */
static Datum
problem_text(StatsEntry *entry)
{
	if (entry->encoding != GetDatabaseEncoding())
		for (char *c = entry->problem; *c; c++)
			if (IS_HIGHBIT_SET(*c))
				*c = '?';
	return CStringGetTextDatum(entry->problem);
}

static void
put_entry(ReturnSetInfo *result, StatsEntry *entry)
{
	Datum values[] = {ObjectIdGetDatum(entry->key.user),
					  ObjectIdGetDatum(entry->key.database),
					  Int64GetDatum(entry->key.query),
					  Int64GetDatum(entry->counters.calls),
					  Float8GetDatum(entry->counters.exec_time),
					  Int64GetDatum(entry->counters.switches),
					  Int64GetDatum(entry->counters.temp_bytes),
					  Int64GetDatum(entry->counters.hints_unused),
					  problem_text(entry)};
	bool nulls[lengthof(values)] = {[2] = entry->key.query == 0, [8] = entry->problem[0] == '\0'};

	Assert(result->setDesc->natts == lengthof(values));
	tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
}

PG_FUNCTION_INFO_V1(skewjoin_stats);

PGDLLEXPORT Datum
skewjoin_stats(PG_FUNCTION_ARGS)
{
	bool sees_all = has_privs_of_role(GetUserId(), ROLE_PG_READ_ALL_STATS);
	StatsEntry copies[SET_ENTRIES];

	require_table();
	InitMaterializedSRF(fcinfo, 0);
	for (int s = 0; s < NUM_SETS; s++)
	{
		int count;

		/* The result may go to disk, which nobody should have to wait for. */
		LWLockAcquire(&sets[s].lock, LW_SHARED);
		count = sets[s].nentries;
		memcpy(copies, sets[s].entries, count * sizeof(StatsEntry));
		LWLockRelease(&sets[s].lock);

		for (int e = 0; e < count; e++)
			if (sees_all || copies[e].key.user == GetUserId())
				put_entry((ReturnSetInfo *) fcinfo->resultinfo, &copies[e]);
	}
	return (Datum) 0;
}

PG_FUNCTION_INFO_V1(skewjoin_stats_reset);

PGDLLEXPORT Datum
skewjoin_stats_reset(PG_FUNCTION_ARGS)
{
	require_table();
	for (int s = 0; s < NUM_SETS; s++)
	{
		LWLockAcquire(&sets[s].lock, LW_EXCLUSIVE);
		sets[s].nentries = 0;
		LWLockRelease(&sets[s].lock);
	}
	PG_RETURN_VOID();
}
