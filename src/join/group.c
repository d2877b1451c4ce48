/*
 * group.c
 *	  Building a run whose groups are ready to be matched.
 *
 * Nearly every group has one key, stored as the same bytes in all its rows, so
 * one comparison with a streamed row decides for all of them.  The rows of any
 * other group are marked as mixed, and are compared one by one.
 *
 * A large group is also sorted within itself, if it is to be searched.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "join/group.h"
#include "join/marks.h"

static void
mark_if_mixed(const JoinCommon *join, const Run *run, uint32 first, uint32 end)
{
	const RowLayout *layout = &join->layouts[HELD];
	const char *model = run_row(run, layout, first);
	bool mixed = false;

	for (uint32 i = first + 1; i < end && !mixed; i++)
	{
		CHECK_FOR_INTERRUPTS();
		mixed = !rows_are_identical(layout, join->stored_keys[HELD], model,
									run_row(run, layout, i));
	}
	for (uint32 i = first; i < end && mixed; i++)
	{
		CHECK_FOR_INTERRUPTS();
		run_row(run, layout, i)[ROW_FLAGS_OFFSET] |= ROW_MIXED;
	}
}

/* Fill the run from blocks that hold exactly its rows.  Variable rows' blocks must outlive it. */
void
groups_build_run(const JoinCommon *join, const Run *run, const RowBlock *blocks)
{
	const Size stride = entry_size(&join->layouts[HELD]);
	uint32 first = 0;

	run_sort(run, &join->layouts[HELD], blocks);
	if (join->keys.exact && join->search == NULL)
		return;

	for (uint32 end = 1; end <= run->nrows; end++)
	{
		uint64 word = row_word(run->entries + first * stride);

		CHECK_FOR_INTERRUPTS();
		if (end < run->nrows && row_word(run->entries + end * stride) == word)
			continue;
		if (end - first > 1 && !keys_word_decides(&join->keys, word))
			mark_if_mixed(join, run, first, end);
		if (join->search)
			search_prepare_group(join->search, run->entries + first * stride, end - first);
		first = end;
	}
}
