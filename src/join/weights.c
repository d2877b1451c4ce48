/*
 * weights.c
 *	  A source that shows its input's weights as columns.
 */
#include "postgres.h"

#include "catalog/pg_type.h"

#include "join/weights.h"

typedef struct WeightedSource
{
	BatchSource base;
	BatchSource *input;
	Column *rows;
	Column *excluded;
	int ndirty; /* the columns are zero from this row on */
} WeightedSource;

static bool
weighted_next(BatchSource *base)
{
	WeightedSource *source = (WeightedSource *) base;
	const Batch *input = source->input->batch;

	if (!source_next(source->input))
		return false;
	base->batch->nrows = input->nrows;
	memcpy(base->batch->columns, input->columns, input->ncolumns * sizeof(Column));

	memset(source->rows->values, 0, source->ndirty * sizeof(Datum));
	memset(source->excluded->values, 0, source->ndirty * sizeof(Datum));
	source->ndirty = input->weights ? input->nrows : 0;
	for (int row = 0; row < source->ndirty; row++)
	{
		source->rows->values[row] = Int64GetDatum(input->weights[row] - 1);
		source->excluded->values[row] = Int32GetDatum((int32) ~input->masks[row]);
	}
	return true;
}

static void
weighted_restart(BatchSource *base)
{
	source_restart(((WeightedSource *) base)->input);
}

static bool
weighted_accept_filter(BatchSource *base, KeyFilter *filter, const int *columns)
{
	return source_offer_filter(((WeightedSource *) base)->input, filter, columns);
}

static void
weighted_close(BatchSource *base)
{
	source_close(((WeightedSource *) base)->input);
}

static const SourceMethods weighted_methods = {
	.next = weighted_next,
	.restart = weighted_restart,
	.accept_filter = weighted_accept_filter,
	.close = weighted_close,
};

/* The input's columns, followed by those of its weights. */
TupleDesc
weighted_desc(TupleDesc input)
{
	TupleDesc desc = CreateTemplateTupleDesc(input->natts + NUM_WEIGHT_COLUMNS);

	for (int c = 1; c <= input->natts; c++)
		TupleDescCopyEntry(desc, (AttrNumber) c, input, (AttrNumber) c);
	TupleDescInitBuiltinEntry(desc, (AttrNumber) (input->natts + 1), "rows", INT8OID, -1, 0);
	TupleDescInitBuiltinEntry(desc, (AttrNumber) (input->natts + 2), "excluded", INT4OID, -1, 0);
	return desc;
}

BatchSource *
weighted_source_open(BatchSource *input, TupleDesc desc)
{
	WeightedSource *source = palloc(sizeof(WeightedSource));
	int capacity = input->batch->capacity;
	int first = input->batch->ncolumns;
	Batch *batch = batch_create_view(desc, capacity);

	Assert(desc->natts == first + NUM_WEIGHT_COLUMNS);
	for (int c = first; c < desc->natts; c++)
		column_init(&batch->columns[c], TupleDescAttr(desc, c), capacity);
	*source = (WeightedSource){{&weighted_methods, batch},
							   input,
							   &batch->columns[first],
							   &batch->columns[first + 1],
							   capacity};
	return &source->base;
}
