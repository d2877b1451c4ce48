/*
 * join_lookups.c
 *	  Joining by index lookups, for as long as that is the cheaper way.
 *
 * A stock join does the lookups, and gets its outer rows from us through a
 * SkewFeed.  Each outer row is joined on its own, so between any two the feed may
 * end, and leave the rest to a whole read.
 *
 * Whether it should is reconsidered each time the work has doubled.  Work counts
 * the probes, the rows that they return and the buffers that they touch, so a few
 * keys with very many rows count for what they are.  If all the rows are wanted,
 * we read ahead to see whether enough outer rows are left to pay for a whole read,
 * and the choice costs next to nothing.  If only the first may be, we go on until
 * the lookups have cost as much as the whole read, which at most doubles the time.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "executor/instrument.h"
#include "miscadmin.h"
#include "utils/datum.h"

#include "nodes/feed.h"
#include "nodes/join_node.h"
#include "settings.h"

/* Work is in nanoseconds, roughly; "make bench ARGS=tenants" shows how well these do. */
#define PROBE_WORK 150.0
#define ROW_WORK 40.0
#define BUFFER_WORK 400.0
#define TEAM_BUFFER_WORK 500.0	/* a new process has yet to map each */
#define WHOLE_READ_WORK 30000.0 /* and so much for each unit of the inner input's cost: */
#define WORK_PER_COST 700.0
#define FIRST_REVIEW_WORK 200000.0

/* A process waits for the others no longer than two whole reads would take, nor than this. */
#define MOST_PATIENCE_MS 400

/* So many rows are returned one by one, before batches are worth setting up or may read ahead. */
#define SINGLE_ROWS 16
#define SINGLE_ROWS_ONCE_OPEN 2
#define SINGLE_FIRST_ROWS 1000

static int64
buffers_touched(void)
{
	return pgBufferUsage.shared_blks_hit + pgBufferUsage.shared_blks_read +
		   pgBufferUsage.local_blks_hit + pgBufferUsage.local_blks_read;
}

/* Charge for the buffers since the last mark, and for these probes and rows. */
static void
add_work(Lookups *lookups, int nprobes, int nrows)
{
	lookups->nprobes += nprobes;
	if (skewjoin_lookup_limit >= 0)
		lookups->work += nprobes + nrows;
	else
		lookups->work += nprobes * PROBE_WORK + nrows * ROW_WORK +
						 (double) (buffers_touched() - lookups->buffers_mark) *
							 (lookups->voter.poll ? TEAM_BUFFER_WORK : BUFFER_WORK);
}

static double
whole_read_work(const JoinNode *node)
{
	if (skewjoin_lookup_limit >= 0)
		return skewjoin_lookup_limit;
	return WHOLE_READ_WORK + WORK_PER_COST * node->children[INPUT_INNER].state->plan->total_cost;
}

/* Hot keys may come late, so a probe is taken to cost what it has lately, if that is more. */
static double
work_per_probe(const Lookups *lookups)
{
	return Max(lookups->work / (double) lookups->nprobes,
			   (lookups->work - lookups->reviewed_work) /
				   (double) Max(lookups->nprobes - lookups->reviewed_probes, 1));
}

/* Should the outer rows that are left, if any, go to a whole read? */
static bool
whole_read_pays(JoinNode *node)
{
	Lookups *lookups = &node->lookups;
	double whole = whole_read_work(node);
	bool has_paid = lookups->work >= whole;
	uint64 break_even = 1;
	RowQueue *outer;

	lookups->next_review = has_paid ? 2 * lookups->work : Min(2 * lookups->work, whole);
	if (node->plan.first_rows && !has_paid)
		return false;

	/* Rows like those so far would cost so much; but later ones may be dearer. */
	if (!node->plan.first_rows && lookups->work < 2 * whole && lookups->work > 0)
		break_even += (uint64) Min(whole / work_per_probe(lookups), 1e15);
	lookups->reviewed_work = lookups->work;
	lookups->reviewed_probes = lookups->nprobes;
	outer = join_child_rows(node, INPUT_OUTER);
	queue_read_ahead(outer, break_even);
	lookups->reads_queue = true;
	return poll_report_waiting(&lookups->voter, outer->nwaiting) >= break_even;
}

