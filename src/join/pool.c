/*
 * pool.c
 *	  Making one held side of the rows that the members of a team have collected.
 *
 * The members go through the phases of team.h together; a late one joins in
 * wherever they are.  Whether the whole side fits in memory is decided by one
 * of them, when all its rows have been seen.
 *
 * The server has a fixed number of shared memory segments.  So a small side
 * goes in the team's own room, and one that can get no segment goes to disk.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/spin.h"
#include "utils/memutils.h"

#include "join/group.h"
#include "join/held.h"

/* The room is reserved for every join in the plan, whether or not it ever runs. */
#define MIN_ROOM ((Size) 16 * 1024)
#define MAX_ROOM ((Size) 512 * 1024)

TeamShape
held_team_shape(int nmembers, Size memory_limit, double estimated_bytes)
{
	double wanted = MIN_ROOM + 2 * estimated_bytes;

	return (TeamShape){.nmembers = nmembers,
					   .bits = held_partition_bits(memory_limit, estimated_bytes),
					   .room = wanted <= MAX_ROOM ? MAXALIGN((Size) wanted) : MIN_ROOM};
}

/* The rows of the largest group that this member has seen in a partition, roughly. */
static uint64
largest_group(Counter **ranked, int nranked, int bits, int partition)
{
	for (int i = 0; i < nranked; i++)
		if (word_bits(ranked[i]->word, 0, bits) == (uint64) partition)
			return ranked[i]->rows;
	return 0;
}

static void
publish_totals(Held *held)
{
	Partitioner *partitioner = held->partitioner;
	TeamShared *shared = held->join->team->shared;
	Size private_bytes = MemoryContextMemAllocated(partitioner->context, false);
	int nranked = 0;
	Counter **ranked = held->group_sizes ? sketch_rank(held->group_sizes, &nranked) : NULL;

	for (int p = 0; p < partition_count(partitioner->bits); p++)
	{
		uint64 largest = largest_group(ranked, nranked, partitioner->bits, p);
		Size bytes = partition_bytes(&partitioner->partitions[p]);

		SpinLockAcquire(&shared->lock);
		shared->partitions[p].nrows += partitioner->partitions[p].nrows;
		shared->partitions[p].bytes += bytes;
		shared->partitions[p].largest_group += largest;
		SpinLockRelease(&shared->lock);
	}

	SpinLockAcquire(&shared->lock);
	shared->build.spilled |= partitioner_is_spilling(partitioner);
	shared->build.has_null_key |= held->has_null_key;
	shared->build.most_private = Max(shared->build.most_private, private_bytes);
	SpinLockRelease(&shared->lock);
}

/*
 * Give each run a place, and return how many areas of which sizes that takes;
 * or zero if the runs cannot be held in memory.
 */
static int
place_runs(const JoinCommon *join, Size *sizes)
{
	TeamShared *shared = join->team->shared;
	Size most_private = shared->build.most_private;
	Size total = 0;
	int last = 0;

	for (int p = 0; p < partition_count(shared->shape.bits); p++)
	{
		PartitionTotals *totals = &shared->partitions[p];
		Size size = held_resident_size(join, totals->nrows, totals->bytes);

		if (sizes[last] > 0 && sizes[last] + size > segment_usual_size(last))
			last++;
		if (last == MAX_SEGMENTS || size > MAX_SEGMENT_SIZE)
			return 0;

		totals->area = last;
		totals->offset = sizes[last];
		sizes[last] += size;
		total += size;
		most_private = Max(most_private, totals->bytes);
	}
	return total + most_private <= join_share(join, SHARE_RESIDENT) ? last + 1 : 0;
}

/* Get shared memory for all the areas, or for none. */
static bool
reserve_areas(TeamShared *shared, const Size *sizes, int nareas)
{
	BuildProgress *build = &shared->build;

	build->in_room = nareas == 1 && sizes[0] <= shared->shape.room;
	build->memory_size = 0;
	for (int area = 0; area < nareas; area++)
	{
		if (!build->in_room && !segments_add(&shared->segments, sizes[area]))
		{
			segments_unmap(&shared->segments);
			segments_clear(&shared->segments);
			return false;
		}
		build->memory_size += sizes[area];
	}
	return true;
}

static char *
map_area(TeamShared *shared, int area)
{
	return shared->build.in_room ? team_room(shared) : segments_map(&shared->segments, area);
}

/* Choose memory or disk, and allocate what the members will share: runs or a Bloom filter. */
static void
arrange(const JoinCommon *join)
{
	TeamShared *shared = join->team->shared;
	Size sizes[MAX_SEGMENTS] = {0};
	int nareas = shared->build.spilled ? 0 : place_runs(join, sizes);

	shared->build.spilled = nareas == 0 || !reserve_areas(shared, sizes, nareas);
	if (!shared->build.spilled)
		return;

	sizes[0] = bloom_size(held_empty_bloom(join));
	if (!reserve_areas(shared, sizes, 1))
	{
		shared->build.in_room = true;
		shared->build.memory_size = bloom_size(bloom_within(shared->shape.room));
	}
	zero_interruptibly(map_area(shared, 0), shared->build.memory_size);
}

