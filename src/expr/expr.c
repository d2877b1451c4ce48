/*
 * expr.c
 *	  Quals and projections on batches.
 *
 * Both are lists of steps (step.h), run in passes over as many rows as the arena
 * has room for.  A qual finishes each clause before it starts the next, so no
 * clause sees a row that an earlier one rejects: security barriers and policies
 * rely on that order.
 */
#include "postgres.h"

#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"

#include "expr/compile.h"
#include "expr/convert.h"
#include "expr/fallback.h"

struct Qual
{
	Evaluator evaluator;
	List *steps;
	Selection pass; /* a copy of its rows, since it may have to be repeated */
};

struct Projection
{
	Evaluator evaluator;
	Compiler compiler;
	List *steps;
	List *guards; /* a Column or NULL for each step */
};

static bool
needs_plan_node(Node *node, void *context)
{
	if (node == NULL)
		return false;
	switch (nodeTag(node))
	{
		case T_Var:
			return ((Var *) node)->varattno <= 0;
		case T_CoerceToDomain: /* nothing tells whether its constraints are volatile */
		case T_SubPlan:
		case T_AlternativeSubPlan:
		case T_Aggref:
		case T_GroupingFunc:
		case T_WindowFunc:
		case T_CurrentOfExpr:
			return true;
		default:
			return expression_tree_walker(node, needs_plan_node, context);
	}
}

bool
expr_can_batch(Node *expression)
{
	return !needs_plan_node(expression, NULL) && !expression_returns_set(expression) &&
		   !contain_volatile_functions(expression);
}

static bool
count_arrays(Node *node, Size *count)
{
	if (node == NULL || IsA(node, Const) || IsA(node, Param))
		return false;
	if (IsA(node, Var))
		*count += ((Var *) node)->vartype == NUMERICOID;
	else
		*count += !IsA(node, List) && !IsA(node, TargetEntry) && !IsA(node, RelabelType);
	return expression_tree_walker(node, count_arrays, count);
}

Size
expr_bytes_per_row(Node *expression)
{
	Size count = 0;

	count_arrays(expression, &count);
	return count * (sizeof(Datum) + sizeof(bool) + sizeof(RowIndex));
}

static void
collect_parts_by_row(Compiler *compiler, Node *node)
{
	ListCell *cell;

	if (node == NULL)
		return;
	if (IsA(node, List))
		foreach(cell, (List *) node)
			collect_parts_by_row(compiler, lfirst(cell));
	else if (IsA(node, TargetEntry))
		collect_parts_by_row(compiler, (Node *) ((TargetEntry *) node)->expr);
	else if (expr_can_batch(node))
		compile_expression(compiler, (Expr *) node, RESULT_DATUM, false);
	else
		compiler->parts_by_row = lappend(compiler->parts_by_row, node);
}

/* The compiler itself is asked, so this is what runs unless batches are tiny (MIN_STEP_ROWS). */
List *
expr_parts_by_row(Node *expression)
{
	Evaluator evaluator;
	Compiler compiler = {.evaluator = &evaluator};

	evaluator_init(&evaluator, &(ExprScope){0});
	collect_parts_by_row(&compiler, expression);
	return compiler.parts_by_row;
}

Qual *
qual_create(List *clauses, ExprState *compiled, const ExprScope *scope)
{
	Qual *qual = palloc0(sizeof(Qual));
	Compiler compiler = {.evaluator = &qual->evaluator};
	ListCell *cell;

	evaluator_init(&qual->evaluator, scope);
	foreach(cell, clauses)
	{
		Assert(compiled || expr_can_batch(lfirst(cell)));
		if (compiled && !expr_can_batch(lfirst(cell)))
		{
			qual->steps = lappend(qual->steps,
								  fallback_create_qual(&qual->evaluator, clauses, compiled));
			break;
		}
		qual->steps = lappend(qual->steps,
							  compile_expression(&compiler, lfirst(cell), RESULT_DATUM, false));
	}
	if (clauses)
		qual->pass = selection_create(scope->input->capacity);
	return qual;
}

static void
apply_clause(Qual *qual, Step *clause, Selection *rows)
{
	Selection *pass = &qual->pass;
	int kept = 0;

	for (int done = 0; done < rows->nrows;)
	{
		int nrows = evaluator_begin_pass(&qual->evaluator, rows->nrows - done);
		bool completed;

		selection_copy(pass, (Selection){nrows, rows->rows + done});
		completed = step_filter(clause, pass);
		evaluator_end_pass(&qual->evaluator, nrows, completed);
		if (!completed)
			continue;
		memcpy(rows->rows + kept, pass->rows, pass->nrows * sizeof(RowIndex));
		kept += pass->nrows;
		done += nrows;
	}
	rows->nrows = kept;
}

void
qual_apply(Qual *qual, Selection *rows)
{
	ListCell *cell;

	foreach(cell, qual->steps)
		apply_clause(qual, lfirst(cell), rows);
}

Projection *
projection_create(const ExprScope *scope)
{
	Projection *projection = palloc0(sizeof(Projection));

	evaluator_init(&projection->evaluator, scope);
	projection->compiler.evaluator = &projection->evaluator;
	return projection;
}

const Column *
projection_add(Projection *projection, Expr *expression, ResultForm form, const Column *guard)
{
	MemoryContext caller = MemoryContextSwitchTo(projection->evaluator.context);
	Step *step = convert_to_column(
		compile_expression(&projection->compiler, expression, form, guard == NULL));

	if (step->evaluate)
	{
		step_look_up_type(step);
		projection->steps = lappend(projection->steps, step);
		projection->guards = lappend(projection->guards, unconstify(Column *, guard));
	}
	MemoryContextSwitchTo(caller);
	return step->result;
}

static bool
project_pass(Projection *projection, Selection rows)
{
	RowIndex buffer[MAX_BATCH_ROWS];
	Selection guarded = {.rows = buffer};
	const Column *last_guard = NULL;
	ListCell *step;
	ListCell *guard;

	forboth(step, projection->steps, guard, projection->guards)
	{
		if (lfirst(guard) && lfirst(guard) != last_guard)
		{
			last_guard = lfirst(guard);
			selection_copy(&guarded, rows);
			selection_keep_true(&guarded, last_guard);
		}
		if (!step_evaluate(lfirst(step), lfirst(guard) ? guarded : rows))
			return false;
	}
	return true;
}

int
projection_evaluate(Projection *projection, Selection rows)
{
	bool completed = rows.nrows == 0;

	while (!completed)
	{
		rows.nrows = evaluator_begin_pass(&projection->evaluator, rows.nrows);
		completed = project_pass(projection, rows);
		evaluator_end_pass(&projection->evaluator, rows.nrows, completed);
	}
	return rows.nrows;
}
