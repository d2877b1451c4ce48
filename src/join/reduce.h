/*
 * reduce.h
 *	  Aggregating a hot key without listing its pairs.
 */
#ifndef SKEWJOIN_REDUCE_H
#define SKEWJOIN_REDUCE_H

#include "join/match.h"

typedef struct Reducer Reducer;

extern Reducer *reducer_create(JoinCommon *join, Matcher *matcher);
extern void reducer_begin(Reducer *reducer);
extern bool reducer_next(Reducer *reducer);
extern bool reducer_flush(Reducer *reducer);
extern void reducer_reset(Reducer *reducer);

#endif /* SKEWJOIN_REDUCE_H */
