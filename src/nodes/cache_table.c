/*
 * cache_table.c
 *	  The rows of a subquery, by the bytes of its parameters, in bounded memory.
 *
 * Entries lie end to end in one arena, and only the last can grow.  So no memory
 * is lost to fragments, whatever the sizes of the results.  The arena doubles up
 * to its limit.  From then on a sweep makes room: it drops the entries that
 * have not been used, halves the others' counts and closes the gaps.  A hot
 * value thus outlasts any number of cold ones, which it would not under LRU.
 *
 * Most values of a skewed column never recur, and storing their rows is wasted
 * work.  So after the first few, a key is admitted only on its second sighting.
 *
 * Starting or appending to an entry may move all entries.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "port/pg_bitutils.h"
#include "utils/memutils.h"

#include "nodes/cache_table.h"

#define NO_ENTRY PG_UINT32_MAX
#define FIRST_CAPACITY 512
#define BYTES_PER_BUCKET 64
#define MAX_TRUSTED_KEYS 1024
#define MAX_SIGHTINGS (128 * 1024)

static inline CacheEntry *
entry_at(const CacheTable *table, uint32 offset)
{
	Assert(offset < table->used);
	return (CacheEntry *) (table->arena + offset);
}

static inline uint32 *
bucket_of(const CacheTable *table, uint32 hash)
{
	return &table->buckets[hash & (table->nbuckets - 1)];
}

static void
note_memory(CacheTable *table)
{
	table->peak = Max(table->peak, MemoryContextMemAllocated(table->context, false));
}

/* The arena gets three quarters of the limit; buckets and sightings take a sixteenth each. */
void
cache_table_init(CacheTable *table, Size limit, bool admits_all)
{
	MemoryContext context = AllocSetContextCreate(CurrentMemoryContext, "SkewCache",
												  ALLOCSET_SMALL_MINSIZE, ALLOCSET_SMALL_INITSIZE,
												  ALLOCSET_SMALL_INITSIZE);

	*table = (CacheTable){.context = context,
						  .max_capacity = MAXALIGN_DOWN(Min(limit, MaxAllocSize) / 4 * 3),
						  .admits_all = admits_all,
						  .nsightings = pg_prevpower2_size_t(Min(limit / 32, MAX_SIGHTINGS))};
}

void
cache_table_clear(CacheTable *table)
{
	MemoryContextReset(table->context);
	table->arena = NULL;
	table->buckets = NULL;
	table->sightings = NULL;
	table->capacity = table->used = table->ntrusted = 0;
}

/* Return the key's entry, counting the use; or NULL. */
CacheEntry *
cache_table_find(CacheTable *table, const CacheKey *key)
{
	uint32 offset = table->arena ? *bucket_of(table, key->hash) : NO_ENTRY;

	while (offset != NO_ENTRY)
	{
		CacheEntry *entry = entry_at(table, offset);

		if (entry->hash == key->hash && entry->key_size == key->size &&
			memcmp(entry + 1, key->data, key->size) == 0)
		{
			Assert(entry->state != ENTRY_REPLACED);
			entry->uses += entry->uses < PG_UINT32_MAX;
			return entry;
		}
		offset = entry->next;
	}
	return NULL;
}

/* Is a key that has no entry worth one? */
bool
cache_table_admits(CacheTable *table, const CacheKey *key)
{
	uint16 fingerprint = (key->hash >> 16) | 1;
	uint16 *sighting;

	if (table->admits_all)
		return true;
	if (table->ntrusted < MAX_TRUSTED_KEYS)
	{
		table->ntrusted++;
		return true;
	}
	if (table->sightings == NULL)
	{
		table->sightings = MemoryContextAllocZero(table->context,
												  table->nsightings * sizeof(uint16));
		note_memory(table);
	}
	sighting = &table->sightings[key->hash & (table->nsightings - 1)];
	if (*sighting == fingerprint)
		return true;
	*sighting = fingerprint;
	return false;
}

static void
link_entry(CacheTable *table, uint32 offset)
{
	CacheEntry *entry = entry_at(table, offset);
	uint32 *bucket = bucket_of(table, entry->hash);

	entry->next = *bucket;
	*bucket = offset;
}

static void
unlink_entry(CacheTable *table, CacheEntry *entry)
{
	uint32 *link = bucket_of(table, entry->hash);

	while (entry_at(table, *link) != entry)
		link = &entry_at(table, *link)->next;
	*link = entry->next;
	entry->state = ENTRY_REPLACED;
}

