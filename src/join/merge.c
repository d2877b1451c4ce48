/*
 * merge.c
 *	  The cold path's second half: merging postponed rows with their partition.
 *
 * A job's held rows become one run, or a piece at a time if they do not fit.
 * Each block of its streamed rows is sorted and merged with the run, using the
 * run's directory to skip ahead.
 *
 * A held row has met every streamed row when its piece ends, and a streamed row
 * has met every held one in the last piece.  That is when each is returned if it
 * has no match.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"

#include "join/merge.h"

void
merge_reset(Merge *merge)
{
	spill_close(&merge->jobs.file);
	if (merge->context)
		MemoryContextDelete(merge->context);
	*merge = (Merge){.held = merge->held, .matcher = merge->matcher, .reducer = merge->reducer};
}

static void
prepare(Merge *merge)
{
	const JoinCommon *join = merge->held->join;
	MemoryContext caller;

	merge->context = budget_context(join->context, "merge");
	merge->pieces = (PieceReader){.join = join, .context = merge->context};
	batch_reader_init(&merge->batches, join->spec.budget, merge->context);
	merge->jobs = (Jobs){.held = merge->held,
						 .context = merge->context,
						 .batches = &merge->batches,
						 .pieces = &merge->pieces};

	caller = MemoryContextSwitchTo(merge->context);
	merge->batch = common_create_batch(join, STREAMED, stored_columns(join, STREAMED));
	MemoryContextSwitchTo(caller);
}

static bool
next_job(Merge *merge)
{
	Job *job = &merge->job;

	if (merge->context == NULL)
		prepare(merge);
	if (merge->settled)
		pfree(merge->settled);
	merge->settled = NULL;
	if (!jobs_next(&merge->jobs, job))
		return false;

	if (job->settled_size > 0 && rule_tracks(job->rule, STREAMED))
	{
		piece_reader_release(&merge->pieces);
		merge->settled = join_alloc(merge->held->join, merge->context, job->settled_size);
		zero_interruptibly(merge->settled, job->settled_size);
	}
	pile_begin(&merge->pieces.pile, job->piles[HELD]);

	/* There is always a first piece, though it may be empty. */
	merge->has_more_pieces = merge->any_open = true;
	return true;
}

static bool
next_piece(Merge *merge)
{
	const Job *job = &merge->job;

	if (!merge->has_more_pieces || (job->rule.once[STREAMED] && !merge->any_open))
		return false;
	if (merge->held->spilled)
		merge->run = piece_reader_next(&merge->pieces, job->piece_size, job->skip);
	else
		merge->run = merge->held->runs[job->partition];
	merge->has_more_pieces = pile_has_more(&merge->pieces.pile);
	merge->any_open = merge->settled == NULL;
	merge->position = 0;
	merge->first_row = 0;
	merge->matcher->nclaimed = 0;
	batch_reader_begin(&merge->batches, job->piles[STREAMED], &merge->held->join->layouts[STREAMED],
					   job->skip, job->slice);
	return true;
}

/* Settle the rows that matched in an earlier piece, and drop them if one match is enough. */
static void
recall_settled(Merge *merge, Selection *rows)
{
	RowIndex matched[MAX_BATCH_ROWS];
	int nmatched = 0;
	int nopen = 0;

	Assert(merge->first_row + rows->nrows <= merge->job.settled_size * BITS_PER_BYTE);
	for (int row = 0; row < rows->nrows; row++)
	{
		uint64 bit = merge->first_row + row;
		bool settled = merge->settled[bit / BITS_PER_BYTE] >> (bit % BITS_PER_BYTE) & 1;

		matched[nmatched] = rows->rows[nopen] = row;
		nmatched += settled;
		nopen += !settled || !merge->job.rule.once[STREAMED];
	}
	rows->nrows = nopen;
	matcher_settle(merge->matcher, (Selection){nmatched, matched});
}

static void
remember_settled(Merge *merge)
{
	for (int row = 0; row < merge->batch->nrows; row++)
	{
		uint64 bit = merge->first_row++;
		bool settled = merge->matcher->settled[row];

		merge->settled[bit / BITS_PER_BYTE] |= settled << (bit % BITS_PER_BYTE);
		merge->any_open |= !settled;
	}
}

/* Read a batch of streamed rows, and find their hits in the run. */
static bool
next_batch(Merge *merge)
{
	JoinRule rule = merge->job.rule;
	RowIndex indexes[MAX_BATCH_ROWS];
	Selection rows = {0, indexes};
	Hits *hits;

	/* Once each held row has its only match, further streamed rows can change nothing. */
	if (rule.once[HELD] && merge->matcher->nclaimed == merge->run.nrows)
		return false;
	if (!batch_reader_next(&merge->batches, merge->batch))
		return false;

	rule.keep[STREAMED] &= !merge->has_more_pieces;
	hits = matcher_begin(merge->matcher, merge->batch, rule);
	selection_of_all(&rows, merge->batch->nrows);
	if (merge->settled)
		recall_settled(merge, &rows);
	runs_find(&merge->run, 0, &merge->held->join->layouts[HELD], merge->batch->words, rows, hits);
	matcher_compare_keys(merge->matcher);
	reducer_begin(merge->reducer);
	return true;
}

/* Put more result rows in the matcher; false when no task is left. */
bool
merge_next(Merge *merge)
{
	Matcher *matcher = merge->matcher;

	for (;;)
	{
		CHECK_FOR_INTERRUPTS();
		switch (merge->state)
		{
			case MERGE_NEXT_JOB:
				if (!next_job(merge))
					return false;
				merge->state = MERGE_NEXT_PIECE;
				break;

			case MERGE_NEXT_PIECE:
				merge->state = next_piece(merge) ? MERGE_NEXT_BATCH : MERGE_NEXT_JOB;
				break;

			case MERGE_NEXT_BATCH:
				merge->state = next_batch(merge) ? MERGE_PAIRS : MERGE_FLUSH;
				break;

			case MERGE_PAIRS:
				if (reducer_next(merge->reducer) || matcher_next_pairs(matcher))
					return true;
				merge->state = MERGE_UNMATCHED_STREAMED;
				break;

			case MERGE_UNMATCHED_STREAMED:
				merge->state = MERGE_NEXT_BATCH;
				if (merge->settled)
					remember_settled(merge);
				if (matcher->rule.keep[STREAMED] && matcher_unmatched_streamed(matcher))
					return true;
				break;

			case MERGE_FLUSH:
				if (reducer_flush(merge->reducer))
					return true;
				merge->state = MERGE_UNMATCHED_HELD;
				break;

			case MERGE_UNMATCHED_HELD:
				if (merge->job.rule.keep[HELD] &&
					matcher_unmatched_held(matcher, &merge->run, &merge->position))
					return true;
				merge->state = MERGE_NEXT_PIECE;
				break;
		}
	}
}
