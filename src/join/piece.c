/*
 * piece.c
 *	  Reading a pile of held rows back as sorted runs, a piece at a time.
 */
#include "postgres.h"

#include "join/group.h"
#include "join/piece.h"

void
piece_reader_release(PieceReader *reader)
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
piece_reader_next(PieceReader *reader, Size piece_size, int skip)
{
	const RowLayout *layout = &reader->join->layouts[HELD];
	const BlockLink *next = &reader->pile.link;
	RowBlock *blocks = NULL;
	uint64 nrows = 0;
	Size used = 0;
	Run run;

	piece_size = Max(piece_size, block_space(next->size) + run_size(layout, next->nrows));
	if (piece_size > reader->capacity)
	{
		piece_reader_release(reader);
		reader->memory = join_alloc(reader->join, reader->context, piece_size);
		reader->capacity = piece_size;
	}

	while (pile_has_more(&reader->pile) && nrows + next->nrows <= MAX_RUN_ROWS &&
		   used + block_space(next->size) + run_size(layout, nrows + next->nrows) <= piece_size)
	{
		RowBlock *block = (RowBlock *) (reader->memory + used);

		used += block_space(next->size);
		nrows += next->nrows;
		pile_read(&reader->pile, block);
		block->next = blocks;
		blocks = block;
	}

	run = run_at(reader->memory + used, layout, nrows, skip);
	groups_build_run(reader->join, &run, blocks);
	return run;
}
