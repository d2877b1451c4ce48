/*
 * shares.h
 *	  How a join divides its memory limit.
 *
 * Each structure gets a fixed share of the limit and sizes itself to it.  The
 * batches, the sources, the sketch and the hot table are always there.  The rest
 * of the memory is used in one of two ways:
 *
 *	  resident	the held rows and their runs; in parallel, once the private
 *				copies are gone, also buffers for rows that are shared out
 *	  spilled	the Bloom filter, copies of the hot rows, and a workspace for
 *				partition buffers or one piece
 */
#ifndef SKEWJOIN_SHARES_H
#define SKEWJOIN_SHARES_H

#include "store/budget.h"

/* In 32nds of the rest. */
typedef enum Share
{
	SHARE_BATCHES = 2,
	SHARE_SOURCE = 1, /* for the arrays of each of two, and as much again for its values */
	SHARE_SKETCH = 2,
	SHARE_HOT_TABLE = 2,
	SHARE_REDUCE = 2, /* if needed, half of each of the two above */
	SHARE_RESIDENT = 22,
	SHARE_DEFERRED = 2,
	SHARE_BLOOM = 4,
	SHARE_HOT_ROWS = 4,
	SHARE_WORKSPACE = 14
} Share;

static inline Size
budget_share(Size limit, Share share)
{
	return (limit - FIXED_OVERHEAD) / 32 * share;
}

#endif /* SKEWJOIN_SHARES_H */
