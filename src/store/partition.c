/*
 * partition.c
 *	  Packing rows into blocks, by some bits of their words.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"

#include "batch/prefetch.h"
#include "store/partition.h"

#define FIRST_BLOCK_SIZE 512
#define MAX_BLOCK_SIZE ((Size) 64 * 1024)
#define MAX_PARTITION_BITS 10
#define MAX_SLAB_SIZE ((Size) 32 * 1024 * 1024)

/*
 * Larger writes would save a few percent, but Linux gives them fresh pages where
 * it recycles smaller ones.  In a virtual machine that can double a join's time.
 */
#define MAX_WRITE_SIZE ((Size) 32 * 1024)

/* A large one gets huge pages, which the kernel both hands out and takes back far sooner. */
typedef struct Slab
{
	struct Slab *next;
	Size unused;
	char space[FLEXIBLE_ARRAY_MEMBER];
} Slab;

/*
 * The widest split whose buffers fit in "space".  Below about 8 kB a read
 * costs more than it carries, but with little memory a wider split still
 * beats another pass.
 */
int
partition_bits_within(Size space)
{
	int bits = pg_leftmost_one_pos64(Max(space / 8192, 1));

	return Min(Max(bits, 3), MAX_PARTITION_BITS);
}

/* Once it writes to a file, the partitioner stays within "space". */
Partitioner *
partitioner_create(const RowLayout *layout, int capacity, Budget *budget, MemoryContext parent,
				   int skip, int bits, Size space)
{
	MemoryContext context = budget_context(parent, "partitions");
	int npartitions = partition_count(bits);
	Size overhead = sizeof(Partition) + 4 * sizeof(RowBlock);
	Partitioner *partitioner;

	partitioner = MemoryContextAllocZero(context, offsetof(Partitioner, partitions) +
													  npartitions * sizeof(Partition));
	partitioner->layout = layout;
	partitioner->budget = budget;
	partitioner->context = context;
	partitioner->skip = skip;
	partitioner->bits = bits;
	partitioner->max_slab_size = Min(space / 16, MAX_SLAB_SIZE);
	partitioner->writer.capacity = pg_prevpower2_size_t(Min(space / 4, MAX_WRITE_SIZE));
	space -= partitioner->writer.capacity;
	partitioner->block_size = Min(Max(space / npartitions, 2 * overhead) - overhead,
								  MAX_BLOCK_SIZE);
	partitioner->targets = MemoryContextAlloc(context,
											  capacity * (sizeof(char *) + sizeof(uint32)));
	partitioner->sizes = (uint32 *) (partitioner->targets + capacity);
	return partitioner;
}

void
partitioner_destroy(Partitioner *partitioner)
{
	MemoryContextDelete(partitioner->context);
}

/* The partition's blocks in memory, with the size of the newest brought up to date. */
RowBlock *
partition_blocks(Partition *partition)
{
	if (partition->blocks)
		partition->blocks->size = partition->free - partition->blocks->rows;
	return partition->blocks;
}

Size
partition_bytes(const Partition *partition)
{
	return partition->blocks ? partition->closed + (partition->free - partition->blocks->rows) : 0;
}

static uint32
count_rows(const RowLayout *layout, const RowBlock *block)
{
	uint32 nrows = 0;

	for (Size offset = 0; offset < block->size; offset += row_size(layout, block->rows + offset))
		nrows++;
	return nrows;
}

static void
write_block(Partitioner *partitioner, Partition *partition, RowBlock *block, uint32 nrows)
{
	const RowLayout layout = *partitioner->layout;
	const Bloom bloom = partitioner->bloom;

	if (bloom.cells)
		for (const char *row = block->rows, *end = row + block->size; row < end;
			 row += row_size(&layout, row))
			bloom_add(bloom, row_word(row));
	if (nrows > 0)
		spill_write(&partitioner->writer, &partition->chain, block, nrows);
}

static void
forget_blocks(Partition *partition)
{
	*partition = (Partition){.nrows = partition->nrows, .chain = partition->chain};
}

