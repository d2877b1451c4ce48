/*
 * hot.h
 *	  The hot table: a small hash table from frequent words to their held rows.
 *
 * It is only a cache; the cold side keeps every held row.  So a streamed row
 * may take either path at any time, a key can turn hot halfway, members need
 * not agree, and no choice of hot keys can change the result.
 */
#ifndef SKEWJOIN_HOT_H
#define SKEWJOIN_HOT_H

#include "join/held.h"

typedef struct HotKey
{
	uint64 word;
	char *first; /* its group, as in a run */
	uint32 count;
	uint32 next;  /* another key in the same slot, or 0 */
	uint32 bytes; /* while the rows are fetched */
} HotKey;

typedef struct HotTable
{
	MemoryContext context;
	int capacity;
	int nkeys;
	HotKey *keys; /* from 1 */
	uint16 *slots;
	uint32 mask;
	uint64 nrows; /* in all the groups */
} HotTable;

extern void hot_reset(HotTable *table, int nkeys, Size space);
extern void hot_add(HotTable *table, uint64 word);
extern void hot_load(HotTable *table, Held *held);
extern void hot_clear_matches(HotTable *table, const RowLayout *layout);
extern void hot_probe(const HotTable *table, const uint64 *words, Selection *selection, Hits *hits);

/* A word's last bit may be a flag. */
static inline uint16 *
hot_slot(const HotTable *table, uint64 word)
{
	return &table->slots[word >> 1 & table->mask];
}

static inline HotKey *
hot_find(const HotTable *table, uint64 word)
{
	for (uint32 k = *hot_slot(table, word); k != 0; k = table->keys[k].next)
		if (table->keys[k].word == word)
			return &table->keys[k];
	return NULL;
}

#endif /* SKEWJOIN_HOT_H */
