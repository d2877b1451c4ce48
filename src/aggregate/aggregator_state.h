/*
 * aggregator_state.h
 *	  An aggregator's parts, which aggregator_setup.c makes and aggregator.c runs.
 */
#ifndef SKEWJOIN_AGGREGATOR_STATE_H
#define SKEWJOIN_AGGREGATOR_STATE_H

#include "aggregate/aggregator.h"
#include "aggregate/calls.h"
#include "aggregate/grouper.h"

/* In 32nds of the limit.  What is left is for the one value that takes a share past its end. */
#define SHARE_OF_INPUT 2 /* for its arrays, and as much again for its values */
#define SHARE_OF_ARRAYS 3
#define SHARE_OF_VALUES 1 /* each: arguments, their copies in states, and results */
#define SHARE_OF_GROUPERS 20

/* The values of some DISTINCT aggregates' argument in each group. */
typedef struct DistinctSet
{
	const Calls *calls;
	const Arguments *arguments;
	Grouper *grouper;
	const Column *values; /* in that grouper's output */
} DistinctSet;

struct Aggregator
{
	BatchSource base;
	AggregatorSpec spec;
	Budget budget;
	BatchSource *input;
	Calls calls;
	int capacity;
	RowIndex *all_rows;

	int ncolumns;	 /* that a group keeps: its keys, then those that are carried */
	int *positions;	 /* of each, in the input and the output */
	Column *columns; /* for one batch, and one more for a DISTINCT argument */
	Key *keys;
	Grouper *grouper;
	List *distinct_sets;
	bool groups_input; /* false if a distinct set finds all groups, and no call needs more */

	bool has_read_input;
	List *filters;
	MemoryContext results;
};

extern const SourceMethods aggregator_methods;

static inline Size
aggregator_share(const Aggregator *aggregator, int parts)
{
	return (aggregator->budget.limit - FIXED_OVERHEAD) / 32 * parts;
}

#endif /* SKEWJOIN_AGGREGATOR_STATE_H */
