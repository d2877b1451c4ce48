/*
 * run.c
 *	  Sorting rows into a run, and finding words in it.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "port/pg_bitutils.h"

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

/* The first entry from "low" whose word is not below "word", or with "after" not equal either. */
static pg_noinline uint32
gallop(const Run *run, Size stride, uint32 low, uint64 word, bool after)
{
	uint64 high = run->nrows;
	uint64 step = 1;

	while (low < high)
	{
		uint64 probe = low + Min(step, (high - low) / 2);
		uint64 found = row_word(run->entries + probe * stride);

		if (found < word || (after && found == word))
			low = probe + 1;
		else
			high = probe;
		step = Min(step * 4, high);
	}
	return low;
}

/* The size of the group that starts at an entry and has at least two. */
static uint32
group_size(const Run *run, Size stride, uint32 first, uint64 word)
{
	uint32 end = run->directory[word_bits(word, run->skip, run->bits) + 1];

	if (row_word(run->entries + (end - 1) * stride) != word)
		end = gallop(run, stride, first + 1, word, true);
	return end - first;
}

/*
 * Append a hit for each selected row whose word is in the run of its
 * partition.  The steps are separate loops so that their cache misses
 * overlap, and the common cases do not branch.
 */
void
runs_find(const Run *runs, int bits, const RowLayout *layout, const uint64 *words,
		  Selection selection, Hits *hits)
{
	Size stride = entry_size(layout);
	Hits out = *hits;
	uint32 *starts = out.counts + out.nhits; /* read ahead of where counts are written */

	/* A lone run has just been sorted, or is small, so its directory is in the cache. */
	for (int i = 0; bits > 0 && i < selection.nrows; i++)
	{
		uint64 word = words[selection.rows[i]];
		const Run *run = &runs[word_bits(word, 0, bits)];

		__builtin_prefetch(&run->directory[word_bits(word, run->skip, run->bits)]);
	}

	for (int i = 0; i < selection.nrows; i++)
	{
		uint64 word = words[selection.rows[i]];
		const Run *run = &runs[word_bits(word, 0, bits)];

		starts[i] = run->directory[word_bits(word, run->skip, run->bits)];
		__builtin_prefetch(run->entries + starts[i] * stride);
	}

	for (int i = 0; i < selection.nrows; i++)
	{
		RowIndex row = selection.rows[i];
		uint64 word = words[row];
		const Run *run = &runs[word_bits(word, 0, bits)];
		uint32 index = starts[i];
		char *entry = run->entries + index * stride;
		uint32 count = 1;
		bool found;

		index += (row_word(entry) < word) + (row_word(entry + stride) < word);
		entry = run->entries + index * stride;
		if (unlikely(row_word(entry) < word))
		{
			index = gallop(run, stride, index + 1, word, false);
			entry = run->entries + index * stride;
		}

		found = (row_word(entry) == word) & (index < run->nrows);
		if (row_word(entry + stride) == word && found)
			count = group_size(run, stride, index, word);

		out.rows[out.nhits] = row;
		out.firsts[out.nhits] = entry;
		out.counts[out.nhits] = count;
		out.nhits += found;
	}

	for (int g = hits->nhits; layout_is_variable(layout) && g < out.nhits; g++)
		__builtin_prefetch(entry_row(true, out.firsts[g]) + 16);
	hits->nhits = out.nhits;
}
