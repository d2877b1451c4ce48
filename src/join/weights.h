/*
 * weights.h
 *	  Rows that stand for several, on their way through a join.
 *
 * An input that may be weighted has two more columns, which are packed and
 * spilled like any others: a row's weight less one, and the measures that are
 * not in its mask.  So a plain row has zero in both.  A pair's weight is the
 * product of its rows' weights, and its mask is what their masks have in common.
 */
#ifndef SKEWJOIN_WEIGHTS_H
#define SKEWJOIN_WEIGHTS_H

#include "common/int.h"

#include "join/common.h"

#define ALL_MEASURES PG_UINT32_MAX

typedef struct Weight
{
	int64 rows;
	uint32 mask;
} Weight;

#define PLAIN_WEIGHT ((Weight){1, ALL_MEASURES})

static inline bool
weight_is_plain(Weight weight)
{
	return (weight.rows == 1) & (weight.mask == ALL_MEASURES);
}

static inline int64
weight_sum(int64 a, int64 b)
{
	int64 sum;

	return pg_add_s64_overflow(a, b, &sum) ? WEIGHT_OVERFLOW : sum;
}

static inline Weight
weight_product(Weight a, Weight b)
{
	int64 rows;

	return (Weight){pg_mul_s64_overflow(a.rows, b.rows, &rows) ? WEIGHT_OVERFLOW : rows,
					a.mask & b.mask};
}

static inline Weight
weight_from_columns(Datum extra_rows, Datum excluded)
{
	return (Weight){DatumGetInt64(extra_rows) + 1, ~DatumGetUInt32(excluded)};
}

static inline Weight
batch_row_weight(const JoinCommon *join, const Batch *batch, int row)
{
	const SideSpec *spec = &join->spec.sides[STREAMED];

	if (!spec->weighted)
		return PLAIN_WEIGHT;
	return weight_from_columns(batch->columns[weight_column(spec)].values[row],
							   batch->columns[mask_column(spec)].values[row]);
}

static inline Weight
packed_row_weight(const JoinCommon *join, Side side, const char *row)
{
	const SideSpec *spec = &join->spec.sides[side];
	Field *const *fields = join->layouts[side].field_of_column;

	if (!spec->weighted)
		return PLAIN_WEIGHT;
	return weight_from_columns(load_uint64(row + fields[weight_column(spec)]->offset),
							   load_uint32(row + fields[mask_column(spec)]->offset));
}

extern TupleDesc weighted_desc(TupleDesc input);
extern BatchSource *weighted_source_open(BatchSource *input, TupleDesc desc);

#endif /* SKEWJOIN_WEIGHTS_H */
