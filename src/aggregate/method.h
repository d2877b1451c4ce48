/*
 * method.h
 *	  Which aggregates we can compute, and with which kernel.
 */
#ifndef SKEWJOIN_AGGREGATE_METHOD_H
#define SKEWJOIN_AGGREGATE_METHOD_H

#include "aggregate/kernel.h"

/* What it means to an aggregate that a row stands for several. */
typedef enum Repetition
{
	REPETITION_MULTIPLIES,
	REPETITION_IGNORED, /* so DISTINCT changes nothing either */
	REPETITION_UNKNOWN	/* it must see every row */
} Repetition;

typedef struct AggMethod
{
	const AggKernel *kernel; /* NULL if the aggregate is for the server's Agg node */
	FinishState finish;
	Repetition repetition;
} AggMethod;

extern AggMethod aggregate_method(const Aggref *aggref);
extern void aggregate_check_privileges(const Aggref *aggref);

static inline bool
aggregate_needs_distinct_rows(const Aggref *aggref, AggMethod method)
{
	return aggref->aggdistinct != NIL && method.repetition != REPETITION_IGNORED;
}

#endif /* SKEWJOIN_AGGREGATE_METHOD_H */
