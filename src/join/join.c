/*
 * join.c
 *	  The skew join: a hash join on the hot keys, and a merge join on the rest.
 *
 * BUILD.  The held side is read, packed and split by the leading bits of each
 * row's word (collect.c).  If it all fits in memory, each partition is sorted
 * into a run; otherwise the partitions go to disk (settle.c, pool.c).
 *
 * STREAM.  The other side is read a batch at a time (stream.c).  A row with a
 * hot key finds its held rows in the hot table, and a row with a NULL key has
 * none.  Any other row is cold: it is joined with its partition's run if that
 * is in memory, and otherwise written to the matching partition on disk.  The
 * source may first drop rows that cannot match (sieve.c).
 *
 * MERGE.  Each partition's held rows are sorted and merged with the streamed
 * rows that were postponed, and unmatched held rows are returned (merge.c).
 *
 * In parallel, all members build one held side and each streams its own part;
 * then they share the merging (task.c).  These hold throughout:
 *
 * - Each streamed row is joined in exactly one place, with all its held rows.
 * - The hot table is only a cache, so the choice of hot keys affects only speed.
 * - No member waits without limit once any member may have returned a row.
 * - Memory is divided in fixed shares (shares.h), whatever the data.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"

#include "join/join.h"
#include "join/sieve.h"

/* For each row of a batch: words, selections, hits, candidates and packing targets. */
#define BATCH_BYTES_PER_ROW 80

/* The rows in a batch, for a join that stores or returns so many columns. */
int
join_capacity(Size memory_limit, int ncolumns)
{
	/* A column may have arrays in the result, and again for rows that come back from disk. */
	Size per_row = BATCH_BYTES_PER_ROW + 2 * ncolumns * (sizeof(Datum) + sizeof(bool));
	Size nrows = budget_share(memory_limit, SHARE_BATCHES) / per_row;

	return (int) Max(Min(nrows, MAX_BATCH_ROWS), 1);
}

/* Nothing is read yet.  What the spec points to must outlive the join, but for its keys. */
Joiner *
join_create(const JoinSpec *spec)
{
	MemoryContext caller = MemoryContextSwitchTo(budget_context(spec->budget->context, "join"));
	Joiner *joiner = palloc0(sizeof(Joiner));
	JoinCommon *join = &joiner->common;

	Assert(!spec->not_in || (spec->nkeys == 1 && !spec->filter && spec->rule.once[STREAMED]));
	common_init(join, spec);
	for (Side side = HELD; side < NUM_SIDES; side++)
		joiner->views[side] = common_create_batch(join, side, NULL);
	joiner->latest = hashed_batch_create(joiner->views[HELD]);
	joiner->held = (Held){.join = join, .context = budget_context(join->context, "held side")};
	skew_init(&joiner->skew, &joiner->held);
	matcher_init(&joiner->matcher, join);
	joiner->reducer = reducer_create(join, &joiner->matcher);
	joiner->stream = (Stream){.held = &joiner->held,
							  .hot = &joiner->skew.table,
							  .front = &joiner->front,
							  .matcher = &joiner->matcher};
	joiner->merge = (Merge){.held = &joiner->held,
							.matcher = &joiner->matcher,
							.reducer = joiner->reducer};

	MemoryContextSwitchTo(caller);
	return joiner;
}

/* Read and hash the side's next batch. */
static bool
read_batch(Joiner *joiner, Side side)
{
	JoinCommon *join = &joiner->common;
	BatchSource *source = join->spec.sides[side].source;
	HashedBatch *rows = &joiner->latest;

	CHECK_FOR_INTERRUPTS();
	if (!source_next(source))
		return false;
	rows->batch = joiner->views[side];
	batch_view_rows(rows->batch, source->batch, 0, source->batch->nrows);
	keys_hash(&join->keys, side, rows->batch, rows->batch->words, &rows->keyed, &rows->null_keyed);
	if (side == join->spec.skew.side)
	{
		join->counts.keyed += rows->keyed.nrows;
		join->counts.null_keyed += rows->null_keyed.nrows;
	}
	return true;
}

