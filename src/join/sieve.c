/*
 * sieve.c
 *	  The key filter that a join offers to its streamed source.
 *
 * A row that the sieve passes is hashed and looked up twice, so it must reject
 * many to pay.  It watches a few rows of each period without dropping any, and
 * is off for the rest unless it would have.
 *
 * A spilled held side already has a Bloom filter, and a dense one is as quick as
 * any.  Runs are searched directly, until enough rows have come to pay for
 * building one.  A row with a NULL key is passed, for the join to count.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"

#include "join/sieve.h"

/* It must reject one row in so many.  Integers are the cheapest to hash. */
#define EXACT_ONE_IN 3
#define INEXACT_ONE_IN 2

/* Adding this many words to a Bloom filter costs what it saves on one row. */
#define ADDS_PER_TEST 2

/* Bits for each held row: about 1% and 15% of the other keys then pass. */
#define AMPLE_BLOOM_BITS 32
#define LEAST_BLOOM_BITS 4

static uint32
one_in(const Sieve *sieve)
{
	return sieve->held->join->keys.exact ? EXACT_ONE_IN : INEXACT_ONE_IN;
}

static bool
sieve_wants_rows(KeyFilter *filter, int nrows)
{
	Sieve *sieve = (Sieve *) filter;

	sieve->asked = sieve->held && trial_wants_rows(&sieve->trial, nrows, one_in(sieve));
	return sieve->asked;
}

/* In whatever memory the runs have left. */
static void
try_building_bloom(Held *held)
{
	const JoinCommon *join = held->join;
	Size used = MemoryContextMemAllocated(held->context, true) + join->spec.budget->shared +
				join_share(join, SHARE_DEFERRED);
	Size room = join_share(join, SHARE_RESIDENT) - Min(used, join_share(join, SHARE_RESIDENT));
	Size size = Min(room, Max(held->nrows, 16) * AMPLE_BLOOM_BITS / BITS_PER_BYTE);
	Bloom bloom;

	if (size < Max(sizeof(uint64), 2 * held->nrows * LEAST_BLOOM_BITS / BITS_PER_BYTE))
		return;
	bloom = bloom_within(size);
	bloom.cells = join_alloc(join, held->context, bloom_size(bloom));
	zero_interruptibly(bloom.cells, bloom_size(bloom));
	for (const Run *run = held->runs; run < held->runs + partition_aside(held->bits); run++)
		for (uint32 i = 0; i < run->nrows; i++)
		{
			CHECK_FOR_INTERRUPTS();
			bloom_add(bloom, row_word(run->entries + (Size) i * run->stride));
		}
	held->bloom = bloom;
}

static void
create_key_batch(Sieve *sieve)
{
	const JoinCommon *join = sieve->held->join;
	MemoryContext caller = MemoryContextSwitchTo(sieve->held->context);
	Bitmapset *columns = NULL;

	for (int k = 0; k < join->keys.nkeys; k++)
		columns = bms_add_member(columns, join->keys.keys[k].column[STREAMED]);
	sieve->keys = hashed_batch_create(common_create_batch(join, STREAMED, columns));
	MemoryContextSwitchTo(caller);
}

/* Copy the keys of no more rows than a batch has, and hash them. */
static void
hash_keys(Sieve *sieve, const Column *const *columns, Selection rows)
{
	const JoinCommon *join = sieve->held->join;
	Batch *batch = sieve->keys.batch;

	batch->nrows = rows.nrows;
	for (int k = 0; k < join->keys.nkeys; k++)
	{
		Column *column = &batch->columns[join->keys.keys[k].column[STREAMED]];

		column_clear(column, batch->capacity);
		column_gather(column, columns[k], rows);
	}
	keys_hash(&join->keys, STREAMED, batch, batch->words, &sieve->keys.keyed,
			  &sieve->keys.null_keyed);
}

