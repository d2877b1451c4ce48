/*
 * fallback.c
 *	  Leaving an expression to the server's interpreter, one row at a time.
 *
 * The columns that it reads are put in a virtual slot, which an expression
 * compiled for any kind of slot accepts.  Our own are compiled without a parent
 * plan, so that neither the plan nor its JIT context keeps a pointer to them.
 *
 * The server's code runs in per-tuple memory, and may return a pointer to a
 * buffer that it reuses, so each result by reference is copied to the arena.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "utils/datum.h"
#include "utils/expandeddatum.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "expr/fallback.h"

typedef struct Fallback
{
	ExprState *compiled;
	Bitmapset *columns; /* that it reads */
	int natts;
} Fallback;

/*
 * Switch to the memory in which the server's code is to compute the step's
 * values, and return the caller's.  A uniform step makes one call in a pass, so
 * its value, which may be a large parameter, needs no copy.
 */
MemoryContext
row_call_begin(Step *step)
{
	Column *own = &step->own;

	if (own->length == 0)
		get_typlenbyvalalign(exprType((Node *) step->expression), &own->length, &own->byval,
							 &own->align);
	if (step_is_uniform(step) && !own->byval)
		return MemoryContextSwitchTo(evaluator_arena(step->evaluator));
	return MemoryContextSwitchTo(evaluator_econtext(step->evaluator)->ecxt_per_tuple_memory);
}

/* Free what one call has left in per-tuple memory. */
void
row_call_release(const Step *step)
{
	ExprContext *econtext = step->evaluator->econtext;

	if (econtext && !econtext->ecxt_per_tuple_memory->isReset)
		ResetExprContext(econtext);
	CHECK_FOR_INTERRUPTS();
}

/* Keep one call's result.  Returns false if the arena is now full. */
bool
row_call_store(Step *step, int row, Datum value, bool isnull)
{
	Column *own = &step->own;

	if (!isnull && !own->byval)
	{
		MemoryContext caller = MemoryContextSwitchTo(evaluator_arena(step->evaluator));

		if (step_is_uniform(step))
			value = MakeExpandedObjectReadOnly(value, false, own->length);
		else
			value = datumCopy(value, false, own->length);
		MemoryContextSwitchTo(caller);
	}
	column_set(own, row, value, isnull);
	row_call_release(step);
	return evaluator_has_room(step->evaluator);
}

/* With a copy of the descriptor the slot holds no pin, and can go with its memory. */
static void
create_slot(Evaluator *evaluator, ExprContext *econtext)
{
	MemoryContext caller = MemoryContextSwitchTo(evaluator->context);
	TupleTableSlot *slot = MakeTupleTableSlot(CreateTupleDescCopyConstr(evaluator->scope.desc),
											  &TTSOpsVirtual);

	ExecStoreAllNullTuple(slot);
	econtext->ecxt_scantuple = econtext->ecxt_outertuple = econtext->ecxt_innertuple = slot;
	MemoryContextSwitchTo(caller);
}

static Datum
interpret_row(const Step *step, ExprContext *econtext, int row, bool *isnull)
{
	const Fallback *fallback = step->state;
	const Column *columns = step->evaluator->scope.input->columns;

	for (int c = -1; (c = bms_next_member(fallback->columns, c)) >= 0;)
	{
		if (unlikely(econtext->ecxt_scantuple == NULL))
			create_slot(step->evaluator, econtext);
		econtext->ecxt_scantuple->tts_values[c] = columns[c].values[row];
		econtext->ecxt_scantuple->tts_isnull[c] = columns[c].nulls[row];
	}
	if (step->nargs > 0)
	{
		econtext->caseValue_datum = step_value(step->args[0], row);
		econtext->caseValue_isNull = step_is_null(step->args[0], row);
	}
	return ExecEvalExpr(fallback->compiled, econtext, isnull);
}

static bool
evaluate_fallback(Step *step, Selection rows)
{
	ExprContext *econtext = evaluator_econtext(step->evaluator);
	MemoryContext caller;
	bool has_room = true;

	if (!step_evaluate_args(step, rows))
		return false;
	caller = row_call_begin(step);
	for (int i = 0; i < rows.nrows && has_room; i++)
	{
		bool isnull;
		Datum value = interpret_row(step, econtext, rows.rows[i], &isnull);

		has_room = row_call_store(step, rows.rows[i], value, isnull);
	}
	MemoryContextSwitchTo(caller);
	return has_room;
}

static bool
collect_columns(Node *node, Fallback *fallback)
{
	if (node == NULL)
		return false;
	if (!IsA(node, Var))
		return expression_tree_walker(node, collect_columns, fallback);

	Assert(((Var *) node)->varattno >= 0);
	if (((Var *) node)->varattno == InvalidAttrNumber)
		fallback->columns = bms_add_range(fallback->columns, 0, fallback->natts - 1);
	else
		fallback->columns = bms_add_member(fallback->columns, ((Var *) node)->varattno - 1);
	return false;
}

static Step *
make_step(Evaluator *evaluator, Node *source, ExprState *compiled, List *args)
{
	Step *step = step_create(evaluator, (Expr *) source, args);
	Fallback *fallback = palloc0(sizeof(Fallback));

	fallback->compiled = compiled;
	fallback->natts = evaluator->scope.desc ? evaluator->scope.desc->natts : 0;
	collect_columns(source, fallback);
	if (fallback->columns)
		step->mask = -1;
	step->evaluate = evaluate_fallback;
	step->can_fail = !IsA(source, Param);
	step->state = fallback;
	return step;
}

/* Inside a WHEN of "CASE x", case_value is x. */
Step *
fallback_create(Evaluator *evaluator, Expr *expression, Step *case_value)
{
	return make_step(evaluator, (Node *) expression, ExecInitExpr(expression, NULL),
					 case_value ? list_make1(case_value) : NIL);
}

/* It may have side effects.  It sees each row once, for it puts nothing in the arena. */
Step *
fallback_create_qual(Evaluator *evaluator, List *clauses, ExprState *compiled)
{
	Step *step = make_step(evaluator, (Node *) clauses, compiled, NIL);

	step->mask = -1;
	step->own = (Column){.byval = true, .align = TYPALIGN_CHAR, .length = sizeof(bool)};
	return step;
}
