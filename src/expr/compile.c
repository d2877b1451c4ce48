/*
 * compile.c
 *	  Turning a plan's expression into steps.
 *
 * A function becomes a call, by its kernel if it has one; the constructs of
 * logic.c and in_list.c have steps of their own; and any other node goes to the
 * server's interpreter with all that is beneath it.  That choice is made before
 * a node's arguments are compiled, so every step that is made is also run.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "compat.h"
#include "expr/call.h"
#include "expr/compile.h"
#include "expr/convert.h"
#include "expr/fallback.h"
#include "expr/in_list.h"
#include "expr/logic.h"
#include "expr/rights.h"

/* Steps run recursively.  The server's interpreter does not, and takes whatever is deeper. */
#define MAX_DEPTH 100

/* On fewer rows at a time, a step's own overhead outweighs what it saves the interpreter. */
#define MIN_STEP_ROWS 8

/* Each numeric part is compared with this many earlier ones. */
#define MAX_SHARED 32

static Step *compile(Compiler *compiler, Expr *expression, ResultForm form);

static void
check_function(const Compiler *compiler, Oid function)
{
	if (evaluator_will_run(compiler->evaluator))
		rights_check_execute(function, GetUserId(), OBJECT_FUNCTION);
}

static List *
compile_list(Compiler *compiler, List *expressions, ResultForm form)
{
	List *steps = NIL;
	ListCell *cell;

	foreach(cell, expressions)
		steps = lappend(steps, compile(compiler, lfirst(cell), form));
	return steps;
}

/* Note a part that is run for each row, in place of those that were noted inside it. */
static Step *
note_by_row(Compiler *compiler, Step *step, int noted_before)
{
	if (!evaluator_will_run(compiler->evaluator) && !step_is_uniform(step))
		compiler->parts_by_row = lappend(list_truncate(compiler->parts_by_row, noted_before),
										 step->expression);
	return step;
}

static bool
has_case_value(Node *node, void *context)
{
	return node &&
		   (IsA(node, CaseTestExpr) || expression_tree_walker(node, has_case_value, context));
}

static Step *
compile_fallback(Compiler *compiler, Expr *expression)
{
	Step *case_value = NULL;

	if (compiler->case_value && has_case_value((Node *) expression, NULL))
		case_value = convert_to_datum(step_create_alias(compiler->case_value));
	return note_by_row(compiler, fallback_create(compiler->evaluator, expression, case_value),
					   list_length(compiler->parts_by_row));
}

/* The interpreter does only the cast, and gets its argument as it would the x of "CASE x". */
static Step *
compile_cast_via_text(Compiler *compiler, CoerceViaIO *expression)
{
	int noted_before = list_length(compiler->parts_by_row);
	CaseTestExpr *placeholder = makeNode(CaseTestExpr);
	CoerceViaIO *cast = makeNode(CoerceViaIO);
	Step *step;

	placeholder->typeId = exprType((Node *) expression->arg);
	placeholder->typeMod = -1;
	*cast = *expression;
	cast->arg = (Expr *) placeholder;
	step = fallback_create(compiler->evaluator, (Expr *) cast,
						   compile(compiler, expression->arg, RESULT_DATUM));
	step->expression = (Expr *) expression;
	return note_by_row(compiler, step, noted_before);
}

static Step *
compile_var(Compiler *compiler, Var *var)
{
	const Batch *input = compiler->evaluator->scope.input;
	Step *step = step_create(compiler->evaluator, (Expr *) var, NIL);

	step->mask = -1;
	if (input)
	{
		Assert(var->varattno > 0 && var->varattno <= input->ncolumns);
		step->result = &input->columns[var->varattno - 1];
	}
	return step;
}

static ResultForm
form_of_arguments(const Kernel *kernel)
{
	return kernel && kernel->left == VALUE_NUMERIC ? RESULT_DECIMAL : RESULT_DATUM;
}

static Step *
compile_call(Compiler *compiler, Expr *expression, Oid function, List *args)
{
	const Kernel *kernel = kernel_find(function);
	int noted_before = list_length(compiler->parts_by_row);
	Step *step;

	check_function(compiler, function);
	step = call_create(compiler->evaluator, expression, function, kernel,
					   compile_list(compiler, args, form_of_arguments(kernel)));
	return call_has_kernel(step) ? step : note_by_row(compiler, step, noted_before);
}

/* A step whose values, if they are numerics, are those of arguments in this form. */
static Step *
make_step(Compiler *compiler, Expr *expression, ResultForm form, List *args, void (*init)(Step *))
{
	Step *step = step_create(compiler->evaluator, expression, args);

	step->is_decimal = form == RESULT_DECIMAL;
	init(step);
	return step;
}