static bool
feed_from_child(JoinNode *node, TupleTableSlot *slot)
{
	TupleTableSlot *outer = ExecProcNode(node->children[INPUT_OUTER].state);
	int ncolumns = node->plan.ncolumns[INPUT_OUTER];

	if (TupIsNull(outer))
		return false;
	slot_getsomeattrs(outer, ncolumns);
	for (int c = 0; c < ncolumns; c++)
	{
		slot->tts_values[c] = outer->tts_values[c];
		slot->tts_isnull[c] = outer->tts_isnull[c];
	}
	return true;
}

/*
 * Returns false at the first weighted row.  The stock join's source may have rows
 * of earlier ones in its batch, and must give those up first.
 */
static bool
note_weight(Lookups *lookups)
{
	const Column *columns =
		&lookups->fed_batch->columns[lookups->fed_batch->ncolumns - NUM_WEIGHT_COLUMNS];

	lookups->weight = weight_from_columns(columns[0].values[lookups->fed_row],
										  columns[1].values[lookups->fed_row]);
	lookups->feeds_again = !lookups->has_weights && !weight_is_plain(lookups->weight);
	return !lookups->feeds_again;
}

static bool
feed_from_queue(JoinNode *node, TupleTableSlot *slot)
{
	Lookups *lookups = &node->lookups;
	const Batch *batch;

	if (!lookups->feeds_again)
		lookups->fed_batch = queue_next_row(join_child_rows(node, INPUT_OUTER), &lookups->fed_row);
	batch = lookups->fed_batch;
	if (batch == NULL || (node->children[INPUT_OUTER].weighted && !note_weight(lookups)))
		return false;
	for (int c = 0; c < node->plan.ncolumns[INPUT_OUTER]; c++)
	{
		slot->tts_values[c] = batch->columns[c].values[lookups->fed_row];
		slot->tts_isnull[c] = batch->columns[c].nulls[lookups->fed_row];
	}
	return true;
}

static bool
feed_row(void *arg, TupleTableSlot *slot)
{
	JoinNode *node = arg;
	Lookups *lookups = &node->lookups;
	bool fed = false;

	Assert(slot->tts_tupleDescriptor->natts == node->plan.ncolumns[INPUT_OUTER]);
	add_work(lookups, 0, 0);
	lookups->reads_queue |= node->children[INPUT_OUTER].weighted;
	if (lookups->may_give_up && !lookups->feeds_again &&
		(poll_is_carried(&lookups->voter) ||
		 (lookups->work >= lookups->next_review && whole_read_pays(node))))
		lookups->gave_up = true;
	else
		fed = lookups->reads_queue ? feed_from_queue(node, slot) : feed_from_child(node, slot);

	/* What the outer input does is not the lookups' work. */
	lookups->buffers_mark = buffers_touched();
	add_work(lookups, fed, 0);
	node->ways.probes += fed;
	return fed;
}

/* Show the stock join's next row as a batch of one. */
static bool
next_single_row(JoinNode *node)
{
	PlanState *join = node->lookups.join;
	TupleTableSlot *slot = ExecProcNode(join);
	Batch *batch = node->raw.batch;

	if (TupIsNull(slot))
		return false;
	Assert(TTS_IS_VIRTUAL(slot));
	for (int c = 0; c < slot->tts_nvalid; c++)
	{
		Column *column = &batch->columns[c];
		Datum *value = column->values = &slot->tts_values[c];

		column->nulls = &slot->tts_isnull[c];
		column->has_nulls = slot->tts_isnull[c];
		if (column->has_nulls)
			*value = (Datum) 0;
		else if (column->length == -1 && VARATT_IS_EXTERNAL_EXPANDED(DatumGetPointer(*value)))
		{
			/* A batch's values must be flat, as they may be packed. */
			MemoryContext caller = MemoryContextSwitchTo(
				join->ps_ExprContext->ecxt_per_tuple_memory);

			*value = datumCopy(*value, false, -1);
			MemoryContextSwitchTo(caller);
		}
	}
	batch->nrows = 1;
	return true;
}

