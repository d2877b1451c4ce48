/*
 * reload.h
 *	  Reading spilled rows back as batches.
 */
#ifndef SKEWJOIN_RELOAD_H
#define SKEWJOIN_RELOAD_H

#include "batch/key.h"
#include "store/budget.h"
#include "store/spill.h"

/* Every count'th row, starting with the index'th. */
typedef struct Slice
{
	int index;
	int count;
} Slice;

#define ALL_ROWS ((Slice){0, 1})

/* Yields a pile's rows as batches, each block in the order of its words. */
typedef struct BatchReader
{
	BlockScan scan;
	const RowLayout *layout;
	int skip;
	Slice slice;
	int until_slice; /* rows to pass over before the next one of the slice */
	char **rows;	 /* of the current block */
	uint32 capacity;
	uint32 nrows;
	uint32 position;
} BatchReader;

extern void batch_reader_init(BatchReader *reader, Budget *budget, MemoryContext context);
extern void batch_reader_begin(BatchReader *reader, Pile pile, const RowLayout *layout, int skip,
							   Slice slice);
extern bool batch_reader_next(BatchReader *reader, Batch *batch);

#endif /* SKEWJOIN_RELOAD_H */
