/*
 * spill.h
 *	  Blocks of packed rows, and chains of them in temporary files.
 *
 * All the partitions that one process writes for one side share a file.  Each
 * block in it links to the previous block of its partition, so a partition of
 * any size is described in constant space.  A block never changes once written.
 */
#ifndef SKEWJOIN_SPILL_H
#define SKEWJOIN_SPILL_H

#include "storage/fd.h"
#include "storage/fileset.h"

/* Where a block is in a file.  A size of zero ends a chain. */
typedef struct BlockLink
{
	uint64 offset;
	uint32 size; /* of its rows */
	uint32 nrows;
} BlockLink;

typedef struct RowBlock
{
	struct RowBlock *next; /* in memory */
	Size size;			   /* of its rows */
	BlockLink previous;	   /* on disk, where the block's image starts here */
	char rows[FLEXIBLE_ARRAY_MEMBER];
} RowBlock;

typedef struct Chain
{
	BlockLink last;
	uint64 nrows;
	uint64 space; /* to read all its blocks at once */
} Chain;

typedef struct SpillFile
{
	File file;		  /* zero until first used */
	FileSet *fileset; /* NULL if no other process reads the file */
	int number;		  /* its name in the set */
	uint64 end;		  /* where the next block goes */
	uint64 size;
} SpillFile;

/* Gathers blocks into large, aligned writes, which cost the kernel half as much. */
typedef struct SpillWriter
{
	SpillFile *file;
	char *buffer;
	Size capacity; /* a power of two */
	Size used;	   /* these bytes belong just before the file's end */
} SpillWriter;

/* One side of one partition: a chain from each process that wrote to it. */
typedef struct Pile
{
	int nchains;
	SpillFile *files;
	Chain *chains;
} Pile;

typedef struct PileReader
{
	Pile pile;
	int chain;
	BlockLink link; /* the next block to read */
} PileReader;

extern void spill_write(SpillWriter *writer, Chain *chain, RowBlock *block, uint32 nrows);
extern void spill_flush(SpillWriter *writer);
extern void spill_close(SpillFile *file);
extern Chain pile_total(Pile pile);
extern void pile_begin(PileReader *reader, Pile pile);
extern void pile_read(PileReader *reader, RowBlock *block);

static inline Size
block_space(Size size)
{
	return MAXALIGN(offsetof(RowBlock, rows) + size);
}

static inline bool
pile_has_more(const PileReader *reader)
{
	return reader->link.size > 0;
}

/* A pile's blocks one after another, each in the same buffer. */
typedef struct BlockScan
{
	PileReader reader;
	struct Budget *budget;
	MemoryContext context;
	RowBlock *buffer;
	Size capacity;
} BlockScan;

extern RowBlock *block_scan_next(BlockScan *scan);
extern void block_scan_release(BlockScan *scan);

#endif /* SKEWJOIN_SPILL_H */
