/*
 * call.h
 *	  Steps that call a function, through its kernel or once for each row.
 */
#ifndef SKEWJOIN_CALL_H
#define SKEWJOIN_CALL_H

#include "expr/kernel.h"

extern Step *call_create(Evaluator *evaluator, Expr *expression, Oid function, const Kernel *kernel,
						 List *args);

static inline bool
call_has_kernel(const Step *step)
{
	return ((const ExprCall *) step->state)->kernel != NULL;
}

#endif /* SKEWJOIN_CALL_H */