/* IS DISTINCT FROM and NULLIF. */
static Step *
compile_with_equality(Compiler *compiler, OpExpr *expression, ResultForm form, void (*init)(Step *))
{
	const Kernel *kernel = kernel_find(expression->opfuncid);
	int noted_before = list_length(compiler->parts_by_row);
	bool gives_operand = IsA(expression, NullIfExpr);
	List *args = compile_list(compiler, expression->args,
							  gives_operand ? form : form_of_arguments(kernel));
	OpExpr *comparison = palloc(sizeof(OpExpr));
	Step *equal;
	Step *step;

	check_function(compiler, expression->opfuncid);
	*comparison = *expression;
	NodeSetTag(comparison, T_OpExpr);
	comparison->opresulttype = BOOLOID;
	equal = call_create(compiler->evaluator, (Expr *) comparison, expression->opfuncid, kernel,
						list_make2(step_create_alias(linitial(args)),
								   step_create_alias(lsecond(args))));
	step = make_step(compiler, (Expr *) expression, form, lappend(args, equal), init);
	return call_has_kernel(equal) ? step : note_by_row(compiler, step, noted_before);
}

static Step *
compile_case(Compiler *compiler, CaseExpr *expression, ResultForm form)
{
	Step *outer_value = compiler->case_value;
	Step *value = expression->arg ? compile(compiler, expression->arg, RESULT_DECIMAL) : NULL;
	List *args = value ? list_make1(value) : NIL;
	ListCell *cell;

	foreach(cell, expression->args)
	{
		CaseWhen *when = lfirst_node(CaseWhen, cell);

		compiler->case_value = value ? value : outer_value;
		args = lappend(args, compile(compiler, when->expr, RESULT_DATUM));
		compiler->case_value = outer_value;
		args = lappend(args, compile(compiler, when->result, form));
	}
	args = lappend(args, compile(compiler, expression->defresult, form));
	return make_step(compiler, (Expr *) expression, form, args, logic_init_case);
}

/* The server uses the type's btree function, which agrees with its operators. */
static Step *
compile_minmax(Compiler *compiler, MinMaxExpr *expression)
{
	TypeCacheEntry *type = lookup_type_cache(expression->minmaxtype,
											 TYPECACHE_LT_OPR | TYPECACHE_GT_OPR);
	Oid beats = expression->op == IS_LEAST ? type->lt_opr : type->gt_opr;
	const Kernel *kernel = kernel_find(get_opcode(beats));
	ResultForm form = form_of_arguments(kernel);
	List *operands;
	List *args = NIL;
	Step *step;
	Expr *comparison;
	ListCell *cell;

	if (kernel == NULL)
		return compile_fallback(compiler, (Expr *) expression);

	/* The comparisons read the step itself, so they are put in their places afterwards. */
	operands = compile_list(compiler, expression->args, form);
	foreach(cell, operands)
		args = args ? lappend(lappend(args, lfirst(cell)), lfirst(cell)) : list_make1(lfirst(cell));
	step = make_step(compiler, (Expr *) expression, form, args, logic_init_minmax);
	comparison = make_opclause(beats, BOOLOID, false, linitial(expression->args),
							   linitial(expression->args), InvalidOid, expression->inputcollid);
	for (int a = 2; a < step->nargs; a += 2)
		step->args[a] = call_create(compiler->evaluator, comparison, kernel->function, kernel,
									list_make2(step_create_alias(step->args[a]),
											   step_create_alias(step)));
	return step;
}

static Step *
compile_array_op(Compiler *compiler, ScalarArrayOpExpr *expression)
{
	const Kernel *kernel = kernel_find(expression->opfuncid);
	Step *step;

	if (!in_list_applies(expression, kernel) || contain_var_clause(lsecond(expression->args)) ||
		(compiler->case_value && has_case_value(lsecond(expression->args), NULL)))
		return compile_fallback(compiler, (Expr *) expression);

	check_function(compiler, expression->opfuncid);
	step = step_create(compiler->evaluator, (Expr *) expression,
					   compile_list(compiler, expression->args, RESULT_DATUM));
	in_list_init(step, kernel);
	return step;
}

/* The nodes whose arguments may see only some of the rows. */
static Step *
compile_conditional(Compiler *compiler, Expr *expression, ResultForm form)
{
	bool sees_all_rows = compiler->sees_all_rows;
	Step *step;

	compiler->sees_all_rows = false;
	if (IsA(expression, CaseExpr))
		step = compile_case(compiler, (CaseExpr *) expression, form);
	else if (IsA(expression, CoalesceExpr))
		step = make_step(compiler, expression, form,
						 compile_list(compiler, ((CoalesceExpr *) expression)->args, form),
						 logic_init_coalesce);
	else
		step = make_step(compiler, expression, form,
						 compile_list(compiler, castNode(BoolExpr, expression)->args, form),
						 logic_init_bool);
	compiler->sees_all_rows = sees_all_rows;
	return step;
}

