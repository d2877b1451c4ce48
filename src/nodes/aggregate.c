/*
 * aggregate.c
 *	  Handing rows to an Agg node above the join a batch at a time.
 *
 * Passing a row up to count() and sum() costs more than joining it.  So the
 * first row of each group is returned as usual; the Agg finds or makes the
 * group, and on its next call we note which that was.  Later rows of the group
 * advance its states right here.  The Agg keeps everything else: its hash
 * table and spilling, final functions, HAVING, and partial aggregation.  Any
 * row may be returned instead, and is whenever its group is not known.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "nodes/nodeFuncs.h"

#include "nodes/groups.h"
#include "nodes/node.h"
#include "nodes/transition.h"

typedef struct Aggregation
{
	AggState *agg;
	List *transitions;
	Batch *batch;
	GroupCache *cache;		  /* NULL without GROUP BY */
	AggStatePerGroup *groups; /* by row; without GROUP BY, just one, once known */
	Selection known;		  /* rows of the batch that are yet to be aggregated here */
	int position;
	bool returned; /* the row before the position has just gone to the Agg */
} Aggregation;

static ExecutorStart_hook_type previous_executor_start;

/*
 * Counts the join nodes that this process has started, so that other queries
 * need not be searched.
 */
uint64 join_nodes_started;

void
aggregation_restart(Aggregation *aggregation)
{
	aggregation->batch->nrows = aggregation->position = aggregation->known.nrows = 0;
	aggregation->returned = false;
	aggregation->groups[0] = NULL;
	if (aggregation->cache)
		group_cache_clear(aggregation->cache);
}

/* A hashed Agg that has set the row aside on disk has no group for it. */
static void
learn_group(Aggregation *aggregation)
{
	AggState *agg = aggregation->agg;

	if (aggregation->cache == NULL)
		aggregation->groups[0] = agg->pergroups[0];
	else if (agg->hash_pergroup[0])
		group_cache_learn(aggregation->cache, aggregation->position - 1, agg->hash_pergroup[0]);
}

/* Move the position past the rows whose groups are known. */
static void
collect_known_rows(Aggregation *aggregation)
{
	RowIndex *rows = aggregation->known.rows + aggregation->known.nrows;
	int start = aggregation->position;
	int end;

	if (aggregation->cache)
		end = group_cache_lookup(aggregation->cache, start, aggregation->groups);
	else
		end = aggregation->groups[0] ? aggregation->batch->nrows : start;

	for (int row = start; row < end; row++)
		rows[row - start] = row;
	aggregation->known.nrows += end - start;
	aggregation->position = end;
}

static void
aggregate_known_rows(JoinNode *node, Aggregation *aggregation)
{
	MemoryContext caller = MemoryContextSwitchTo(
		aggregation->agg->tmpcontext->ecxt_per_tuple_memory);
	ListCell *cell;

	foreach(cell, aggregation->transitions)
		transition_advance(lfirst(cell), aggregation->known, aggregation->groups,
						   aggregation->cache == NULL);
	MemoryContextSwitchTo(caller);

	if (node->css.ss.ps.instrument)
		InstrUpdateTupleCount(node->css.ss.ps.instrument, aggregation->known.nrows);
	aggregation->known.nrows = 0;
}

static TupleTableSlot *
return_row(JoinNode *node, Aggregation *aggregation)
{
	TupleTableSlot *slot = ExecClearTuple(node->output.slot);
	int row = aggregation->position++;

	for (int c = 0; c < aggregation->batch->ncolumns; c++)
	{
		slot->tts_values[c] = aggregation->batch->columns[c].values[row];
		slot->tts_isnull[c] = aggregation->batch->columns[c].nulls[row];
	}
	aggregation->returned = true;
	return ExecStoreVirtualTuple(slot);
}

static TupleTableSlot *
exec_aggregating(PlanState *state)
{
	JoinNode *node = (JoinNode *) state;
	Aggregation *aggregation = node->aggregation;

	if (aggregation->returned)
		learn_group(aggregation);
	aggregation->returned = false;

	for (;;)
	{
		collect_known_rows(aggregation);
		if (aggregation->position < aggregation->batch->nrows)
			return return_row(node, aggregation);
		if (aggregation->known.nrows > 0)
			aggregate_known_rows(node, aggregation);

		if (!join_node_fill(node, aggregation->batch))
			return NULL;
		aggregation->position = 0;
		if (aggregation->cache)
			group_cache_begin_batch(aggregation->cache);
	}
}

/* NULL if any part of the Agg's work needs it to see each row. */
static Aggregation *
aggregation_create(JoinNode *node, AggState *agg)
{
	JoinCommon *join = &node->joiner->common;
	Aggregation *aggregation = palloc0(sizeof(Aggregation));
	Batch *batch = batch_create(node->output.slot->tts_tupleDescriptor, join->capacity);
	Column **columns = palloc(batch->ncolumns * sizeof(Column *));
	VectorScope scope = {columns, join->capacity, agg->tmpcontext};

	for (int c = 0; c < batch->ncolumns; c++)
		columns[c] = &batch->columns[c];
	for (int number = 0; number < agg->numtrans; number++)
	{
		aggregation->transitions = lappend(aggregation->transitions,
										   transition_create(agg, number, &scope));
		if (llast(aggregation->transitions) == NULL)
			return NULL;
	}
	if (agg->aggstrategy == AGG_HASHED &&
		(aggregation->cache = group_cache_create((Agg *) agg->ss.ps.plan, batch, &join->budget)) ==
			NULL)
		return NULL;

	aggregation->agg = agg;
	aggregation->batch = batch;
	aggregation->groups = palloc((aggregation->cache ? join->capacity : 1) *
								 sizeof(AggStatePerGroup));
	aggregation->groups[0] = NULL;
	aggregation->known = selection_create(join->capacity);
	return aggregation;
}

static bool
takes_batches(const AggState *agg)
{
	const Agg *plan = (const Agg *) agg->ss.ps.plan;

	return (plan->aggstrategy == AGG_PLAIN ||
			(plan->aggstrategy == AGG_HASHED && plan->numCols > 0)) &&
		   plan->groupingSets == NIL && !DO_AGGSPLIT_COMBINE(plan->aggsplit) && agg->numtrans > 0;
}

static bool
connect_aggregates(PlanState *state, void *context)
{
	JoinNode *node = IsA(state, AggState) ? as_join_node(outerPlanState(state)) : NULL;

	if (node && join_node_is_plain(node) && node->aggregation == NULL &&
		takes_batches((AggState *) state))
	{
		MemoryContext own = budget_context(node->joiner->common.budget.context, "aggregation");
		MemoryContext caller = MemoryContextSwitchTo(own);

		node->aggregation = aggregation_create(node, (AggState *) state);
		MemoryContextSwitchTo(caller);
		if (node->aggregation)
			ExecSetExecProcNode(&node->css.ss.ps, exec_aggregating);
		else
			MemoryContextDelete(own);
	}
	return planstate_tree_walker(state, connect_aggregates, NULL);
}

/* A node cannot find its parent, so the connection is made once the whole tree stands. */
static void
start_executor(QueryDesc *query, int eflags)
{
	uint64 before = join_nodes_started;

	(previous_executor_start ? previous_executor_start : standard_ExecutorStart)(query, eflags);
	if (join_nodes_started != before && !(eflags & EXEC_FLAG_EXPLAIN_ONLY))
		connect_aggregates(query->planstate, NULL);
}

void
aggregate_hook_install(void)
{
	previous_executor_start = ExecutorStart_hook;
	ExecutorStart_hook = start_executor;
}
