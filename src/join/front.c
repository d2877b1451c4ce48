/*
 * front.c
 *	  A part of a spilled held side that is also kept in memory, for early rows.
 *
 * A postponed row comes out only after the streamed input has ended, which is too
 * late for a LIMIT or a cursor.  So if first rows are wanted, half the workspace
 * holds copies of all the rows whose words start with some number of ones, the
 * fewest for which they fit, and streamed rows with such words are joined at
 * once.  Zeros would not do: the key 0, which is often hot, has the word 0.
 *
 * Like the hot table, the front is only a cache.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "join/front.h"
#include "join/group.h"

#define MAX_ONES 32

/* The rows whose words start with some number of ones. */
typedef struct Extent
{
	uint64 nrows;
	Size bytes; /* at most */
} Extent;

static inline int
leading_ones(uint64 word)
{
	return 63 - pg_leftmost_one_pos64(~word | UINT64CONST(1) << (63 - MAX_ONES));
}

/* Read a partition.  Without "copies", measure its rows; with it, append those of the front. */
static void
scan_partition(const Held *held, int p, Extent *extents, RowBlock *copies, int ones)
{
	const JoinCommon *join = held->join;
	BlockScan scan = {.budget = join->spec.budget, .context = held->context};
	RowBlock *block;
	Size size;

	pile_begin(&scan.reader, team_pile(join->team, HELD, p));
	while ((block = block_scan_next(&scan)) != NULL)
		for (char *row = block->rows; row < block->rows + block->size; row += size)
		{
			int own = leading_ones(row_word(row));

			size = row_size(&join->layouts[HELD], row);
			if (copies == NULL)
				extents[own] = (Extent){extents[own].nrows + 1, extents[own].bytes + size};
			else if (own >= ones)
			{
				row_copy(copies->rows + copies->size, row, size);
				copies->size += size;
			}
		}
	block_scan_release(&scan);
}

/* By their exact number of ones.  Only the last partition has more than one such number. */
static void
measure(const Held *held, Extent *extents)
{
	int last = partition_aside(held->bits) - 1;

	for (int p = 0; p < last; p++)
	{
		Chain total = pile_total(team_pile(held->join->team, HELD, p));
		Extent *extent = &extents[leading_ones((uint64) p << (64 - held->bits))];

		*extent = (Extent){extent->nrows + total.nrows, extent->bytes + total.space};
	}
	scan_partition(held, last, extents, NULL, 0);
}

/* It stays empty if no part fits. */
void
front_load(Front *front, const Held *held)
{
	const JoinCommon *join = held->join;
	const RowLayout *layout = &join->layouts[HELD];
	Size room = Min(join_share(join, SHARE_WORKSPACE) / 2, MaxAllocSize);
	Extent extents[MAX_ONES + 1] = {{0}};
	Extent total = {0};
	int ones = MAX_ONES + 1;

	Assert(held->spilled && held->bits > 0 && !rule_tracks(join->spec.rule, HELD));
	measure(held, extents);
	for (; ones > 0; ones--)
	{
		Extent wider = {total.nrows + extents[ones - 1].nrows,
						total.bytes + extents[ones - 1].bytes};

		if (block_space(wider.bytes) + run_size(layout, wider.nrows) > room)
			break;
		total = wider;
	}
	if (total.nrows == 0)
		return;

	front->copies = join_alloc(join, held->context,
							   block_space(total.bytes) + run_size(layout, total.nrows));
	*front->copies = (RowBlock){0};
	for (int p = 0; p < partition_aside(held->bits); p++)
		if (leading_ones((uint64) p << (64 - held->bits)) >= Min(ones, held->bits))
			scan_partition(held, p, NULL, front->copies, ones);
	front->run = run_at((char *) front->copies + block_space(total.bytes), layout, total.nrows,
						ones);
	groups_build_run(join, &front->run, front->copies);
}

/* Take the rows that the front can answer for out of the selection, and append their hits. */
void
front_probe(const Front *front, const Held *held, const uint64 *words, Selection *selection,
			Hits *hits)
{
	RowIndex rows[MAX_BATCH_ROWS];
	Selection early = {0, rows};
	int nlate = 0;

	for (int i = 0; i < selection->nrows; i++)
	{
		RowIndex row = selection->rows[i];
		bool is_early = leading_ones(words[row]) >= front->run.skip;

		rows[early.nrows] = selection->rows[nlate] = row;
		early.nrows += is_early;
		nlate += !is_early;
	}
	selection->nrows = nlate;
	runs_find(&front->run, 0, &held->join->layouts[HELD], words, early, hits);
	held->join->counts.sought += early.nrows;
}

void
front_release(Front *front)
{
	if (front->copies)
		pfree(front->copies);
	front->copies = NULL;
}
