/*
 * source.h
 *	  Anything that yields rows in batches.
 *
 * A consumer knows its input only as a BatchSource, be that a heap scan, a join,
 * an aggregate or any other plan node read row by row.  It pulls batches, and
 * may push two things the other way: a filter, so that rows which it would drop
 * are never made, and its measures, so that one row may stand for many.
 */
#ifndef SKEWJOIN_SOURCE_H
#define SKEWJOIN_SOURCE_H

#include "nodes/bitmapset.h"

#include "batch/batch.h"

typedef struct BatchSource BatchSource;
typedef struct KeyFilter KeyFilter;

/*
 * The keys that a join can match.  The test is leakproof, raises no error and
 * may let any row through, so a source may apply it at any point, or not at
 * all.  It lives as long as the plan node that made it.
 */
struct KeyFilter
{
	int nkeys;

	/* Is it ready, and has it lately paid?  If so, apply() should follow for these rows. */
	bool (*wants_rows)(KeyFilter *filter, int nrows);

	/*
	 * Drop rows that cannot match.  The key columns need be valid only in the selected
	 * rows.  Called unasked, it drops at least every key that it has dropped before.
	 */
	void (*apply)(KeyFilter *filter, const Column *const *keys, Selection *rows);

	uint64 nremoved; /* so far, wherever it was applied */
};

/*
 * What an aggregate does with its input, for sources that can spare it the pairs
 * of a hot key.  A measure is a set of columns that are only aggregated.  A row
 * of a weighted batch counts as so many rows for the measures in its mask, and
 * as none for the others; see Batch.
 */
typedef struct Measures
{
	int count;
	Bitmapset *columns[MAX_MEASURES]; /* empty for count(*) */
	Bitmapset *grouping;			  /* columns that are read for any other purpose */
} Measures;

typedef struct SourceRequest
{
	const Bitmapset *wanted;  /* from 0; other columns of a batch are not to be read */
	int capacity;			  /* no batch may have more rows */
	Size allowance;			  /* for the source's own arrays, and as much again for values */
	const Measures *measures; /* NULL unless batches may be weighted */
	struct Budget *budget;	  /* that the source's memory is charged to */
} SourceRequest;

typedef struct SourceMethods
{
	/* Put at least one row in the batch, valid until the next call; or return false. */
	bool (*next)(BatchSource *source);

	/* Forget any rows that are pending.  The consumer rescans the plan itself. */
	void (*restart)(BatchSource *source);

	/* Optional.  Take a filter on these columns, between any two batches; false if of no use. */
	bool (*accept_filter)(BatchSource *source, KeyFilter *filter, const int *columns);

	/* Optional.  Release buffer pins and files; memory goes with its context. */
	void (*close)(BatchSource *source);
} SourceMethods;

/* Once next() has returned false, it is not called again before restart(). */
struct BatchSource
{
	const SourceMethods *methods;
	Batch *batch; /* always the same, though its arrays may move; only the source writes to it */
};

static inline bool
source_next(BatchSource *source)
{
	return source->methods->next(source);
}

static inline void
source_restart(BatchSource *source)
{
	source->methods->restart(source);
}

static inline bool
source_offer_filter(BatchSource *source, KeyFilter *filter, const int *columns)
{
	return source->methods->accept_filter &&
		   source->methods->accept_filter(source, filter, columns);
}

static inline void
source_close(BatchSource *source)
{
	if (source->methods->close)
		source->methods->close(source);
}

#endif /* SKEWJOIN_SOURCE_H */
