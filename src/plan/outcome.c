/*
 * outcome.c
 *	  What became of a statement's hints, kept with its plan.
 *
 * A cached plan runs many times for one planning, and each run is counted, so
 * the outcome must be copied and freed with the plan.  PlannedStmt has no field
 * for extensions.  We borrow the first range table entry's joinaliasvars, which
 * is copied for every kind of entry but read only for a join.  A join's entry
 * follows those of its inputs, so the first is not one.
 */
#include "postgres.h"

#include "nodes/parsenodes.h"

#include "plan/outcome.h"

static RangeTblEntry *
carrier_of(const PlannedStmt *plan)
{
	RangeTblEntry *first = plan->rtable ? linitial_node(RangeTblEntry, plan->rtable) : NULL;

	return first && first->rtekind != RTE_JOIN ? first : NULL;
}

/* Mark the plan as that of a statement that had a hint. */
void
outcome_attach(PlannedStmt *plan, int unused, const char *problem)
{
	RangeTblEntry *carrier = carrier_of(plan);

	if (carrier)
		carrier->joinaliasvars = list_make2(makeInteger(unused),
											problem ? makeString(pstrdup(problem)) : NULL);
}

/* Returns false if the statement had no hint.  The problem lasts as long as the plan. */
bool
outcome_of_plan(const PlannedStmt *plan, HintOutcome *outcome)
{
	const RangeTblEntry *carrier = carrier_of(plan);
	List *fields = carrier ? carrier->joinaliasvars : NIL;

	if (fields == NIL)
		return false;
	outcome->unused = intVal(linitial(fields));
	outcome->problem = lsecond(fields) ? strVal(lsecond(fields)) : NULL;
	return true;
}
