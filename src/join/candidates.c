/*
 * candidates.c
 *	  Listing the pairs that some hits may make, a batch at a time.
 *
 * Where only a row's first match counts, a hot key must not cost the product of
 * its rows on the two sides.
 *
 * If that is a streamed row, its group is listed in rounds of 1, 2, 4...
 * candidates until the row is settled, which wastes at most half of the tests.
 *
 * If it is a held row, it is not listed again once it has matched.  Such rows
 * are passed over in streaks (marks.h), and two adjacent streaks of one length
 * are joined by whoever passes them, so a walk takes logarithmic time for each
 * row that it lists.
 *
 * Nor are the rows of a large group that a search rules out (search.c).
 */
#include "postgres.h"

#include "miscadmin.h"

#include "join/candidates.h"
#include "join/marks.h"

#define NO_QUOTA PG_UINT32_MAX

void
candidates_init(Candidates *candidates, const JoinCommon *join)
{
	*candidates = (Candidates){.join = join,
							   .streamed = palloc(join->capacity * sizeof(RowIndex)),
							   .held = palloc(join->capacity * sizeof(char *))};
}

/* The caller is to keep "settled" up to date with the candidates that it has been given. */
void
candidates_begin(Candidates *candidates, const Batch *batch, Hits *hits, JoinRule rule,
				 const bool *settled)
{
	const Search *search = candidates->join->search;

	candidates->batch = batch;
	candidates->follows_links = search && search_narrow_hits(search, batch, hits);
	candidates->hits = hits;
	candidates->rule = rule;
	candidates->settled = settled;
	candidates->next_hit = 0;
	candidates->quota = rule.once[STREAMED] ? 1 : NO_QUOTA;
}

/* Keep the hits that still need candidates and have some; false if there are none. */
static bool
start_round(Candidates *candidates)
{
	Hits *hits = candidates->hits;
	int kept = 0;

	if (candidates->quota == NO_QUOTA)
		return false;
	for (int h = 0; h < hits->nhits; h++)
	{
		bool open = (hits->counts[h] > 0) & !candidates->settled[hits->rows[h]];

		hits_move(hits, kept, h);
		kept += open;
	}
	hits->nhits = kept;
	candidates->next_hit = 0;
	if (!candidates->join->spec.filter_is_volatile)
		candidates->quota = Min(2 * candidates->quota, MAX_BATCH_ROWS);
	return kept > 0;
}

/* How many entries from this one on are known to have matched.  It may be more than "count". */
static inline uint32
matched_ahead(char *entry, uint32 count, bool variable, Size stride)
{
	char *row = entry_row(variable, entry);
	int known = row_streak(row);
	uint32 streak = known;

	if (known < 0)
		return 0;
	while ((1U << streak) < count &&
		   row_streak(entry_row(variable, entry + (stride << streak))) >= (int) streak)
		streak++;
	if ((int) streak > known)
		row_set_streak(row, (int) streak);
	return 1U << streak;
}

/* How many entries from this one on cannot match the streamed row. */
static inline uint32
hopeless_ahead(const Candidates *candidates, int row, char *entry, uint32 count, bool variable,
			   Size stride)
{
	uint32 n = candidates->rule.once[HELD] ? matched_ahead(entry, count, variable, stride) : 0;

	if (n > 0 || !candidates->follows_links)
		return n;
	return search_failing_ahead(candidates->join->search, candidates->batch, row,
								entry_row(variable, entry));
}

/* Fill the batch from the rest of this round.  "selective" is a constant. */
static pg_attribute_always_inline int
list_round(Candidates *candidates, bool selective)
{
	const RowLayout *layout = &candidates->join->layouts[HELD];
	const bool variable = layout_is_variable(layout);
	const Size stride = entry_size(layout);
	const uint32 capacity = candidates->join->capacity;
	const uint32 quota = candidates->quota;
	const Hits hits = *candidates->hits;
	RowIndex *streamed = candidates->streamed;
	char **held = candidates->held;
	int h = candidates->next_hit;
	uint32 n = 0;

	while (h < hits.nhits && n < capacity)
	{
		const RowIndex row = hits.rows[h];
		const uint32 end = n + Min(Min(hits.counts[h], quota), capacity - n);
		uint32 count = hits.counts[h];
		char *entry = hits.firsts[h];

		while (n < end && (!selective || count > 0))
		{
			uint32 step = selective ?
							  hopeless_ahead(candidates, row, entry, count, variable, stride) :
							  0;

			if (step == 0)
			{
				streamed[n] = row;
				held[n++] = entry_row(variable, entry);
				step = 1;
			}
			else
			{
				CHECK_FOR_INTERRUPTS();
				step = Min(step, count);
			}
			entry += step * stride;
			count -= step;
		}
		hits.firsts[h] = entry;
		hits.counts[h] = count;
		h += count == 0 || quota != NO_QUOTA;
	}
	candidates->next_hit = h;
	return (int) n;
}

/* List more pairs, and return how many; zero only if there are no more. */
int
candidates_next(Candidates *candidates)
{
	int n = 0;

	while (n == 0 && (candidates->next_hit < candidates->hits->nhits || start_round(candidates)))
	{
		CHECK_FOR_INTERRUPTS();
		n = candidates->rule.once[HELD] || candidates->follows_links ?
				list_round(candidates, true) :
				list_round(candidates, false);
	}
	return n;
}
