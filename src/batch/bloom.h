/*
 * bloom.h
 *	  A Bloom filter on the words of a spilled held side.
 *
 * It keeps streamed rows that cannot match from being written to disk.  A word
 * is already a hash, and its three bits lie in one 64-bit cell, so a test is
 * one load; lib/bloomfilter.h would hash again, and take at least 1 MB.
 */
#ifndef SKEWJOIN_BLOOM_H
#define SKEWJOIN_BLOOM_H

#include "port/pg_bitutils.h"

#include "batch/key.h"

typedef struct Bloom
{
	uint64 *cells;
	int bits; /* log2 of the number of cells */
} Bloom;

static inline Bloom
bloom_within(Size space)
{
	return (Bloom){.bits = pg_leftmost_one_pos64(space / sizeof(uint64))};
}

static inline Size
bloom_size(Bloom filter)
{
	return sizeof(uint64) << filter.bits;
}

/* The leading bits choose the cell, so that one partition's cells are adjacent. */
static inline uint64 *
bloom_cell(Bloom filter, uint64 word)
{
	return &filter.cells[word_bits(word, 0, filter.bits)];
}

/* A word's last bit may be a flag. */
static inline uint64
bloom_mask(uint64 word)
{
	return UINT64CONST(1) << (word >> 1 & 63) | UINT64CONST(1) << (word >> 7 & 63) |
		   UINT64CONST(1) << (word >> 13 & 63);
}

static inline void
bloom_add(Bloom filter, uint64 word)
{
	*bloom_cell(filter, word) |= bloom_mask(word);
}

static inline bool
bloom_may_contain(Bloom filter, uint64 word)
{
	return (~*bloom_cell(filter, word) & bloom_mask(word)) == 0;
}

/* Drop the selected rows whose words it surely lacks. */
static inline void
bloom_select(Bloom filter, const uint64 *words, Selection *rows)
{
	const Selection in = *rows;
	int kept = 0;

	for (int i = 0; i < in.nrows; i++)
	{
		RowIndex row = in.rows[i];

		in.rows[kept] = row;
		kept += bloom_may_contain(filter, words[row]);
	}
	rows->nrows = kept;
}

#endif /* SKEWJOIN_BLOOM_H */
