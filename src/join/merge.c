/*
 * merge.c
 *	  The cold path's second half: merging postponed rows with their partition.
 *
 * Normally a partition's held rows become one run, and each block of streamed
 * rows is sorted and merged with it, using the run's directory to skip ahead.
 * If the held rows do not fit, there are three ways on:
 *
 * - Piece by piece: all the streamed rows pass by each piece of the held ones.
 *   This cannot tell whether a streamed row ever matched.
 * - Batch by batch: all the held rows pass by each batch of streamed ones.
 *   This cannot tell whether a held row ever matched, so a full join follows
 *   it with a pass of the first kind.  It is for rows that all have one word.
 * - Split: both sides are partitioned again on further bits, and the commonest
 *   held word is set aside, which guarantees progress.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"

#include "join/merge.h"

#define MAX_SPLIT_BITS 6
#define MAX_SKIP 56

/* Writing rows and reading them back costs about as much as this many readings. */
#define SPLIT_COST 3

typedef struct Split
{
	JoinRule rule;
	int skip;
	int bits;
	int next;
	Chain chains[FLEXIBLE_ARRAY_MEMBER][NUM_SIDES];
} Split;

void
merge_reset(Merge *merge)
{
	spill_close(&merge->scratch);
	if (merge->context)
		MemoryContextDelete(merge->context);
	*merge = (Merge){.held = merge->held, .matcher = merge->matcher};
}

/*
 * The word of most of the batch's rows, if there is one (Boyer and Moore's
 * vote); else any of its words.
 */
static uint64
majority_word(const Batch *batch)
{
	uint64 word = 0;
	int lead = 0;

	for (int i = 0; i < batch->nrows; i++)
	{
		if (lead == 0)
			word = batch->words[i];
		lead += batch->words[i] == word ? 1 : -1;
	}
	return word;
}

static void
split_job(Merge *merge, double npieces)
{
	JoinCommon *join = merge->held->join;
	const Job *job = &merge->job;
	Size share = join_share(join, SHARE_WORKSPACE);
	int bits = (int) pg_ceil_log2_64((uint64) (2 * npieces));
	bool chosen = false;
	uint64 commonest = 0;
	Split *split;

	bits = Min(Min(bits, partition_bits_within(share)), Min(MAX_SPLIT_BITS, MAX_SKIP - job->skip));
	split = budget_alloc(&join->budget, merge->context,
						 offsetof(Split, chains) +
							 partition_count(bits) * sizeof(split->chains[0]));
	*split = (Split){.rule = job->rule, .skip = job->skip + bits, .bits = bits};
	run_reader_release(&merge->runs);

	for (Side side = HELD; side < NUM_SIDES; side++)
	{
		Batch *batch = join->batches[side];
		Partitioner *partitioner = partitioner_create(&join->layouts[side], join->capacity,
													  &join->budget, merge->context, job->skip,
													  bits, share / 2);

		partitioner_spill_to(partitioner, &merge->scratch);
		batch_reader_begin(&merge->batches, job->piles[side], &join->layouts[side], job->skip,
						   side == STREAMED ? job->slice : (Slice){0, 1});
		while (batch_reader_next(&merge->batches, batch))
		{
			Selection spread = {0, join->keyed.rows};
			Selection aside = {0, join->null_keyed.rows};

			if (!chosen)
				commonest = majority_word(batch);
			chosen = true;
			for (int row = 0; row < batch->nrows; row++)
			{
				Selection *selection = batch->words[row] == commonest ? &aside : &spread;

				selection->rows[selection->nrows++] = row;
			}
			partitioner_add(partitioner, batch, spread);
			partitioner_set_aside(partitioner, batch, aside);
		}
		partitioner_flush(partitioner);
		for (int p = 0; p < partition_count(bits); p++)
			split->chains[p][side] = partitioner->partitions[p].chain;
		partitioner_destroy(partitioner);
	}
	merge->splits = lappend(merge->splits, split);
}

