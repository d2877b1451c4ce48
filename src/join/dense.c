/*
 * dense.c
 *	  A resident held side as an array that its keys address.
 *
 * Most held sides have one integer key that is unique and fills much of its
 * range.  Each row then goes straight to its place, with no sort, and a probe
 * touches one cache line where a run's touches two.
 *
 * The array is a run with no directory.  Its entries need no word, so they
 * overlap: each starts eight bytes before its slot, and those are never read.
 * One more slot at the end stays empty, for the keys that are out of range.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "batch/prefetch.h"
#include "join/dense.h"
#include "store/budget.h"

/* How far ahead the build asks for a row's slot. */
#define PREFETCH_ROWS 32

void
key_range_widen(KeyRange *range, const uint64 *words, Selection rows)
{
	KeyRange wider = *range;

	for (int i = 0; i < rows.nrows; i++)
	{
		int64 value = (int64) exact_word_value(words[rows.rows[i]]);

		wider.least = Min(wider.least, value);
		wider.most = Max(wider.most, value);
	}
	*range = wider;
}

static Size
slot_size(const RowLayout *layout)
{
	return entry_size(layout) - sizeof(uint64);
}

/* The memory for an array; zero for an empty range, and SIZE_MAX if it is too wide. */
Size
dense_size(const RowLayout *layout, KeyRange range)
{
	uint64 span = (uint64) range.most - (uint64) range.least;

	if (range.least > range.most)
		return 0;
	if (span >= MAX_RUN_ROWS)
		return SIZE_MAX;
	return MAXALIGN(sizeof(uint64) + (span + 2) * slot_size(layout));
}

/* An empty array. */
Run
dense_at(char *memory, const RowLayout *layout, KeyRange range)
{
	zero_interruptibly(memory, dense_size(layout, range));
	return (Run){.entries = memory,
				 .nrows = (uint32) (range.most - range.least + 1),
				 .stride = slot_size(layout)};
}

static inline char *
entry_of_word(Run array, int64 least, uint64 word)
{
	uint64 index = exact_word_value(word) - (uint64) least;

	return array.entries + Min(index, array.nrows) * array.stride;
}

static inline void
store_entry(char *entry, const char *row, bool variable, Size slot)
{
	int64 distance = (int64) ((uintptr_t) row - (uintptr_t) entry);

	if (variable)
		memcpy(entry + sizeof(uint64), &distance, sizeof(distance));
	else
	{
		/* A call of memcpy() would cost more than these few bytes. */
		if (slot >= 8)
			row_copy(entry + sizeof(uint64), row + sizeof(uint64), slot);
		else if (slot >= 4)
		{
			memcpy(entry + sizeof(uint64), row + sizeof(uint64), 4);
			memcpy(entry + slot + 4, row + slot + 4, 4);
		}
		else
			for (Size i = sizeof(uint64); i < sizeof(uint64) + slot; i++)
				entry[i] = row[i];
		entry[ROW_FLAGS_OFFSET] = (char) (row[ROW_FLAGS_OFFSET] | ROW_PRESENT);
	}
}

/* Returns false if a key repeats and that matters.  Variable rows' blocks must outlive the array. */
bool
dense_add(const Run *array, const RowLayout *layout, int64 least, const RowBlock *blocks,
		  bool ignore_repeats)
{
	const Run to = *array;
	const RowLayout from = *layout;
	const bool variable = layout_is_variable(layout);

	for (const RowBlock *block = blocks; block; block = block->next)
	{
		const char *end = block->rows + block->size;
		const char *ahead = block->rows;

		CHECK_FOR_INTERRUPTS();
		for (const char *row = block->rows; row < end; row += row_size(&from, row))
		{
			char *entry = entry_of_word(to, least, row_word(row));

			for (int i = row == block->rows ? PREFETCH_ROWS : 1; i > 0 && ahead < end;
				 i--, ahead += row_size(&from, ahead))
				prefetch_for_write(entry_of_word(to, least, row_word(ahead)) + sizeof(uint64));
			if (!ignore_repeats && dense_entry_is_present(variable, entry))
				return false;
			store_entry(entry, row, variable, to.stride);
		}
	}
	return true;
}

/*
 * Append a hit for each selected row whose key is in the array.  The steps are
 * separate loops so that their cache misses overlap.  "variable" is a constant.
 */
static pg_attribute_always_inline void
find(Run array, int64 least, const uint64 *words, Selection rows, Hits *hits, bool variable)
{
	char **entries = hits->firsts + hits->nhits;
	uint32 *counts = hits->counts + hits->nhits;
	uint32 nfound = 0;

	for (int i = 0; i < rows.nrows; i++)
	{
		entries[i] = entry_of_word(array, least, words[rows.rows[i]]);
		prefetch_for_later(entries[i] + sizeof(uint64));
	}
	for (int i = 0; i < rows.nrows; i++)
	{
		nfound += counts[i] = dense_entry_is_present(variable, entries[i]);
		if (variable)
			prefetch_for_read(entry_row(true, entries[i]) + 16);
	}
	hits_append(hits, rows, nfound);
}

void
dense_find(const Run *array, const RowLayout *layout, int64 least, const uint64 *words,
		   Selection rows, Hits *hits)
{
	if (layout_is_variable(layout))
		find(*array, least, words, rows, hits, true);
	else
		find(*array, least, words, rows, hits, false);
}
