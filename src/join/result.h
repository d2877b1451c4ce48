/*
 * result.h
 *	  From pairs of rows to the columns of the result batch.
 */
#ifndef SKEWJOIN_RESULT_H
#define SKEWJOIN_RESULT_H

#include "join/common.h"

/* A side whose pointer is NULL is null-extended in all the pairs. */
typedef struct Pairs
{
	int npairs;
	const Batch *streamed;
	const RowIndex *streamed_rows; /* NULL if the pairs have all the batch's rows, in order */
	char *const *held;
} Pairs;

typedef struct WeightArrays
{
	int64 *rows;
	uint32 *masks;
} WeightArrays;

/* The arrays of the result's columns, each allocated when it is first gathered. */
typedef struct ResultArrays
{
	const JoinCommon *join;
	Column *columns;
	WeightArrays weights;
	bool is_weighed; /* whoever made the latest pairs has filled in their weights */
} ResultArrays;

extern void result_arrays_init(ResultArrays *arrays, const JoinCommon *join);
extern void result_gather(ResultArrays *arrays, const Pairs *pairs, Side side,
						  const Bitmapset *columns);
extern WeightArrays result_weights(ResultArrays *arrays);
extern void result_weigh(ResultArrays *arrays, const Pairs *pairs);

#endif /* SKEWJOIN_RESULT_H */