static bool
next_batch(JoinNode *node)
{
	Lookups *lookups = &node->lookups;
	const Batch *found;

	if (lookups->source == NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(node->budget.context);
		SourceRequest request = join_source_request(node, node->wanted);

		lookups->source = scan_open(lookups->join, &request);
		MemoryContextSwitchTo(caller);
	}
	if (!source_next(lookups->source))
		return false;
	found = lookups->source->batch;
	memcpy(node->raw.batch->columns, found->columns, found->ncolumns * sizeof(Column));
	node->raw.batch->nrows = found->nrows;
	return true;
}

/* Make the stock join ask its feed for rows again. */
static void
rewind_join(Lookups *lookups)
{
	if (lookups->source)
		source_restart(lookups->source);
	if (lookups->join->chgParam == NULL)
		ExecReScan(lookups->join);
	lookups->gave_up = false;
	lookups->nrows = 0;
}

/* Put more rows in the node's raw batch.  After false, gave_up says whether any are left. */
bool
lookups_next(JoinNode *node)
{
	Lookups *lookups = &node->lookups;
	uint64 single_rows = lookups->source ? SINGLE_ROWS_ONCE_OPEN : SINGLE_ROWS;
	bool singly = lookups->nrows < (node->plan.first_rows ? SINGLE_FIRST_ROWS : single_rows);

	lookups->buffers_mark = buffers_touched();
	while (!(singly || lookups->has_weights ? next_single_row(node) : next_batch(node)))
	{
		if (!lookups->feeds_again)
			return false;
		rewind_join(lookups);
		lookups->has_weights = true;
	}
	node->raw.batch->weights = lookups->has_weights ? &lookups->weight.rows : NULL;
	node->raw.batch->masks = lookups->has_weights ? &lookups->weight.mask : NULL;
	lookups->nrows += node->raw.batch->nrows;
	node->ways.lookup_rows += node->raw.batch->nrows;
	add_work(lookups, 0, node->raw.batch->nrows);
	return true;
}

/* The lookups have no more rows.  Returns whether this process goes on to a whole read. */
bool
lookups_end(JoinNode *node)
{
	Lookups *lookups = &node->lookups;
	long patience;

	if (!lookups->voter.is_counted)
		return lookups->gave_up;
	patience = (long) Min(2 * whole_read_work(node) / 1e6, MOST_PATIENCE_MS);

	/* A worker that is done stands by, as its help may yet be wanted. */
	if (!lookups->gave_up)
	{
		poll_leave(&lookups->voter);
		if (IsParallelWorker() && !node->plan.first_rows)
			poll_await(&lookups->voter, patience, true);
		if (!poll_is_carried(&lookups->voter))
			return false;
		join_child_rows(node, INPUT_OUTER)->input_ended = lookups->gave_up = true;
	}

	poll_carry(&lookups->voter);
	whole_start_in_team(node, patience);
	return true;
}

/* Do by lookups whatever a whole read has left of the outer input. */
void
lookups_resume(JoinNode *node)
{
	rewind_join(&node->lookups);
	node->lookups.reads_queue = true;
	node->lookups.may_give_up = false;
}

static void
start_afresh(JoinNode *node)
{
	Lookups *lookups = &node->lookups;

	lookups->may_give_up = !node->plan.keeps_order;
	lookups->reads_queue = lookups->feeds_again = lookups->has_weights = false;
	lookups->work = lookups->reviewed_work = 0;
	lookups->nprobes = lookups->reviewed_probes = 0;
	lookups->next_review = Min(FIRST_REVIEW_WORK, whole_read_work(node) / 2);
}

void
lookups_begin(JoinNode *node, Plan *plan, int eflags)
{
	node->lookups.join = ExecInitNode(plan, join_node_state(node)->state, eflags);
	node->base.css.custom_ps = list_make1(node->lookups.join);
	feed_connect(node->lookups.join, feed_row, node);
	start_afresh(node);
}

void
lookups_rescan(JoinNode *node)
{
	Bitmapset *changed = join_node_state(node)->chgParam;

	/* The executor does this only for the left and right children. */
	if (changed)
		UpdateChangedParamSet(node->lookups.join, changed);
	poll_leave(&node->lookups.voter);
	rewind_join(&node->lookups);
	start_afresh(node);
}
