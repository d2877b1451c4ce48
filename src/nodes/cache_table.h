/*
 * cache_table.h
 *	  The rows of a subquery, by the bytes of its parameters, in bounded memory.
 */
#ifndef SKEWJOIN_CACHE_TABLE_H
#define SKEWJOIN_CACHE_TABLE_H

#include "access/htup_details.h"

typedef enum CacheEntryState
{
	ENTRY_PARTIAL,	/* the subquery may have more rows than these */
	ENTRY_COMPLETE, /* it has no more */
	ENTRY_OVERSIZE, /* its rows can never fit, so none is kept */
	ENTRY_REPLACED	/* by a later entry with the same key */
} CacheEntryState;

/* Followed by the key and then by the rows, each aligned. */
typedef struct CacheEntry
{
	uint32 size; /* with the key and the rows */
	uint32 key_size;
	uint32 hash;
	uint32 next; /* offset of the next entry in the bucket */
	uint32 uses; /* lookups that found it, halved by each sweep */
	CacheEntryState state;
} CacheEntry;

typedef struct CacheKey
{
	const char *data;
	uint32 size;
	uint32 hash;
} CacheKey;

typedef struct CacheTable
{
	MemoryContext context;
	uint32 max_capacity;
	bool admits_all; /* a miss costs so much that no entry is too much trouble */

	char *arena; /* NULL until the first entry */
	uint32 capacity;
	uint32 used;
	uint32 *buckets;
	uint32 nbuckets;
	uint32 last;	   /* offset of the entry that may still grow */
	uint32 ntrusted;   /* keys that were admitted at first sight */
	uint16 *sightings; /* fingerprints of keys that were turned away */
	uint32 nsightings;

	uint64 evictions;
	Size peak;
} CacheTable;

extern void cache_table_init(CacheTable *table, Size limit, bool admits_all);
extern void cache_table_clear(CacheTable *table);
extern CacheEntry *cache_table_find(CacheTable *table, const CacheKey *key);
extern bool cache_table_admits(CacheTable *table, const CacheKey *key);
extern bool cache_table_start(CacheTable *table, const CacheKey *key, CacheEntry *replaced);
extern bool cache_table_append(CacheTable *table, MinimalTuple row);
extern void cache_table_complete(CacheTable *table);

/* The offset of an entry's first row; its last ends at entry->size. */
static inline uint32
cache_rows_offset(uint32 key_size)
{
	return MAXALIGN(sizeof(CacheEntry) + key_size);
}

#endif /* SKEWJOIN_CACHE_TABLE_H */
