/*
 * partition.h
 *	  Packing rows into blocks, by some bits of their words.
 *
 * After the 2^bits partitions comes one more, for rows that the caller sets
 * aside: those with NULL keys, or those of one overwhelming word.
 */
#ifndef SKEWJOIN_PARTITION_H
#define SKEWJOIN_PARTITION_H

#include "store/budget.h"
#include "batch/bloom.h"
#include "store/spill.h"

typedef struct Partition
{
	char *free; /* the unused part of the newest block */
	char *end;
	uint64 nrows;	  /* in all blocks, written or not */
	RowBlock *blocks; /* in memory, newest first */
	Size closed;	  /* bytes of rows in the blocks behind the newest */
	Chain chain;	  /* on disk */
} Partition;

typedef struct Partitioner
{
	const RowLayout *layout;
	Budget *budget;
	MemoryContext context;
	int skip;
	int bits;
	Size block_size;
	SpillWriter writer; /* full blocks go here; until it has a file, they stay in memory */
	Bloom bloom;		/* if it has cells, learns the words that are written */
	struct Slab *slabs; /* until there is a file, blocks are cut from the first of these */
	Size slab_bytes;
	Size max_slab_size;
	uint64 nrows;
	Size bytes;
	char **targets; /* for one batch */
	uint32 *sizes;
	Partition partitions[FLEXIBLE_ARRAY_MEMBER];
} Partitioner;

extern int partition_bits_within(Size space);
extern Partitioner *partitioner_create(const RowLayout *layout, int capacity, Budget *budget,
									   MemoryContext parent, int skip, int bits, Size space);
extern void partitioner_spill_to(Partitioner *partitioner, SpillFile *file);
extern void partitioner_add(Partitioner *partitioner, const Batch *batch, Selection selection);
extern void partitioner_set_aside(Partitioner *partitioner, const Batch *batch,
								  Selection selection);
extern int partitioner_add_some(Partitioner *partitioner, const Batch *batch, Selection selection,
								bool aside, Size max_bytes);
extern void partitioner_absorb(Partitioner *partitioner, Partitioner *narrower);
extern void partitioner_flush(Partitioner *partitioner);
extern void partitioner_destroy(Partitioner *partitioner);
extern RowBlock *partition_blocks(Partition *partition);
extern Size partition_bytes(const Partition *partition);

static inline bool
partitioner_is_spilling(const Partitioner *partitioner)
{
	return partitioner->writer.file != NULL;
}

static inline int
partition_count(int bits)
{
	return (1 << bits) + 1;
}

static inline int
partition_aside(int bits)
{
	return 1 << bits;
}

#endif /* SKEWJOIN_PARTITION_H */
