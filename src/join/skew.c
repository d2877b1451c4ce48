/*
 * skew.c
 *	  Choosing the hot keys.
 *
 * While the sampled side streams by, the sketch's top is reviewed at
 * intervals.  The hot table is rebuilt only when the rows that it would have
 * caught so far outweigh the cost of fetching its contents, so churn among
 * equally frequent keys costs nothing.
 */
#include "postgres.h"

#include "join/skew.h"

#define MAX_SAMPLE_STRIDE 128
#define FIRST_REVIEW 64
#define REVIEW_ROWS_PER_COUNTER 16 /* the longest interval, since a review reads every counter */

/* Rereading this many spilled held rows costs about what one cold streamed row does. */
#define HELD_ROWS_PER_COLD_ROW 4

/*
 * Every row pays for a probe of the hot table, and a hot key's resident rows are
 * in the processor's cache with or without it.  So over a long stream it must
 * catch one row in so many.
 */
#define LONG_STREAM_ROWS 262144
#define RESIDENT_HOT_ONE_IN 3

/* Room in the hot table for each given value that fixes only some of the keys. */
#define KEYS_PER_PARTIAL_VALUE 64

/* The sketch and the hot table make way for SHARE_REDUCE. */
static Size
skew_share(const JoinCommon *join, Share share)
{
	return join_share(join, share) / (join->spec.reduces ? 2 : 1);
}

static bool
given_values_are_partial(const Skew *skew)
{
	return skew->by_given_keys.batch != NULL;
}

/* They keep the join's order, not the hint's, so that all of them make the join's own word. */
static void
init_given_keys(Skew *skew)
{
	JoinCommon *join = skew->held->join;
	Key *keys = palloc(join->keys.nkeys * sizeof(Key));
	int nkeys = 0;

	for (int k = 0; k < join->keys.nkeys; k++)
		if (list_member_int(join->spec.skew.given_keys, k))
			keys[nkeys++] = join->keys.keys[k];
	keys_init(&skew->given_keys, keys, nkeys, join->keys.scratch);
	if (nkeys < join->keys.nkeys)
		skew->by_given_keys = hashed_batch_create(common_create_batch(join, HELD, NULL));
}

/* Hash the given values just as the rows of the sampled side will be. */
static void
hash_given_values(Skew *skew)
{
	JoinCommon *join = skew->held->join;
	const SkewSpec *spec = &join->spec.skew;
	HashedBatch row = hashed_batch_create(batch_create(join->spec.sides[spec->side].desc, 1));
	ListCell *values;
	ListCell *key;
	ListCell *value;

	skew->given.context = budget_context(join->context, "given values");
	hot_reset(&skew->given, list_length(spec->given_values), skew_share(join, SHARE_SKETCH));
	row.batch->nrows = 1;
	foreach(values, spec->given_values)
	{
		forboth(key, spec->given_keys, value, lfirst_node(List, values))
			column_set(&row.batch->columns[join->keys.keys[lfirst_int(key)].column[spec->side]], 0,
					   lfirst_node(Const, value)->constvalue,
					   lfirst_node(Const, value)->constisnull);
		keys_hash(&skew->given_keys, spec->side, row.batch, row.batch->words, &row.keyed,
				  &row.null_keyed);

		/* A NULL that matches nothing passes both paths by, hinted or not. */
		if (row.keyed.nrows > 0)
			hot_add(&skew->given, row.batch->words[0]);
	}
}

void
skew_init(Skew *skew, Held *held)
{
	JoinCommon *join = held->join;
	const SkewSpec *spec = &join->spec.skew;

	*skew = (Skew){.held = held, .table.context = budget_context(join->context, "hot table")};
	if (spec->given_keys)
	{
		init_given_keys(skew);
		hash_given_values(skew);
	}
	else if (spec->topk > 0)
	{
		skew->sketch = sketch_create(join->context, spec->topk, skew_share(join, SHARE_SKETCH),
									 MAX_SAMPLE_STRIDE);
		skew->sketch->describe = spec->describe;
		skew->sketch->describe_arg = spec->describe_arg;
	}
}

/* Empty the hot table, before the held rows that it points to change. */
void
skew_forget_rows(Skew *skew)
{
	int nkeys = skew->given.nkeys * (given_values_are_partial(skew) ? KEYS_PER_PARTIAL_VALUE : 1);

	hot_reset(&skew->table, nkeys, skew_share(skew->held->join, SHARE_HOT_TABLE));
	skew->streamed = 0;
	skew->next_review = FIRST_REVIEW;
}

