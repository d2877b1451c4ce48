/*
 * logic.c
 *	  Steps for the parts of SQL that decide: AND, CASE, IS NULL and their like.
 *
 * Where the server would jump over an argument, these narrow the selection.  So
 * each argument runs on exactly the rows that the server evaluates it for, and a
 * guard such as "x <> 0 AND y / x > 1" still guards.
 */
#include "postgres.h"

#include "expr/logic.h"

/* Remove the rows of "part", which has some of them in the same order. */
static void
selection_subtract(Selection *rows, Selection part)
{
	const Selection all = *rows;
	int kept = 0;
	int i = 0;

	for (int next = 0; next < part.nrows; i++)
	{
		RowIndex row = all.rows[i];
		bool is_in_part = row == part.rows[next];

		all.rows[kept] = row;
		kept += !is_in_part;
		next += is_in_part;
	}
	memmove(all.rows + kept, all.rows + i, (all.nrows - i) * sizeof(RowIndex));
	rows->nrows = all.nrows - part.nrows;
}

/* The value of a step that has a filter, and is never NULL. */
static bool
evaluate_by_filter(Step *step, Selection rows)
{
	Selection passed = step_copy_selection(step, 0, rows);

	if (!step->filter(step, &passed))
		return false;
	step_fill(step, rows, BoolGetDatum(false));
	step_fill(step, passed, BoolGetDatum(true));
	return true;
}

/* AND and OR.  A row is undecided until an argument is false, or true; NULL decides nothing. */
static bool
evaluate_junction(Step *step, Selection rows)
{
	const bool decisive = castNode(BoolExpr, step->expression)->boolop == OR_EXPR;
	Selection undecided = step_copy_selection(step, 0, rows);
	Column *own = &step->own;

	step_fill(step, rows, BoolGetDatum(decisive));
	for (int a = 0; a < step->nargs && undecided.nrows > 0; a++)
	{
		const Step *arg = step->args[a];

		if (!step_evaluate(step->args[a], undecided))
			return false;
		if (arg->result->has_nulls || own->has_nulls)
		{
			for (int i = 0; i < undecided.nrows; i++)
			{
				RowIndex row = undecided.rows[i];
				bool stays_null = own->nulls[row] &
								  (DatumGetBool(step_value(arg, row)) != decisive);

				own->nulls[row] = step_is_null(arg, row) | stays_null;
			}
			own->has_nulls = true;
		}
		SELECTION_KEEP(&undecided, row,
					   DatumGetBool(step_value(arg, row)) != decisive || step_is_null(arg, row));
	}
	for (int i = 0; i < undecided.nrows; i++)
		own->values[undecided.rows[i]] = BoolGetDatum(!decisive & !own->nulls[undecided.rows[i]]);
	return true;
}

static bool
filter_and(Step *step, Selection *rows)
{
	for (int a = 0; a < step->nargs && rows->nrows > 0; a++)
		if (!step_filter(step->args[a], rows))
			return false;
	return true;
}

static bool
filter_or(Step *step, Selection *rows)
{
	Selection failed = step_copy_selection(step, 0, *rows);

	for (int a = 0; a < step->nargs && failed.nrows > 0; a++)
	{
		Selection passed = step_copy_selection(step, 1, failed);

		if (!step_filter(step->args[a], &passed))
			return false;
		selection_subtract(&failed, passed);
	}
	selection_subtract(rows, failed);
	return true;
}

static bool
evaluate_not(Step *step, Selection rows)
{
	if (!step_evaluate_args(step, rows))
		return false;
	rows = step_propagate_nulls(step, rows);
	for (int i = 0; i < rows.nrows; i++)
		step->own.values[rows.rows[i]] = BoolGetDatum(
			!DatumGetBool(step_value(step->args[0], rows.rows[i])));
	return true;
}

void
logic_init_bool(Step *step)
{
	BoolExprType type = castNode(BoolExpr, step->expression)->boolop;

	step->evaluate = type == NOT_EXPR ? evaluate_not : evaluate_junction;
	if (type == NOT_EXPR)
		return;
	step->filter = type == OR_EXPR ? filter_or : filter_and;

	/* A filter drops a row at its first NULL.  The server goes on, and may meet an error. */
	for (int a = 1; a < step->nargs; a++)
		if (type == AND_EXPR && step->args[a]->can_fail)
			step->filter = NULL;
}

static void
keep_nulls(const Step *step, Selection *rows)
{
	const bool *nulls = step->result->nulls;
	const int mask = step->mask;

	if (step->result->has_nulls)
		SELECTION_KEEP(rows, row, nulls[row & mask]);
	else
		rows->nrows = 0;
}

static bool
filter_null_test(Step *step, Selection *rows)
{
	if (!step_evaluate_args(step, *rows))
		return false;
	if (castNode(NullTest, step->expression)->nulltesttype == IS_NULL)
		keep_nulls(step->args[0], rows);
	else
		step_drop_nulls(step->args[0], rows);
	return true;
}

void
logic_init_null_test(Step *step)
{
	step->evaluate = evaluate_by_filter;
	step->filter = filter_null_test;
}