static JoinStage
start(Joiner *joiner)
{
	Team *team = joiner->common.team;

	if (team_is_parallel(team) && !team_enter(team))
		return STAGE_DONE;
	skew_forget_rows(&joiner->skew);
	return held_begin(&joiner->held) ? STAGE_COLLECT : STAGE_SETTLE;
}

/*
 * Read the held side until it ends, and return true; or until at least so many
 * rows are kept, and return false.  A serial join may be left at that, and be
 * asked for more or give its rows back (backlog.h); a team's build waits for this
 * member from here on.  join_next() does whatever is left.
 */
bool
join_collect(Joiner *joiner, uint64 max_rows)
{
	if (joiner->stage == STAGE_START)
		joiner->stage = start(joiner);
	while (joiner->stage == STAGE_COLLECT && joiner->held.partitioner->nrows < max_rows)
	{
		if (read_batch(joiner, HELD))
		{
			skew_observe_held(&joiner->skew, &joiner->latest);
			held_add(&joiner->held, &joiner->latest);
		}
		else
			joiner->stage = STAGE_SETTLE;
	}
	return joiner->stage != STAGE_COLLECT;
}

static void
settle(Joiner *joiner)
{
	JoinCommon *join = &joiner->common;

	if (team_is_parallel(join->team))
		held_pool(&joiner->held);
	else
		held_settle(&joiner->held);
	skew_held_ready(&joiner->skew);
	if (join->spec.sieve)
		sieve_open(join->spec.sieve, &joiner->held);
	if (join->spec.skew.side == HELD)
		join->counts.hot += joiner->skew.table.nrows;
}

/* Does the held side alone show that there will be no result? */
static bool
result_is_empty(const Held *held)
{
	const JoinSpec *spec = &held->join->spec;

	return (held->nrows == 0 && !spec->rule.keep[STREAMED]) || (spec->not_in && held->has_null_key);
}

static JoinStage
start_stream(Joiner *joiner)
{
	const JoinSpec *spec = &joiner->common.spec;

	if (result_is_empty(&joiner->held))
		return STAGE_FINISH;
	if (!tasks_enter_stream(&joiner->held))
		return STAGE_AWAIT_TASKS;

	/* A mark on a copy would not reach the original. */
	if (spec->first_rows && joiner->held.spilled && !rule_tracks(spec->rule, HELD) &&
		joiner->front.copies == NULL)
		front_load(&joiner->front, &joiner->held);
	return STAGE_READ;
}

static JoinStage
route_streamed(Joiner *joiner)
{
	stream_route(&joiner->stream, &joiner->latest);
	reducer_begin(joiner->reducer);
	return STAGE_PAIRS;
}

static JoinStage
read_streamed(Joiner *joiner)
{
	if (read_batch(joiner, STREAMED))
		return skew_observe_streamed(&joiner->skew, &joiner->latest) ? STAGE_PROMOTE :
																	   route_streamed(joiner);
	stream_finish(&joiner->stream);
	tasks_leave_stream(&joiner->held);
	return STAGE_END_STREAM;
}

static void
free_held_side(Joiner *joiner)
{
	if (joiner->common.spec.sieve)
		sieve_close(joiner->common.spec.sieve);
	front_release(&joiner->front);
	MemoryContextReset(joiner->held.context);
}

/* Only a serial join can use its held side again. */
static void
finish(Joiner *joiner)
{
	join_measure(joiner);
	merge_reset(&joiner->merge);
	if (!team_is_parallel(joiner->common.team))
		return;
	free_held_side(joiner);
	team_leave(joiner->common.team);
}

