/*
 * walk.h
 *	  The parts of a finished plan node.  The server has no walker for plans.
 */
#ifndef SKEWJOIN_WALK_H
#define SKEWJOIN_WALK_H

#include "nodes/plannodes.h"

extern List *plan_children(Plan *plan);
extern List *plan_expressions(Plan *plan);
extern Index plan_scanned_relid(const Plan *plan);
extern Var *plan_var_source(const Var *var, Plan **plan);

#endif /* SKEWJOIN_WALK_H */
