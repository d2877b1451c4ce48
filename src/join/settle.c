/*
 * settle.c
 *	  Putting the collected held rows in their place: sorted runs, or the disk.
 *
 * Whether the whole side fits in memory is decided here, when all its rows have
 * been seen.  In parallel the members go through the phases of team.h together.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/spin.h"
#include "utils/memutils.h"

#include "join/held.h"

static void
publish_totals(Held *held)
{
	Partitioner *partitioner = held->partitioner;
	TeamShared *shared = held->join->team.shared;
	Size private_bytes = MemoryContextMemAllocated(partitioner->context, false);
	Counter **groups = NULL;
	int ngroups = 0;

	if (held->group_sizes)
		groups = sketch_rank(held->group_sizes, &ngroups);

	for (int p = 0; p < partition_count(partitioner->bits); p++)
	{
		int g = 0;

		while (g < ngroups && word_bits(groups[g]->word, 0, partitioner->bits) != (uint64) p)
			g++;

		SpinLockAcquire(&shared->lock);
		shared->partitions[p].nrows += partitioner->partitions[p].nrows;
		shared->partitions[p].bytes += partition_bytes(&partitioner->partitions[p]);
		shared->partitions[p].largest_group += g < ngroups ? groups[g]->rows : 0;
		shared->build.spilled |= partitioner->writer.file != NULL;
		shared->build.most_private = Max(shared->build.most_private, private_bytes);
		SpinLockRelease(&shared->lock);
	}
}

/*
 * Give each run a place, and return how many segments of which sizes that
 * takes; or zero if the runs cannot be held in memory.
 */
static int
place_runs(JoinCommon *join, Size *sizes)
{
	TeamShared *shared = join->team.shared;
	bool parallel = team_is_parallel(&join->team);
	Size most_private = shared->build.most_private;
	Size total = 0;
	int last = 0;

	for (int p = 0; p < partition_count(shared->bits); p++)
	{
		PartitionTotals *totals = &shared->partitions[p];
		Size size = held_resident_size(join, totals->nrows, totals->bytes);

		if (parallel && sizes[last] > 0 && sizes[last] + size > segment_usual_size(last))
			last++;
		if (totals->nrows > MAX_RUN_ROWS || last == MAX_SEGMENTS ||
			(parallel && size > MAX_SEGMENT_SIZE))
			return 0;

		totals->segment = last;
		totals->offset = sizes[last];
		sizes[last] += size;
		total += size;
		most_private = Max(most_private, totals->bytes);
	}
	return total + most_private <= join_share(join, SHARE_RESIDENT) ? last + 1 : 0;
}

/* Choose memory or disk, and allocate what the members will share: the runs or the filter. */
static void
arrange(JoinCommon *join)
{
	TeamShared *shared = join->team.shared;
	BuildProgress *build = &shared->build;
	Size sizes[MAX_SEGMENTS] = {0};
	int nsegments = build->spilled ? 0 : place_runs(join, sizes);

	build->spilled = nsegments == 0;
	if (build->spilled)
		sizes[nsegments++] = bloom_size(held_empty_filter(join));
	for (int number = 0; number < nsegments; number++)
		build->memory_size += sizes[number];
	if (!team_is_parallel(&join->team))
		return;

	for (int number = 0; number < nsegments; number++)
		segments_add(&shared->segments, sizes[number]);
	if (build->spilled)
		zero_interruptibly(segments_map(&shared->segments, 0), sizes[0]);
}

/* Take up what was arranged. */
static void
map(Held *held)
{
	JoinCommon *join = held->join;
	TeamShared *shared = join->team.shared;
	int npartitions = partition_count(shared->bits);
	char *memory = NULL;

	held->bits = shared->bits;
	held->spilled = shared->build.spilled;
	for (int p = 0; p < npartitions; p++)
	{
		held->nrows += shared->partitions[p].nrows;
		held->has_large_groups |= shared->partitions[p].largest_group >= LARGE_GROUP / 2;
	}

	if (team_is_parallel(&join->team))
	{
		join->budget.shared = team_size(shared->nmembers, shared->bits) + shared->build.memory_size;
		budget_measure(&join->budget);
	}
	else if (!held->spilled)
		memory = budget_alloc(&join->budget, held->context, shared->build.memory_size);
	if (held->spilled)
		return;

	held->runs = budget_alloc(&join->budget, held->context, npartitions * sizeof(Run));
	for (int p = 0; p < npartitions; p++)
	{
		const PartitionTotals *totals = &shared->partitions[p];

		if (team_is_parallel(&join->team))
			memory = segments_map(&shared->segments, totals->segment);
		held->runs[p] = run_at(memory + totals->offset, &join->layouts[HELD], totals->nrows,
							   shared->bits);
	}
}