static bool
filter_boolean_test(Step *step, Selection *rows)
{
	/* Bits 0, 1 and 2 say whether the test holds for false, true and NULL. */
	static const uint8 outcomes[] = {[IS_FALSE] = 1,	 [IS_TRUE] = 2,		[IS_UNKNOWN] = 4,
									 [IS_NOT_FALSE] = 6, [IS_NOT_TRUE] = 5, [IS_NOT_UNKNOWN] = 3};
	const int holds = outcomes[castNode(BooleanTest, step->expression)->booltesttype];
	const Step *arg = step->args[0];

	if (!step_evaluate_args(step, *rows))
		return false;
	SELECTION_KEEP(rows, row,
				   holds >> (DatumGetBool(step_value(arg, row)) + 2 * step_is_null(arg, row)) & 1);
	return true;
}

void
logic_init_boolean_test(Step *step)
{
	step->evaluate = evaluate_by_filter;
	step->filter = filter_boolean_test;
}

/* Evaluate an argument, and make its values the step's. */
static bool
take_values(Step *step, Step *arg, Selection rows)
{
	if (rows.nrows == 0)
		return true;
	if (!step_evaluate(arg, rows))
		return false;
	step_copy_values(step, arg, rows);
	return true;
}

static bool
evaluate_coalesce(Step *step, Selection rows)
{
	rows = step_copy_selection(step, 0, rows);
	for (int a = 0; a < step->nargs && rows.nrows > 0; a++)
	{
		if (!take_values(step, step->args[a], rows))
			return false;
		keep_nulls(step->args[a], &rows);
	}
	step->own.has_nulls = rows.nrows > 0;
	return true;
}

void
logic_init_coalesce(Step *step)
{
	step->evaluate = evaluate_coalesce;
}

static bool
evaluate_case(Step *step, Selection rows)
{
	int a = 0;

	if (castNode(CaseExpr, step->expression)->arg && !step_evaluate(step->args[a++], rows))
		return false;
	rows = step_copy_selection(step, 0, rows);
	for (; a < step->nargs - 1 && rows.nrows > 0; a += 2)
	{
		Selection taken = step_copy_selection(step, 1, rows);

		if (!step_filter(step->args[a], &taken) || !take_values(step, step->args[a + 1], taken))
			return false;
		selection_subtract(&rows, taken);
	}
	return take_values(step, step->args[step->nargs - 1], rows);
}

void
logic_init_case(Step *step)
{
	step->evaluate = evaluate_case;
}

/* Evaluate two operands, and return the rows in which neither is NULL. */
static bool
evaluate_pair(Step *step, Selection rows, Selection *comparable)
{
	if (!step_evaluate(step->args[0], rows) || !step_evaluate(step->args[1], rows))
		return false;
	*comparable = step_copy_selection(step, 0, rows);
	step_drop_nulls(step->args[0], comparable);
	step_drop_nulls(step->args[1], comparable);
	return true;
}

static bool
evaluate_distinct(Step *step, Selection rows)
{
	Step *equal = step->args[2];
	Selection comparable;

	if (!evaluate_pair(step, rows, &comparable) || !step_evaluate(equal, comparable))
		return false;
	for (int i = 0; i < rows.nrows; i++)
		step->own.values[rows.rows[i]] = BoolGetDatum(step_is_null(step->args[0], rows.rows[i]) !=
													  step_is_null(step->args[1], rows.rows[i]));
	for (int i = 0; i < comparable.nrows; i++)
	{
		RowIndex row = comparable.rows[i];

		column_set(&step->own, row, BoolGetDatum(!DatumGetBool(step_value(equal, row))),
				   step_is_null(equal, row));
	}
	return true;
}

void
logic_init_distinct(Step *step)
{
	step->evaluate = evaluate_distinct;
}

static bool
evaluate_nullif(Step *step, Selection rows)
{
	Selection equal;

	if (!evaluate_pair(step, rows, &equal) || !step_filter(step->args[2], &equal))
		return false;
	step_copy_values(step, step->args[0], rows);
	for (int i = 0; i < equal.nrows; i++)
		column_set(&step->own, equal.rows[i], (Datum) 0, true);
	return true;
}

void
logic_init_nullif(Step *step)
{
	step->evaluate = evaluate_nullif;
}

/* GREATEST and LEAST ignore NULLs, and keep the first of equal values. */
static bool
evaluate_minmax(Step *step, Selection rows)
{
	if (!take_values(step, step->args[0], rows))
		return false;
	for (int a = 1; a < step->nargs; a += 2)
	{
		Selection better = step_copy_selection(step, 0, rows);
		Selection unset = step_copy_selection(step, 1, rows);

		if (!step_evaluate(step->args[a], rows) || !step_filter(step->args[a + 1], &better))
			return false;
		keep_nulls(step, &unset);
		step_copy_values(step, step->args[a], better);
		step_copy_values(step, step->args[a], unset);
	}
	return true;
}

void
logic_init_minmax(Step *step)
{
	step->evaluate = evaluate_minmax;
}
