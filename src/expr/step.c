/*
 * step.c
 *	  Running steps, and the memory that they run in.
 *
 * A small query must not pay for a full batch, so arrays and memory contexts are
 * made when a row first needs them.  All hang from the context of compilation,
 * and nothing outside points to them: deleting it is the only clean-up.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "expr/step.h"

/* An arena that holds anything at all has its first block. */
#define MIN_ARENA_LIMIT ((Size) 2 * ALLOCSET_SMALL_INITSIZE)

void
evaluator_init(Evaluator *evaluator, const ExprScope *scope)
{
	*evaluator = (Evaluator){.scope = *scope,
							 .context = CurrentMemoryContext,
							 .pass_rows = MAX_BATCH_ROWS};
	evaluator->scope.allowance = Max(scope->allowance, MIN_ARENA_LIMIT);
}

/* Forget the last pass's values, and return how many of the rows this one should take. */
int
evaluator_begin_pass(Evaluator *evaluator, int nrows)
{
	CHECK_FOR_INTERRUPTS();
	if (evaluator->arena)
		MemoryContextReset(evaluator->arena);
	nrows = Min(nrows, evaluator->pass_rows);

	/* One row takes what it takes, as in the server. */
	evaluator->arena_limit = nrows > 1 ? evaluator->scope.allowance : SIZE_MAX / 2;
	return nrows;
}

/* Passes shrink fast and grow only with room to spare, so that few are wasted. */
void
evaluator_end_pass(Evaluator *evaluator, int nrows, bool completed)
{
	Assert(completed || nrows > 1);
	if (!completed)
		evaluator->pass_rows = Max(nrows / 4, 1);
	else if (nrows == evaluator->pass_rows && nrows < MAX_BATCH_ROWS &&
			 evaluator->arena->mem_allocated <= evaluator->scope.allowance / 2)
		evaluator->pass_rows += (nrows + 1) / 2;
}

MemoryContext
evaluator_arena(Evaluator *evaluator)
{
	if (evaluator->arena == NULL)
		evaluator->arena = AllocSetContextCreate(evaluator->context, "skewjoin expression values",
												 ALLOCSET_SMALL_SIZES);
	return evaluator->arena;
}

/* The executor would keep a pointer to an ordinary ExprContext, and may outlive us. */
ExprContext *
evaluator_econtext(Evaluator *evaluator)
{
	if (evaluator->econtext == NULL)
	{
		EState *estate = evaluator->scope.owner->state;
		MemoryContext caller = MemoryContextSwitchTo(evaluator->context);
		ExprContext *econtext = CreateStandaloneExprContext();

		/* At the least work_mem, the usual first block would be several times the allowance. */
		if (evaluator->scope.allowance < ALLOCSET_DEFAULT_INITSIZE)
		{
			MemoryContextDelete(econtext->ecxt_per_tuple_memory);
			econtext->ecxt_per_tuple_memory = AllocSetContextCreate(evaluator->context,
																	"ExprContext",
																	ALLOCSET_START_SMALL_SIZES);
		}

		econtext->ecxt_param_exec_vals = estate->es_param_exec_vals;
		econtext->ecxt_param_list_info = estate->es_param_list_info;
		evaluator->econtext = econtext;
		MemoryContextSwitchTo(caller);
	}
	return evaluator->econtext;
}

/* The first or second of a pair of selections, empty. */
static Selection
selection_of_pair(const Evaluator *evaluator, RowIndex **pair, int which)
{
	Size capacity = evaluator->scope.input->capacity;

	Assert(which == 0 || which == 1);
	if (*pair == NULL)
		*pair = MemoryContextAlloc(evaluator->context, 2 * capacity * sizeof(RowIndex));
	return (Selection){.rows = *pair + which * capacity};
}

/* Running any other step overwrites it. */
Selection
evaluator_leaf_selection(Evaluator *evaluator, int which)
{
	return selection_of_pair(evaluator, &evaluator->leaf_rows, which);
}

/* Copy the rows to one of two selections that are the step's own. */
Selection
step_copy_selection(Step *step, int which, Selection rows)
{
	Selection copy = selection_of_pair(step->evaluator, &step->own_rows, which);

	selection_copy(&copy, rows);
	return copy;
}

/* The step is uniform if all its arguments are.  The caller supplies the methods. */
Step *
step_create(Evaluator *evaluator, Expr *expression, List *args)
{
	Step *step = palloc0(offsetof(Step, args) + list_length(args) * sizeof(Step *));
	ListCell *cell;

	step->evaluator = evaluator;
	step->expression = expression;
	step->result = &step->own;
	foreach(cell, args)
	{
		Step *arg = lfirst(cell);

		step->args[step->nargs++] = arg;
		step->mask |= arg->mask;
		step->can_fail |= arg->can_fail;
	}
	return step;
}

static void
allocate_result(Step *step)
{
	Column *own = &step->own;
	int capacity;

	if (step_is_uniform(step))
	{
		own->values = &step->only_value;
		own->nulls = &step->only_null;
		return;
	}
	capacity = step->evaluator->scope.input->capacity;
	own->values = MemoryContextAlloc(step->evaluator->context,
									 capacity * (sizeof(Datum) + sizeof(bool)));
	own->nulls = (bool *) (own->values + capacity);
	own->has_nulls = true;
}

Step *
step_create_constant(Evaluator *evaluator, Expr *expression, Datum value, bool isnull)
{
	Step *step = step_create(evaluator, expression, NIL);

	allocate_result(step);
	column_set(&step->own, 0, value, isnull);
	return step;
}