/* Narrow the keyed rows of the key batch to those that may match. */
static void
test_keys(Sieve *sieve)
{
	const uint64 *words = sieve->keys.batch->words;
	Selection *keyed = &sieve->keys.keyed;
	char *firsts[MAX_BATCH_ROWS];
	uint32 counts[MAX_BATCH_ROWS];
	Hits hits = {0, keyed->rows, firsts, counts};

	if (sieve->held->spilled || (sieve->held->bloom.cells && sieve->asked))
		bloom_select(sieve->held->bloom, words, keyed);
	else
	{
		held_find(sieve->held, words, *keyed, &hits);
		keyed->nrows = hits.nhits;
	}
}

/* Append to "kept" those of the rows that are left in the key batch, in their order. */
static void
keep_passed(const HashedBatch *keys, Selection rows, Selection *kept)
{
	RowIndex *out = kept->rows + kept->nrows;
	bool passed[MAX_BATCH_ROWS];
	int n = 0;

	if (keys->null_keyed.nrows == 0)
		for (; n < keys->keyed.nrows; n++)
			out[n] = rows.rows[keys->keyed.rows[n]];
	else
	{
		memset(passed, false, rows.nrows);
		for (int i = 0; i < keys->keyed.nrows; i++)
			passed[keys->keyed.rows[i]] = true;
		for (int i = 0; i < keys->null_keyed.nrows; i++)
			passed[keys->null_keyed.rows[i]] = true;
		for (int i = 0; i < rows.nrows; i++)
		{
			out[n] = rows.rows[i];
			n += passed[i];
		}
	}
	kept->nrows += n;
}

static void
sieve_apply(KeyFilter *filter, const Column *const *columns, Selection *rows)
{
	Sieve *sieve = (Sieve *) filter;
	Held *held = sieve->held;
	bool only_watching = sieve->asked && sieve->trial.tested < TRIAL_ROWS;
	RowIndex watched[MAX_BATCH_ROWS];
	Selection kept = {0, only_watching ? watched : rows->rows};

	if (held == NULL)
		return;
	if (sieve->keys.batch == NULL)
		create_key_batch(sieve);
	sieve->ntested += rows->nrows;
	if (!only_watching && !sieve->tried_bloom && sieve->ntested >= held->nrows / ADDS_PER_TEST)
	{
		sieve->tried_bloom = true;
		try_building_bloom(held);
	}

	for (int first = 0; first < rows->nrows; first += held->join->capacity)
	{
		Selection some = {Min(rows->nrows - first, held->join->capacity), rows->rows + first};

		hash_keys(sieve, columns, some);
		test_keys(sieve);
		keep_passed(&sieve->keys, some, &kept);
	}

	if (sieve->asked)
		trial_record(&sieve->trial, rows->nrows, kept.nrows);
	sieve->asked = false;
	if (only_watching)
		return;
	filter->nremoved += rows->nrows - kept.nrows;
	held->join->counts.sieved += rows->nrows - kept.nrows;
	*rows = kept;
}

/* A key's own functions might leak a row that the source was to hide, or raise an error. */
static bool
may_filter(const JoinCommon *join)
{
	for (int k = 0; k < join->keys.nkeys; k++)
		if (join->keys.keys[k].kind == KEY_GENERIC)
			return false;
	return !join->spec.rule.keep[STREAMED];
}

/* Start filtering by a held side that is finished, if the join allows it. */
void
sieve_open(Sieve *sieve, Held *held)
{
	const JoinCommon *join = held->join;
	int *columns;

	if (!may_filter(join))
		return;
	*sieve = (Sieve){.filter = {join->keys.nkeys, sieve_wants_rows, sieve_apply,
								sieve->filter.nremoved},
					 .offered = sieve->offered,
					 .held = held,
					 .tried_bloom = held->spilled || held->is_dense};
	if (sieve->offered)
		return;

	columns = MemoryContextAlloc(held->context, join->keys.nkeys * sizeof(int));
	for (int k = 0; k < join->keys.nkeys; k++)
		columns[k] = join->keys.keys[k].column[STREAMED];
	source_offer_filter(join->spec.sides[STREAMED].source, &sieve->filter, columns);
	sieve->offered = true;
}

/* The held side is about to go.  From now on every row passes. */
void
sieve_close(Sieve *sieve)
{
	sieve->held = NULL;
}