/* Take up what was arranged. */
static void
adopt_arrangement(Held *held)
{
	JoinCommon *join = held->join;
	TeamShared *shared = join->team->shared;
	int npartitions = partition_count(shared->shape.bits);

	held->bits = shared->shape.bits;
	held->spilled = shared->build.spilled;
	held->has_null_key = shared->build.has_null_key;
	join->spec.budget->shared = team_size(shared->shape) - shared->shape.room +
								shared->build.memory_size;
	budget_measure(join->spec.budget);

	if (!held->spilled)
		held->runs = join_alloc(join, held->context, npartitions * sizeof(Run));
	for (int p = 0; p < npartitions; p++)
	{
		const PartitionTotals *totals = &shared->partitions[p];

		held->nrows += totals->nrows;
		held->has_large_groups |= totals->largest_group >= LARGE_GROUP / 2;
		if (!held->spilled)
			held->runs[p] = run_at(map_area(shared, totals->area) + totals->offset,
								   &join->layouts[HELD], totals->nrows, held->bits);
	}
}

/* Add this member's Bloom filter, if it has one, to the team's, which may be smaller. */
static void
share_bloom(Held *held)
{
	TeamShared *shared = held->join->team->shared;
	Bloom own = held->bloom;

	held->bloom = bloom_within(shared->build.memory_size);
	held->bloom.cells = (uint64 *) map_area(shared, 0);
	if (own.cells == NULL)
		return;

	Assert(own.bits >= held->bloom.bits);
	for (Size i = 0; i < bloom_size(own) / sizeof(uint64); i++)
	{
		CHECK_FOR_INTERRUPTS();
		__atomic_fetch_or(&held->bloom.cells[i >> (own.bits - held->bloom.bits)], own.cells[i],
						  __ATOMIC_RELAXED);
	}
	pfree(own.cells);
}

/* The block that follows the run of a partition of variable rows. */
static RowBlock *
shared_block(const Held *held, int p)
{
	return (RowBlock *) ((char *) held->runs[p].directory +
						 run_size(&held->join->layouts[HELD], held->runs[p].nrows));
}

/* Fixed-size rows wait, unsorted, in the place of the entries that they will become. */
static void
copy_to_shared_memory(Held *held)
{
	TeamShared *shared = held->join->team->shared;
	bool variable = layout_is_variable(&held->join->layouts[HELD]);

	for (int p = 0; p < partition_count(held->bits); p++)
	{
		Partition *partition = &held->partitioner->partitions[p];
		char *place = variable ? shared_block(held, p)->rows : held->runs[p].entries;
		Size bytes = partition_bytes(partition);

		SpinLockAcquire(&shared->lock);
		place += shared->partitions[p].deposited;
		shared->partitions[p].deposited += bytes;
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
deposit(Held *held)
{
	if (held->spilled)
		held_write_out(held);
	else
		copy_to_shared_memory(held);
	partitioner_destroy(held->partitioner);
	held->partitioner = NULL;
}

static void
sort_partition(Held *held, int p)
{
	JoinCommon *join = held->join;
	bool variable = layout_is_variable(&join->layouts[HELD]);
	Size bytes = join->team->shared->partitions[p].bytes;
	RowBlock *block = variable ? shared_block(held, p) :
								 join_alloc(join, held->context, block_space(bytes));

	block->next = NULL;
	block->size = bytes;
	if (!variable)
		memcpy(block->rows, held->runs[p].entries, bytes);
	groups_build_run(join, &held->runs[p], block);
	if (!variable)
		pfree(block);
}

static void
sort_partitions(Held *held)
{
	TeamShared *shared = held->join->team->shared;

	for (;;)
	{
		int p;

		SpinLockAcquire(&shared->lock);
		p = shared->build.next_to_sort++;
		SpinLockRelease(&shared->lock);
		if (p >= partition_count(held->bits))
			break;
		sort_partition(held, p);
	}
}

/* Go through the remaining phases with the rest of the team. */
void
held_pool(Held *held)
{
	Team *team = held->join->team;

	Assert(team_is_parallel(team));
	if (held->phase == BUILD_COLLECT)
	{
		publish_totals(held);
		if (team_synchronize(team))
			arrange(held->join);
	}
	if (held->phase <= BUILD_ARRANGE)
		team_synchronize(team);

	adopt_arrangement(held);
	if (held->phase == BUILD_COLLECT)
		deposit(held);
	if (held->spilled)
		share_bloom(held);
	if (held->phase <= BUILD_DEPOSIT)
		team_synchronize(team);

	if (held->phase <= BUILD_SORT)
	{
		if (!held->spilled)
			sort_partitions(held);
		team_synchronize(team);
	}
	team_leave_build(team);
}
