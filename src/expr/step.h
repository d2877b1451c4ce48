/*
 * step.h
 *	  An expression compiled for batches: a tree of steps.
 *
 * A step is run on a selection of rows, and leaves each row's value at that
 * row's position in its result.  It runs its arguments itself, on just the rows
 * that the server would evaluate them for.  Nothing runs on an empty selection.
 *
 * A step that reads no column is uniform: it has one value for all the rows, and
 * is run on row 0 alone.  Readers need no second code path for that, since they
 * index every result with "row & mask".
 *
 * A pass is one run of the whole tree.  Its values by reference go into an
 * arena.  When that is full, every step returns false, and since nothing here
 * has side effects, the pass is simply repeated with fewer rows.
 */
#ifndef SKEWJOIN_STEP_H
#define SKEWJOIN_STEP_H

#include "nodes/memnodes.h"

#include "expr/expr.h"

/* What the steps of one Qual or Projection share. */
typedef struct Evaluator
{
	ExprScope scope;
	MemoryContext context; /* of the steps; whatever follows is made on first use */

	MemoryContext arena;
	Size arena_limit; /* for this pass */
	int pass_rows;	  /* that the arena is expected to have room for */

	ExprContext *econtext; /* its per-tuple memory is reset after every call */
	RowIndex *leaf_rows;   /* two selections, for steps that have already run their arguments */
} Evaluator;

typedef struct Step Step;

struct Step
{
	/*
	 * A column, constant or alias has neither method.  A boolean step may have a
	 * filter too, which keeps the rows in which it is true, in their order.
	 */
	bool (*evaluate)(Step *step, Selection rows);
	bool (*filter)(Step *step, Selection *rows);

	Evaluator *evaluator;
	const Column *result; /* &own, unless the values are another's */
	int mask;			  /* 0 if uniform, else all ones */
	bool is_decimal;	  /* a numeric that may be in decimal.h's inline form */
	bool can_fail;		  /* it, or an argument, may raise an error */

	Column own;
	RowIndex *own_rows; /* two selections, made on first use */
	Datum only_value;	/* the arrays of a uniform step */
	bool only_null;

	Expr *expression;
	void *state; /* private to the methods */
	int nargs;
	Step *args[FLEXIBLE_ARRAY_MEMBER];
};

/* A step's values, in a form that the compiler can keep in registers. */
typedef struct ExprOperand
{
	const Datum *values;
	int mask;
} ExprOperand;

extern void evaluator_init(Evaluator *evaluator, const ExprScope *scope);
extern int evaluator_begin_pass(Evaluator *evaluator, int nrows);
extern void evaluator_end_pass(Evaluator *evaluator, int nrows, bool completed);
extern MemoryContext evaluator_arena(Evaluator *evaluator);
extern ExprContext *evaluator_econtext(Evaluator *evaluator);
extern Selection evaluator_leaf_selection(Evaluator *evaluator, int which);

extern Step *step_create(Evaluator *evaluator, Expr *expression, List *args);
extern Step *step_create_constant(Evaluator *evaluator, Expr *expression, Datum value, bool isnull);
extern Step *step_create_alias(Step *original);
extern void step_look_up_type(Step *step);
extern bool step_evaluate(Step *step, Selection rows);
extern bool step_evaluate_args(Step *step, Selection rows);
extern bool step_filter(Step *step, Selection *rows);
extern Selection step_copy_selection(Step *step, int which, Selection rows);
extern void step_fill(Step *step, Selection rows, Datum value);
extern void step_copy_values(Step *step, const Step *from, Selection rows);
extern Selection step_propagate_nulls(Step *step, Selection rows);
extern void step_drop_nulls(const Step *step, Selection *rows);
extern void selection_keep_true(Selection *rows, const Column *truth);

static inline void
selection_copy(Selection *copy, Selection rows)
{
	copy->nrows = rows.nrows;
	memcpy(copy->rows, rows.rows, rows.nrows * sizeof(RowIndex));
}

/* If not, the scope is empty, and the steps are made only to see which have kernels. */
static inline bool
evaluator_will_run(const Evaluator *evaluator)
{
	return evaluator->scope.input != NULL;
}

static inline bool
evaluator_has_room(const Evaluator *evaluator)
{
	return evaluator->arena == NULL || evaluator->arena->mem_allocated <= evaluator->arena_limit;
}

static inline bool
step_is_uniform(const Step *step)
{
	return step->mask == 0;
}

/* Is its value known before any row is? */
static inline bool
step_is_constant(const Step *step)
{
	return step_is_uniform(step) && step->result == &step->own && !step->evaluate;
}

static inline Datum
step_value(const Step *step, int row)
{
	return step->result->values[row & step->mask];
}

static inline bool
step_is_null(const Step *step, int row)
{
	return step->result->has_nulls && step->result->nulls[row & step->mask];
}

static inline ExprOperand
step_operand(const Step *step)
{
	return (ExprOperand){step->result->values, step->mask};
}

static inline Datum
operand_value(ExprOperand operand, int row)
{
	return operand.values[row & operand.mask];
}

/* Keep the rows for which the condition, an expression in "row", is 1.  It takes no branch. */
#define SELECTION_KEEP(selection, row, condition)                                                  \
	do                                                                                             \
	{                                                                                              \
		const Selection all_ = *(selection);                                                       \
		int kept_ = 0;                                                                             \
                                                                                                   \
		for (int i_ = 0; i_ < all_.nrows; i_++)                                                    \
		{                                                                                          \
			const RowIndex row = all_.rows[i_];                                                    \
                                                                                                   \
			all_.rows[kept_] = row;                                                                \
			kept_ += (condition);                                                                  \
		}                                                                                          \
		(selection)->nrows = kept_;                                                                \
	} while (0)

#endif /* SKEWJOIN_STEP_H */
