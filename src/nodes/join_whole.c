/*
 * join_whole.c
 *	  Joining by a whole read of both inputs, holding the smaller.
 *
 * The estimates choose the input to hold at first.  If it grows past the size
 * that the other is thought to have, the other is read ahead as far.  Should that
 * end first, the collected rows are put back and the two change places; if not,
 * the contest is repeated at a few times the size.  So the rows that are handled
 * twice are at most a few times as many as the smaller input has.
 *
 * The processes of a parallel join must agree before any collects a row.  They can
 * only as they give up their lookups, and otherwise keep to the plan.
 */
#include "postgres.h"

#include "join/backlog.h"
#include "nodes/join_node.h"

/* What a held row takes besides its columns. */
#define ROW_OVERHEAD 12

/* It makes no difference which is held of two inputs that are smaller. */
#define FIRST_CONTEST_ROWS 1024

/* How far ahead the held input must be. */
#define LEAD 1.25

static double
row_bytes(const JoinNode *node, JoinInput input)
{
	return node->children[input].state->plan->plan_width + ROW_OVERHEAD;
}

/* The estimate, as far as the rows that were read ahead do not prove it wrong. */
static double
expected_bytes(const JoinNode *node, JoinInput input)
{
	const RowQueue *rows = node->children[input].rows;
	double nrows = (double) rows->nwaiting;

	if (!rows->input_ended)
		nrows = Max(nrows, node->children[input].state->plan->plan_rows);
	return nrows * row_bytes(node, input);
}

/* A table's size comes from its file, so reading all of it ahead would tell nothing new. */
static bool
size_is_known(const JoinNode *node, JoinInput input)
{
	const Plan *plan = node->children[input].state->plan;

	if (!node->plan.is_mapjoin && input == node->plan.skewed)
		plan = outerPlan(plan);
	return IsA(plan, SeqScan) && plan->qual == NIL;
}

static void
open_inputs(JoinNode *node)
{
	for (JoinInput i = INPUT_OUTER; i < NUM_INPUTS; i++)
		join_child_rows(node, i);
}

static void
create_filter(JoinNode *node)
{
	ExprScope scope = {.owner = join_node_state(node),
					   .input = node->raw.batch,
					   .desc = node->base.css.ss.ss_ScanTupleSlot->tts_tupleDescriptor,
					   .allowance = budget_share(node->budget.limit, SHARE_SOURCE) / 2};

	node->filter = qual_create(node->plan.filter, node->compiled_filter, &scope);
}

static void
create_joiner(JoinNode *node, JoinInput held)
{
	MemoryContext caller = MemoryContextSwitchTo(node->budget.context);
	JoinSpec spec;

	if (node->plan.filter && node->filter == NULL)
		create_filter(node);
	spec = join_make_spec(node, held);
	if (spec.team == NULL)
		spec.estimated_held_bytes = Max(spec.estimated_held_bytes, expected_bytes(node, held));
	for (JoinInput i = INPUT_OUTER; i < NUM_INPUTS; i++)
		spec.memory_limit -= Min(queue_memory(node->children[i].rows), node->budget.limit / 8);

	node->held = held;
	node->joiner = join_create(&spec);
	pfree(spec.keys);
	MemoryContextSwitchTo(caller);
}

/* Collect the held input until it ends, and return false; or is sure to be the larger. */
static bool
held_is_larger(JoinNode *node)
{
	JoinInput other = !node->held;
	RowQueue *rival = node->children[other].rows;

	for (;;)
	{
		double nrows = Max(LEAD * expected_bytes(node, other) / row_bytes(node, node->held),
						   FIRST_CONTEST_ROWS);

		if (join_collect(node->joiner, (uint64) Min(nrows, 1e18)))
			return false;
		if (rival->input_ended || size_is_known(node, other))
			return true;
		queue_read_ahead(rival, (uint64) (2 * nrows * row_bytes(node, node->held) /
										  row_bytes(node, other)));
	}
}

/* Read the outer input ahead, with the other processes, until it ends or is sure to be the larger. */
static bool
team_outer_is_larger(JoinNode *node)
{
	Voter *voter = &node->lookups.voter;
	RowQueue *outer = join_child_rows(node, INPUT_OUTER);
	double inner_bytes = node->children[INPUT_INNER].state->plan->plan_rows *
						 row_bytes(node, INPUT_INNER) *
						 (node->plan.partial[INPUT_INNER] ? node->nworkers + 1 : 1);

	while (!outer->input_ended && poll_choose(voter, NO_CHOICE) == NO_CHOICE)
	{
		if ((double) poll_report_waiting(voter, outer->nwaiting) * row_bytes(node, INPUT_OUTER) >
			LEAD * inner_bytes)
			return true;
		queue_read_ahead(outer, outer->nwaiting + FIRST_CONTEST_ROWS);
	}
	return false;
}

