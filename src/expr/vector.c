/*
 * vector.c
 *	  Evaluating a simple expression on many rows at once.
 *
 * Simple means columns, NULL tests, and built-in functions that are strict, not
 * volatile, and return a value that is passed by value.  Those have no side
 * effect, no call counter and no lasting allocation, so the order of the calls
 * cannot matter.  A part with no column, such as "now() - $1", is evaluated once
 * for all the rows.  The caller must have had the expression compiled the usual
 * way too, which checks privileges.
 */
#include "postgres.h"

#include "access/transam.h"
#include "catalog/pg_proc.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "compat.h"
#include "expr/vector.h"

#define MAX_ARGUMENTS 2

struct Vector
{
	Column *result;
	void (*evaluate)(Vector *vector, Selection selection); /* NULL for a column or a constant */
	Vector *arguments[MAX_ARGUMENTS];

	FunctionCallInfo call;
	bool wants_null; /* of a NULL test */

	/* If it has no column. */
	ExprState *uniform;
	ExprContext *econtext;
};

void
release_call_memory(void)
{
	MemoryContextReset(CurrentMemoryContext);
	CHECK_FOR_INTERRUPTS();
}

static void
evaluate_call(Vector *vector, Selection selection)
{
	MemoryContext context = CurrentMemoryContext;
	FunctionCallInfo call = vector->call;
	const PGFunction function = call->flinfo->fn_addr;
	const Column result = *vector->result;
	const Column left = *vector_evaluate(vector->arguments[0], selection);
	const Column right = call->nargs > 1 ? *vector_evaluate(vector->arguments[1], selection) : left;
	bool any_null = false;

	for (int i = 0; i < selection.nrows; i++)
	{
		RowIndex row = selection.rows[i];

		call->args[0].value = left.values[row];
		call->args[1].value = right.values[row];
		call->isnull = left.nulls[row] | right.nulls[row];
		result.values[row] = call->isnull ? (Datum) 0 : function(call);
		result.nulls[row] = call->isnull;
		any_null |= call->isnull;
		if (unlikely(!context->isReset))
			release_call_memory();
	}
	vector->result->has_nulls |= any_null;
}

static void
evaluate_null_test(Vector *vector, Selection selection)
{
	const bool *nulls = vector_evaluate(vector->arguments[0], selection)->nulls;
	const bool wants_null = vector->wants_null;
	Datum *values = vector->result->values;

	for (int i = 0; i < selection.nrows; i++)
		values[selection.rows[i]] = BoolGetDatum(nulls[selection.rows[i]] == wants_null);
}

static void
evaluate_uniform(Vector *vector, Selection selection)
{
	bool isnull;
	Datum value = ExecEvalExpr(vector->uniform, vector->econtext, &isnull);

	release_call_memory();
	for (int i = 0; i < selection.nrows; i++)
		column_set(vector->result, selection.rows[i], value, isnull);
}

/*
 * Return a column that is valid in the selected rows.  The current memory
 * context is reset after any call that allocates in it.
 */
const Column *
vector_evaluate(Vector *vector, Selection selection)
{
	/* With no rows, a part that has no column must not get to raise an error. */
	if (vector->evaluate && selection.nrows > 0)
		vector->evaluate(vector, selection);
	return vector->result;
}

/* Keep the rows in which the expression is true. */
void
vector_filter(Vector *vector, Selection *selection)
{
	const Selection in = *selection;
	const Column truth = *vector_evaluate(vector, in);
	int kept = 0;

	for (int i = 0; i < in.nrows; i++)
	{
		RowIndex row = in.rows[i];

		in.rows[kept] = row;
		kept += DatumGetBool(truth.values[row]) & !truth.nulls[row];
	}
	selection->nrows = kept;
}

static Vector *
make_vector(Expr *expression, const VectorScope *scope)
{
	Vector *vector = palloc0(sizeof(Vector));
	FormData_pg_attribute type;

	get_typlenbyvalalign(exprType((Node *) expression), &type.attlen, &type.attbyval,
						 &type.attalign);
	vector->result = palloc(sizeof(Column));
	column_init(vector->result, &type, scope->capacity);
	return vector;
}

