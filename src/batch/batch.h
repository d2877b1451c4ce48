/*
 * batch.h
 *	  Some hundreds of rows, column by column: the unit of all work on rows.
 */
#ifndef SKEWJOIN_BATCH_H
#define SKEWJOIN_BATCH_H

#include "access/tupdesc.h"

#define MAX_BATCH_ROWS 1024
#define MAX_MEASURES 32

/* A weight that has overflowed: fine for min() or DISTINCT, an error for a count or sum. */
#define WEIGHT_OVERFLOW PG_INT64_MAX

/* A row's position in a batch. */
typedef uint16 RowIndex;

typedef struct Column
{
	Datum *values; /* zero where NULL */
	bool *nulls;
	bool has_nulls; /* false promises that nulls[] is all false */
	bool byval;
	char align;
	int16 length;
} Column;

typedef struct Batch
{
	int capacity;
	int nrows;
	uint64 *words; /* each row's sort word; see key.h */

	/*
	 * Both NULL unless some row stands for several; see Measures in source.h.  A
	 * measure that is not in a row's mask still has some real row's values there.
	 */
	int64 *weights;
	uint32 *masks;

	int ncolumns;
	Column columns[FLEXIBLE_ARRAY_MEMBER];
} Batch;

/* Some of a batch's rows. */
typedef struct Selection
{
	int nrows;
	RowIndex *rows;
} Selection;

extern Batch *batch_create(TupleDesc desc, int capacity);
extern Batch *batch_create_view(TupleDesc desc, int capacity);
extern void batch_view_rows(Batch *view, const Batch *batch, int first, int nrows);
extern void batch_clear(Batch *batch);
extern void column_init(Column *column, Form_pg_attribute attribute, int capacity);
extern void column_clear(Column *column, int capacity);
extern Selection selection_create(int capacity);
extern void selection_of_all(Selection *selection, int nrows);

static inline void
column_set(Column *column, int row, Datum value, bool isnull)
{
	column->values[row] = isnull ? (Datum) 0 : value;
	column->nulls[row] = isnull;
	column->has_nulls |= isnull;
}

/* Bring the selected rows to the front of a column that has no NULLs, or of the same one. */
static inline void
column_gather(Column *to, const Column *from, Selection rows)
{
	const Column source = *from;
	const Column target = *to;

	for (int i = 0; i < rows.nrows; i++)
		target.values[i] = source.values[rows.rows[i]];
	if (!source.has_nulls)
		return;
	for (int i = 0; i < rows.nrows; i++)
		target.nulls[i] = source.nulls[rows.rows[i]];
	to->has_nulls = true;
}

/* The rows in which a column is not NULL, in the buffer, which may be where they are. */
static inline Selection
selection_without_nulls(Selection rows, const bool *nulls, RowIndex *buffer)
{
	int kept = 0;

	for (int i = 0; i < rows.nrows; i++)
	{
		RowIndex row = rows.rows[i];

		buffer[kept] = row;
		kept += !nulls[row];
	}
	return (Selection){kept, buffer};
}

#endif /* SKEWJOIN_BATCH_H */
