/*
 * fallback.h
 *	  Leaving an expression to the server's interpreter, one row at a time.
 */
#ifndef SKEWJOIN_FALLBACK_H
#define SKEWJOIN_FALLBACK_H

#include "expr/step.h"

extern Step *fallback_create(Evaluator *evaluator, Expr *expression, Step *case_value);
extern Step *fallback_create_qual(Evaluator *evaluator, List *clauses, ExprState *compiled);

#endif /* SKEWJOIN_FALLBACK_H */