/* The hot table needs whole keys, and the held rows complete the given values. */
static void
complete_given_values(Skew *skew, const HashedBatch *rows)
{
	HashedBatch *given = &skew->by_given_keys;

	batch_view_rows(given->batch, rows->batch, 0, rows->batch->nrows);
	keys_hash(&skew->given_keys, HELD, given->batch, given->batch->words, &given->keyed,
			  &given->null_keyed);
	for (int i = 0; i < rows->keyed.nrows; i++)
		if (hot_find(&skew->given, given->batch->words[rows->keyed.rows[i]]))
			hot_add(&skew->table, rows->batch->words[rows->keyed.rows[i]]);
}

void
skew_observe_held(Skew *skew, const HashedBatch *rows)
{
	if (skew->sketch && skew->held->join->spec.skew.side == HELD)
		sketch_observe(skew->sketch, rows->batch, rows->keyed);
	if (given_values_are_partial(skew) && skew->table.nkeys < skew->table.capacity)
		complete_given_values(skew, rows);
}

/* How many of the ranked keys should be hot. */
static int
keys_to_promote(const Skew *skew, Counter *const *ranked, int nranked)
{
	int ntop = Min(nranked, skew->held->join->spec.skew.topk);
	uint64 rows = 0;

	if (skew->held->spilled || skew->sketch->seen < LONG_STREAM_ROWS)
		return ntop;
	for (int i = 0; i < ntop; i++)
		rows += ranked[i]->rows;
	return rows >= skew->sketch->seen / RESIDENT_HOT_ONE_IN ? ntop : 0;
}

/* Rebuild the hot table from the top of the sketch. */
void
skew_promote(Skew *skew)
{
	JoinCommon *join = skew->held->join;
	bool held_counts = skew->held->spilled && join->spec.skew.side == HELD;
	uint64 most_rows = join_share(join, SHARE_HOT_ROWS) /
					   (2 * (Size) join->layouts[HELD].fixed_size);
	int nranked;
	Counter **ranked = sketch_rank(skew->sketch, &nranked);
	int ntop = keys_to_promote(skew, ranked, nranked);

	hot_reset(&skew->table, ntop, skew_share(join, SHARE_HOT_TABLE));
	for (int i = 0; i < nranked; i++)
	{
		ranked[i]->promoted = i < ntop;
		if (i < ntop && !(held_counts && ranked[i]->rows > most_rows))
			hot_add(&skew->table, ranked[i]->word);
	}
	pfree(ranked);
	hot_load(&skew->table, skew->held);
}

/* What fetching the rows of so many keys costs, in cold streamed rows. */
static double
promotion_cost(const Held *held, int nkeys)
{
	double reread = (double) held->nrows * Min(1.0, (double) nkeys / (1 << held->bits));

	return nkeys + (held->spilled ? reread / HELD_ROWS_PER_COLD_ROW : 0);
}

static bool
promotion_pays(Skew *skew)
{
	int nranked;
	Counter **ranked = sketch_rank(skew->sketch, &nranked);
	int ntop = keys_to_promote(skew, ranked, nranked);
	bool first = skew->table.keys == NULL;
	double gain = 0;

	for (int i = 0; i < nranked; i++)
		gain += (double) ranked[i]->rows * ((i < ntop) - (ranked[i]->promoted && !first));
	pfree(ranked);
	if (ntop == 0 && !skew->held->spilled)
		return skew->table.nkeys > 0;
	return gain > promotion_cost(skew->held, ntop);
}

/* Load the keys that are known before any row is streamed. */
void
skew_held_ready(Skew *skew)
{
	JoinCommon *join = skew->held->join;

	if (skew->sketch && join->spec.skew.side == HELD)
		skew_promote(skew);
	else if (skew->given.nkeys > 0)
	{
		for (int k = 1; !given_values_are_partial(skew) && k <= skew->given.nkeys; k++)
			hot_add(&skew->table, skew->given.keys[k].word);
		hot_load(&skew->table, skew->held);
	}
}

/* Returns whether skew_promote() should follow. */
bool
skew_observe_streamed(Skew *skew, const HashedBatch *rows)
{
	JoinCommon *join = skew->held->join;

	if (skew->sketch == NULL || join->spec.skew.side != STREAMED)
		return false;
	sketch_observe(skew->sketch, rows->batch, rows->keyed);
	skew->streamed += rows->keyed.nrows;
	if (skew->streamed < skew->next_review)
		return false;
	skew->next_review = skew->streamed + Min(skew->streamed, (uint64) REVIEW_ROWS_PER_COUNTER *
																 skew->sketch->capacity);
	return promotion_pays(skew);
}
