/*
 * outcome.h
 *	  What became of a statement's hints, kept with its plan.
 */
#ifndef SKEWJOIN_OUTCOME_H
#define SKEWJOIN_OUTCOME_H

#include "nodes/plannodes.h"

typedef struct HintOutcome
{
	int unused;			 /* hints that ended on no join */
	const char *problem; /* why the last of them did, quoting no value; or NULL */
} HintOutcome;

extern void outcome_attach(PlannedStmt *plan, int unused, const char *problem);
extern bool outcome_of_plan(const PlannedStmt *plan, HintOutcome *outcome);

#endif /* SKEWJOIN_OUTCOME_H */
