/*
 * states.h
 *	  A group's states together, and their images outside memory.
 *
 * The states lie side by side, and end at the group's address.  An image is a
 * varlena that holds some adjacent ones, with no pointer that it needs:
 *
 *	  the states' bytes | optionally, for each state: a length, and its extra
 */
#ifndef SKEWJOIN_AGGREGATE_STATES_H
#define SKEWJOIN_AGGREGATE_STATES_H

#include "aggregate/kernel.h"

/* Accumulators whose states are adjacent, in that order. */
typedef struct StateRange
{
	const Accumulator *accumulators;
	int count;
} StateRange;

extern void state_memory_init(StateMemory *memory, MemoryContext parent);
extern void state_memory_reset(StateMemory *memory);
extern void states_lay_out(Accumulator *accumulators, int count);
extern void states_export(StateRange range, char *const *groups, int ngroups, Datum *images);
extern void states_merge(StateRange range, const AggRows *input);

static inline Size
states_size(StateRange range)
{
	const Accumulator *last;

	if (range.count == 0)
		return 0;
	last = &range.accumulators[range.count - 1];
	return last->offset + last->kernel->state_size - range.accumulators->offset;
}

#endif /* SKEWJOIN_AGGREGATE_STATES_H */
