/*
 * spill.c
 *	  Chains of blocks in temporary files.
 *
 * The files are used directly because BufFile reads and writes only 8 kB at
 * a time.  They still obey temp_file_limit and temp_tablespaces, and
 * are removed on error.
 */
#include "postgres.h"

#include <fcntl.h>

#include "commands/tablespace.h"
#include "executor/instrument.h"
#include "miscadmin.h"
#include "utils/wait_event.h"

#include "store/budget.h"
#include "store/spill.h"

StaticAssertDecl(offsetof(RowBlock, rows) == offsetof(RowBlock, previous) + sizeof(BlockLink),
				 "a block's image must be contiguous");

/* For EXPLAIN (BUFFERS): the pages that start in a range, so that adjacent ranges add up. */
static int64
pages_in(uint64 offset, int length)
{
	return (int64) ((offset + length + BLCKSZ - 1) / BLCKSZ - (offset + BLCKSZ - 1) / BLCKSZ);
}

static void
spill_open(SpillFile *file, bool create)
{
	char name[12];

	if (file->fileset == NULL)
	{
		PrepareTempTablespaces();
		file->file = OpenTemporaryFile(false);
		return;
	}

	snprintf(name, sizeof(name), "%d", file->number);
	file->file = create ? FileSetCreate(file->fileset, name) :
						  FileSetOpen(file->fileset, name, O_RDONLY);
	if (file->file <= 0)
		ereport(ERROR, errcode_for_file_access(),
				errmsg("could not open temporary file \"%s\" of a parallel query: %m", name));
}

/* Blocks can be read only after this. */
void
spill_flush(SpillWriter *writer)
{
	SpillFile *file = writer->file;
	int length = (int) writer->used;

	CHECK_FOR_INTERRUPTS();
	if (length == 0)
		return;
	if (file->file == 0)
		spill_open(file, true);
	if (FileWrite(file->file, writer->buffer, length, (off_t) file->end - length,
				  WAIT_EVENT_BUFFILE_WRITE) != length)
		ereport(ERROR, errcode_for_file_access(),
				errmsg("could not write to file \"%s\": %m", FilePathName(file->file)));
	pgBufferUsage.temp_blks_written += pages_in(file->end - length, length);
	writer->used = 0;
	file->size = Max(file->size, file->end);
}

/* Append a block to the file, as the new end of the chain. */
void
spill_write(SpillWriter *writer, Chain *chain, RowBlock *block, uint32 nrows)
{
	SpillFile *file = writer->file;
	const char *image = (const char *) &block->previous;
	Size remaining = sizeof(BlockLink) + block->size;

	block->previous = chain->last;
	chain->last = (BlockLink){file->end, block->size, nrows};
	chain->nrows += nrows;
	chain->space += block_space(block->size);

	while (remaining > 0)
	{
		Size to_boundary = writer->capacity - (file->end & (writer->capacity - 1));
		Size length = Min(remaining, to_boundary);

		memcpy(writer->buffer + writer->used, image, length);
		writer->used += length;
		file->end += length;
		image += length;
		remaining -= length;
		if (length == to_boundary)
			spill_flush(writer);
	}
}

/* A private file is removed here; a shared one goes with its set. */
void
spill_close(SpillFile *file)
{
	if (file->file > 0)
		FileClose(file->file);
	file->file = 0;
	file->end = file->size = 0;
}

Chain
pile_total(Pile pile)
{
	Chain total = {0};

	for (int i = 0; i < pile.nchains; i++)
	{
		total.nrows += pile.chains[i].nrows;
		total.space += pile.chains[i].space;
	}
	return total;
}

static void
skip_finished_chains(PileReader *reader)
{
	while (!pile_has_more(reader) && reader->chain + 1 < reader->pile.nchains)
		reader->link = reader->pile.chains[++reader->chain].last;
}

void
pile_begin(PileReader *reader, Pile pile)
{
	*reader = (PileReader){.pile = pile, .chain = -1};
	skip_finished_chains(reader);
}

/* Read the next block into space that the caller has sized from reader->link. */
void
pile_read(PileReader *reader, RowBlock *block)
{
	SpillFile *file = &reader->pile.files[reader->chain];
	int length = (int) (sizeof(BlockLink) + reader->link.size);
	int got;

	CHECK_FOR_INTERRUPTS();
	if (file->file == 0)
		spill_open(file, false);

	got = (int) FileRead(file->file, (char *) &block->previous, length, (off_t) reader->link.offset,
						 WAIT_EVENT_BUFFILE_READ);
	if (got < 0)
		ereport(ERROR, errcode_for_file_access(),
				errmsg("could not read file \"%s\": %m", FilePathName(file->file)));
	if (got != length)
		ereport(ERROR, errcode(ERRCODE_DATA_CORRUPTED),
				errmsg("could not read file \"%s\": read only %d of %d bytes",
					   FilePathName(file->file), got, length));

	pgBufferUsage.temp_blks_read += pages_in(reader->link.offset, length);
	block->next = NULL;
	block->size = reader->link.size;
	reader->link = block->previous;
	skip_finished_chains(reader);
}

/* Return the next block, valid until the next call, or NULL after the last. */
RowBlock *
block_scan_next(BlockScan *scan)
{
	Size space = block_space(scan->reader.link.size);

	if (!pile_has_more(&scan->reader))
		return NULL;
	if (space > scan->capacity)
	{
		block_scan_release(scan);
		scan->buffer = budget_alloc(scan->budget, scan->context, space);
		scan->capacity = space;
	}
	pile_read(&scan->reader, scan->buffer);
	return scan->buffer;
}

void
block_scan_release(BlockScan *scan)
{
	if (scan->buffer)
		pfree(scan->buffer);
	scan->buffer = NULL;
	scan->capacity = 0;
}
