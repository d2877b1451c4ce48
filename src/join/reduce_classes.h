/*
 * reduce_classes.h
 *	  Sets of classes: rows that are identical in some columns, counted as one.
 */
#ifndef SKEWJOIN_REDUCE_CLASSES_H
#define SKEWJOIN_REDUCE_CLASSES_H

#include "batch/row.h"

/* The columns in which the rows of a class agree. */
typedef struct ClassColumns
{
	int count;
	const Field **fields;
} ClassColumns;

typedef struct RowClass
{
	char *row;	 /* any one of its rows, packed */
	char *model; /* what rows are compared with: the same, unless columns are computed */
	int64 weight;
	uint32 hash;
	uint32 next; /* in its bucket, from 1; or 0 */
} RowClass;

/* A hash table whose entries are dense.  All zeroes is an empty set. */
typedef struct ClassSet
{
	RowClass *classes; /* followed by as many buckets */
	uint32 count;
	uint32 capacity;
} ClassSet;

extern ClassColumns class_columns(const RowLayout *layout, const Bitmapset *columns);
extern RowClass *class_of_packed_row(const ClassSet *set, ClassColumns columns, const char *row,
									 uint32 *hash);
extern RowClass *class_of_batch_row(const ClassSet *set, ClassColumns columns, const Batch *batch,
									int row, uint32 *hash);
extern Size class_set_growth(const ClassSet *set);
extern RowClass *class_set_add(ClassSet *set, MemoryContext context, char *row, char *model,
							   uint32 hash);
extern void class_set_clear(ClassSet *set);

#endif /* SKEWJOIN_REDUCE_CLASSES_H */
