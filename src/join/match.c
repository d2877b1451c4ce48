/*
 * match.c
 *	  From hits to result rows, by the join's rule.
 *
 * The keys are compared once for each hit.  Then candidate pairs are listed a
 * batch at a time (candidates.c), the filter is applied to the batch, and the
 * rule says which of the survivors are returned and which rows are marked.
 *
 * The commonest join has no filter and at most one held row for a key.  Its
 * hits are its pairs, and need no listing.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "join/marks.h"
#include "join/match.h"

void
matcher_init(Matcher *matcher, const JoinCommon *join)
{
	*matcher = (Matcher){
		.join = join,
		.null_row = row_of_nulls(&join->layouts[HELD]),
		.hits = hits_create(join->capacity),
		.settled = palloc(join->capacity * sizeof(bool)),
		.passed = selection_create(join->capacity),
	};
	result_arrays_init(&matcher->arrays, join);
	candidates_init(&matcher->candidates, join);
}

/* Start on a streamed batch, and return an empty list of hits for the caller to fill. */
Hits *
matcher_begin(Matcher *matcher, const Batch *batch, JoinRule rule)
{
	matcher->batch = batch;
	matcher->rule = rule;
	matcher->hits.nhits = 0;
	matcher->has_mixed = matcher->started = false;
	matcher->none_settled = true;
	memset(matcher->settled, false, batch->nrows);
	return &matcher->hits;
}

/* These rows are not to be returned as unmatched. */
void
matcher_settle(Matcher *matcher, Selection rows)
{
	bool *settled = matcher->settled;

	for (int i = 0; i < rows.nrows; i++)
		settled[rows.rows[i]] = true;
	matcher->none_settled &= rows.nrows == 0;
}

/* The first row of each hit's group. */
static char **
first_rows(Matcher *matcher)
{
	const Hits hits = matcher->hits;
	char **rows = matcher->candidates.held;

	if (!layout_is_variable(&matcher->join->layouts[HELD]))
		return hits.firsts;
	for (int h = 0; h < hits.nhits; h++)
		rows[h] = entry_row(true, hits.firsts[h]);
	return rows;
}

/* Drop the hits whose group has another key.  Those with a mixed group all stay. */
void
matcher_compare_keys(Matcher *matcher)
{
	const JoinCommon *join = matcher->join;
	Hits *hits = &matcher->hits;
	bool equal[MAX_BATCH_ROWS];
	uint8 marks = 0;
	char **firsts;
	int kept = 0;

	if (join->keys.exact)
		return;
	firsts = first_rows(matcher);
	for (int h = 0; h < hits->nhits; h++)
		marks |= row_marks(firsts[h]);
	matcher->has_mixed = marks & ROW_MIXED;

	if (keys_compare_pairs(&join->keys, matcher->batch, hits->rows, &join->layouts[HELD], firsts,
						   hits->nhits, equal))
		return;
	for (int h = 0; h < hits->nhits; h++)
		if (equal[h] || row_is_mixed(firsts[h]))
			hits_move(hits, kept++, h);
	hits->nhits = kept;
}

static bool
hits_are_pairs(const Matcher *matcher)
{
	const Hits hits = matcher->hits;
	uint32 counts = 0;

	if (matcher->join->spec.filter || matcher->has_mixed || matcher->rule.once[HELD])
		return false;
	for (int h = 0; h < hits.nhits; h++)
		counts |= hits.counts[h];
	return counts <= 1 || matcher->rule.once[STREAMED];
}

/* Will every row of the batch make exactly one result row? */
static bool
returns_whole_batch(const Matcher *matcher)
{
	return matcher->rule.pairs && (matcher->hits.nhits == matcher->batch->nrows ||
								   (matcher->rule.keep[STREAMED] && matcher->none_settled));
}

/* Put the pairs in the order of the batch, so that its columns need no gathering. */
static void
pair_whole_batch(Matcher *matcher)
{
	const Hits hits = matcher->hits;
	const bool variable = layout_is_variable(&matcher->join->layouts[HELD]);
	const int nrows = matcher->batch->nrows;
	char **held = matcher->candidates.held;
	char *null_row = matcher->null_row;

	for (int row = 0; hits.nhits < nrows && row < nrows; row++)
		held[row] = null_row;
	for (int h = 0; h < hits.nhits; h++)
		held[hits.rows[h]] = entry_row(variable, hits.firsts[h]);
	memset(matcher->settled, true, nrows);
	matcher->pairs = (Pairs){nrows, matcher->batch, NULL, held};
}

/* Use up all the hits at once; false if that returns no row. */
static bool
pair_hits(Matcher *matcher)
{
	Hits *hits = &matcher->hits;
	char **held = first_rows(matcher);

	for (int h = 0; matcher->rule.keep[HELD] && h < hits->nhits; h++)
		row_set_matched(held[h]);

	if (returns_whole_batch(matcher))
		pair_whole_batch(matcher);
	else
	{
		if (rule_tracks(matcher->join->spec.rule, STREAMED))
			matcher_settle(matcher, (Selection){hits->nhits, hits->rows});
		matcher->pairs = (Pairs){matcher->rule.pairs ? hits->nhits : 0, matcher->batch, hits->rows,
								 held};
	}
	hits->nhits = 0;
	return matcher->pairs.npairs > 0;
}

