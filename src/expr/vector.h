/*
 * vector.h
 *	  Evaluating a simple expression on many rows at once.
 */
#ifndef SKEWJOIN_VECTOR_H
#define SKEWJOIN_VECTOR_H

#include "nodes/execnodes.h"

#include "batch/batch.h"

typedef struct Vector Vector;

/* What an expression can refer to. */
typedef struct VectorScope
{
	Column *const *columns; /* by a Var's attribute number, less one */
	int capacity;
	ExprContext *econtext; /* for parameters */
} VectorScope;

extern Vector *vector_compile(Expr *expression, const VectorScope *scope);
extern const Column *vector_evaluate(Vector *vector, Selection selection);
extern void vector_filter(Vector *vector, Selection *selection);

/* Free what a function left in the current context, which must hold nothing else. */
extern void release_call_memory(void);

#endif /* SKEWJOIN_VECTOR_H */
