/*
 * rowwise.h
 *	  The memory of steps that run the server's code once for each row.
 *
 * That code runs in per-tuple memory, which is reset after every row.  It may
 * return a pointer into a buffer that it reuses, so a result by reference is
 * copied to the arena.  A uniform step makes only one call in a pass, so it runs
 * in the arena itself, and its value, perhaps a large parameter, needs no copy.
 */
#ifndef SKEWJOIN_ROWWISE_H
#define SKEWJOIN_ROWWISE_H

#include "executor/executor.h"
#include "miscadmin.h"
#include "utils/datum.h"
#include "utils/expandeddatum.h"

#include "expr/step.h"

/* Switch to the memory in which to compute the step's values, and return the caller's. */
static inline MemoryContext
rowwise_begin(Step *step)
{
	ExprContext *econtext = evaluator_econtext(step->evaluator);

	step_look_up_type(step);
	if (step_is_uniform(step) && !step->own.byval)
		return MemoryContextSwitchTo(evaluator_arena(step->evaluator));
	return MemoryContextSwitchTo(econtext->ecxt_per_tuple_memory);
}

/* Free what one call has left behind. */
static inline void
rowwise_release(const Evaluator *evaluator)
{
	if (!evaluator->econtext->ecxt_per_tuple_memory->isReset)
		ResetExprContext(evaluator->econtext);
	CHECK_FOR_INTERRUPTS();
}

/* Keep one call's result.  Returns false if the arena is now full. */
static inline bool
rowwise_store(Step *step, int row, Datum value, bool isnull)
{
	Column *own = &step->own;

	if (!isnull && !own->byval)
	{
		MemoryContext caller = MemoryContextSwitchTo(evaluator_arena(step->evaluator));

		if (step_is_uniform(step))
			value = MakeExpandedObjectReadOnly(value, false, own->length);
		else
			value = datumCopy(value, false, own->length);
		MemoryContextSwitchTo(caller);
	}
	column_set(own, row, value, isnull);
	rowwise_release(step->evaluator);
	return evaluator_has_room(step->evaluator);
}

#endif /* SKEWJOIN_ROWWISE_H */
