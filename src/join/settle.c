/*
 * settle.c
 *	  Putting a serial join's collected rows in their place: sorted runs, or the
 *	  disk.  For a parallel join, see pool.c.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "join/group.h"
#include "join/held.h"

/* The memory for all the runs, or zero if they cannot be held. */
static Size
size_of_runs(const Held *held)
{
	const Partitioner *partitioner = held->partitioner;
	Size room = join_share(held->join, SHARE_RESIDENT);
	Size total = 0;

	if (partitioner_is_spilling(partitioner))
		return 0;
	for (int p = 0; p < partition_count(held->bits); p++)
	{
		if (partitioner->partitions[p].nrows > MAX_RUN_ROWS)
			return 0;
		total += run_size(&held->join->layouts[HELD], partitioner->partitions[p].nrows);
	}
	return total + MemoryContextMemAllocated(partitioner->context, false) <= room ? total : 0;
}

/* They are cut from one allocation, which can then have huge pages. */
static void
build_runs(Held *held, Size size)
{
	const JoinCommon *join = held->join;
	const RowLayout *layout = &join->layouts[HELD];
	char *memory = join_alloc(join, held->context, size);

	held->runs = join_alloc(join, held->context, partition_count(held->bits) * sizeof(Run));
	for (int p = 0; p < partition_count(held->bits); p++)
	{
		Partition *partition = &held->partitioner->partitions[p];

		held->runs[p] = run_at(memory, layout, partition->nrows, held->bits);
		groups_build_run(join, &held->runs[p], partition_blocks(partition));
		memory += run_size(layout, partition->nrows);
	}
}

void
held_settle(Held *held)
{
	Size size;

	held_form_serial_team(held);
	held->bits = held->partitioner->bits;
	held->nrows = held->partitioner->nrows;
	size = size_of_runs(held);
	held->spilled = size == 0;
	if (held->spilled)
		held_write_out(held);
	else
		build_runs(held, size);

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
