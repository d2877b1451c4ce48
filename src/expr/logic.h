/*
 * logic.h
 *	  Steps for the parts of SQL that decide: AND, CASE, IS NULL and their like.
 */
#ifndef SKEWJOIN_LOGIC_H
#define SKEWJOIN_LOGIC_H

#include "expr/step.h"

/* Each function gives a step its methods.  The comments say what its arguments must be. */

/* The expression's own. */
extern void logic_init_bool(Step *step);
extern void logic_init_null_test(Step *step);
extern void logic_init_boolean_test(Step *step);
extern void logic_init_coalesce(Step *step);

/* The value to test if there is one, each condition and its result, and the default. */
extern void logic_init_case(Step *step);

/* The two operands, and their equality on aliases of them. */
extern void logic_init_distinct(Step *step);
extern void logic_init_nullif(Step *step);

/* The first operand; then each other one, and whether it beats the step's value so far. */
extern void logic_init_minmax(Step *step);

#endif /* SKEWJOIN_LOGIC_H */
