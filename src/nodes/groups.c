/*
 * groups.c
 *	  Remembering which of an aggregation's groups some values belong to.
 *
 * Values that are identical are in one group whatever their type's equality is,
 * so they are compared as bytes.  This is only a cache: values that are equal
 * but not identical get an entry each, and it stops learning when it is full.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"

#include "nodes/groups.h"

#define FIRST_BITS 4

typedef struct Entry
{
	uint64 word;
	AggStatePerGroup group; /* NULL if the entry is free */
	char *key;				/* a packed row, unless the keys are exact */
} Entry;

struct GroupCache
{
	Batch *batch;
	Budget *budget;
	MemoryContext context;
	Keys keys;
	RowLayout layout;
	Selection keyed;
	Selection null_keyed;
	bool *has_null;				 /* by row */
	AggStatePerGroup null_group; /* if there is only one key */
	Entry *entries;
	int bits;
	int nentries;
};

/* NULL if the plan groups by a type that has no fixed image. */
GroupCache *
group_cache_create(const Agg *plan, Batch *batch, Budget *budget)
{
	GroupCache *cache = palloc0(sizeof(GroupCache));
	Key *keys = palloc0(plan->numCols * sizeof(Key));
	Bitmapset *columns = NULL;

	for (int k = 0; k < plan->numCols; k++)
	{
		int c = plan->grpColIdx[k] - 1;
		const Column *column = &batch->columns[c];

		if (column->length < -1)
			return NULL;
		keys[k].column[HELD] = keys[k].column[STREAMED] = c;
		keys[k].kind = column->byval ? KEY_INTEGER : (column->length > 0 ? KEY_FIXED : KEY_BYTES);
		keys[k].bits = column->byval ? column->length * BITS_PER_BYTE : 0;
		columns = bms_add_member(columns, c);
	}
	keys_init(&cache->keys, keys, plan->numCols, budget_context(budget->context, "group keys"));

	/* Rows may come in the order of the join's words, which would crowd one part of the table. */
	cache->keys.multiplier = SILVER;
	layout_init(&cache->layout, batch, columns, false);

	cache->batch = batch;
	cache->budget = budget;
	cache->context = budget_context(budget->context, "groups");
	cache->keyed = selection_create(batch->capacity);
	cache->null_keyed = selection_create(batch->capacity);
	cache->has_null = palloc(batch->capacity * sizeof(bool));
	group_cache_clear(cache);
	return cache;
}

static void
allocate_entries(GroupCache *cache, int bits)
{
	cache->bits = bits;
	cache->entries = budget_alloc(cache->budget, cache->context, sizeof(Entry) << bits);
	zero_interruptibly(cache->entries, sizeof(Entry) << bits);
}

void
group_cache_clear(GroupCache *cache)
{
	MemoryContextReset(cache->context);
	allocate_entries(cache, FIRST_BITS);
	cache->nentries = 0;
	cache->null_group = NULL;
}

void
group_cache_begin_batch(GroupCache *cache)
{
	keys_hash(&cache->keys, STREAMED, cache->batch, cache->batch->words, &cache->keyed,
			  &cache->null_keyed);
	memset(cache->has_null, false, cache->batch->nrows);
	for (int i = 0; i < cache->null_keyed.nrows; i++)
		cache->has_null[cache->null_keyed.rows[i]] = true;
}

/* The word's entry, or the free one where it would go. */
static inline Entry *
find_entry(Entry *entries, int bits, uint64 word)
{
	uint64 slot = word >> (64 - bits);

	while (unlikely(entries[slot].word != word) && entries[slot].group)
		slot = (slot + 1) & ((UINT64CONST(1) << bits) - 1);
	return &entries[slot];
}

/* Set the groups of the rows from "row" on, and return the first row whose group is not known. */
int
group_cache_lookup(GroupCache *cache, int row, AggStatePerGroup *groups)
{
	const GroupCache known = *cache;
	const uint64 *words = known.batch->words;
	const int nrows = known.batch->nrows;

	for (; row < nrows; row++)
	{
		const Entry *entry = find_entry(known.entries, known.bits, words[row]);

		groups[row] = known.has_null[row] ? known.null_group : entry->group;
		if (groups[row] == NULL ||
			(!known.keys.exact && !known.has_null[row] &&
			 !keys_equal(&cache->keys, known.batch, row, &cache->layout, entry->key)))
			break;
	}
	return row;
}

static bool
has_room(const GroupCache *cache, Size size)
{
	return MemoryContextMemAllocated(cache->context, false) + size <=
		   budget_share(cache->budget->limit, SHARE_GROUPS);
}

/* Keep the table at most half full; false if it cannot take another entry. */
static bool
grow(GroupCache *cache)
{
	Entry *old = cache->entries;
	int nslots = 1 << cache->bits;

	if (cache->nentries < nslots / 2)
		return true;
	if (cache->bits == 30 || !has_room(cache, sizeof(Entry) * 2 * nslots))
		return false;

	allocate_entries(cache, cache->bits + 1);
	for (int slot = 0; slot < nslots; slot++)
	{
		CHECK_FOR_INTERRUPTS();
		if (old[slot].group)
			*find_entry(cache->entries, cache->bits, old[slot].word) = old[slot];
	}
	pfree(old);
	return true;
}

void
group_cache_learn(GroupCache *cache, int row, AggStatePerGroup group)
{
	RowIndex index = row;
	Selection only = {1, &index};
	uint64 word = cache->batch->words[row];
	uint32 size = cache->layout.fixed_size;
	char *key = NULL;

	if (cache->has_null[row])
	{
		cache->null_group = cache->keys.nkeys == 1 ? group : NULL;
		return;
	}
	if (!grow(cache) || find_entry(cache->entries, cache->bits, word)->group)
		return;

	if (!cache->keys.exact)
	{
		if (layout_is_variable(&cache->layout))
			rows_measure(&cache->layout, cache->batch, only, &size);
		if (!has_room(cache, size))
			return;
		key = budget_alloc(cache->budget, cache->context, size);
		rows_pack(&cache->layout, cache->batch, only, &key);
	}
	*find_entry(cache->entries, cache->bits, word) = (Entry){word, group, key};
	cache->nentries++;
}
