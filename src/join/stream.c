/*
 * stream.c
 *	  Sending each streamed row down the hot path or the cold one.
 *
 * A row is joined at once if its held rows are in memory, and otherwise is
 * postponed: written to its partition, for merge.c.
 */
#include "postgres.h"

#include "join/stream.h"

/*
 * The filter is tried at the start of each period, and kept on if it rejects an
 * eighth of the rows.
 */
#define FILTER_PERIOD 131072
#define FILTER_TRIAL 2048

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
	bool *settled = stream->matcher->settled;

	if (rows.nrows == 0)
		return;
	if (stream->cold == NULL)
	{
		stream->cold = partitioner_create(&join->layouts[STREAMED], join->capacity, &join->budget,
										  join->budget.context, 0, held->bits,
										  join_share(join, held->spilled ? SHARE_WORKSPACE :
																		   SHARE_DEFERRED));
		partitioner_spill_to(stream->cold, team_own_file(&join->team, STREAMED));
	}
	partitioner_add(stream->cold, join->batches[STREAMED], rows);
	for (int i = 0; join->spec.rule.keep[STREAMED] && i < rows.nrows; i++)
		settled[rows.rows[i]] = true;
}

static void
reject_hopeless(Stream *stream, const uint64 *words, Selection *rows)
{
	const Bloom filter = stream->held->filter;
	const Selection in = *rows;
	int kept = 0;

	stream->offered += in.nrows;
	if (stream->offered > FILTER_PERIOD)
		stream->offered = stream->tested = stream->rejected = 0;
	if (stream->tested >= FILTER_TRIAL && stream->rejected < stream->tested / 8)
		return;

	for (int i = 0; i < in.nrows; i++)
	{
		RowIndex row = in.rows[i];

		in.rows[kept] = row;
		kept += bloom_may_contain(filter, words[row]);
	}
	stream->tested += in.nrows;
	stream->rejected += in.nrows - kept;
	rows->nrows = kept;
}

/*
 * When the hot table holds copies of spilled rows, their match flags would not
 * reach the originals.  So a streamed row that is the first to match any copy
 * takes the cold path instead, where it marks the original.
 */
static bool
is_first_to_match(Stream *stream, int group)
{
	Matcher *matcher = stream->matcher;
	uint64 word = matcher->join->batches[STREAMED]->words[matcher->groups.rows[group]];
	HotKey *key = hot_find(&stream->skew->table, word);
	uint32 nmarked;

	if (likely(key->unmarked == 0))
		return false;
	nmarked = matcher_mark(matcher, group);
	key->unmarked -= nmarked;
	return nmarked > 0;
}

/* A few rows that hit large groups may be most of the work, so the whole team should join them. */
static bool
is_worth_sharing(Stream *stream, uint32 count)
{
	if (count < LARGE_GROUP)
		return false;
	stream->large_pairs += count;
	return stream->large_pairs > UNSHARED_PAIRS;
}

/* Postpone the rows that should not be joined now although their groups are at hand. */
static void
divert(Stream *stream, Groups *groups)
{
	Held *held = stream->held;
	bool copies_have_flags = held->spilled && rule_tracks(held->join->spec.rule, HELD);
	Selection *postponed = &stream->postponed;
	int kept = 0;

	if (!copies_have_flags && !held->has_large_groups)
		return;

	postponed->nrows = 0;
	for (int g = 0; g < groups->ngroups; g++)
	{
		if ((copies_have_flags && is_first_to_match(stream, g)) ||
			(held->has_large_groups && is_worth_sharing(stream, groups->counts[g])))
			postponed->rows[postponed->nrows++] = groups->rows[g];
		else
		{
			groups->rows[kept] = groups->rows[g];
			groups->firsts[kept] = groups->firsts[g];
			groups->counts[kept++] = groups->counts[g];
		}
	}
	groups->ngroups = kept;
	postpone(stream, *postponed);
}

/*
 * Route the streamed batch, which has been hashed, leaving the matcher ready
 * for the rows to join now.
 */
void
stream_route(Stream *stream)
{
	Held *held = stream->held;
	JoinCommon *join = held->join;
	const uint64 *words = join->batches[STREAMED]->words;
	Groups *groups = matcher_new_groups(stream->matcher);
	Selection cold = join->keyed;

	matcher_begin(stream->matcher, join->spec.rule);
	if (stream->skew->table.nkeys > 0)
		hot_probe(&stream->skew->table, words, &cold, groups);
	if (join->spec.skew.side == STREAMED)
		join->counts.hot += groups->ngroups;

	if (held->spilled)
	{
		reject_hopeless(stream, words, &cold);
		postpone(stream, cold);
	}
	else
		runs_find(held->runs, held->bits, &join->layouts[HELD], words, cold, groups);
	divert(stream, groups);
}

/* Make the postponed rows available to the team. */
void
stream_finish(Stream *stream)
{
	Team *team = &stream->held->join->team;

	if (stream->cold)
	{
		partitioner_flush(stream->cold);
		for (int p = 0; p < partition_count(stream->held->bits); p++)
			team_pile(team, STREAMED, p).chains[team->member] = stream->cold->partitions[p].chain;
	}
	stream_reset(stream);
}

void
stream_reset(Stream *stream)
{
	if (stream->cold)
		partitioner_destroy(stream->cold);
	stream->cold = NULL;
	stream->large_pairs = 0;
	stream->offered = stream->tested = stream->rejected = 0;
}
