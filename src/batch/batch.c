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

/* A batch with no arrays of its own, whose columns are to point at others'. */
Batch *
batch_create_view(TupleDesc desc, int capacity)
{
	Batch *batch = palloc0(offsetof(Batch, columns) + desc->natts * sizeof(Column));

	batch->capacity = capacity;
	batch->ncolumns = desc->natts;
	for (int c = 0; c < desc->natts; c++)
	{
		Form_pg_attribute attribute = TupleDescAttr(desc, c);

		batch->columns[c] = (Column){.byval = attribute->attbyval,
									 .align = attribute->attalign,
									 .length = attribute->attlen};
	}
	return batch;
}

Batch *
batch_create(TupleDesc desc, int capacity)
{
	Batch *batch = batch_create_view(desc, capacity);

	batch->words = palloc(capacity * sizeof(uint64));
	for (int c = 0; c < desc->natts; c++)
		column_init(&batch->columns[c], TupleDescAttr(desc, c), capacity);
	return batch;
}

/* Show some adjacent rows of the batch.  The view keeps its own words. */
void
batch_view_rows(Batch *view, const Batch *batch, int first, int nrows)
{
	Assert(first + nrows <= batch->nrows && nrows <= view->capacity);
	view->nrows = nrows;
	view->weights = batch->weights ? batch->weights + first : NULL;
	view->masks = batch->masks ? batch->masks + first : NULL;
	for (int c = 0; c < view->ncolumns; c++)
	{
		view->columns[c] = batch->columns[c];
		if (batch->columns[c].values == NULL)
			continue;
		view->columns[c].values += first;
		view->columns[c].nulls += first;
	}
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
