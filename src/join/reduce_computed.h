/*
 * reduce_computed.h
 *	  Classing rows by what the join's parent sees of them.
 */
#ifndef SKEWJOIN_REDUCE_COMPUTED_H
#define SKEWJOIN_REDUCE_COMPUTED_H

#include "join/common.h"

/* Expressions on one side's columns, which are evaluated for every result row. */
typedef struct ComputedColumns
{
	PlanState *owner;
	List *expressions;
	Bitmapset *hidden; /* the columns that the parent sees only through them */
} ComputedColumns;

/* Shows one row at a time with the computed columns after its own. */
typedef struct Widener
{
	const RowLayout *narrow_layout;
	Batch *unpacked;
	Batch *narrow;
	Projection *projection;
	List *results;

	Batch *wide;
	RowLayout layout;	 /* for the wide row */
	Bitmapset *computed; /* its further columns */
} Widener;

extern Widener *widener_create(const JoinCommon *join, Side side, Size allowance);
extern const Batch *widen_batch_row(Widener *widener, const Batch *batch, int row);
extern const Batch *widen_packed_row(Widener *widener, char *row);

#endif /* SKEWJOIN_REDUCE_COMPUTED_H */
