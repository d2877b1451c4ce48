/*
 * deform.h
 *	  Extracting columns from many heap tuples at once.
 */
#ifndef SKEWJOIN_OLD_DEFORM_H
#define SKEWJOIN_OLD_DEFORM_H

#include "access/htup_details.h"

#include "batch/batch.h"

extern void deform_tuples(TupleDesc desc, Column *const *targets, int natts,
						  const HeapTupleHeader *tuples, int ntuples, int first_row);

#endif /* SKEWJOIN_OLD_DEFORM_H */