/* A cursor may be fetched by a user who could not have opened it. */
static bool
needs_usual_call(Oid function, void *context)
{
	return function >= FirstGenbkiObjectId || func_volatile(function) == PROVOLATILE_VOLATILE ||
		   function_aclcheck(function, GetUserId(), ACL_EXECUTE) != ACLCHECK_OK;
}

/* Other kinds of node may run a user's code, or keep memory until the query ends. */
static bool
needs_usual_evaluation(Node *node, void *context)
{
	if (node == NULL)
		return false;
	switch (nodeTag(node))
	{
		case T_Const:
		case T_Param:
		case T_SQLValueFunction:
		case T_RelabelType:
		case T_CoerceViaIO:
		case T_OpExpr:
		case T_FuncExpr:
			return exprType(node) >= FirstGenbkiObjectId ||
				   check_functions_in_node(node, needs_usual_call, NULL) ||
				   expression_tree_walker(node, needs_usual_evaluation, NULL);
		case T_List:
			return expression_tree_walker(node, needs_usual_evaluation, NULL);
		default:
			return true;
	}
}

static Vector *
compile_uniform(Expr *expression, const VectorScope *scope)
{
	Vector *vector;

	if (!get_typbyval(exprType((Node *) expression)) ||
		needs_usual_evaluation((Node *) expression, NULL))
		return NULL;

	vector = make_vector(expression, scope);
	vector->evaluate = evaluate_uniform;
	vector->uniform = ExecInitExpr(expression, NULL);
	vector->econtext = scope->econtext;
	return vector;
}

static Vector *
compile_call(Expr *expression, Oid function, List *arguments, const VectorScope *scope)
{
	Vector *vector;
	FmgrInfo *info;
	ListCell *cell;

	if (needs_usual_call(function, NULL) || list_length(arguments) > MAX_ARGUMENTS ||
		!get_typbyval(exprType((Node *) expression)) || !func_strict(function))
		return NULL;

	vector = make_vector(expression, scope);
	foreach(cell, arguments)
		if ((vector->arguments[foreach_current_index(cell)] = vector_compile(lfirst(cell),
																			 scope)) == NULL)
			return NULL;

	info = palloc(sizeof(FmgrInfo));
	fmgr_info(function, info);
	fmgr_info_set_expr((Node *) expression, info);
	vector->evaluate = evaluate_call;
	vector->call = palloc0(SizeForFunctionCallInfo(MAX_ARGUMENTS));
	InitFunctionCallInfoData(*vector->call, info, list_length(arguments),
							 exprInputCollation((Node *) expression), NULL, NULL);
	return vector;
}

static Vector *
compile_null_test(NullTest *test, const VectorScope *scope)
{
	Vector *vector = make_vector((Expr *) test, scope);

	vector->evaluate = evaluate_null_test;
	vector->wants_null = test->nulltesttype == IS_NULL;
	vector->arguments[0] = vector_compile(test->arg, scope);
	return vector->arguments[0] && !test->argisrow ? vector : NULL;
}

/* Returns NULL unless the expression is simple. */
Vector *
vector_compile(Expr *expression, const VectorScope *scope)
{
	Vector *vector;

	check_stack_depth();
	if (!IsA(expression, Const) && !contain_var_clause((Node *) expression))
		return compile_uniform(expression, scope);

	switch (nodeTag(expression))
	{
		case T_Var:
			if (((Var *) expression)->varattno <= 0)
				return NULL;
			vector = palloc0(sizeof(Vector));
			vector->result = scope->columns[((Var *) expression)->varattno - 1];
			return vector;
		case T_Const:
			vector = make_vector(expression, scope);
			for (int row = 0; row < scope->capacity; row++)
				column_set(vector->result, row, ((Const *) expression)->constvalue,
						   ((Const *) expression)->constisnull);
			return vector;
		case T_RelabelType:
			return vector_compile(((RelabelType *) expression)->arg, scope);
		case T_NullTest:
			return compile_null_test((NullTest *) expression, scope);
		case T_OpExpr:
			return compile_call(expression, ((OpExpr *) expression)->opfuncid,
								((OpExpr *) expression)->args, scope);
		case T_FuncExpr:
			return compile_call(expression, ((FuncExpr *) expression)->funcid,
								((FuncExpr *) expression)->args, scope);
		default:
			return NULL;
	}
}
