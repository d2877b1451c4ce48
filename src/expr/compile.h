/*
 * compile.h
 *	  Turning a plan's expression into steps.
 */
#ifndef SKEWJOIN_COMPILE_H
#define SKEWJOIN_COMPILE_H

#include "expr/step.h"

typedef struct Compiler
{
	Evaluator *evaluator; /* its scope has no input if the steps are never to run */
	List *parts_by_row;	  /* see expr_parts_by_row() */
} Compiler;

extern Step *compile_expression(Compiler *compiler, Expr *expression, ResultForm form);

#endif /* SKEWJOIN_COMPILE_H */
