/*
 * aggregator.h
 *	  GROUP BY, DISTINCT and aggregates, from one batch source to another.
 */
#ifndef SKEWJOIN_AGGREGATOR_H
#define SKEWJOIN_AGGREGATOR_H

#include "nodes/execnodes.h"

#include "batch/source.h"
#include "store/budget.h"

typedef struct Aggregator Aggregator;

typedef struct AggregatorSpec
{
	PlanState *owner;
	TupleDesc input_desc;
	TupleDesc output_desc;	 /* the input's columns, and then one for each Aggref */
	const Bitmapset *wanted; /* an input column among these must be the same throughout a group */
	List *key_columns;		 /* from 0 */
	List *key_operators;
	List *aggrefs;		 /* whose Vars are input columns; all have the same aggsplit */
	bool always_has_row; /* even if the input is empty */

	/* Makes the input, in the current memory context. */
	BatchSource *(*open_input)(PlanState *node, const SourceRequest *request);
} AggregatorSpec;

typedef struct AggregatorUsage
{
	Size peak_memory;
	uint64 peak_disk;
} AggregatorUsage;

extern Aggregator *aggregator_create(const AggregatorSpec *spec, Size limit);
extern BatchSource *aggregator_source(Aggregator *aggregator);
extern bool aggregator_can_repeat(const Aggregator *aggregator);
extern void aggregator_reset(Aggregator *aggregator);
extern AggregatorUsage aggregator_usage(Aggregator *aggregator);
extern void aggregator_destroy(Aggregator *aggregator);

#endif /* SKEWJOIN_AGGREGATOR_H */
