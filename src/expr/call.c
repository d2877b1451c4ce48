/*
 * call.c
 *	  Steps that call a function, through its kernel or once for each row.
 *
 * As in the server, every argument is evaluated first, a strict function is not
 * called on a NULL, and track_functions counts the calls.  Whatever a kernel
 * declines goes the same way as the rows of a function that has none.
 */
#include "postgres.h"

#include "access/transam.h"
#include "nodes/nodeFuncs.h"
#include "pgstat.h"

#include "expr/call.h"
#include "expr/convert.h"
#include "expr/decimal.h"
#include "expr/rowwise.h"

static void
look_up_function(ExprCall *call)
{
	Step *step = call->step;
	MemoryContext caller;
	FmgrInfo *flinfo;

	if (call->fcinfo)
		return;
	caller = MemoryContextSwitchTo(step->evaluator->context);
	flinfo = palloc(sizeof(FmgrInfo));
	fmgr_info(call->function, flinfo);
	fmgr_info_set_expr((Node *) step->expression, flinfo);
	call->fcinfo = palloc0(SizeForFunctionCallInfo(step->nargs));
	InitFunctionCallInfoData(*call->fcinfo, flinfo, step->nargs, call->collation, NULL, NULL);
	MemoryContextSwitchTo(caller);
}

/* Sets fcinfo->isnull too. */
static inline Datum
invoke(ExprCall *call, int row)
{
	const Step *step = call->step;
	FunctionCallInfo fcinfo = call->fcinfo;
	PgStat_FunctionCallUsage usage;
	Datum result;

	for (int a = 0; a < step->nargs; a++)
	{
		NullableDatum *arg = &fcinfo->args[a];

		arg->isnull = step_is_null(step->args[a], row);
		arg->value = step_value(step->args[a], row);
		if (step->args[a]->is_decimal)
			arg->value = decimal_to_numeric(arg->value);
	}
	fcinfo->isnull = false;
	if (likely(pgstat_track_functions <= fcinfo->flinfo->fn_stats))
		return FunctionCallInvoke(fcinfo);

	pgstat_init_function_usage(fcinfo, &usage);
	result = FunctionCallInvoke(fcinfo);
	pgstat_end_function_usage(&usage, true);
	return result;
}

/* For kernels: the server's answer for a row that has no NULL argument. */
bool
call_is_true(ExprCall *call, int row)
{
	Evaluator *evaluator = call->step->evaluator;
	MemoryContext caller;
	bool result;

	look_up_function(call);
	caller = MemoryContextSwitchTo(evaluator_econtext(evaluator)->ecxt_per_tuple_memory);
	result = DatumGetBool(invoke(call, row));
	MemoryContextSwitchTo(caller);
	rowwise_release(evaluator);
	return result;
}

static inline bool
have_same_arguments(const Step *step, int row, int other)
{
	for (int a = 0; a < step->nargs; a++)
		if (step_value(step->args[a], row) != step_value(step->args[a], other))
			return false;
	return true;
}

/* A join repeats values, so a row often has the arguments of the one before, and its result. */
static bool
call_for_each_row(ExprCall *call, Selection rows)
{
	Step *step = call->step;
	MemoryContext caller;
	bool may_reuse;
	bool has_room = true;

	look_up_function(call);
	may_reuse = call->function < FirstGenbkiObjectId && call->fcinfo->flinfo->fn_strict;
	caller = rowwise_begin(step);
	for (int i = 0; i < rows.nrows && has_room; i++)
	{
		RowIndex row = rows.rows[i];

		if (may_reuse && i > 0 && have_same_arguments(step, row, rows.rows[i - 1]))
			column_set(&step->own, row, step->own.values[rows.rows[i - 1]], call->fcinfo->isnull);
		else
		{
			Datum result = invoke(call, row);

			has_room = rowwise_store(step, row, result, call->fcinfo->isnull);
		}
	}
	MemoryContextSwitchTo(caller);
	return has_room;
}

static bool
evaluate_by_calls(Step *step, Selection rows)
{
	ExprCall *call = step->state;

	if (!step_evaluate_args(step, rows))
		return false;
	look_up_function(call);
	if (call->fcinfo->flinfo->fn_strict)
		rows = step_propagate_nulls(step, rows);
	return call_for_each_row(call, rows);
}

static bool
evaluate_by_compute(Step *step, Selection rows)
{
	ExprCall *call = step->state;
	Selection declined;

	if (!step_evaluate_args(step, rows))
		return false;
	declined = evaluator_leaf_selection(step->evaluator, 1);
	call->kernel->methods->compute(call, step_propagate_nulls(step, rows), &declined);
	if (!evaluator_has_room(step->evaluator))
		return false;
	return declined.nrows == 0 || call_for_each_row(call, declined);
}

static bool
evaluate_by_test(Step *step, Selection rows)
{
	ExprCall *call = step->state;
	Selection passed;

	if (!step_evaluate_args(step, rows))
		return false;
	rows = step_propagate_nulls(step, rows);
	step_fill(step, rows, BoolGetDatum(false));
	passed = evaluator_leaf_selection(step->evaluator, 1);
	selection_copy(&passed, rows);
	if (passed.nrows > 0)
		call->kernel->methods->test(call, &passed);
	step_fill(step, passed, BoolGetDatum(true));
	return true;
}

static bool
filter_by_test(Step *step, Selection *rows)
{
	ExprCall *call = step->state;

	if (!step_evaluate_args(step, *rows))
		return false;
	for (int a = 0; a < step->nargs; a++)
		step_drop_nulls(step->args[a], rows);
	if (rows->nrows > 0)
		call->kernel->methods->test(call, rows);
	return true;
}

/* The kernel, if any, is the function's.  The caller checks privileges. */
Step *
call_create(Evaluator *evaluator, Expr *expression, Oid function, const Kernel *kernel, List *args)
{
	Step *step = step_create(evaluator, expression, args);
	ExprCall *call = palloc(sizeof(ExprCall));

	*call = (ExprCall){.step = step,
					   .function = function,
					   .collation = exprInputCollation((Node *) expression),
					   .kernel = kernel};
	step->state = call;
	if (kernel && kernel->methods->prepare && !kernel->methods->prepare(call))
		call->kernel = kernel = NULL;

	for (int a = 0; a < step->nargs; a++)
		if (kernel && (a == 0 ? kernel->left : kernel->right) == VALUE_NUMERIC)
			step->args[a] = convert_to_decimal(step->args[a]);
		else
			step->args[a] = convert_to_datum(step->args[a]);

	if (kernel && kernel->methods->test)
	{
		step->evaluate = evaluate_by_test;
		step->filter = filter_by_test;
		return step;
	}
	step->evaluate = kernel ? evaluate_by_compute : evaluate_by_calls;
	step->is_decimal = kernel && kernel->result == VALUE_NUMERIC;
	step->can_fail = true;
	return step;
}
