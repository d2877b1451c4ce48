/*
 * job.c
 *	  Cutting a member's tasks into jobs that can be merged within its memory.
 *
 * If a task's held rows do not fit, they are taken a piece at a time, or else
 * both sides are partitioned again on further bits, whichever reads less.  The
 * commonest held word is then set aside, which guarantees progress.
 *
 * Between pieces, a bit for each streamed row may have to say whether it has
 * matched.  If even those do not fit, the streamed rows are taken in slices.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "join/job.h"

#define MAX_REPARTITION_BITS 6
#define MAX_SKIP 56

/* Writing rows and reading them back costs about as much as this many readings. */
#define REPARTITION_COST 3

typedef struct Repartition
{
	Job parent;
	int bits;
	int next;
	Chain chains[FLEXIBLE_ARRAY_MEMBER][NUM_SIDES];
} Repartition;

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
add_batch(Partitioner *partitioner, const Batch *batch, uint64 word_aside)
{
	RowIndex rows[2][MAX_BATCH_ROWS];
	Selection spread = {0, rows[0]};
	Selection aside = {0, rows[1]};

	for (int row = 0; row < batch->nrows; row++)
	{
		Selection *selection = batch->words[row] == word_aside ? &aside : &spread;

		selection->rows[selection->nrows++] = row;
	}
	partitioner_add(partitioner, batch, spread);
	partitioner_set_aside(partitioner, batch, aside);
}

/* The held side goes first, and chooses the word to set aside. */
static void
repartition_side(Jobs *jobs, Repartition *parts, Side side, uint64 *word_aside)
{
	const JoinCommon *join = jobs->held->join;
	const Job *job = &parts->parent;
	Partitioner *partitioner = partitioner_create(&join->layouts[side], join->capacity,
												  join->spec.budget, jobs->context, job->skip,
												  parts->bits,
												  join_share(join, SHARE_WORKSPACE) / 2);
	MemoryContext caller = MemoryContextSwitchTo(partitioner->context);
	Batch *batch = common_create_batch(join, side, stored_columns(join, side));

	MemoryContextSwitchTo(caller);
	partitioner_spill_to(partitioner, &jobs->file);
	batch_reader_begin(jobs->batches, job->piles[side], &join->layouts[side], job->skip,
					   side == STREAMED ? job->slice : ALL_ROWS);
	while (batch_reader_next(jobs->batches, batch))
	{
		if (side == HELD && partitioner->nrows == 0)
			*word_aside = majority_word(batch);
		add_batch(partitioner, batch, *word_aside);
	}

	partitioner_flush(partitioner);
	for (int p = 0; p < partition_count(parts->bits); p++)
		parts->chains[p][side] = partitioner->partitions[p].chain;
	partitioner_destroy(partitioner);
}

static void
repartition(Jobs *jobs, const Job *job, double npieces)
{
	const JoinCommon *join = jobs->held->join;
	int bits = (int) pg_ceil_log2_64((uint64) (2 * npieces));
	uint64 word_aside = 0;
	Repartition *parts;
	MemoryContext caller;

	bits = Min(bits, partition_bits_within(join_share(join, SHARE_WORKSPACE)));
	bits = Min(bits, Min(MAX_REPARTITION_BITS, MAX_SKIP - job->skip));
	parts = join_alloc(join, jobs->context,
					   offsetof(Repartition, chains) +
						   partition_count(bits) * sizeof(parts->chains[0]));
	*parts = (Repartition){.parent = *job, .bits = bits};
	for (Side side = HELD; side < NUM_SIDES; side++)
		repartition_side(jobs, parts, side, &word_aside);

	caller = MemoryContextSwitchTo(jobs->context);
	jobs->repartitions = lappend(jobs->repartitions, parts);
	MemoryContextSwitchTo(caller);
}

static bool
next_part(Jobs *jobs, Job *job)
{
	while (jobs->repartitions)
	{
		Repartition *parts = llast(jobs->repartitions);
		int p = parts->next++;

		if (p < partition_count(parts->bits))
		{
			*job = (Job){
				.partition = parts->parent.partition,
				.piles = {{1, &jobs->file, &parts->chains[p][HELD]},
						  {1, &jobs->file, &parts->chains[p][STREAMED]}},
				.slice = ALL_ROWS,
				.rule = parts->parent.rule,
				.skip = parts->parent.skip + parts->bits,
				.one_word = p == partition_aside(parts->bits),
			};
			return true;
		}
		jobs->repartitions = list_delete_last(jobs->repartitions);
		pfree(parts);
	}
	return false;
}

static bool
next_task(Jobs *jobs, Job *job)
{
	Held *held = jobs->held;
	Task task;

	if (!tasks_claim(held, &task))
		return false;
	jobs->file.end = 0;
	*job = (Job){
		.partition = task.partition,
		.piles = {team_pile(held->join->team, HELD, task.partition),
				  team_pile(held->join->team, STREAMED, task.partition)},
		.slice = task.slice,
		.rule = task.rule,
		.skip = held->bits,
		.one_word = task.partition == partition_aside(held->bits),
	};
	return true;
}

/* Make room for a bit for each streamed row, and return how many slices that takes. */
static int
plan_settled_bits(Job *job, uint64 nstreamed)
{
	uint64 bytes = nstreamed / job->slice.count / BITS_PER_BYTE + 1;
	uint64 nslices = bytes / (job->piece_size / 8) + 1;

	job->settled_size = bytes / nslices + 2;
	job->piece_size -= job->settled_size;
	return (int) nslices;
}

/* Size the job's pieces, and return how many slices to run it in; or dispose of it and return 0. */
static int
plan_job(Jobs *jobs, Job *job)
{
	const JoinCommon *join = jobs->held->join;
	Chain held = pile_total(job->piles[HELD]);
	Chain streamed = pile_total(job->piles[STREAMED]);
	Size share = Min(join_share(join, SHARE_WORKSPACE), (Size) MAX_RUN_ROWS * sizeof(uint64));
	Size whole = held.space + run_size(&join->layouts[HELD], held.nrows);
	double npieces = (double) whole / (double) share;

	if ((streamed.nrows == 0 && !job->rule.keep[HELD]) ||
		(jobs->held->spilled && held.nrows == 0 && !job->rule.keep[STREAMED]))
		return 0;

	job->piece_size = Min(whole, share);
	if (whole <= share || held.nrows == 1)
		return 1;
	if (!job->one_word && npieces * (double) streamed.space >
							  REPARTITION_COST * (double) (held.space + streamed.space))
	{
		piece_reader_release(jobs->pieces);
		repartition(jobs, job, npieces);
		return 0;
	}
	return rule_tracks(job->rule, STREAMED) ? plan_settled_bits(job, streamed.nrows) : 1;
}

/* Returns false when no task is left. */
bool
jobs_next(Jobs *jobs, Job *job)
{
	while (jobs->next_slice == slice_count(jobs->whole.rule, jobs->nslices))
	{
		CHECK_FOR_INTERRUPTS();
		if (!next_part(jobs, &jobs->whole) && !next_task(jobs, &jobs->whole))
			return false;
		jobs->nslices = plan_job(jobs, &jobs->whole);
		jobs->next_slice = 0;
	}

	*job = jobs->whole;
	slice_work(&job->slice, &job->rule, jobs->next_slice++, jobs->nslices);
	return true;
}
