/*
 * compile.h
 *	  Turning a plan's expression into steps.
 */
#ifndef SKEWJOIN_COMPILE_H
#define SKEWJOIN_COMPILE_H

#include "expr/step.h"

typedef struct Compiler
{
	Evaluator *evaluator;
	List *parts_by_row; /* see expr_parts_by_row() */
	List *shared;		/* decimal steps that have run on all the rows by now */

	/* About the part that is being compiled. */
	int depth;
	bool sees_all_rows;
	Step *case_value; /* inside a WHEN of "CASE x", x */
} Compiler;

/* Expressions that see all rows must run in the order of their compilation, in one pass. */
extern Step *compile_expression(Compiler *compiler, Expr *expression, ResultForm form,
								bool sees_all_rows);

#endif /* SKEWJOIN_COMPILE_H */
