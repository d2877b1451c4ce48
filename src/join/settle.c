/*
 * settle.c
 *	  Putting a serial join's collected rows in their place: a dense array,
 *	  sorted runs or the disk.  For a parallel join, see pool.c.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "join/group.h"
#include "join/held.h"

/* An array may be this much larger than the runs, since its gaps cost only their zeroing. */
#define MAX_DENSE_OVERHEAD 4

static bool
fits(const Held *held, Size size)
{
	return size + MemoryContextMemAllocated(held->context, true) <=
		   join_share(held->join, SHARE_RESIDENT);
}

/* Whether the keys are unique shows only as the array is filled. */
static bool
may_be_dense(const Held *held, const Partition *aside)
{
	const RowLayout *layout = &held->join->layouts[HELD];
	uint64 nkeyed = held->nrows - aside->nrows;
	KeyRange range = held->key_range;
	Size size = dense_size(layout, range);

	if (size == 0 || size > MAX_DENSE_OVERHEAD * run_size(layout, nkeyed) ||
		(!held_needs_only_keys(held) && nkeyed - 1 > (uint64) (range.most - range.least)))
		return false;

	/* Rows on disk can come back only if the array is to be all there is of them. */
	if (held->spilled && (layout_is_variable(layout) || aside->nrows > 0))
		return false;
	return aside->nrows <= MAX_RUN_ROWS &&
		   fits(held, size + run_size(layout, aside->nrows) +
						  (held->spilled ? held->partitioner->block_size : 0));
}

/* Returns false on a repeated key. */
static bool
add_partition(Held *held, const Run *array, int p)
{
	const JoinCommon *join = held->join;
	BlockScan scan = {.budget = join->spec.budget, .context = held->context};
	RowBlock *blocks = partition_blocks(&held->partitioner->partitions[p]);
	bool unique = true;

	if (held->spilled)
		pile_begin(&scan.reader, team_pile(join->team, HELD, p));
	while (unique && (blocks || (blocks = block_scan_next(&scan)) != NULL))
	{
		unique = dense_add(array, &join->layouts[HELD], held->key_range.least, blocks,
						   held_needs_only_keys(held));
		blocks = NULL;
	}
	block_scan_release(&scan);
	return unique;
}

/* Let go of the file, the Bloom filter, and the team that was formed for their partitions. */
static void
leave_disk(Held *held)
{
	Team *team = held->join->team;

	held->freed_disk = team_own_file(team, HELD)->size;
	team_release(team);
	pfree(team->shared);
	team_detach(team);
	pfree(held->bloom.cells);
	held->bloom = (Bloom){0};
	held->spilled = false;
}

/*
 * Returns false, having changed nothing, if the rows do not make one.  An array
 * takes a fraction of the memory of runs, so it may fit though they have spilled.
 */
static bool
build_dense_array(Held *held)
{
	const JoinCommon *join = held->join;
	const RowLayout *layout = &join->layouts[HELD];
	Partition *aside = &held->partitioner->partitions[partition_aside(held->bits)];
	Size aside_size = run_size(layout, aside->nrows);
	char *memory;
	Run array;

	if (!may_be_dense(held, aside))
		return false;
	memory = join_alloc(join, held->context, aside_size + dense_size(layout, held->key_range));
	array = dense_at(memory + aside_size, layout, held->key_range);
	for (int p = 0; p < partition_aside(held->bits); p++)
		if (!add_partition(held, &array, p))
		{
			pfree(memory);
			return false;
		}

	if (held->spilled)
		leave_disk(held);
	held->bits = 0;
	held->runs = join_alloc(join, held->context, partition_count(0) * sizeof(Run));
	held->runs[0] = array;
	held->runs[partition_aside(0)] = run_at(memory, layout, aside->nrows, 0);
	run_sort(&held->runs[partition_aside(0)], layout, partition_blocks(aside));
	return true;
}

/* The memory for all the runs, or zero if they cannot be held. */
static Size
size_of_runs(const Held *held)
{
	const Partitioner *partitioner = held->partitioner;
	Size total = 0;

	for (int p = 0; p < partition_count(held->bits); p++)
	{
		if (partitioner->partitions[p].nrows > MAX_RUN_ROWS)
			return 0;
		total += run_size(&held->join->layouts[HELD], partitioner->partitions[p].nrows);
	}
	return fits(held, total) ? total : 0;
}

/* Returns false if they do not fit.  They share one allocation, which can have huge pages. */
static bool
build_runs(Held *held)
{
	const JoinCommon *join = held->join;
	const RowLayout *layout = &join->layouts[HELD];
	Size size = size_of_runs(held);
	char *memory;

	if (size == 0)
		return false;
	memory = join_alloc(join, held->context, size);
	held->runs = join_alloc(join, held->context, partition_count(held->bits) * sizeof(Run));
	for (int p = 0; p < partition_count(held->bits); p++)
	{
		Partition *partition = &held->partitioner->partitions[p];

		held->runs[p] = run_at(memory, layout, partition->nrows, held->bits);
		groups_build_run(join, &held->runs[p], partition_blocks(partition));
		memory += run_size(layout, partition->nrows);
	}
	return true;
}

void
held_settle(Held *held)
{
	held->bits = held->partitioner->bits;
	held->nrows = held->partitioner->nrows;
	held->spilled = partitioner_is_spilling(held->partitioner);
	if (held->spilled)
		held_write_out(held);

	held->is_dense = build_dense_array(held);
	if (!held->is_dense && !held->spilled && !build_runs(held))
	{
		held->spilled = true;
		held_write_out(held);
	}
	held_form_serial_team(held, held->bits);

	/* A run of variable rows points into their blocks. */
	if (held->spilled || !layout_is_variable(&held->join->layouts[HELD]))
		partitioner_destroy(held->partitioner);
	held->partitioner = NULL;
}

/* Rows on disk are never marked, so only resident ones need this. */
void
held_clear_matches(Held *held)
{
	for (int p = 0; !held->spilled && p < partition_count(held->bits); p++)
		run_clear_matches(&held->runs[p], &held->join->layouts[HELD]);
}