static void
deposit_on_disk(Held *held)
{
	Team *team = &held->join->team;

	if (held->partitioner->writer.file == NULL)
		held_start_spilling(held);
	partitioner_flush(held->partitioner);
	for (int p = 0; p < partition_count(held->bits); p++)
		team_pile(team, HELD, p).chains[team->member] = held->partitioner->partitions[p].chain;
}

/* Pool this member's filter, if it has one, with the others'. */
static void
share_filter(Held *held)
{
	Team *team = &held->join->team;
	uint64 *own = held->filter.cells;

	held->filter = held_empty_filter(held->join);
	held->filter.cells = (uint64 *) segments_map(&team->shared->segments, 0);
	if (own == NULL)
		return;
	for (Size i = 0; i < bloom_size(held->filter) / sizeof(uint64); i++)
	{
		CHECK_FOR_INTERRUPTS();
		__atomic_fetch_or(&held->filter.cells[i], own[i], __ATOMIC_RELAXED);
	}
	pfree(own);
}

/* The block that follows the run of a partition of variable rows, in shared memory. */
static RowBlock *
shared_block(const Held *held, int p)
{
	return (RowBlock *) ((char *) held->runs[p].directory +
						 run_size(&held->join->layouts[HELD], held->runs[p].nrows));
}

/* Fixed-size rows wait, unsorted, in the place of the entries that they will become. */
static void
deposit_in_shared_memory(Held *held)
{
	TeamShared *shared = held->join->team.shared;
	bool variable = layout_is_variable(&held->join->layouts[HELD]);

	for (int p = 0; p < partition_count(held->bits); p++)
	{
		Partition *partition = &held->partitioner->partitions[p];
		char *place = variable ? shared_block(held, p)->rows : held->runs[p].entries;

		SpinLockAcquire(&shared->lock);
		place += shared->partitions[p].deposited;
		shared->partitions[p].deposited += partition_bytes(partition);
		SpinLockRelease(&shared->lock);

		for (RowBlock *block = partition_blocks(partition); block; block = block->next)
		{
			CHECK_FOR_INTERRUPTS();
			memcpy(place, block->rows, block->size);
			place += block->size;
		}
	}
}

static void
sort_shared_partitions(Held *held)
{
	JoinCommon *join = held->join;
	TeamShared *shared = join->team.shared;
	bool variable = layout_is_variable(&join->layouts[HELD]);

	for (;;)
	{
		RowBlock *block;
		Size bytes;
		int p;

		SpinLockAcquire(&shared->lock);
		p = shared->build.next_to_sort++;
		SpinLockRelease(&shared->lock);
		if (p >= partition_count(held->bits))
			break;

		bytes = shared->partitions[p].bytes;
		block = variable ? shared_block(held, p) :
						   budget_alloc(&join->budget, held->context, block_space(bytes));
		block->next = NULL;
		block->size = bytes;
		if (!variable)
			memcpy(block->rows, held->runs[p].entries, bytes);
		run_sort(&held->runs[p], &join->layouts[HELD], block);
		if (!variable)
			pfree(block);
	}
}

/* Move this member's blocks to their place.  A serial join sorts straight from them. */
static void
deposit(Held *held)
{
	const RowLayout *layout = &held->join->layouts[HELD];

	if (held->spilled)
		deposit_on_disk(held);
	else if (team_is_parallel(&held->join->team))
		deposit_in_shared_memory(held);
	else
	{
		for (int p = 0; p < partition_count(held->bits); p++)
			run_sort(&held->runs[p], layout, partition_blocks(&held->partitioner->partitions[p]));
		if (layout_is_variable(layout))
			return;
	}
	partitioner_destroy(held->partitioner);
}

/* Go through the remaining phases with the rest of the team. */
void
held_finish(Held *held)
{
	Team *team = &held->join->team;
	bool parallel = team_is_parallel(team);

	if (held->phase == BUILD_COLLECT)
	{
		held_form_serial_team(held);
		publish_totals(held);
		if (team_synchronize(team))
			arrange(held->join);
	}
	if (held->phase <= BUILD_ARRANGE)
		team_synchronize(team);

	map(held);
	if (held->phase == BUILD_COLLECT)
		deposit(held);
	if (parallel && held->spilled)
		share_filter(held);
	if (held->phase <= BUILD_DEPOSIT)
		team_synchronize(team);

	if (held->phase <= BUILD_SORT)
	{
		if (parallel && !held->spilled)
			sort_shared_partitions(held);
		team_synchronize(team);
	}
	team_leave_build(team);
}

/* Rows on disk are never marked, so only resident ones need this. */
void
held_clear_matches(Held *held)
{
	for (int p = 0; !held->spilled && p < partition_count(held->bits); p++)
		run_clear_matches(&held->runs[p], &held->join->layouts[HELD]);
}
