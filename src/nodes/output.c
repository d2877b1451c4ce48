/*
 * output.c
 *	  From the join's matches to the node's result rows.
 */
#include "postgres.h"

#include "nodes/output.h"

void
output_init(Output *output, TupleTableSlot *slot, List *sources)
{
	/* A slot with a fixed descriptor never frees its arrays, so they may be ours. */
	Assert(TTS_IS_VIRTUAL(slot) && TTS_FIXED(slot));
	*output = (Output){.slot = slot, .width = slot->tts_tupleDescriptor->natts, .sources = sources};
}

/*
 * Put one column of the matches in every stride'th element of the arrays;
 * returns whether any may be NULL.
 */
static pg_attribute_always_inline bool
gather(const Source *source, const JoinCommon *join, Matches matches, Datum *values, bool *nulls,
	   Size stride)
{
	if (source->side == HELD && matches.held)
		return rows_gather(join->layouts[HELD].field_of_column[source->column], matches.held,
						   matches.nrows, values, nulls, (int) stride);

	if (source->side == STREAMED && matches.streamed)
	{
		const Column column = join->batches[STREAMED]->columns[source->column];

		for (int i = 0; i < matches.nrows; i++)
			values[i * stride] = column.values[matches.streamed[i]];
		for (int i = 0; i < matches.nrows; i++)
			nulls[i * stride] = column.has_nulls && column.nulls[matches.streamed[i]];
		return column.has_nulls;
	}

	for (int i = 0; i < matches.nrows; i++)
	{
		values[i * stride] = (Datum) 0;
		nulls[i * stride] = true;
	}
	return true;
}

/* The slot's positions that have no source stay NULL. */
void
output_fill(Output *output, JoinCommon *join, const Matches *matches)
{
	ListCell *cell;

	if (output->values == NULL)
	{
		Size nvalues = (Size) output->width * join->capacity;

		output->values = budget_alloc(&join->budget, join->budget.context,
									  nvalues * (sizeof(Datum) + sizeof(bool)));
		output->nulls = (bool *) (output->values + nvalues);
		memset(output->nulls, true, nvalues);
	}

	foreach(cell, output->sources)
	{
		const Source *source = lfirst(cell);

		gather(source, join, *matches, output->values + source->position,
			   output->nulls + source->position, output->width);
	}
	output->next_values = output->values;
	output->next_nulls = output->nulls;
	output->remaining = matches->nrows;
}

/* The same rows, column by column instead.  Every position must have a source. */
void
output_fill_batch(const Output *output, const JoinCommon *join, const Matches *matches,
				  Batch *batch)
{
	ListCell *cell;

	batch_clear(batch);
	batch->nrows = matches->nrows;
	foreach(cell, output->sources)
	{
		const Source *source = lfirst(cell);
		Column *column = &batch->columns[source->position];

		column->has_nulls = gather(source, join, *matches, column->values, column->nulls, 1);
	}
}

/* Put a single pair's columns in a virtual slot, to be tested. */
void
output_store_pair(TupleTableSlot *slot, const List *sources, const JoinCommon *join,
				  int streamed_row, const char *held_row)
{
	ListCell *cell;

	foreach(cell, sources)
	{
		const Source *source = lfirst(cell);

		if (source->side == STREAMED)
		{
			const Column *column = &join->batches[STREAMED]->columns[source->column];

			slot->tts_values[source->position] = column->values[streamed_row];
			slot->tts_isnull[source->position] = column->nulls[streamed_row];
		}
		else
		{
			const Field *field = join->layouts[HELD].field_of_column[source->column];
			bool isnull = row_is_null(field, held_row);

			slot->tts_values[source->position] = isnull ? (Datum) 0 : row_value(field, held_row);
			slot->tts_isnull[source->position] = isnull;
		}
	}
}
