/*
 * reload.c
 *	  Reading spilled held rows back as sorted runs.
 */
#include "postgres.h"

#include "join/reload.h"

void
run_reader_release(RunReader *reader)
{
	if (reader->memory)
		pfree(reader->memory);
	reader->memory = NULL;
	reader->capacity = 0;
}

/*
 * Read and sort as many of the remaining blocks as fit in "piece_size" with
 * their run, and at least one if there is one.  This ends the previous run.
 */
Run
run_reader_next(RunReader *reader, Size piece_size, int skip)
{
	const RowLayout *layout = &reader->join->layouts[HELD];
	const BlockLink *next = &reader->reader.link;
	RowBlock *blocks = NULL;
	uint64 nrows = 0;
	Size used = 0;
	Run run;

	piece_size = Max(piece_size, block_space(next->size) + run_size(layout, next->nrows));
	if (piece_size > reader->capacity)
	{
		run_reader_release(reader);
		reader->memory = budget_alloc(&reader->join->budget, reader->context, piece_size);
		reader->capacity = piece_size;
	}

	while (pile_has_more(&reader->reader) && nrows + next->nrows <= MAX_RUN_ROWS &&
		   used + block_space(next->size) + run_size(layout, nrows + next->nrows) <= piece_size)
	{
		RowBlock *block = (RowBlock *) (reader->memory + used);

		used += block_space(next->size);
		nrows += next->nrows;
		pile_read(&reader->reader, block);
		block->next = blocks;
		blocks = block;
	}

	run = run_at(reader->memory + used, layout, nrows, skip);
	run_sort(&run, layout, blocks);
	return run;
}
