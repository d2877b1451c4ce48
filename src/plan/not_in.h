/*
 * not_in.h
 *	  NOT IN as an anti join.
 */
#ifndef SKEWJOIN_NOT_IN_H
#define SKEWJOIN_NOT_IN_H

#include "plan/planning.h"

extern void not_in_rewrite(Planning *planning, Query *query);
extern void not_in_reprice(RelOptInfo *joinrel, const RelOptInfo *inner, const List *clauses);

#endif /* SKEWJOIN_NOT_IN_H */
