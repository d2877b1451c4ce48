/*
 * marks.h
 *	  What the join notes in the reserved flag bits of a held row.
 *
 * Only ROW_MATCHED and the streak change once a run is built, and both only
 * state facts that stay true.  So racing members may overwrite each other's
 * stores, and no lock is needed.
 */
#ifndef SKEWJOIN_MARKS_H
#define SKEWJOIN_MARKS_H

#include "batch/row.h"

#define ROW_MIXED 0x01	 /* the keys of its group are not all identical */
#define ROW_PRESENT 0x01 /* instead, in a dense array, whose keys are exact */
#define BASIC_MARK_BITS 1

/* A join that tracks matches has the whole byte.  A streak is 2^n matched rows, from this one. */
#define ROW_MATCHED 0x02
#define STREAK_SHIFT 2
#define ALL_MARK_BITS 8

/* A link to a later row of the group may follow that; see search.c. */
#define ROW_LINK_OFFSET (ROW_FLAGS_OFFSET + 1)
#define LINKED_MARK_BITS (ALL_MARK_BITS + 32)

static inline uint8
row_marks(const char *row)
{
	return __atomic_load_n((const uint8 *) row + ROW_FLAGS_OFFSET, __ATOMIC_RELAXED);
}

static inline void
row_store_marks(char *row, uint8 marks)
{
	__atomic_store_n((uint8 *) row + ROW_FLAGS_OFFSET, marks, __ATOMIC_RELAXED);
}

static inline bool
row_is_mixed(const char *row)
{
	return row_marks(row) & ROW_MIXED;
}

static inline bool
row_is_matched(const char *row)
{
	return row_marks(row) & ROW_MATCHED;
}

/* Not storing again keeps a hot row's cache line shared among the members. */
static inline void
row_set_matched(char *row)
{
	uint8 marks = row_marks(row);

	if (!(marks & ROW_MATCHED))
		row_store_marks(row, marks | ROW_MATCHED);
}

/* Set the match flag; true for exactly one of any number of racing callers. */
static inline bool
row_claim(char *row)
{
	return !row_is_matched(row) &&
		   !(__atomic_fetch_or(row + ROW_FLAGS_OFFSET, ROW_MATCHED, __ATOMIC_RELAXED) &
			 ROW_MATCHED);
}

static inline void
row_clear_matched(char *row)
{
	row_store_marks(row, row_marks(row) & ROW_MIXED);
}

/* The logarithm of the length of the streak that starts at this row, or -1 if it has not matched. */
static inline int
row_streak(const char *row)
{
	uint8 marks = row_marks(row);

	return marks & ROW_MATCHED ? marks >> STREAK_SHIFT : -1;
}

static inline void
row_set_streak(char *row, int streak)
{
	row_store_marks(row, (row_marks(row) & ROW_MIXED) | ROW_MATCHED | streak << STREAK_SHIFT);
}

/* In rows; zero if it has none. */
static inline uint32
row_link(const char *row)
{
	return load_uint32(row + ROW_LINK_OFFSET);
}

static inline void
row_set_link(char *row, uint32 distance)
{
	memcpy(row + ROW_LINK_OFFSET, &distance, sizeof(distance));
}

#endif /* SKEWJOIN_MARKS_H */
