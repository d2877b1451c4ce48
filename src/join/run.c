/*
 * run.c
 *	  Sorting rows into a run, and finding words in it.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "port/pg_bitutils.h"

#include "store/budget.h"
#include "join/run.h"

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
		.skip = skip,
		.bits = directory_bits(nrows),
	};
}

Groups
groups_create(int capacity)
{
	Groups groups = {
		.firsts = palloc(capacity * (sizeof(char *) + sizeof(uint32) + sizeof(RowIndex)))};

	groups.counts = (uint32 *) (groups.firsts + capacity);
	groups.rows = (RowIndex *) (groups.counts + capacity);
	return groups;
}

/* memcpy() with a variable size is a call; most entries are two overlapping words. */
static inline void
copy_entry(char *to, const char *from, Size size)
{
	if (size <= 16)
	{
		memcpy(to, from, 8);
		memcpy(to + size - 8, from + size - 8, 8);
	}
	else if (size <= 32)
	{
		memcpy(to, from, 16);
		memcpy(to + size - 16, from + size - 16, 16);
	}
	else
		memcpy(to, from, size);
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
				copy_entry(place, row, stride);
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

		copy_entry(moving, entry, stride);
		for (; entry > first && row_word(entry - stride) > word; entry -= stride)
			copy_entry(entry, entry - stride, stride);
		copy_entry(entry, moving, stride);
	}
}

/* Let one comparison with a streamed row decide for a whole group. */
static void
mark_repeated_keys(Run run, const RowLayout *layout)
{
	Size stride = entry_size(layout);

	for (uint32 i = 1; i < run.nrows; i++)
	{
		CHECK_FOR_INTERRUPTS();
		if (row_word(run.entries + i * stride) == row_word(run.entries + (i - 1) * stride) &&
			rows_have_same_key(layout, run_row(&run, layout, i), run_row(&run, layout, i - 1)))
			run_row(&run, layout, i)[ROW_FLAGS_OFFSET] |= ROW_SAME_KEY;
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
	if (layout->key_columns)
		mark_repeated_keys(*run, layout);
}

void
run_clear_matches(const Run *run, const RowLayout *layout)
{
	for (uint32 i = 0; i < run->nrows; i++)
	{
		CHECK_FOR_INTERRUPTS();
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
 * Append to "groups" the group of each selected row that has one, in the run
 * of its partition.  The steps are separate loops so that their cache misses
 * overlap, and the common cases do not branch.
 */
void
runs_find(const Run *runs, int bits, const RowLayout *layout, const uint64 *words,
		  Selection selection, Groups *groups)
{
	Size stride = entry_size(layout);
	Groups out = *groups;
	uint32 *starts = out.counts + out.ngroups; /* read ahead of where counts are written */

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

		out.rows[out.ngroups] = row;
		out.firsts[out.ngroups] = entry;
		out.counts[out.ngroups] = count;
		out.ngroups += found;
	}

	for (int g = groups->ngroups; layout_is_variable(layout) && g < out.ngroups; g++)
		__builtin_prefetch(entry_row(true, out.firsts[g]) + 16);
	groups->ngroups = out.ngroups;
}
