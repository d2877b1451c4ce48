/*
 * skew.h
 *	  Choosing the hot keys: from a sample of one side, or from given values.
 */
#ifndef SKEWJOIN_SKEW_H
#define SKEWJOIN_SKEW_H

#include "join/hot.h"

typedef struct Skew
{
	Held *held;
	HotTable table;

	Sketch *sketch; /* NULL unless sampling; outlives rescans */
	uint64 streamed;
	uint64 next_review;

	HotTable given; /* the words of the given values, over given_keys */
	Keys given_keys;
	HashedBatch by_given_keys; /* a view of the latest held batch, if those are not all the keys */
} Skew;

extern void skew_init(Skew *skew, Held *held);
extern void skew_forget_rows(Skew *skew);
extern void skew_observe_held(Skew *skew, const HashedBatch *rows);
extern void skew_held_ready(Skew *skew);
extern bool skew_observe_streamed(Skew *skew, const HashedBatch *rows);
extern void skew_promote(Skew *skew);

#endif /* SKEWJOIN_SKEW_H */