/* Write out the blocks that are in memory, and from now on each one that is full. */
void
partitioner_spill_to(Partitioner *partitioner, SpillFile *file)
{
	partitioner->writer.file = file;
	partitioner->writer.buffer = budget_alloc(partitioner->budget, partitioner->context,
											  partitioner->writer.capacity);

	for (int p = 0; p < partition_count(partitioner->bits); p++)
	{
		Partition *partition = &partitioner->partitions[p];

		for (RowBlock *block = partition_blocks(partition); block; block = block->next)
			write_block(partitioner, partition, block, count_rows(partitioner->layout, block));
		forget_blocks(partition);
	}
	while (partitioner->slabs)
	{
		Slab *slab = partitioner->slabs;

		partitioner->slabs = slab->next;
		pfree(slab);
	}
}

/* Write the partition's one block, and free it unless it is of the usual size and "reuse". */
static void
write_partition(Partitioner *partitioner, Partition *partition, bool reuse)
{
	RowBlock *block = partition_blocks(partition);

	if (block == NULL)
		return;
	write_block(partitioner, partition, block, partition->nrows - partition->chain.nrows);
	partition->free = block->rows;
	if (!reuse || (Size) (partition->end - block->rows) != partitioner->block_size)
	{
		pfree(block);
		forget_blocks(partition);
	}
}

/* Write out everything in memory; adding may go on afterwards. */
void
partitioner_flush(Partitioner *partitioner)
{
	for (int p = 0; p < partition_count(partitioner->bits); p++)
		write_partition(partitioner, &partitioner->partitions[p], false);
	spill_flush(&partitioner->writer);
}

static RowBlock *
cut_from_slab(Partitioner *partitioner, Size space)
{
	Slab *slab = partitioner->slabs;

	if (slab == NULL || slab->unused < space)
	{
		Size size = MAXALIGN_DOWN(Min(partitioner->slab_bytes / 2, partitioner->max_slab_size));
		Slab **place = &partitioner->slabs;

		/* A slab for just one block goes behind the one that may still have room. */
		if (size < Max(MIN_HUGE_ALLOCATION, 16 * space))
		{
			size = space;
			place = slab ? &slab->next : place;
		}
		slab = budget_alloc(partitioner->budget, partitioner->context,
							offsetof(Slab, space) + size);
		*slab = (Slab){*place, size};
		*place = slab;
		partitioner->slab_bytes += size;
	}
	slab->unused -= space;
	return (RowBlock *) (slab->space + slab->unused);
}

/* Make room for a row that does not fit in the partition's newest block. */
static void
make_room(Partitioner *partitioner, Partition *partition, Size size)
{
	Size capacity = Max(partitioner->block_size, size);
	RowBlock *block;

	if (partitioner->writer.file)
	{
		write_partition(partitioner, partition, size <= partitioner->block_size);
		if (partition->blocks)
			return;
		block = budget_alloc(partitioner->budget, partitioner->context, block_space(capacity));
	}
	else
	{
		/* Growing by an eighth bounds the unused space, and keeps small joins small. */
		partition->closed = partition_bytes(partition);
		capacity = Min(capacity, Max(Max(partition->closed / 8, FIRST_BLOCK_SIZE), size));
		block = cut_from_slab(partitioner, block_space(capacity));
	}

	block->next = partition_blocks(partition);
	partition->blocks = block;
	partition->free = block->rows;
	partition->end = block->rows + capacity;
}

/*
 * Space is reserved row by row, then filled column by column.  So when a block
 * is full, the rows reserved so far must be packed before it can be written.
 * Variable rows have been measured.
 */
