/*
 * fallback.c
 *	  Leaving an expression to the server's interpreter, one row at a time.
 *
 * The columns that it reads are put in a virtual slot, which an expression
 * compiled for any kind of slot accepts.  Our own are compiled without a parent
 * plan, so that neither the plan nor its JIT context keeps a pointer to them.
 */
#include "postgres.h"

#include "nodes/nodeFuncs.h"

#include "compat.h"
#include "expr/fallback.h"
#include "expr/rowwise.h"

typedef struct Fallback
{
	ExprState *compiled;
	Bitmapset *columns; /* that it reads */
	int natts;

	/*
	 * What it puts in "per-query" memory must outlive us: it is the plan's own
	 * ExprState, or may be the first to run an InitPlan.  Otherwise that memory is
	 * ours, or each source that is opened would leave an IN list's hash table behind.
	 */
	bool needs_query_memory;
} Fallback;

/* With a copy of the descriptor the slot holds no pin, and can go with its memory. */
static void
create_slot(Evaluator *evaluator, ExprContext *econtext)
{
	MemoryContext caller = MemoryContextSwitchTo(evaluator->context);
	TupleTableSlot *slot = MakeTupleTableSlot(CreateTupleDescCopy(evaluator->scope.desc),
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
	const Fallback *fallback = step->state;
	Evaluator *evaluator = step->evaluator;
	ExprContext *econtext = evaluator_econtext(evaluator);
	MemoryContext caller;
	bool has_room = true;

	if (!step_evaluate_args(step, rows))
		return false;
	econtext->ecxt_per_query_memory = fallback->needs_query_memory ?
										  evaluator->scope.owner->state->es_query_cxt :
										  evaluator->context;
	caller = rowwise_begin(step);
	for (int i = 0; i < rows.nrows && has_room; i++)
	{
		bool isnull;
		Datum value = interpret_row(step, econtext, rows.rows[i], &isnull);

		has_room = rowwise_store(step, rows.rows[i], value, isnull);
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

static bool
may_run_initplan(Node *node, void *context)
{
	if (node && IsA(node, Param))
		return ((Param *) node)->paramkind == PARAM_EXEC;
	return expression_tree_walker(node, may_run_initplan, context);
}

/* In the query's memory, a list's hash table would outlive us. */
static Node *
without_hashed_lists(Node *node, void *context)
{
	node = expression_tree_mutator(node, without_hashed_lists, context);
	if (node && IsA(node, ScalarArrayOpExpr))
	{
		((ScalarArrayOpExpr *) node)->hashfuncid = InvalidOid;
		((ScalarArrayOpExpr *) node)->negfuncid = InvalidOid;
	}
	return node;
}

static Step *
make_step(Evaluator *evaluator, Node *source, ExprState *compiled, List *args)
{
	Step *step = step_create(evaluator, (Expr *) source, args);
	Fallback *fallback = palloc0(sizeof(Fallback));

	fallback->compiled = compiled;
	fallback->natts = evaluator_will_run(evaluator) ? evaluator->scope.desc->natts : 0;
	fallback->needs_query_memory = may_run_initplan(source, NULL);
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
	Node *source = (Node *) expression;
	Step *step = make_step(evaluator, source, NULL, case_value ? list_make1(case_value) : NIL);
	Fallback *fallback = step->state;

	if (fallback->needs_query_memory)
		source = without_hashed_lists(source, NULL);
	if (evaluator_will_run(evaluator))
		fallback->compiled = ExecInitExpr((Expr *) source, NULL);
	return step;
}

/* It may have side effects.  It sees each row once, for it puts nothing in the arena. */
Step *
fallback_create_qual(Evaluator *evaluator, List *clauses, ExprState *compiled)
{
	Step *step = make_step(evaluator, (Node *) clauses, compiled, NIL);

	((Fallback *) step->state)->needs_query_memory = true;
	step->mask = -1;
	step->own = (Column){.byval = true, .align = TYPALIGN_CHAR, .length = sizeof(bool)};
	return step;
}
