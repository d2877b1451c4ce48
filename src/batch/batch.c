/*
 * batch.c
 *	  Some hundreds of rows, column by column.
 */
#include "postgres.h"

#include "batch/batch.h"

void
column_init(Column *column, Form_pg_attribute attribute, int capacity)
{
	column->values = palloc(capacity * (sizeof(Datum) + sizeof(bool)));
	column->nulls = (bool *) (column->values + capacity);
	column->has_nulls = true;
	column->byval = attribute->attbyval;
	column->align = attribute->attalign;
	column->length = attribute->attlen;
	column_clear(column, capacity);
}

void
column_clear(Column *column, int capacity)
{
	if (column->has_nulls)
		memset(column->nulls, false, capacity);
	column->has_nulls = false;
}

Batch *
batch_create(TupleDesc desc, int capacity)
{
	Batch *batch = palloc(offsetof(Batch, columns) + desc->natts * sizeof(Column));

	batch->capacity = capacity;
	batch->nrows = 0;
	batch->words = palloc(capacity * sizeof(uint64));
	batch->ncolumns = desc->natts;
	for (int c = 0; c < desc->natts; c++)
		column_init(&batch->columns[c], TupleDescAttr(desc, c), capacity);
	return batch;
}

void
batch_clear(Batch *batch)
{
	batch->nrows = 0;
	for (int c = 0; c < batch->ncolumns; c++)
		column_clear(&batch->columns[c], batch->capacity);
}

Selection
selection_create(int capacity)
{
	return (Selection){.rows = palloc(capacity * sizeof(RowIndex))};
}

void
selection_of_all(Selection *selection, int nrows)
{
	RowIndex *rows = selection->rows;

	for (int i = 0; i < nrows; i++)
		rows[i] = i;
	selection->nrows = nrows;
}
