/*
 * dense.h
 *	  A resident held side as an array that its keys address.
 */
#ifndef SKEWJOIN_DENSE_H
#define SKEWJOIN_DENSE_H

#include "join/run.h"

/* The values of an exact key. */
typedef struct KeyRange
{
	int64 least;
	int64 most;
} KeyRange;

#define EMPTY_KEY_RANGE ((KeyRange){PG_INT64_MAX, PG_INT64_MIN})

extern void key_range_widen(KeyRange *range, const uint64 *words, Selection rows);
extern Size dense_size(const RowLayout *layout, KeyRange range);
extern Run dense_at(char *memory, const RowLayout *layout, KeyRange range);
extern bool dense_add(const Run *array, const RowLayout *layout, int64 least,
					  const RowBlock *blocks, bool ignore_repeats);
extern void dense_find(const Run *array, const RowLayout *layout, int64 least, const uint64 *words,
					   Selection rows, Hits *hits);

#endif /* SKEWJOIN_DENSE_H */