static pg_attribute_always_inline void
add_rows(Partitioner *partitioner, const Batch *batch, Selection selection, bool variable,
		 bool aside)
{
	const RowLayout *layout = partitioner->layout;
	const uint64 *words = batch->words;
	const int skip = partitioner->skip;
	const int bits = partitioner->bits;
	const Size fixed_size = layout->fixed_size;
	char **targets = partitioner->targets;
	uint32 *sizes = partitioner->sizes;
	Size bytes = 0;
	int packed = 0;

	for (int i = 0; i < selection.nrows; i++)
	{
		uint64 p = aside ? (uint64) partition_aside(bits) :
						   word_bits(words[selection.rows[i]], skip, bits);
		Partition *partition = &partitioner->partitions[p];
		Size size = variable ? sizes[i] : fixed_size;
		bool full = (Size) (partition->end - partition->free) < size;

		if (unlikely(full))
		{
			rows_pack(layout, batch, (Selection){i - packed, selection.rows + packed},
					  targets + packed);
			packed = i;
			make_room(partitioner, partition, size);
		}
		targets[i] = partition->free;
		partition->free += size;
		prefetch_for_write(partition->free + PG_CACHE_LINE_SIZE / 2);
		partition->nrows++;
		bytes += size;

		/* An outsize row must not wait in its buffer, or every partition might hold one. */
		if (unlikely(full) && size > partitioner->block_size && partitioner->writer.file)
		{
			rows_pack(layout, batch, (Selection){1, selection.rows + i}, targets + i);
			packed = i + 1;
			write_partition(partitioner, partition, false);
		}
	}
	rows_pack(layout, batch, (Selection){selection.nrows - packed, selection.rows + packed},
			  targets + packed);
	partitioner->nrows += selection.nrows;
	partitioner->bytes += bytes;
}

/* How many of the selected rows fit in "max_bytes", or one.  This measures variable rows. */
static int
rows_within(Partitioner *partitioner, const Batch *batch, Selection selection, Size max_bytes)
{
	Size bytes = 0;
	int n = 0;

	if (!layout_is_variable(partitioner->layout))
		return (int) Min((Size) selection.nrows, max_bytes / partitioner->layout->fixed_size + 1);
	rows_measure(partitioner->layout, batch, selection, partitioner->sizes);
	while (n < selection.nrows && bytes <= max_bytes)
		bytes += partitioner->sizes[n++];
	return n;
}

/* Add the leading rows, until they have taken about "max_bytes"; returns how many. */
int
partitioner_add_some(Partitioner *partitioner, const Batch *batch, Selection selection, bool aside,
					 Size max_bytes)
{
	bool variable = layout_is_variable(partitioner->layout);

	selection.nrows = rows_within(partitioner, batch, selection, max_bytes);
	if (aside)
		add_rows(partitioner, batch, selection, variable, true);
	else if (variable)
		add_rows(partitioner, batch, selection, true, false);
	else
		add_rows(partitioner, batch, selection, false, false);
	return selection.nrows;
}

void
partitioner_add(Partitioner *partitioner, const Batch *batch, Selection selection)
{
	partitioner_add_some(partitioner, batch, selection, false, SIZE_MAX);
}

void
partitioner_set_aside(Partitioner *partitioner, const Batch *batch, Selection selection)
{
	partitioner_add_some(partitioner, batch, selection, true, SIZE_MAX);
}

static void
absorb_block(Partitioner *partitioner, const RowBlock *block, bool aside)
{
	const RowLayout layout = *partitioner->layout;
	Size size;

	CHECK_FOR_INTERRUPTS();
	for (const char *row = block->rows, *end = row + block->size; row < end; row += size)
	{
		uint64 p = aside ? (uint64) partition_aside(partitioner->bits) :
						   word_bits(row_word(row), partitioner->skip, partitioner->bits);
		Partition *partition = &partitioner->partitions[p];

		size = row_size(&layout, row);
		if (unlikely((Size) (partition->end - partition->free) < size))
			make_room(partitioner, partition, size);
		row_copy(partition->free, row, size);
		partition->free += size;
		partition->nrows++;
	}
}

/* Take over the rows of a partitioner that has them all in memory, and destroy it. */
void
partitioner_absorb(Partitioner *partitioner, Partitioner *narrower)
{
	Assert(narrower->layout == partitioner->layout && !partitioner_is_spilling(narrower));
	for (int p = 0; p < partition_count(narrower->bits); p++)
		for (RowBlock *block = partition_blocks(&narrower->partitions[p]); block;
			 block = block->next)
			absorb_block(partitioner, block, p == partition_aside(narrower->bits));
	partitioner->nrows += narrower->nrows;
	partitioner->bytes += narrower->bytes;
	partitioner_destroy(narrower);
}
