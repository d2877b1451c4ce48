/*
 * stream.c
 *	  Sending each streamed row down the hot path or the cold one.
 *
 * A row is joined at once if its held rows are in memory, and otherwise is
 * postponed: written to its partition, for merge.c.
 */
#include "postgres.h"

#include "join/marks.h"
#include "join/stream.h"

/* A trip to disk costs about this many tests of the Bloom filter. */
#define TESTS_PER_POSTPONED_ROW 8

/*
 * A member makes this many pairs from large groups before it shares any out, so
 * that a LIMIT is met early.
 */
#define UNSHARED_PAIRS 32768

static void
postpone(Stream *stream, Selection rows)
{
	Held *held = stream->held;
	JoinCommon *join = held->join;

	if (rows.nrows == 0)
		return;
	if (stream->postponed == NULL)
	{
		Size space = join_share(join, held->spilled ? SHARE_WORKSPACE : SHARE_DEFERRED) /
					 (stream->front->copies ? 2 : 1);

		stream->postponed = partitioner_create(&join->layouts[STREAMED], join->capacity,
											   join->spec.budget, join->context, 0, held->bits,
											   space);
		partitioner_spill_to(stream->postponed, team_own_file(join->team, STREAMED));
	}
	partitioner_add(stream->postponed, stream->matcher->batch, rows);
	if (join->spec.rule.keep[STREAMED])
		matcher_settle(stream->matcher, rows);
}

static void
postpone_cold(Stream *stream, const uint64 *words, Selection cold)
{
	int ntested = cold.nrows;

	if (trial_wants_rows(&stream->bloom_trial, ntested, TESTS_PER_POSTPONED_ROW))
	{
		bloom_select(stream->held->bloom, words, &cold);
		trial_record(&stream->bloom_trial, ntested, cold.nrows);
	}
	stream->held->join->counts.merged += cold.nrows;
	postpone(stream, cold);
}

/*
 * The hot table's rows are copies if the held side is on disk, and a mark on a
 * copy would not reach the original.  So the first streamed row to hit a group
 * takes the cold path, where it marks the originals.  Any row that hits a mixed
 * group might be the first with its key.
 */
static bool
must_mark_originals(const Stream *stream, char *entry)
{
	char *first = entry_row(layout_is_variable(&stream->held->join->layouts[HELD]), entry);

	Assert(stream->held->join->spec.filter == NULL);
	return row_is_mixed(first) || row_claim(first);
}

/* A few rows that hit large groups may be most of the work, so the whole team should join them. */
static bool
is_worth_sharing(Stream *stream, uint32 count)
{
	const JoinSpec *spec = &stream->held->join->spec;

	/* Reduced, such a row is less work than its trip to disk. */
	if (count < LARGE_GROUP || (spec->reduces && spec->sides[STREAMED].partial))
		return false;
	stream->large_pairs += count;
	return stream->large_pairs > UNSHARED_PAIRS;
}

/* Postpone the rows that should not be joined now although their groups are at hand. */
static void
divert(Stream *stream, Hits *hits)
{
	Held *held = stream->held;
	JoinRule rule = held->join->spec.rule;
	bool hits_copies = held->spilled && rule_tracks(rule, HELD);
	RowIndex rows[MAX_BATCH_ROWS];
	Selection diverted = {0, rows};
	int kept = 0;

	if (!hits_copies && !held->has_large_groups)
		return;

	for (int h = 0; h < hits->nhits; h++)
	{
		if ((hits_copies && must_mark_originals(stream, hits->firsts[h])) ||
			(held->has_large_groups && is_worth_sharing(stream, hits->counts[h])))
			rows[diverted.nrows++] = hits->rows[h];
		else
			hits_move(hits, kept++, h);
	}

	/* If a held row matches only once, the first streamed row with its key does all there is. */
	hits->nhits = rule.once[HELD] ? 0 : kept;
	postpone(stream, diverted);
}

/* Leave the matcher ready for the rows to join now.  The batch's selections are used up. */
void
stream_route(Stream *stream, const HashedBatch *rows)
{
	Held *held = stream->held;
	JoinCommon *join = held->join;
	const uint64 *words = rows->batch->words;
	Hits *hits = matcher_begin(stream->matcher, rows->batch, join->spec.rule);
	Selection cold = rows->keyed;

	if (join->spec.not_in && held->nrows > 0)
		matcher_settle(stream->matcher, rows->null_keyed);

	if (stream->hot->nkeys > 0)
		hot_probe(stream->hot, words, &cold, hits);
	if (join->spec.skew.side == STREAMED)
		join->counts.hot += rows->keyed.nrows - cold.nrows;

	if (stream->front->copies)
		front_probe(stream->front, held, words, &cold, hits);
	if (held->spilled)
		postpone_cold(stream, words, cold);
	else
	{
		held_find(held, words, cold, hits);
		*(held->is_dense ? &join->counts.addressed : &join->counts.sought) += cold.nrows;
	}
	matcher_compare_keys(stream->matcher);
	divert(stream, hits);
}

/* Make the postponed rows available to the team. */
void
stream_finish(Stream *stream)
{
	Team *team = stream->held->join->team;
	Partitioner *postponed = stream->postponed;

	if (postponed)
	{
		partitioner_flush(postponed);
		for (int p = 0; p < partition_count(postponed->bits); p++)
			team_pile(team, STREAMED, p).chains[team->member] = postponed->partitions[p].chain;
	}
	stream_reset(stream);
}

void
stream_reset(Stream *stream)
{
	if (stream->postponed)
		partitioner_destroy(stream->postponed);
	*stream = (Stream){.held = stream->held,
					   .hot = stream->hot,
					   .front = stream->front,
					   .matcher = stream->matcher};
}
