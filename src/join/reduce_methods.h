/*
 * reduce_methods.h
 *	  The ways to stand for all the pairs of a key with fewer rows.
 */
#ifndef SKEWJOIN_REDUCE_METHODS_H
#define SKEWJOIN_REDUCE_METHODS_H

#include "join/reduce_classes.h"
#include "join/reduce_computed.h"

#define MAX_REDUCE_METHODS 4

/* Each class of one side is paired with every row of the other, for some measures. */
typedef struct Folding
{
	bool used;
	ClassColumns columns;
	uint32 mask;
} Folding;

/* By the side that is folded.  Each measure is in the mask of exactly one that is used. */
typedef struct ReduceMethod
{
	Folding foldings[NUM_SIDES];
} ReduceMethod;

extern int reduce_methods(const JoinCommon *join, Widener *const *wideners, ReduceMethod *methods);

#endif /* SKEWJOIN_REDUCE_METHODS_H */
