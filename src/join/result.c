/*
 * result.c
 *	  From pairs of rows to the columns of the result batch.
 *
 * Values by reference are not copied: they point into the streamed batch or the
 * held rows.  If every streamed row makes one pair, not even its arrays are.
 */
#include "postgres.h"

#include "join/result.h"

void
result_arrays_init(ResultArrays *arrays, const JoinCommon *join)
{
	*arrays = (ResultArrays){join, palloc0(join->spec.result->ncolumns * sizeof(Column))};
}

/* The arrays for one of the side's columns, with no NULL in them. */
static Column *
own_column(ResultArrays *arrays, const SideSpec *side, int c)
{
	const JoinCommon *join = arrays->join;
	Column *column = &arrays->columns[side->first_column + c];

	if (unlikely(column->values == NULL))
	{
		MemoryContext caller = MemoryContextSwitchTo(join->context);

		column_init(column, TupleDescAttr(side->desc, c), join->capacity);
		MemoryContextSwitchTo(caller);
	}
	column_clear(column, join->capacity);
	return column;
}

static const Column *
gather_column(ResultArrays *arrays, const Pairs *pairs, Side side, int c)
{
	const JoinCommon *join = arrays->join;
	Column *column;

	if (side == STREAMED && pairs->streamed && pairs->streamed_rows == NULL)
		return &pairs->streamed->columns[c];

	column = own_column(arrays, &join->spec.sides[side], c);
	if (side == STREAMED && pairs->streamed)
		column_gather(column, &pairs->streamed->columns[c],
					  (Selection){pairs->npairs, (RowIndex *) pairs->streamed_rows});
	else if (side == HELD && pairs->held)
		rows_gather(join->layouts[HELD].field_of_column[c], pairs->held, pairs->npairs, column);
	else
	{
		memset(column->values, 0, pairs->npairs * sizeof(Datum));
		memset(column->nulls, true, pairs->npairs);
		column->has_nulls = true;
	}
	return column;
}

/* Make the result batch show these columns of one side of the pairs. */
void
result_gather(ResultArrays *arrays, const Pairs *pairs, Side side, const Bitmapset *columns)
{
	const JoinSpec *spec = &arrays->join->spec;
	Column *shown = spec->result->columns + spec->sides[side].first_column;

	Assert(pairs->npairs > 0 && pairs->npairs <= spec->result->capacity);
	spec->result->nrows = pairs->npairs;
	for (int c = -1; (c = bms_next_member(columns, c)) >= 0;)
		shown[c] = *gather_column(arrays, pairs, side, c);
}
