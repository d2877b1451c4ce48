/*
 * run.c
 *	  Sorting rows into a run, and finding words in it.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "port/pg_bitutils.h"

#include "batch/prefetch.h"
#include "join/run.h"
#include "store/budget.h"

/* Entries of the greatest word follow the last, so that a search need not test for the end. */
#define SENTINELS 4
#define MAX_INSERTION_SORT 16

#define ST_SORT sort_entries
#define ST_ELEMENT_TYPE_VOID
#define ST_COMPARE(a, b)                                                                           \
	((row_word((const char *) (a)) > row_word((const char *) (b))) -                               \
	 (row_word((const char *) (a)) < row_word((const char *) (b))))
#define ST_CHECK_FOR_INTERRUPTS
#define ST_SCOPE static
#define ST_DEFINE
#include "lib/sort_template.h"

/* Between one and two buckets for each row. */
static int
directory_bits(uint64 nrows)
{
	return (int) pg_ceil_log2_64(Max(nrows, 2));
}

static Size
directory_size(uint64 nrows)
{
	return MAXALIGN((((Size) 1 << directory_bits(nrows)) + 1) * sizeof(uint32));
}

/* The memory for a run, not counting rows that stay in their blocks. */
Size
run_size(const RowLayout *layout, uint64 nrows)
{
	return directory_size(nrows) + MAXALIGN((nrows + SENTINELS) * entry_size(layout));
}

Run
run_at(char *memory, const RowLayout *layout, uint64 nrows, int skip)
{
	Assert(nrows <= MAX_RUN_ROWS);
	return (Run){
		.directory = (uint32 *) memory,
		.entries = memory + directory_size(nrows),
		.nrows = nrows,
		.stride = entry_size(layout),
		.skip = skip,
		.bits = directory_bits(nrows),
	};
}

Hits
hits_create(int capacity)
{
	Hits hits = {.firsts = palloc(capacity * (sizeof(char *) + sizeof(uint32) + sizeof(RowIndex)))};

	hits.counts = (uint32 *) (hits.firsts + capacity);
	hits.rows = (RowIndex *) (hits.counts + capacity);
	return hits;
}

/* Counting sort by bucket.  A variable row's entry gets its distance from the first entry. */
static pg_attribute_always_inline void
distribute(Run run, RowLayout layout, const RowBlock *blocks, bool variable)
{
	Size stride = entry_size(&layout);
	Size nbuckets = (Size) 1 << run.bits;
	uint32 total = 0;

	zero_interruptibly(run.directory, (nbuckets + 1) * sizeof(uint32));
	for (const RowBlock *block = blocks; block; block = block->next)
		for (const char *row = block->rows, *end = row + block->size; row < end;
			 row += variable ? row_size(&layout, row) : stride)
		{
			CHECK_FOR_INTERRUPTS();
			run.directory[word_bits(row_word(row), run.skip, run.bits)]++;
		}

	/* Each bucket's end, which the next loop counts down to its start. */
	for (Size bucket = 0; bucket <= nbuckets; bucket++)
	{
		CHECK_FOR_INTERRUPTS();
		run.directory[bucket] = total += run.directory[bucket];
	}
	Assert(total == run.nrows);

	for (const RowBlock *block = blocks; block; block = block->next)
		for (const char *row = block->rows, *end = row + block->size; row < end;
			 row += variable ? row_size(&layout, row) : stride)
		{
			uint64 entry[2] = {row_word(row), (uintptr_t) row - (uintptr_t) run.entries};
			char *place = run.entries +
						  --run.directory[word_bits(entry[0], run.skip, run.bits)] * stride;

			CHECK_FOR_INTERRUPTS();
			if (variable)
				memcpy(place, entry, sizeof(entry));
			else
				row_copy(place, row, stride);
		}
}

/*
 * Finish the sort within each bucket.  Most have one entry, or one word, and
 * are in order already.
 */
static void
sort_buckets(Run run, Size stride)
{
	char moving[32];

	for (uint32 i = 1; i < run.nrows; i++)
	{
		char *entry = run.entries + i * stride;
		uint64 word = row_word(entry);
		const uint32 *bucket;
		char *first;

		CHECK_FOR_INTERRUPTS();
		if (row_word(entry - stride) <= word)
			continue;

		bucket = &run.directory[word_bits(word, run.skip, run.bits)];
		first = run.entries + bucket[0] * stride;
		if (bucket[1] - bucket[0] > MAX_INSERTION_SORT || stride > sizeof(moving))
		{
			sort_entries(first, bucket[1] - bucket[0], stride);
			i = bucket[1] - 1;
			continue;
		}

		row_copy(moving, entry, stride);
		for (; entry > first && row_word(entry - stride) > word; entry -= stride)
			row_copy(entry, entry - stride, stride);
		row_copy(entry, moving, stride);
	}
}

