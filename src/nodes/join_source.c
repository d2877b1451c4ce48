/*
 * join_source.c
 *	  A join node's raw source: batches of its scan tuples.
 *
 * They come from lookups, if the plan has them, until those give up; and from a
 * whole read after that.  Every outer row is joined in just one of the two ways.
 *
 * The processes of a parallel join try to give up together (poll.c).  One that is
 * late may find the others past the point of taking its outer rows.  It then helps
 * them to finish, and goes back to lookups for the rows that it is left with.
 */
#include "postgres.h"

#include "executor/executor.h"

#include "nodes/activity.h"
#include "nodes/join_node.h"
#include "scan/sources.h"

static JoinNode *
owner_of(BatchSource *raw)
{
	return (JoinNode *) ((char *) raw - offsetof(JoinNode, raw));
}

static JoinWay
first_way(JoinNode *node)
{
	if (!ExecQualAndReset(node->one_time_filter, join_node_state(node)->ps_ExprContext))
		return WAY_DONE;

	/* A held side that has outlived a rescan is cheaper than any lookup. */
	if (node->lookups.join == NULL || node->joiner)
		return WAY_WHOLE_READ;
	poll_enter(&node->lookups.voter);
	return WAY_LOOKUPS;
}

static JoinWay
way_after_lookups(JoinNode *node)
{
	if (!lookups_end(node))
		return WAY_DONE;
	node->ways.switches++;
	node_activity.switches++;
	return WAY_WHOLE_READ;
}

static JoinWay
way_after_whole_read(JoinNode *node)
{
	const RowQueue *outer = node->children[INPUT_OUTER].rows;

	if (!node->lookups.gave_up || !team_is_parallel(&node->team) ||
		(outer->input_ended && outer->nwaiting == 0))
		return WAY_DONE;
	lookups_resume(node);
	return WAY_LOOKUPS;
}

static bool
raw_next(BatchSource *raw)
{
	JoinNode *node = owner_of(raw);

	for (;;)
		switch (node->way)
		{
			case WAY_UNDECIDED:
				node->way = first_way(node);
				break;

			case WAY_LOOKUPS:
				if (lookups_next(node))
					return true;
				node->way = way_after_lookups(node);
				break;

			case WAY_WHOLE_READ:
				if (whole_next(node))
					return true;
				node->way = way_after_whole_read(node);
				break;

			case WAY_DONE:
				return false;
		}
}

/* The node rewinds the rest itself, since it must do so even if this source was never opened. */
static void
raw_restart(BatchSource *raw)
{
	owner_of(raw)->way = WAY_UNDECIDED;
}

static bool
raw_accept_filter(BatchSource *raw, KeyFilter *filter, const int *columns)
{
	return join_accept_filter(owner_of(raw), filter, columns);
}

static void
raw_close(BatchSource *raw)
{
	JoinNode *node = owner_of(raw);

	whole_discard(node);
	if (node->lookups.source)
		source_close(node->lookups.source);
	for (JoinInput i = INPUT_OUTER; i < NUM_INPUTS; i++)
		if (node->children[i].rows)
			source_close(&node->children[i].rows->source);
}

static const SourceMethods raw_methods = {
	.next = raw_next,
	.restart = raw_restart,
	.accept_filter = raw_accept_filter,
	.close = raw_close,
};

/* The filter's own arrays, and those of weights, are counted as so many columns. */
static int
batch_capacity(const JoinNode *node)
{
	Size ncolumns = expr_bytes_per_row((Node *) node->plan.filter) / (2 * sizeof(Datum));

	for (JoinInput i = INPUT_OUTER; i < NUM_INPUTS; i++)
		ncolumns += bms_num_members(join_child_columns_read(node, i)) +
					(node->children[i].weighted ? NUM_WEIGHT_COLUMNS : 0);
	ncolumns += node->children[INPUT_OUTER].measures != NULL;
	return Min(join_capacity(node->budget.limit, (int) ncolumns),
			   node->plan.is_small ? SMALL_INPUT_ROWS : MAX_BATCH_ROWS);
}

BatchSource *
join_source_open(BatchNode *base, const Bitmapset *wanted, const Measures *measures)
{
	JoinNode *node = (JoinNode *) base;
	Bitmapset *tested = add_columns_read(NULL, (Node *) node->plan.filter);
	TupleDesc desc = base->css.ss.ss_ScanTupleSlot->tts_tupleDescriptor;

	budget_init(&node->budget, node->budget.limit);
	node->wanted = wanted;
	for (JoinInput i = INPUT_OUTER; i < NUM_INPUTS; i++)
	{
		node->children[i].returned = join_child_columns(&node->plan, i, wanted);
		node->children[i].tested = join_child_columns(&node->plan, i, tested);
	}
	if (measures)
		join_divide_measures(node, measures);
	node->raw = (BatchSource){&raw_methods, batch_create_view(desc, batch_capacity(node))};
	return &node->raw;
}
