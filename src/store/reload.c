/*
 * reload.c
 *	  Reading spilled rows back as batches.
 */
#include "postgres.h"

#include "store/reload.h"

/* A block is sorted on this many bits, so that its rows visit a table in order. */
#define ORDER_BITS 8

/* The reader's buffers, one block and a pointer for each of its rows, go in "context". */
void
batch_reader_init(BatchReader *reader, Budget *budget, MemoryContext context)
{
	*reader = (BatchReader){.scan = {.budget = budget, .context = context}};
}

/* The rows' words all share their first "skip" bits. */
void
batch_reader_begin(BatchReader *reader, Pile pile, const RowLayout *layout, int skip, Slice slice)
{
	pile_begin(&reader->scan.reader, pile);
	reader->layout = layout;
	reader->skip = skip;
	reader->slice = slice;
	reader->until_slice = slice.index;
	reader->nrows = reader->position = 0;
}

/* List the block's rows that are in the slice, by counting sort. */
static pg_attribute_always_inline void
order_block(BatchReader *reader, RowBlock *block, bool sliced)
{
	const RowLayout layout = *reader->layout;
	const int skip = reader->skip;
	char *end = block->rows + block->size;
	char **rows = reader->rows;
	uint32 starts[1 << ORDER_BITS] = {0};
	uint32 total = 0;

	for (int pass = 0; pass < 2; pass++)
	{
		int until_slice = reader->until_slice;

		for (char *row = block->rows; row < end; row += row_size(&layout, row))
		{
			uint32 *start = &starts[word_bits(row_word(row), skip, ORDER_BITS)];

			if (sliced && until_slice-- > 0)
				continue;
			until_slice = reader->slice.count - 1;
			if (pass == 0)
				++*start;
			else
				rows[--*start] = row;
		}

		if (pass == 0)
			for (int bucket = 0; bucket < 1 << ORDER_BITS; bucket++)
				starts[bucket] = total += starts[bucket];
		else
			reader->until_slice = until_slice;
	}
	reader->nrows = total;
	reader->position = 0;
}

/* Unpack the next rows, which stay valid until the next call; false at the end. */
bool
batch_reader_next(BatchReader *reader, Batch *batch)
{
	int nrows;

	while (reader->position == reader->nrows)
	{
		uint32 block_rows = reader->scan.reader.link.nrows;
		RowBlock *block = block_scan_next(&reader->scan);

		if (block == NULL)
			return false;
		if (block_rows > reader->capacity)
		{
			if (reader->rows)
				pfree(reader->rows);
			reader->rows = budget_alloc(reader->scan.budget, reader->scan.context,
										block_rows * sizeof(char *));
			reader->capacity = block_rows;
		}
		if (reader->slice.count > 1)
			order_block(reader, block, true);
		else
			order_block(reader, block, false);
	}

	nrows = (int) Min(reader->nrows - reader->position, (uint32) batch->capacity);
	rows_unpack(reader->layout, reader->rows + reader->position, nrows, batch);
	reader->position += nrows;
	return true;
}
