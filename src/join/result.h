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

/* The arrays of the result's columns, each allocated when it is first gathered. */
typedef struct ResultArrays
{
	const JoinCommon *join;
	Column *columns;
} ResultArrays;

extern void result_arrays_init(ResultArrays *arrays, const JoinCommon *join);
extern void result_gather(ResultArrays *arrays, const Pairs *pairs, Side side,
						  const Bitmapset *columns);

#endif /* SKEWJOIN_RESULT_H */
