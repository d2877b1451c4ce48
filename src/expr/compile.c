/*
 * compile.c
 *	  Turning a plan's expression into steps.
 */
#include "postgres.h"

#include "nodes/nodeFuncs.h"

#include "expr/compile.h"
#include "expr/convert.h"
#include "expr/fallback.h"

static Step *
compile_node(Compiler *compiler, Expr *expression)
{
	Evaluator *evaluator = compiler->evaluator;
	Step *step;

	switch (nodeTag(expression))
	{
		case T_Var:
			step = step_create(evaluator, expression, NIL);
			step->mask = -1;
			if (evaluator->scope.input)
				step->result = &evaluator->scope.input->columns[((Var *) expression)->varattno - 1];
			return step;
		case T_Const:
			return step_create_constant(evaluator, expression, ((Const *) expression)->constvalue,
										((Const *) expression)->constisnull);
		case T_RelabelType:
			return compile_node(compiler, ((RelabelType *) expression)->arg);
		default:
			compiler->parts_by_row = lappend(compiler->parts_by_row, expression);
			return fallback_create(evaluator, expression, NULL);
	}
}

Step *
compile_expression(Compiler *compiler, Expr *expression, ResultForm form)
{
	Step *step = compile_node(compiler, expression);

	if (form == RESULT_DECIMAL && exprType((Node *) expression) == NUMERICOID)
		return convert_to_decimal(step);
	return convert_to_datum(step);
}
