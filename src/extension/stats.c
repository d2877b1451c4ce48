/*
 * stats.c
 *	  Counting the calls of statements that had a hint or one of our nodes.
 *
 * A call lasts from ExecutorStart to ExecutorEnd, so, as in pg_stat_statements,
 * one that fails is not counted, and a nested statement's time and temporary
 * files are also its caller's.  Only the leader of a parallel plan counts it.
 * Any other statement costs a few comparisons here, and touches nothing shared.
 */
#include "postgres.h"

#include "access/parallel.h"
#include "executor/executor.h"
#include "lib/ilist.h"
#include "miscadmin.h"

#include "compat.h"
#include "extension/stats.h"
#include "extension/stats_table.h"
#include "nodes/activity.h"
#include "plan/outcome.h"

/* A call in progress.  It lives in the executor's memory, and leaves the list with it. */
typedef struct OpenCall
{
	dlist_node link;
	MemoryContextCallback forget;
	const QueryDesc *query;
	Oid user;
	HintOutcome hints;
	uint64 switches;
} OpenCall;

/* Cursors take turns, so this is no stack; but the newest call, usually the one wanted, is first. */
static dlist_head open_calls = DLIST_STATIC_INIT(open_calls);

static ExecutorStart_hook_type previous_start;
static ExecutorRun_hook_type previous_run;
static ExecutorFinish_hook_type previous_finish;
static ExecutorEnd_hook_type previous_end;

static OpenCall *
find_call(const QueryDesc *query)
{
	dlist_iter iter;

	dlist_foreach(iter, &open_calls)
	{
		OpenCall *call = dlist_container(OpenCall, link, iter.cur);

		if (call->query == query)
			return call;
	}
	return NULL;
}

static void
forget_call(void *call)
{
	dlist_delete(&((OpenCall *) call)->link);
}

static void
open_call(QueryDesc *query, HintOutcome hints)
{
	MemoryContext caller = MemoryContextSwitchTo(query->estate->es_query_cxt);
	OpenCall *call = palloc(sizeof(OpenCall));

	*call = (OpenCall){.forget = {.func = forget_call, .arg = call},
					   .query = query,
					   .user = GetUserId(),
					   .hints = hints};
	dlist_push_head(&open_calls, &call->link);
	MemoryContextRegisterResetCallback(CurrentMemoryContext, &call->forget);

	/* Other extensions share this, and expect all of it. */
	if (query->totaltime == NULL)
		query->totaltime = InstrAlloc(1, INSTRUMENT_ALL, false);
	MemoryContextSwitchTo(caller);
}

static void
start_statement(QueryDesc *query, int flags)
{
	uint64 started = node_activity.started;
	HintOutcome hints = {0};

	previous_start(query, flags);
	if ((outcome_of_plan(query->plannedstmt, &hints) || node_activity.started != started) &&
		!(flags & EXEC_FLAG_EXPLAIN_ONLY) && !IsParallelWorker() && stats_table_attach())
		open_call(query, hints);
}

static void
count_switches(const QueryDesc *query, uint64 before)
{
	OpenCall *call = node_activity.switches != before ? find_call(query) : NULL;

	if (call)
		call->switches += node_activity.switches - before;
}

static void
run_statement(QueryDesc *query, ScanDirection direction, uint64 count EXECUTE_ONCE_PARAMETER)
{
	uint64 switches = node_activity.switches;

	previous_run(query, direction, count EXECUTE_ONCE_ARGUMENT);
	count_switches(query, switches);
}

static void
finish_statement(QueryDesc *query)
{
	uint64 switches = node_activity.switches;

	previous_finish(query);
	count_switches(query, switches);
}

/* Ending the executor frees the call, and may yet collect switches from workers. */
static void
close_call(QueryDesc *query, const OpenCall *call)
{
	StatsKey key = {call->user, MyDatabaseId, (int64) query->plannedstmt->queryId};
	StatsCounters counters = {.calls = 1, .hints_unused = call->hints.unused};
	const char *problem = call->hints.problem;
	uint64 before_call = node_activity.switches - call->switches;

	InstrEndLoop(query->totaltime);
	counters.exec_time = query->totaltime->total * 1000.0;
	counters.temp_bytes = query->totaltime->bufusage.temp_blks_written * BLCKSZ;

	previous_end(query);
	counters.switches = (int64) (node_activity.switches - before_call);
	stats_table_add(&key, &counters, problem);
}

static void
end_statement(QueryDesc *query)
{
	const OpenCall *call = query->totaltime ? find_call(query) : NULL;

	if (call)
		close_call(query, call);
	else
		previous_end(query);
}

void
stats_hooks_install(void)
{
	stats_table_install();

	previous_start = ExecutorStart_hook ? ExecutorStart_hook : standard_ExecutorStart;
	ExecutorStart_hook = start_statement;
	previous_run = ExecutorRun_hook ? ExecutorRun_hook : standard_ExecutorRun;
	ExecutorRun_hook = run_statement;
	previous_finish = ExecutorFinish_hook ? ExecutorFinish_hook : standard_ExecutorFinish;
	ExecutorFinish_hook = finish_statement;
	previous_end = ExecutorEnd_hook ? ExecutorEnd_hook : standard_ExecutorEnd;
	ExecutorEnd_hook = end_statement;
}
