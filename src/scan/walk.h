/*
 * walk.h
 *	  The inside of a Deformer, which deform.c and walk.c share.
 */
#ifndef SKEWJOIN_SCAN_WALK_H
#define SKEWJOIN_SCAN_WALK_H

#include "access/tupmacs.h"

#include "scan/deform.h"

/* Each attribute is one more pass, so we take as many rows as stay in the first-level cache. */
#define CHUNK_ROWS 64

typedef struct AttributeLayout
{
	Column *column; /* NULL if it is never needed */
	int offset;		/* from the start of the data, if it is in the prefix */
	int16 length;
	uint8 alignment; /* in bytes */
	bool loaded;	 /* in this batch */
} AttributeLayout;

struct Deformer
{
	TupleDesc desc;
	Batch *batch;
	HeapTupleHeader *tuples;
	char **cursors; /* valid if nwalked > nprefix */
	int nattributes;
	int nfixed; /* leading attributes of fixed length */
	int reach;

	/* Of this batch. */
	bool surveyed;
	int nprefix;
	int nwalked; /* attributes that the cursors have passed */
	bool some_have_nulls;
	bool some_are_short; /* written before a column that we need was added */

	AttributeLayout attributes[FLEXIBLE_ARRAY_MEMBER];
};

extern void walk_rows(const Deformer *deformer, int first, int count, int end);

/* Which of eight attributes the tuple has, as in a NULL bitmap. */
static pg_attribute_always_inline uint8
presence_in_tuple(HeapTupleHeader tuple, int byte, bool may_be_short)
{
	int stored = may_be_short ? Min((int) HeapTupleHeaderGetNatts(tuple) - 8 * byte, 8) : 8;
	int has_bitmap = (tuple->t_infomask & HEAP_HASNULL) && stored > 0;
	uint8 present = tuple->t_bits[has_bitmap * byte] | (has_bitmap - 1);

	return present & ((1 << Max(stored, 0)) - 1);
}

/* Where an attribute's values lie: at an offset from each cursor, or if none, from the data. */
static pg_attribute_always_inline void
read_values(const HeapTupleHeader *tuples, char *const *cursors, int count, Size offset,
			Datum *restrict values, bool byval, int length)
{
	for (int i = 0; i < count; i++)
		/* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): callers give tuples or cursors */
		values[i] = fetch_att((tuples ? (char *) tuples[i] + tuples[i]->t_hoff : cursors[i]) +
								  offset,
							  byval, length);
}

static pg_attribute_always_inline void
read_fixed(const HeapTupleHeader *tuples, char *const *cursors, int count, Size offset,
		   const Column *column, int first)
{
	Datum *values = column->values + first;

	if (!column->byval)
		read_values(tuples, cursors, count, offset, values, false, 0);
	else if (column->length == 8)
		read_values(tuples, cursors, count, offset, values, true, 8);
	else if (column->length == 4)
		read_values(tuples, cursors, count, offset, values, true, 4);
	else if (column->length == 2)
		read_values(tuples, cursors, count, offset, values, true, 2);
	else
		read_values(tuples, cursors, count, offset, values, true, 1);
}

#endif /* SKEWJOIN_SCAN_WALK_H */