static bool
next_job_of_split(Merge *merge)
{
	while (merge->splits)
	{
		Split *split = llast(merge->splits);
		int p = split->next++;

		if (p < partition_count(split->bits))
		{
			merge->job = (Job){
				.piles = {{1, &merge->scratch, &split->chains[p][HELD]},
						  {1, &merge->scratch, &split->chains[p][STREAMED]}},
				.slice = {0, 1},
				.rule = split->rule,
				.skip = split->skip,
				.one_word = p == partition_aside(split->bits),
			};
			return true;
		}
		merge->splits = list_delete_last(merge->splits);
		pfree(split);
	}
	return false;
}

static bool
next_job(Merge *merge)
{
	Team *team = &merge->held->join->team;
	Task task;

	if (merge->owes_unmatched_held)
	{
		merge->owes_unmatched_held = false;
		merge->job.rule = RULE_UNMATCHED_HELD;
		return true;
	}
	if (next_job_of_split(merge))
		return true;
	if (!tasks_claim(merge->held, &task))
		return false;

	merge->scratch.end = 0;
	merge->partition = task.partition;
	merge->job = (Job){
		.piles = {team_pile(team, HELD, task.partition), team_pile(team, STREAMED, task.partition)},
		.slice = task.slice,
		.rule = task.rule,
		.skip = merge->held->bits,
	};
	return true;
}

/* Choose how to run the job, and return the state to start it in. */
static MergeState
plan_job(Merge *merge)
{
	JoinCommon *join = merge->held->join;
	Job *job = &merge->job;
	Chain held = pile_total(job->piles[HELD]);
	Chain streamed = pile_total(job->piles[STREAMED]);
	Size share = Min(join_share(join, SHARE_WORKSPACE), (Size) MAX_RUN_ROWS * sizeof(uint64));
	Size whole = held.space + run_size(&join->layouts[HELD], held.nrows);
	double npieces = (double) whole / (double) share;
	bool tracks_streamed = rule_tracks(job->rule, STREAMED) && streamed.nrows > 0;

	if ((streamed.nrows == 0 && !job->rule.keep[HELD]) ||
		(merge->held->spilled && held.nrows == 0 && !job->rule.keep[STREAMED]))
		return MERGE_NEXT_JOB;

	merge->first_piece = true;
	merge->batch_by_batch = false;
	merge->piece_size = Min(whole, share);
	pile_begin(&merge->runs.reader, job->piles[HELD]);

	if (whole <= share || held.nrows == 1)
		return MERGE_NEXT_PIECE;
	if (!tracks_streamed &&
		(job->one_word ||
		 npieces * (double) streamed.space <= SPLIT_COST * (double) (held.space + streamed.space)))
		return MERGE_NEXT_PIECE;
	if (!job->one_word)
	{
		split_job(merge, npieces);
		return MERGE_NEXT_JOB;
	}

	merge->batch_by_batch = true;
	merge->owes_unmatched_held = job->rule.keep[HELD];
	job->rule.keep[HELD] = false;
	batch_reader_begin(&merge->batches, job->piles[STREAMED], &join->layouts[STREAMED], job->skip,
					   job->slice);
	return MERGE_NEXT_BATCH;
}

static MergeState
start_job(Merge *merge)
{
	JoinCommon *join = merge->held->join;
	MemoryContext caller;
	MergeState state;

	if (merge->context == NULL)
	{
		merge->context = budget_context(join->budget.context, "merge");
		merge->runs = (RunReader){.join = join, .context = merge->context};
		batch_reader_init(&merge->batches, &join->budget, merge->context);
	}
	caller = MemoryContextSwitchTo(merge->context);
	state = plan_job(merge);
	MemoryContextSwitchTo(caller);
	return state;
}

