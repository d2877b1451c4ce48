/*
 * join.c
 *	  The skew join: a hash join on the hot keys, and a merge join on the rest.
 *
 * BUILD.  The held side is read, packed and split by the leading bits of each
 * row's word (collect.c).  If it all fits in memory, each partition is sorted
 * into a run; otherwise the partitions go to disk (settle.c).
 *
 * STREAM.  The other side is read a batch at a time (stream.c).  A row with a
 * hot key finds its held rows in the hot table, and a row with a NULL key has
 * none.  Any other row is cold: it is joined with its partition's run if that
 * is in memory, and otherwise written to the matching partition on disk.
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
 * - Memory is divided in fixed shares (budget.h), whatever the data.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"

#include "join/join.h"

/* For each row of a batch: words, selections, groups, pairs and packing targets. */
#define BATCH_BYTES_PER_ROW 80

static int
batch_capacity(const JoinSpec *spec)
{
	/* An input may need as many columns again for its own conditions. */
	int ncolumns = 2 * (spec->desc[HELD]->natts + spec->desc[STREAMED]->natts) +
				   spec->output_columns;
	Size per_row = BATCH_BYTES_PER_ROW + ncolumns * (sizeof(Datum) + sizeof(bool));
	Size nrows = budget_share(spec->memory_limit, SHARE_BATCHES) / per_row;

	return (int) Max(Min(nrows, MAX_BATCH_ROWS), 1);
}

static void
init_common(JoinCommon *join)
{
	const JoinSpec *spec = &join->spec;

	keys_init(&join->keys, spec->keys, spec->nkeys, budget_context(join->budget.context, "keys"));
	join->capacity = batch_capacity(spec);
	join->keyed = selection_create(join->capacity);
	join->null_keyed = selection_create(join->capacity);

	for (Side side = HELD; side < NUM_SIDES; side++)
	{
		Bitmapset *keys = NULL;

		for (int k = 0; !join->keys.exact && k < spec->nkeys; k++)
			keys = bms_add_member(keys, spec->keys[k].column[side]);
		join->batches[side] = batch_create(spec->desc[side], join->capacity);
		layout_init(&join->layouts[side], join->batches[side], bms_union(spec->needed[side], keys),
					side == HELD && (keys || rule_tracks(spec->rule, HELD)));
		join->layouts[side].key_columns = side == HELD ? keys : NULL;
	}
}

Joiner *
join_create(const JoinSpec *spec)
{
	Joiner *joiner = palloc0(sizeof(Joiner));
	JoinCommon *join = &joiner->common;
	MemoryContext caller;

	join->spec = *spec;
	budget_init(&join->budget, spec->memory_limit);
	caller = MemoryContextSwitchTo(join->budget.context);

	init_common(join);
	joiner->held = (Held){.join = join,
						  .context = budget_context(join->budget.context, "held side")};
	skew_init(&joiner->skew, &joiner->held);
	matcher_init(&joiner->matcher, join);
	joiner->stream = (Stream){.held = &joiner->held,
							  .skew = &joiner->skew,
							  .matcher = &joiner->matcher};
	joiner->stream.postponed = selection_create(join->capacity);
	joiner->merge = (Merge){.held = &joiner->held, .matcher = &joiner->matcher};

	MemoryContextSwitchTo(caller);
	return joiner;
}

/* Read and hash the side's next batch. */
static bool
read_batch(JoinCommon *join, Side side)
{
	Batch *batch = join->batches[side];

	CHECK_FOR_INTERRUPTS();
	batch_clear(batch);
	if (!join->spec.read(join->spec.arg, side, batch))
		return false;
	keys_hash(&join->keys, side, batch, batch->words, &join->keyed, &join->null_keyed);
	if (side == join->spec.skew.side)
	{
		join->counts.keyed += join->keyed.nrows;
		join->counts.null_keyed += join->null_keyed.nrows;
	}
	return true;
}

/* Returns false if the rest of the team has finished the join. */
static bool
build(Joiner *joiner)
{
	JoinCommon *join = &joiner->common;

	joiner->executed = true;
	if (team_is_parallel(&join->team) && !team_enter(&join->team))
		return false;
	skew_forget_rows(&joiner->skew);
	if (held_begin(&joiner->held))
	{
		while (read_batch(join, HELD))
		{
			skew_observe_held(&joiner->skew);
			held_add(&joiner->held);
		}
	}
	held_finish(&joiner->held);
	skew_held_ready(&joiner->skew);
	if (join->spec.skew.side == HELD)
		join->counts.hot += joiner->skew.table.nrows;
	return true;
}

