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
fits_beside_blocks(const Held *held, Size size)
{
	return size + MemoryContextMemAllocated(held->partitioner->context, false) <=
		   join_share(held->join, SHARE_RESIDENT);
}

/* Whether the keys are unique shows only as the array is filled. */
static bool
may_be_dense(const Held *held, uint64 nkeyed, Size aside_size)
{
	const RowLayout *layout = &held->join->layouts[HELD];
	KeyRange range = held->key_range;
	Size size = dense_size(layout, range);

	return !partitioner_is_spilling(held->partitioner) &&
		   size <= MAX_DENSE_OVERHEAD * run_size(layout, nkeyed) &&
		   (held_needs_only_keys(held) || nkeyed - 1 <= (uint64) (range.most - range.least)) &&
		   fits_beside_blocks(held, size + aside_size);
}

/* Returns false, having changed nothing, if the rows do not make one. */
static bool
build_dense_array(Held *held)
{
	const JoinCommon *join = held->join;
	const RowLayout *layout = &join->layouts[HELD];
	Partitioner *partitioner = held->partitioner;
	Partition *aside = &partitioner->partitions[partition_aside(partitioner->bits)];
	Size aside_size = run_size(layout, aside->nrows);
	char *memory;
	Run array;

	if (aside->nrows > MAX_RUN_ROWS || !may_be_dense(held, held->nrows - aside->nrows, aside_size))
		return false;
	memory = join_alloc(join, held->context, aside_size + dense_size(layout, held->key_range));
	array = dense_at(memory + aside_size, layout, held->key_range);
	for (Partition *partition = partitioner->partitions; partition < aside; partition++)
		if (!dense_add(&array, layout, held->key_range.least, partition_blocks(partition),
					   held_needs_only_keys(held)))
		{
			pfree(memory);
			return false;
		}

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

	if (partitioner_is_spilling(partitioner))
		return 0;
	for (int p = 0; p < partition_count(held->bits); p++)
	{
		if (partitioner->partitions[p].nrows > MAX_RUN_ROWS)
			return 0;
		total += run_size(&held->join->layouts[HELD], partitioner->partitions[p].nrows);
	}
	return fits_beside_blocks(held, total) ? total : 0;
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
	held->is_dense = build_dense_array(held);
	held->spilled = !held->is_dense && !build_runs(held);
	held_form_serial_team(held, held->bits);
	if (held->spilled)
		held_write_out(held);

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