/* There is always a first piece, though it may be empty. */
static bool
next_piece(Merge *merge)
{
	Job *job = &merge->job;

	if (!merge->first_piece && !pile_has_more(&merge->runs.reader))
		return false;
	if (merge->held->spilled)
		merge->run = run_reader_next(&merge->runs, merge->piece_size, job->skip);
	else
		merge->run = merge->held->runs[merge->partition];
	merge->first_piece = false;
	merge->position = 0;
	merge->matcher->nclaimed = 0;
	batch_reader_begin(&merge->batches, job->piles[STREAMED], &merge->held->join->layouts[STREAMED],
					   job->skip, job->slice);
	return true;
}

static bool
next_batch(Merge *merge)
{
	JoinCommon *join = merge->held->join;

	/* Once each held row has its only match, further streamed rows can change nothing. */
	if (merge->job.rule.once[HELD] && merge->matcher->nclaimed == merge->run.nrows)
		return false;
	if (!batch_reader_next(&merge->batches, join->batches[STREAMED]))
		return false;
	matcher_begin(merge->matcher, merge->job.rule);
	selection_of_all(&join->keyed, join->batches[STREAMED]->nrows);
	if (merge->batch_by_batch)
		pile_begin(&merge->runs.reader, merge->job.piles[HELD]);
	return true;
}

/* Load the next block of held rows, if any row of the batch still wants one. */
static bool
next_block(Merge *merge)
{
	Selection *open = &merge->held->join->keyed;
	int kept = 0;

	for (int i = 0; i < open->nrows; i++)
		if (!merge->job.rule.once[STREAMED] || !merge->matcher->settled[open->rows[i]])
			open->rows[kept++] = open->rows[i];
	open->nrows = kept;

	if (kept == 0 || !pile_has_more(&merge->runs.reader))
		return false;
	merge->run = run_reader_next(&merge->runs, 0, merge->job.skip);
	return true;
}

static MergeState
find_groups(Merge *merge)
{
	JoinCommon *join = merge->held->join;

	runs_find(&merge->run, 0, &join->layouts[HELD], join->batches[STREAMED]->words, join->keyed,
			  matcher_new_groups(merge->matcher));
	return MERGE_PAIRS;
}

/* Put more result rows in the matcher; false when no task is left. */
bool
merge_next(Merge *merge)
{
	for (;;)
	{
		CHECK_FOR_INTERRUPTS();
		switch (merge->state)
		{
			case MERGE_NEXT_JOB:
				if (!next_job(merge))
					return false;
				merge->state = start_job(merge);
				break;

			case MERGE_NEXT_PIECE:
				merge->state = next_piece(merge) ? MERGE_NEXT_BATCH : MERGE_NEXT_JOB;
				break;

			case MERGE_NEXT_BATCH:
				if (next_batch(merge))
					merge->state = merge->batch_by_batch ? MERGE_NEXT_BLOCK : find_groups(merge);
				else
					merge->state = merge->batch_by_batch ? MERGE_NEXT_JOB : MERGE_UNMATCHED_HELD;
				break;

			case MERGE_NEXT_BLOCK:
				merge->state = next_block(merge) ? find_groups(merge) : MERGE_UNMATCHED_STREAMED;
				break;

			case MERGE_PAIRS:
				if (matcher_next_pairs(merge->matcher))
					return true;
				merge->state = merge->batch_by_batch ? MERGE_NEXT_BLOCK : MERGE_UNMATCHED_STREAMED;
				break;

			case MERGE_UNMATCHED_STREAMED:
				merge->state = MERGE_NEXT_BATCH;
				if (merge->job.rule.keep[STREAMED] && matcher_unmatched_streamed(merge->matcher))
					return true;
				break;

			case MERGE_UNMATCHED_HELD:
				if (merge->job.rule.keep[HELD] &&
					matcher_unmatched_held(merge->matcher, &merge->run, &merge->position))
					return true;
				merge->state = MERGE_NEXT_PIECE;
				break;
		}
	}
}