/* Put more result rows in the matcher; false after the last. */
static bool
next_pairs(Joiner *joiner)
{
	Matcher *matcher = &joiner->matcher;

	for (;;)
	{
		CHECK_FOR_INTERRUPTS();
		switch (joiner->stage)
		{
			case STAGE_START:
			case STAGE_COLLECT:
				join_collect(joiner, PG_UINT64_MAX);
				break;

			case STAGE_SETTLE:
				settle(joiner);
				joiner->stage = STAGE_START_STREAM;
				break;

			case STAGE_START_STREAM:
				joiner->stage = start_stream(joiner);
				break;

			case STAGE_READ:
				joiner->stage = read_streamed(joiner);
				break;

			case STAGE_PROMOTE:
				/* Unless the held rows are resident, the hot table's are copies and go with it. */
				if (joiner->held.spilled && reducer_flush(joiner->reducer))
					return true;
				skew_promote(&joiner->skew);
				joiner->stage = route_streamed(joiner);
				break;

			case STAGE_PAIRS:
				tasks_pulse(joiner->common.team);
				if (reducer_next(joiner->reducer) || matcher_next_pairs(matcher))
					return true;
				joiner->stage = STAGE_READ;
				if (matcher->rule.keep[STREAMED] && matcher_unmatched_streamed(matcher))
					return true;
				break;

			case STAGE_END_STREAM:
				if (reducer_flush(joiner->reducer))
					return true;
				front_release(&joiner->front);
				joiner->stage = STAGE_AWAIT_TASKS;
				break;

			case STAGE_AWAIT_TASKS:
				joiner->stage = tasks_await(&joiner->held) ? STAGE_MERGE : STAGE_FINISH;
				break;

			case STAGE_MERGE:
				if (merge_next(&joiner->merge))
					return true;
				joiner->stage = STAGE_FINISH;
				break;

			case STAGE_FINISH:
				finish(joiner);
				joiner->stage = STAGE_DONE;
				break;

			case STAGE_DONE:
				return false;
		}
	}
}

/* Show more rows in the spec's result batch, valid until the next call; false after the last. */
bool
join_next(Joiner *joiner)
{
	Matcher *matcher = &joiner->matcher;

	if (!next_pairs(joiner))
		return false;
	for (Side side = HELD; side < NUM_SIDES; side++)
		result_gather(&matcher->arrays, &matcher->pairs, side,
					  joiner->common.spec.sides[side].returned);
	result_weigh(&matcher->arrays, &matcher->pairs);
	return true;
}

/* Bring the peaks of memory and disk up to date. */
void
join_measure(Joiner *joiner)
{
	Team *team = joiner->common.team;
	uint64 disk = joiner->merge.jobs.file.size;

	for (Side side = HELD; team->shared && side < NUM_SIDES; side++)
		disk += team_own_file(team, side)->size;
	joiner->peak_disk = Max(joiner->peak_disk, Max(disk, joiner->held.freed_disk));
	budget_measure(joiner->common.spec.budget);
}

static void
forget_held_side(Joiner *joiner)
{
	Team *team = joiner->common.team;

	if (team->shared)
		team_release(team);
	if (!team_is_parallel(team))
		*team = (Team){0};
	free_held_side(joiner);
	joiner->common.spec.budget->shared = 0;
	joiner->stage = STAGE_START;
}

/*
 * Start again.  A serial join keeps its held side, unless that may have changed.
 * Returns whether it will read that side anew.  The caller rewinds the sources.
 */
bool
join_restart(Joiner *joiner, bool held_changed)
{
	JoinCommon *join = &joiner->common;

	if (joiner->stage == STAGE_START)
		return true;
	join_measure(joiner);
	reducer_reset(joiner->reducer);
	stream_reset(&joiner->stream);
	merge_reset(&joiner->merge);

	if (held_changed || joiner->stage <= STAGE_SETTLE || team_is_parallel(join->team))
	{
		forget_held_side(joiner);
		return true;
	}

	team_reset_stream(join->team);
	if (rule_tracks(join->spec.rule, HELD))
	{
		held_clear_matches(&joiner->held);
		hot_clear_matches(&joiner->skew.table, &join->layouts[HELD]);
	}
	joiner->stage = STAGE_START_STREAM;
	return false;
}

/* The sources stay open, and a parallel team stays attached. */
void
join_destroy(Joiner *joiner)
{
	Team *team = joiner->common.team;

	if (team_is_parallel(team) && joiner->stage >= STAGE_READ && joiner->stage <= STAGE_PAIRS)
		tasks_abandon_stream(team);
	join_restart(joiner, true);
	MemoryContextDelete(joiner->common.context);
}