/* Each of the next three narrows the first "n" candidates, and returns how many are left. */
static int
keep_equal_keys(Matcher *matcher, int n)
{
	const JoinCommon *join = matcher->join;
	RowIndex *streamed = matcher->candidates.streamed;
	char **held = matcher->candidates.held;
	int kept = 0;

	for (int i = 0; i < n; i++)
	{
		if (row_is_mixed(held[i]) &&
			!keys_equal(&join->keys, matcher->batch, streamed[i], &join->layouts[HELD], held[i]))
			continue;
		streamed[kept] = streamed[i];
		held[kept++] = held[i];
	}
	return kept;
}

static int
apply_filter(Matcher *matcher, int n)
{
	const JoinSpec *spec = &matcher->join->spec;
	RowIndex *streamed = matcher->candidates.streamed;
	char **held = matcher->candidates.held;
	const Pairs pairs = {n, matcher->batch, streamed, held};
	Selection passed = matcher->passed;

	for (Side side = HELD; side < NUM_SIDES; side++)
		result_gather(&matcher->arrays, &pairs, side, spec->sides[side].tested);
	selection_of_all(&passed, n);
	qual_apply(spec->filter, &passed);
	if (spec->instrument)
		spec->instrument->nfiltered2 += n - passed.nrows;

	for (int i = 0; passed.nrows < n && i < passed.nrows; i++)
	{
		streamed[i] = streamed[passed.rows[i]];
		held[i] = held[passed.rows[i]];
	}
	return passed.nrows;
}

static int
apply_rule(Matcher *matcher, int n)
{
	const JoinRule rule = matcher->rule;
	RowIndex *streamed = matcher->candidates.streamed;
	char **held = matcher->candidates.held;
	bool *settled = matcher->settled;
	int kept = 0;

	if (!rule_tracks(rule, HELD) && !rule_tracks(matcher->join->spec.rule, STREAMED))
		return n;
	for (int i = 0; i < n; i++)
	{
		if ((rule.once[STREAMED] && settled[streamed[i]]) ||
			(rule.once[HELD] && !row_claim(held[i])))
			continue;
		if (rule.keep[HELD])
			row_set_matched(held[i]);
		settled[streamed[i]] = true;
		streamed[kept] = streamed[i];
		held[kept++] = held[i];
	}
	matcher->nclaimed += rule.once[HELD] ? kept : 0;
	return rule.pairs ? kept : 0;
}

/* Put more matching pairs in matcher->pairs; false when the hits are used up. */
bool
matcher_next_pairs(Matcher *matcher)
{
	Candidates *candidates = &matcher->candidates;
	int n;

	if (!matcher->started)
	{
		matcher->started = true;
		candidates_begin(candidates, matcher->batch, &matcher->hits, matcher->rule,
						 matcher->settled);
		if (hits_are_pairs(matcher))
			return pair_hits(matcher);
	}

	while ((n = candidates_next(candidates)) > 0)
	{
		if (matcher->has_mixed)
			n = keep_equal_keys(matcher, n);
		if (matcher->join->spec.filter && n > 0)
			n = apply_filter(matcher, n);
		matcher->pairs = (Pairs){apply_rule(matcher, n), matcher->batch, candidates->streamed,
								 candidates->held};
		if (matcher->pairs.npairs > 0)
			return true;
	}
	return false;
}

/* Put the streamed rows that are not settled in matcher->pairs; false if there are none. */
bool
matcher_unmatched_streamed(Matcher *matcher)
{
	const bool *settled = matcher->settled;
	const int total = matcher->batch->nrows;
	RowIndex *rows = matcher->candidates.streamed;
	int n = 0;

	for (int row = 0; row < total; row++)
	{
		rows[n] = row;
		n += !settled[row];
	}
	matcher->pairs = (Pairs){n, matcher->batch, n < total ? rows : NULL, NULL};
	return n > 0;
}

/* The same for the run's next unmarked rows, from *position on. */
bool
matcher_unmatched_held(Matcher *matcher, const Run *run, uint32 *position)
{
	const RowLayout layout = matcher->join->layouts[HELD];
	const int capacity = matcher->join->capacity;
	char **rows = matcher->candidates.held;
	uint32 index = *position;
	int n = 0;

	for (; index < run->nrows && n < capacity; index++)
	{
		CHECK_FOR_INTERRUPTS();
		if (!run_has_row(run, &layout, index))
			continue;
		rows[n] = run_row(run, &layout, index);
		n += !row_is_matched(rows[n]);
	}
	*position = index;
	matcher->pairs = (Pairs){n, NULL, NULL, rows};
	return n > 0;
}
