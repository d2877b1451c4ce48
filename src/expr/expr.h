/*
 * expr.h
 *	  Evaluating a plan's expressions on batches.
 *
 * Results, display scales and errors are those of the server's own evaluation,
 * and no part of an expression sees a row that the server would keep from it.
 * Only the order of evaluation among rows differs, so expressions with side
 * effects stay with the server: see expr_can_batch().
 */
#ifndef SKEWJOIN_EXPR_H
#define SKEWJOIN_EXPR_H

#include "nodes/execnodes.h"

#include "batch/batch.h"

typedef struct ExprScope
{
	PlanState *owner;	/* for parameters */
	const Batch *input; /* a Var is column varattno - 1, whatever its varno; the arrays may move */
	TupleDesc desc;		/* of that batch */
	Size allowance;		/* for values by reference, at any one time */
} ExprScope;

typedef struct Qual Qual;
typedef struct Projection Projection;

/* False if it may be volatile, has a subplan, or reads a system column or a whole row. */
extern bool expr_can_batch(Node *expression);

/* The arrays that evaluation will need for each row of a batch's capacity, roughly. */
extern Size expr_bytes_per_row(Node *expression);

/* For EXPLAIN: the outermost parts that have no kernel, and take a call for each row. */
extern List *expr_parts_by_row(Node *expression);

/*
 * Clauses are applied in order.  From the first that cannot be batched, the rows
 * that are left go one by one through "compiled", the server's form of them all;
 * it may be NULL if every clause can be batched.
 */
extern Qual *qual_create(List *clauses, ExprState *compiled, const ExprScope *scope);
extern void qual_apply(Qual *qual, Selection *rows);

typedef enum ResultForm
{
	RESULT_DATUM,
	RESULT_DECIMAL /* a numeric may come as decimal.h describes */
} ResultForm;

extern Projection *projection_create(const ExprScope *scope);

/*
 * Returns the column in which each evaluation leaves the result, at the rows'
 * own positions.  With a guard, which is an earlier result, it is evaluated only
 * in the rows where that is true, and is valid only there.
 */
extern const Column *projection_add(Projection *projection, Expr *expression, ResultForm form,
									const Column *guard);

/*
 * Evaluate for as many of the leading rows as the allowance has room for, at
 * least one, and return how many.  The results hold until the next call.
 */
extern int projection_evaluate(Projection *projection, Selection rows);

#endif /* SKEWJOIN_EXPR_H */
