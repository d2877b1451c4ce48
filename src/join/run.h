/*
 * run.h
 *	  Held rows sorted by word, with a directory on the word's leading bits.
 *
 * A run is an array of entries that each start with a word.  If the rows have
 * a fixed size they are the entries; otherwise an entry gives the distance to
 * its row, which stays in its block.  Equal words are adjacent, so there are
 * no chains, and a large group never slows another key's lookup.
 */
#ifndef SKEWJOIN_RUN_H
#define SKEWJOIN_RUN_H

#include "batch/key.h"
#include "join/marks.h"
#include "store/spill.h"

#define MAX_RUN_ROWS (PG_INT32_MAX - 16)

typedef struct Run
{
	char *entries;
	uint32 *directory; /* the first entry of each bucket; NULL in a dense array */
	uint32 nrows;
	uint32 stride; /* from one entry to the next */
	uint8 skip;	   /* leading bits that all the words share */
	uint8 bits;
} Run;

/* For each of some streamed rows, the entries that it may match: at first, its whole group. */
typedef struct Hits
{
	int nhits;
	RowIndex *rows;
	char **firsts;
	uint32 *counts;
} Hits;

extern Size run_size(const RowLayout *layout, uint64 nrows);
extern Run run_at(char *memory, const RowLayout *layout, uint64 nrows, int skip);
extern void run_sort(const Run *run, const RowLayout *layout, const RowBlock *blocks);
extern void run_clear_matches(const Run *run, const RowLayout *layout);
extern void runs_find(const Run *runs, int bits, const RowLayout *layout, const uint64 *words,
					  Selection selection, Hits *hits);
extern Hits hits_create(int capacity);
extern void hits_append(Hits *hits, Selection rows, uint32 nfound);

static inline void
hits_move(Hits *hits, int to, int from)
{
	hits->rows[to] = hits->rows[from];
	hits->firsts[to] = hits->firsts[from];
	hits->counts[to] = hits->counts[from];
}

static inline Size
entry_size(const RowLayout *layout)
{
	return layout_is_variable(layout) ? 2 * sizeof(uint64) : (Size) layout->fixed_size;
}

static inline char *
entry_row(bool variable, char *entry)
{
	return variable ? entry + (int64) load_uint64(entry + sizeof(uint64)) : entry;
}

static inline char *
run_row(const Run *run, const RowLayout *layout, uint32 index)
{
	return entry_row(layout_is_variable(layout), run->entries + (Size) index * run->stride);
}

static inline bool
dense_entry_is_present(bool variable, const char *entry)
{
	return variable ? load_uint64(entry + sizeof(uint64)) != 0 :
					  entry[ROW_FLAGS_OFFSET] & ROW_PRESENT;
}

/* Only a dense array has gaps. */
static inline bool
run_has_row(const Run *run, const RowLayout *layout, uint32 index)
{
	return run->directory || dense_entry_is_present(layout_is_variable(layout),
													run->entries + (Size) index * run->stride);
}

#endif /* SKEWJOIN_RUN_H */