/* For a process that gives up its lookups.  A plan that holds the outer input took it to be small. */
void
whole_start_in_team(JoinNode *node, long patience_ms)
{
	Voter *voter = &node->lookups.voter;
	bool inner = node->plan.held == INPUT_INNER ||
				 (node->plan.may_hold[INPUT_INNER] && team_outer_is_larger(node));

	open_inputs(node);
	create_joiner(node, poll_choose(voter, inner ? INPUT_INNER : INPUT_OUTER));

	/* Outer rows can be held only if they come before the build goes on, so keep it open. */
	join_collect(node->joiner, 0);
	poll_leave(voter);
	if (node->held == INPUT_OUTER)
		poll_await(voter, patience_ms, false);
}

static void
start(JoinNode *node)
{
	const JoinPlan *plan = &node->plan;
	bool has_choice = plan->may_hold[INPUT_OUTER] && plan->may_hold[INPUT_INNER] &&
					  !team_is_parallel(&node->team);
	JoinInput held = plan->held;

	open_inputs(node);
	if (has_choice && node->holds_steady_input)
	{
		create_joiner(node, node->held);
		return;
	}

	/* After lookups, first rows come sooner if the outer ones go on streaming. */
	if (has_choice && node->lookups.gave_up)
		held = plan->first_rows ||
					   expected_bytes(node, INPUT_OUTER) > expected_bytes(node, INPUT_INNER) ?
				   INPUT_INNER :
				   INPUT_OUTER;
	create_joiner(node, held);
	if (!has_choice || (plan->first_rows && node->lookups.gave_up) || !held_is_larger(node))
		return;

	join_give_back(node->joiner, node->children[held].rows);
	node->joiner = NULL;
	create_joiner(node, !held);
}

/* Put more rows in the node's raw batch; false after the last. */
bool
whole_next(JoinNode *node)
{
	if (unlikely(node->joiner == NULL))
		start(node);
	if (!join_next(node->joiner))
		return false;
	node->ways.whole_rows += node->raw.batch->nrows;
	return true;
}

/* Rows that the Joiner has returned become invalid. */
void
whole_discard(JoinNode *node)
{
	PlanState *state = join_node_state(node);

	if (node->joiner == NULL)
		return;
	if (state->instrument)
	{
		if (node->report == NULL)
			node->report = MemoryContextAllocZero(state->state->es_query_cxt, sizeof(Report));
		report_add_joiner(node->report, node->joiner);
	}
	join_destroy(node->joiner);
	node->joiner = NULL;
}

/* An input that rescans leave alone is better held once than read each time, if it fits. */
static bool
other_is_better_held(const JoinNode *node)
{
	JoinInput other = !node->held;

	/* Lookups stand by where the estimates may be far out, and only the inner input can be kept. */
	if (node->lookups.join && !(other == INPUT_INNER && size_is_known(node, other)))
		return false;
	return node->plan.may_hold[other] && !team_is_parallel(&node->team) &&
		   !node->holds_steady_input && node->children[node->held].state->chgParam != NULL &&
		   node->children[other].state->chgParam == NULL &&
		   node->children[other].state->plan->plan_rows * row_bytes(node, other) <=
			   (double) budget_share(node->budget.limit, SHARE_RESIDENT);
}

/*
 * Returns whether the held side is kept.  Keys are computed by the children, so
 * only the held child's parameters bear on it.  But outer rows that were joined
 * by lookups are missing from it, as are rows that a join above filtered out.
 */
bool
whole_restart(JoinNode *node)
{
	const JoinChild *held = &node->children[node->held];
	bool is_stale;

	if (node->joiner == NULL)
		return false;
	is_stale = held->state->chgParam != NULL || join_rows_filtered(held) != held->filtered_before;

	if (other_is_better_held(node))
	{
		whole_discard(node);
		node->held = !node->held;
		node->holds_steady_input = true;
	}
	else if (node->lookups.join &&
			 (is_stale || node->held == INPUT_OUTER || node->joiner->held.spilled))
	{
		/* A few lookups are also cheaper than a trip to a held side on disk. */
		whole_discard(node);
	}
	return node->joiner && !join_restart(node->joiner, is_stale);
}
