/*
 * deform.h
 *	  Extracting columns from many heap tuples at once, as they come to be needed.
 */
#ifndef SKEWJOIN_DEFORM_H
#define SKEWJOIN_DEFORM_H

#include "access/htup_details.h"
#include "nodes/bitmapset.h"

#include "batch/batch.h"

/* Besides the columns' own arrays. */
#define DEFORM_BYTES_PER_ROW (sizeof(HeapTupleHeader) + sizeof(char *))

typedef struct Deformer Deformer;

/* The batch has a column for each attribute; this gives arrays to those that may be loaded. */
extern Deformer *deformer_create(TupleDesc desc, Batch *batch, const Bitmapset *columns);

/* Is the column at one offset in all tuples that have no NULL before it? */
extern bool deformer_has_offset(const Deformer *deformer, int column);

/* How far into a tuple the columns are likely to extend. */
extern int deformer_reach(const Deformer *deformer);

/* To start a batch, put its tuples in this array and call deformer_begin(). */
extern HeapTupleHeader *deformer_tuples(const Deformer *deformer);
extern void deformer_begin(Deformer *deformer, int ntuples);

extern bool deformer_has_loaded(const Deformer *deformer, const Bitmapset *columns);
extern void deformer_load(Deformer *deformer, const Bitmapset *columns);

/* Shrink the batch to these rows.  From here on, only these columns may be loaded or read. */
extern void deformer_keep(Deformer *deformer, Selection rows, const Bitmapset *columns);

#endif /* SKEWJOIN_DEFORM_H */
