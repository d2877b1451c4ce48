/*
 * result.c
 *	  From pairs of rows to the columns of the result batch.
 *
 * Values by reference are not copied: they point into the streamed batch or the
 * held rows.  If every streamed row makes one pair, not even its arrays are.
 */
#include "postgres.h"

#include "join/result.h"
#include "join/weights.h"

void
result_arrays_init(ResultArrays *arrays, const JoinCommon *join)
{
	*arrays = (ResultArrays){.join = join,
							 .columns = palloc0(join->spec.result->ncolumns * sizeof(Column))};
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

WeightArrays
result_weights(ResultArrays *arrays)
{
	const JoinCommon *join = arrays->join;

	if (arrays->weights.rows == NULL)
		arrays->weights =
			(WeightArrays){MemoryContextAlloc(join->context, join->capacity * sizeof(int64)),
						   MemoryContextAlloc(join->context, join->capacity * sizeof(uint32))};
	return arrays->weights;
}

/* Multiply the weights of each pair's rows, and return whether any is not plain. */
static bool
weigh_pairs(ResultArrays *arrays, const Pairs *pairs)
{
	const JoinCommon *join = arrays->join;
	const WeightArrays weights = result_weights(arrays);
	bool any = false;

	for (int i = 0; i < pairs->npairs; i++)
	{
		Weight weight = PLAIN_WEIGHT;

		if (pairs->streamed)
			weight = batch_row_weight(join, pairs->streamed,
									  pairs->streamed_rows ? pairs->streamed_rows[i] : i);
		if (pairs->held)
			weight = weight_product(weight, packed_row_weight(join, HELD, pairs->held[i]));
		weights.rows[i] = weight.rows;
		weights.masks[i] = weight.mask;
		any |= !weight_is_plain(weight);
	}
	return any;
}

/* Make the result batch show the weights of the pairs, if they have any. */
void
result_weigh(ResultArrays *arrays, const Pairs *pairs)
{
	const JoinSpec *spec = &arrays->join->spec;
	bool has_weights = arrays->is_weighed ||
					   ((spec->sides[HELD].weighted || spec->sides[STREAMED].weighted) &&
						weigh_pairs(arrays, pairs));

	spec->result->weights = has_weights ? arrays->weights.rows : NULL;
	spec->result->masks = has_weights ? arrays->weights.masks : NULL;
	arrays->is_weighed = false;
}
