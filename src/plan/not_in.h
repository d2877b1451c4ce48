/*
 * not_in.h
 *	  NOT IN as an anti join.
 */
#ifndef SKEWJOIN_NOT_IN_H
#define SKEWJOIN_NOT_IN_H

#include "plan/planning.h"

/* Of the entry for the subquery. */
#define NOT_IN_ALIAS "NOT_IN_subquery"

/* not_in.c */
extern void not_in_rewrite(Planning *planning, Query *query);

/* not_in_join.c */
extern void not_in_reprice(RelOptInfo *joinrel, const RelOptInfo *inner, const List *clauses);
extern void not_in_finish(PlannedStmt *statement);

#endif /* SKEWJOIN_NOT_IN_H */
