/*
 * method.h
 *	  Which aggregates we can compute, and with which kernel.
 */
#ifndef SKEWJOIN_AGGREGATE_METHOD_H
#define SKEWJOIN_AGGREGATE_METHOD_H

#include "aggregate/kernel.h"

typedef struct AggMethod
{
	const AggKernel *kernel; /* NULL if the aggregate is for the server's Agg node */
	FinishState finish;
	bool ignores_repeats; /* so weights and DISTINCT change nothing */
} AggMethod;

extern AggMethod aggregate_method(const Aggref *aggref);
extern void aggregate_check_privileges(const Aggref *aggref);

static inline bool
aggregate_needs_distinct_rows(const Aggref *aggref, AggMethod method)
{
	return aggref->aggdistinct != NIL && !method.ignores_repeats;
}

#endif /* SKEWJOIN_AGGREGATE_METHOD_H */