static Step *
compile_test(Compiler *compiler, Expr *expression, Expr *arg, void (*init)(Step *))
{
	/* Only a computed numeric is cheaper as a decimal. */
	ResultForm form = IsA(arg, Var) ? RESULT_DATUM : RESULT_DECIMAL;

	return make_step(compiler, expression, RESULT_DATUM, list_make1(compile(compiler, arg, form)),
					 init);
}

/* The form is a wish, and is RESULT_DECIMAL only for a numeric. */
static Step *
compile_node(Compiler *compiler, Expr *expression, ResultForm form)
{
	switch (nodeTag(expression))
	{
		case T_Var:
			return compile_var(compiler, (Var *) expression);
		case T_Const:
			return step_create_constant(compiler->evaluator, expression,
										((Const *) expression)->constvalue,
										((Const *) expression)->constisnull);
		case T_CaseTestExpr:
			Assert(compiler->case_value != NULL);
			return step_create_alias(compiler->case_value);
		case T_RelabelType:
			return compile_node(compiler, ((RelabelType *) expression)->arg, form);
		case T_FuncExpr:
			return compile_call(compiler, expression, ((FuncExpr *) expression)->funcid,
								((FuncExpr *) expression)->args);
		case T_OpExpr:
			return compile_call(compiler, expression, ((OpExpr *) expression)->opfuncid,
								((OpExpr *) expression)->args);
		case T_CoerceViaIO:
			return compile_cast_via_text(compiler, (CoerceViaIO *) expression);
		case T_DistinctExpr:
			return compile_with_equality(compiler, (OpExpr *) expression, form,
										 logic_init_distinct);
		case T_NullIfExpr:
			return compile_with_equality(compiler, (OpExpr *) expression, form, logic_init_nullif);
		case T_ScalarArrayOpExpr:
			return compile_array_op(compiler, (ScalarArrayOpExpr *) expression);
		case T_MinMaxExpr:
			return compile_minmax(compiler, (MinMaxExpr *) expression);
		case T_BoolExpr:
		case T_CaseExpr:
		case T_CoalesceExpr:
			return compile_conditional(compiler, expression, form);
		case T_BooleanTest:
			return compile_test(compiler, expression, ((BooleanTest *) expression)->arg,
								logic_init_boolean_test);
		case T_NullTest:
			if (((NullTest *) expression)->argisrow)
				return compile_fallback(compiler, expression);
			return compile_test(compiler, expression, ((NullTest *) expression)->arg,
								logic_init_null_test);
		default:
			return compile_fallback(compiler, expression);
	}
}

/* Reports read a price, or price * (1 - discount), in several aggregates: compute it once. */
static Step *
compile_decimal(Compiler *compiler, Expr *expression)
{
	ListCell *cell;
	Step *step;

	foreach(cell, compiler->shared)
		if (equal(((Step *) lfirst(cell))->expression, expression))
			return step_create_alias(lfirst(cell));

	step = convert_to_decimal(compile_node(compiler, expression, RESULT_DECIMAL));
	if (compiler->sees_all_rows && step->evaluate && !step_is_uniform(step) &&
		list_length(compiler->shared) < MAX_SHARED)
	{
		step_look_up_type(step); /* an alias of it may become a projection's result */
		compiler->shared = lappend(compiler->shared, step);
	}
	return step;
}

/* A huge expression leaves a small memory limit room for only a few rows. */
static bool
is_left_to_interpreter(const Compiler *compiler, const Expr *expression)
{
	const Batch *input = compiler->evaluator->scope.input;

	return compiler->depth > MAX_DEPTH ||
		   (input && input->capacity < MIN_STEP_ROWS && !IsA(expression, Var));
}

static Step *
compile(Compiler *compiler, Expr *expression, ResultForm form)
{
	Step *step;

	check_stack_depth();
	CHECK_FOR_INTERRUPTS();
	if (exprType((Node *) expression) != NUMERICOID)
		form = RESULT_DATUM;

	compiler->depth++;
	if (is_left_to_interpreter(compiler, expression))
		step = compile_fallback(compiler, expression);
	else if (form == RESULT_DECIMAL)
		step = compile_decimal(compiler, expression);
	else
		step = compile_node(compiler, expression, form);
	compiler->depth--;
	return form == RESULT_DECIMAL ? convert_to_decimal(step) : convert_to_datum(step);
}

Step *
compile_expression(Compiler *compiler, Expr *expression, ResultForm form, bool sees_all_rows)
{
	Rights caller = rights_assume(compiler->evaluator->scope.owner);
	Step *step;

	compiler->sees_all_rows = sees_all_rows;
	step = compile(compiler, expression, form);
	rights_restore(caller);
	return step;
}
