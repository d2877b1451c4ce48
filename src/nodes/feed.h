/*
 * feed.h
 *	  The SkewFeed node, through which a join passes outer rows to its lookups.
 */
#ifndef SKEWJOIN_FEED_H
#define SKEWJOIN_FEED_H

#include "nodes/execnodes.h"

/* Fill the arrays of a virtual slot, or return false to end the lookups. */
typedef bool (*FeedRow)(void *arg, TupleTableSlot *slot);

extern void feed_connect(PlanState *lookups, FeedRow next_row, void *arg);

#endif /* SKEWJOIN_FEED_H */
