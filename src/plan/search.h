/*
 * search.h
 *	  Choosing the inequalities by which a join searches its hot keys' rows.
 */
#ifndef SKEWJOIN_PLAN_SEARCH_H
#define SKEWJOIN_PLAN_SEARCH_H

#include "plan/joins.h"

extern List *search_choose_terms(const Split *split);
extern PathTarget *search_add_columns(List *terms, JoinInput input, PathTarget *target);
extern void search_store_terms(List *terms, JoinPlan *plan);

#endif /* SKEWJOIN_PLAN_SEARCH_H */
