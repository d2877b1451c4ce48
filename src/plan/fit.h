/*
 * fit.h
 *	  Whether a skewjoin hint fits a join's keys.
 */
#ifndef SKEWJOIN_FIT_H
#define SKEWJOIN_FIT_H

#include "plan/joins.h"

/* In the place of a key's number: the planner has replaced the column by a constant. */
#define PINNED_COLUMN (-1)

extern List *split_equalities(const Split *split);
extern bool skewjoin_fits(const Split *split, List *equalities, JoinInput input,
						  const Target *target, List **keys);
extern bool block_wrote_join(List *equalities, const Bitmapset *block_tags);

#endif /* SKEWJOIN_FIT_H */