/* Only a serial join can use its held side again. */
static void
finish(Joiner *joiner)
{
	join_measure(joiner);
	merge_reset(&joiner->merge);
	if (!team_is_parallel(&joiner->common.team))
		return;
	MemoryContextReset(joiner->held.context);
	team_leave(&joiner->common.team);
}

/* Return more result rows, valid until the next call, or NULL after the last. */
const Matches *
join_next(Joiner *joiner)
{
	JoinCommon *join = &joiner->common;
	Matcher *matcher = &joiner->matcher;

	for (;;)
	{
		CHECK_FOR_INTERRUPTS();
		switch (joiner->stage)
		{
			case STAGE_BUILD:
				joiner->stage = build(joiner) ? STAGE_START_STREAM : STAGE_DONE;
				break;

			case STAGE_START_STREAM:
				if (joiner->held.nrows == 0 && !join->spec.rule.keep[STREAMED])
					joiner->stage = STAGE_FINISH;
				else
					joiner->stage = tasks_enter_stream(&joiner->held) ? STAGE_READ :
																		STAGE_AWAIT_TASKS;
				break;

			case STAGE_READ:
				if (read_batch(join, STREAMED))
				{
					skew_observe_streamed(&joiner->skew);
					stream_route(&joiner->stream);
					joiner->stage = STAGE_PAIRS;
					break;
				}
				stream_finish(&joiner->stream);
				tasks_leave_stream(&joiner->held);
				joiner->stage = STAGE_AWAIT_TASKS;
				break;

			case STAGE_PAIRS:
				tasks_pulse(&join->team);
				if (matcher_next_pairs(matcher))
					return &matcher->matches;
				joiner->stage = STAGE_READ;
				if (join->spec.rule.keep[STREAMED] && matcher_unmatched_streamed(matcher))
					return &matcher->matches;
				break;

			case STAGE_AWAIT_TASKS:
				joiner->stage = tasks_await(&joiner->held) ? STAGE_MERGE : STAGE_FINISH;
				break;

			case STAGE_MERGE:
				if (merge_next(&joiner->merge))
					return &matcher->matches;
				joiner->stage = STAGE_FINISH;
				break;

			case STAGE_FINISH:
				finish(joiner);
				joiner->stage = STAGE_DONE;
				break;

			case STAGE_DONE:
				return NULL;
		}
	}
}

/* Bring the peaks of memory and disk up to date. */
void
join_measure(Joiner *joiner)
{
	Team *team = &joiner->common.team;
	uint64 disk = joiner->merge.scratch.size;

	for (Side side = HELD; team->shared && side < NUM_SIDES; side++)
		disk += team_own_file(team, side)->size;
	joiner->peak_disk = Max(joiner->peak_disk, disk);
	budget_measure(&joiner->common.budget);
}

/* Start again.  A serial join keeps its held side, unless that may have changed. */
void
join_restart(Joiner *joiner, bool held_changed)
{
	JoinCommon *join = &joiner->common;

	if (joiner->stage == STAGE_BUILD)
		return;
	join_measure(joiner);
	stream_reset(&joiner->stream);
	merge_reset(&joiner->merge);

	if (held_changed || team_is_parallel(&join->team))
	{
		team_release(&join->team);
		if (!team_is_parallel(&join->team))
			join->team = (Team){0};
		MemoryContextReset(joiner->held.context);
		joiner->stage = STAGE_BUILD;
		return;
	}

	team_reset_stream(&join->team);
	if (rule_tracks(join->spec.rule, HELD))
	{
		held_clear_matches(&joiner->held);
		hot_clear_matches(&joiner->skew.table, &join->layouts[HELD]);
	}
	joiner->stage = STAGE_START_STREAM;
}

/* Let go of everything shared, and of the held side.  Any later execution is serial. */
void
join_leave_team(Joiner *joiner)
{
	Team *team = &joiner->common.team;

	if (team_is_parallel(team) && (joiner->stage == STAGE_READ || joiner->stage == STAGE_PAIRS))
		tasks_abandon_stream(team);
	join_restart(joiner, true);
	if (team_is_parallel(team))
		pfree(team->files[0]);
	*team = (Team){0};
	joiner->common.budget.shared = 0;
}

void
join_destroy(Joiner *joiner)
{
	join_leave_team(joiner);
	MemoryContextDelete(joiner->common.budget.context);
}