static void
link_all_entries(CacheTable *table)
{
	memset(table->buckets, 0xFF, table->nbuckets * sizeof(uint32));
	for (uint32 offset = 0; offset < table->used; offset += entry_at(table, offset)->size)
	{
		CHECK_FOR_INTERRUPTS();
		if (entry_at(table, offset)->state != ENTRY_REPLACED)
			link_entry(table, offset);
	}
}

static void
grow_arena(CacheTable *table, Size needed)
{
	table->capacity = Min(pg_nextpower2_size_t(Max(needed, FIRST_CAPACITY)), table->max_capacity);
	table->nbuckets = pg_prevpower2_32(table->capacity / BYTES_PER_BUCKET);
	if (table->arena)
	{
		pfree(table->buckets);
		table->arena = repalloc(table->arena, table->capacity);
	}
	else
		table->arena = MemoryContextAlloc(table->context, table->capacity);
	table->buckets = MemoryContextAlloc(table->context, table->nbuckets * sizeof(uint32));
	link_all_entries(table);
	note_memory(table);
}

/* The last entry is spared, as it may be in the making.  The buckets are left stale. */
static void
sweep(CacheTable *table)
{
	uint32 kept = 0;
	uint32 size;

	for (uint32 offset = 0; offset < table->used; offset += size)
	{
		CacheEntry *entry = entry_at(table, offset);

		CHECK_FOR_INTERRUPTS();
		size = entry->size;
		if (entry->state == ENTRY_REPLACED)
			continue;
		if (offset == table->last)
			table->last = kept;
		else if (entry->uses == 0)
		{
			table->evictions++;
			continue;
		}
		entry->uses /= 2;
		memmove(table->arena + kept, entry, size);
		kept += size;
	}
	table->used = kept;
}

/*
 * Make room for so many more bytes, on behalf of an entry with so many uses: it
 * may displace only entries that are about as little used.  Sweeps go on until
 * an eighth of the arena is free, so that their cost is spread over many rows.
 */
static bool
make_room(CacheTable *table, Size size, uint32 uses)
{
	if (table->used + size > table->capacity && table->capacity < table->max_capacity)
		grow_arena(table, table->used + size);
	if (table->used + size <= table->capacity)
		return true;

	do
		sweep(table);
	while (table->used + size > (Size) table->capacity / 8 * 7 && (uses /= 2) > 0);
	link_all_entries(table);
	return table->used + size <= table->capacity;
}

/* Start an entry with no rows, in place of the key's present one if any.  False if there is no room. */
bool
cache_table_start(CacheTable *table, const CacheKey *key, CacheEntry *replaced)
{
	uint32 size = cache_rows_offset(key->size);
	uint32 uses = replaced ? replaced->uses : 0;
	CacheEntry *entry;

	if (replaced)
		unlink_entry(table, replaced);
	table->last = NO_ENTRY;
	if (!make_room(table, size, uses))
		return false;

	table->last = table->used;
	table->used += size;
	entry = entry_at(table, table->last);
	*entry = (CacheEntry){size, key->size, key->hash, NO_ENTRY, uses, ENTRY_PARTIAL};
	memcpy(entry + 1, key->data, key->size);
	link_entry(table, table->last);
	return true;
}

/*
 * Add a row to the entry last started.  If there is no room, return false and
 * leave the entry without rows, to count the key's uses.
 */
bool
cache_table_append(CacheTable *table, MinimalTuple row)
{
	Size size = MAXALIGN(row->t_len);
	CacheEntry *entry = entry_at(table, table->last);
	bool fits = entry->size + size <= (Size) table->max_capacity / 4 * 3;

	Assert(entry->state == ENTRY_PARTIAL && table->last + entry->size == table->used);
	if (fits && make_room(table, size, entry->uses))
	{
		memcpy(table->arena + table->used, row, row->t_len);
		table->used += size;
		entry_at(table, table->last)->size += size;
		return true;
	}

	entry = entry_at(table, table->last);
	entry->size = cache_rows_offset(entry->key_size);
	entry->state = fits ? ENTRY_PARTIAL : ENTRY_OVERSIZE;
	table->used = table->last + entry->size;
	return false;
}

/* The entry last started has all its rows. */
void
cache_table_complete(CacheTable *table)
{
	entry_at(table, table->last)->state = ENTRY_COMPLETE;
}