/* For use where the original has already run, on the same rows or more. */
Step *
step_create_alias(Step *original)
{
	Step *step;

	if (original->evaluate == NULL)
		return original;
	step = step_create(original->evaluator, original->expression, NIL);
	step->result = original->result;
	step->mask = original->mask;
	step->is_decimal = original->is_decimal;
	return step;
}

/* Fill in how the step's own values are stored, which most steps never need to know. */
void
step_look_up_type(Step *step)
{
	Column *own = &step->own;

	if (own->length == 0)
		get_typlenbyvalalign(exprType((Node *) step->expression), &own->length, &own->byval,
							 &own->align);
}

/* Fewer rows would not make a uniform value smaller, so it does not count as filling the arena. */
static void
evaluate_uniform(Step *step)
{
	Evaluator *evaluator = step->evaluator;
	Size limit = evaluator->arena_limit;
	Size before = evaluator->arena ? evaluator->arena->mem_allocated : 0;
	RowIndex first = 0;

	evaluator->arena_limit = SIZE_MAX / 2;
	column_clear(&step->own, 1);
	step->evaluate(step, (Selection){1, &first});
	evaluator->arena_limit = limit;
	if (evaluator->arena)
		evaluator->arena_limit += evaluator->arena->mem_allocated - before;
}

/* Returns false if the arena is full; the result is then not to be read. */
bool
step_evaluate(Step *step, Selection rows)
{
	if (step->evaluate == NULL || rows.nrows == 0)
		return true;
	CHECK_FOR_INTERRUPTS();
	if (unlikely(step->own.values == NULL))
		allocate_result(step);
	if (step_is_uniform(step))
	{
		evaluate_uniform(step);
		return true;
	}
	column_clear(&step->own, step->evaluator->scope.input->capacity);
	return step->evaluate(step, rows);
}

bool
step_evaluate_args(Step *step, Selection rows)
{
	for (int a = 0; a < step->nargs; a++)
		if (!step_evaluate(step->args[a], rows))
			return false;
	return true;
}

void
selection_keep_true(Selection *rows, const Column *truth)
{
	const Datum *values = truth->values;

	/* A NULL's value is zero. */
	SELECTION_KEEP(rows, row, DatumGetBool(values[row]));
}

/* Keep the rows in which a boolean step is true.  Returns false if the arena is full. */
bool
step_filter(Step *step, Selection *rows)
{
	if (rows->nrows == 0)
		return true;
	CHECK_FOR_INTERRUPTS();
	if (step->filter && !step_is_uniform(step))
		return step->filter(step, rows);
	if (!step_evaluate(step, *rows))
		return false;
	if (!step_is_uniform(step))
		selection_keep_true(rows, step->result);
	else if (!DatumGetBool(step_value(step, 0)))
		rows->nrows = 0;
	return true;
}

void
step_fill(Step *step, Selection rows, Datum value)
{
	Datum *values = step->own.values;

	for (int i = 0; i < rows.nrows; i++)
		values[rows.rows[i]] = value;
}

/*
 * Only a uniform value can be an expanded object (rowwise.h).  A column must not
 * have one: whoever keeps a row copies its bytes, which would be just a pointer.
 */
static Datum
flat_uniform_value(const Step *step)
{
	Datum value = step_value(step, 0);
	MemoryContext caller;

	if (step->result->length != -1 || step->is_decimal || step_is_null(step, 0) ||
		!VARATT_IS_EXTERNAL_EXPANDED(DatumGetPointer(value)))
		return value;
	caller = MemoryContextSwitchTo(evaluator_arena(step->evaluator));
	value = datumCopy(value, false, -1);
	MemoryContextSwitchTo(caller);
	return value;
}

/* Make another step's values this one's, in these rows. */
void
step_copy_values(Step *step, const Step *from, Selection rows)
{
	const Datum *source = from->result->values;
	Datum *values = step->own.values;

	if (step_is_uniform(from))
		step_fill(step, rows, flat_uniform_value(from));
	else
		for (int i = 0; i < rows.nrows; i++)
			values[rows.rows[i]] = source[rows.rows[i]];
	if (!from->result->has_nulls && !step->own.has_nulls)
		return;
	for (int i = 0; i < rows.nrows; i++)
		step->own.nulls[rows.rows[i]] = step_is_null(from, rows.rows[i]);
	step->own.has_nulls = true;
}

void
step_drop_nulls(const Step *step, Selection *rows)
{
	const bool *nulls = step->result->nulls;
	const int mask = step->mask;

	if (step->result->has_nulls)
		SELECTION_KEEP(rows, row, !nulls[row & mask]);
}

/*
 * Make the step NULL wherever an argument is, and return the other rows: either
 * the given selection or leaf selection 0.
 */
Selection
step_propagate_nulls(Step *step, Selection rows)
{
	Datum *values = step->own.values;
	bool *nulls = step->own.nulls;

	for (int a = 0; a < step->nargs; a++)
	{
		const bool *arg_nulls = step->args[a]->result->nulls;
		const int mask = step->args[a]->mask;
		Selection rest;

		if (!step->args[a]->result->has_nulls)
			continue;
		rest = evaluator_leaf_selection(step->evaluator, 0);
		for (int i = 0; i < rows.nrows; i++)
		{
			RowIndex row = rows.rows[i];
			bool isnull = arg_nulls[row & mask];

			values[row] = (Datum) 0;
			nulls[row] = isnull;
			rest.rows[rest.nrows] = row;
			rest.nrows += !isnull;
		}
		step->own.has_nulls |= rest.nrows < rows.nrows;
		rows = rest;
	}
	return rows;
}