/* Fill the run from blocks that hold exactly its rows.  Variable rows' blocks must outlive it. */
void
run_sort(const Run *run, const RowLayout *layout, const RowBlock *blocks)
{
	Size stride = entry_size(layout);

	if (layout_is_variable(layout))
		distribute(*run, *layout, blocks, true);
	else
		distribute(*run, *layout, blocks, false);
	sort_buckets(*run, stride);
	memset(run->entries + run->nrows * stride, 0xFF, SENTINELS * stride);

	/* Now that the entries have stopped moving, measure from each one. */
	for (Size i = 0; layout_is_variable(layout) && i < run->nrows; i++)
	{
		CHECK_FOR_INTERRUPTS();
		((uint64 *) run->entries)[2 * i + 1] -= i * stride;
	}
}

void
run_clear_matches(const Run *run, const RowLayout *layout)
{
	for (uint32 i = 0; i < run->nrows; i++)
	{
		CHECK_FOR_INTERRUPTS();
		if (run_has_row(run, layout, i))
			row_clear_matched(run_row(run, layout, i));
	}
}

/* The first of some entries whose word is not below "word", or with "after" not equal either. */
static inline char *
bisect(char *first, uint32 count, Size stride, uint64 word, bool after)
{
	while (count > 0)
	{
		uint32 half = count / 2;
		uint64 found = row_word(first + half * stride);

		first += found < word || (after && found == word) ? (count - half) * stride : 0;
		count = half;
	}
	return first;
}

/* Find a word's group in its bucket, and return its size.  A large group mostly fills it. */
static pg_noinline uint32
find_group(const Run *run, uint64 word, char **first)
{
	const uint32 *bucket = &run->directory[word_bits(word, run->skip, run->bits)];
	const Size stride = run->stride;
	uint32 count = bucket[1] - bucket[0];
	char *start = run->entries + bucket[0] * stride;
	char *end = start + count * stride;

	*first = start;
	if (count == 0 || (row_word(start) == word && row_word(end - stride) == word))
		return count;
	*first = bisect(start, count, stride, word, false);
	return (uint32) ((bisect(start, count, stride, word, true) - *first) / stride);
}

/*
 * The caller has written a first entry and a count past the last hit for each of
 * the rows.  Keep those whose count is not zero, which are so many.
 */
void
hits_append(Hits *hits, Selection rows, uint32 nfound)
{
	Hits out = *hits;

	hits->nhits += (int) nfound;
	if (nfound == (uint32) rows.nrows)
	{
		memmove(out.rows + out.nhits, rows.rows, rows.nrows * sizeof(RowIndex));
		return;
	}
	for (int i = 0, from = out.nhits; i < rows.nrows; i++, from++)
	{
		uint32 count = out.counts[from];

		out.rows[out.nhits] = rows.rows[i];
		out.firsts[out.nhits] = out.firsts[from];
		out.counts[out.nhits] = count;
		out.nhits += count > 0;
	}
}

/*
 * The steps are separate loops so that their cache misses overlap, and the common
 * cases do not branch.  "lone" is a constant: whether there is just one run.
 */
static pg_attribute_always_inline void
find(const Run *runs, int bits, bool lone, const uint64 *words, Selection rows, Hits *hits)
{
	const Run only = *runs;
	const Size stride = only.stride;
	char **entries = hits->firsts + hits->nhits;
	uint32 *counts = hits->counts + hits->nhits;
	uint32 nfound = 0;

	/* A lone run has just been sorted, or is small, so its directory is in the cache. */
	for (int i = 0; !lone && i < rows.nrows; i++)
	{
		uint64 word = words[rows.rows[i]];
		const Run *run = &runs[word_bits(word, 0, bits)];

		prefetch_for_later(&run->directory[word_bits(word, run->skip, run->bits)]);
	}

	for (int i = 0; i < rows.nrows; i++)
	{
		uint64 word = words[rows.rows[i]];
		const Run *run = lone ? &only : &runs[word_bits(word, 0, bits)];

		entries[i] = run->entries + run->directory[word_bits(word, run->skip, run->bits)] * stride;
		prefetch_for_later(entries[i]);
		prefetch_for_later(entries[i] + 2 * stride);
	}

	for (int i = 0; i < rows.nrows; i++)
	{
		uint64 word = words[rows.rows[i]];
		char *entry = entries[i];
		uint32 count;

		entry += ((row_word(entry) < word) + (row_word(entry + stride) < word)) * stride;
		count = row_word(entry) == word;

		/* This is also where a word that equals the sentinels' ends up. */
		if (unlikely(row_word(entry) < word || row_word(entry + stride) == word))
			count = find_group(&runs[word_bits(word, 0, bits)], word, &entry);
		entries[i] = entry;
		counts[i] = count;
		nfound += count > 0;
	}
	hits_append(hits, rows, nfound);
}

/* Append a hit for each selected row whose word is in the run of its partition. */
void
runs_find(const Run *runs, int bits, const RowLayout *layout, const uint64 *words,
		  Selection selection, Hits *hits)
{
	int first_hit = hits->nhits;

	if (bits == 0)
		find(runs, 0, true, words, selection, hits);
	else
		find(runs, bits, false, words, selection, hits);
	for (int h = first_hit; layout_is_variable(layout) && h < hits->nhits; h++)
		prefetch_for_read(entry_row(true, hits->firsts[h]) + 16);
}
