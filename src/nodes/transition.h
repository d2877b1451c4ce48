/*
 * transition.h
 *	  Advancing one of an Agg node's transition states by many rows at once.
 */
#ifndef SKEWJOIN_TRANSITION_H
#define SKEWJOIN_TRANSITION_H

#include "executor/nodeAgg.h"

#include "expr/vector.h"

typedef struct Transition Transition;

extern Transition *transition_create(AggState *agg, int number, const VectorScope *scope);
extern void transition_advance(Transition *transition, Selection rows, AggStatePerGroup *groups,
							   bool one_group);

#endif /* SKEWJOIN_TRANSITION_H */
