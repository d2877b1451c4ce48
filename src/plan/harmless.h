/*
 * harmless.h
 *	  Computing an expression in rows for which the statement might never have.
 */
#ifndef SKEWJOIN_HARMLESS_H
#define SKEWJOIN_HARMLESS_H

#include "nodes/primnodes.h"

/* An expression that raises no error in any row. */
typedef struct Harmless
{
	Expr *value;   /* equal to the original's, though an integer may be wider */
	Expr *unknown; /* true where that cannot be had, and it is NULL instead; NULL if nowhere */
} Harmless;

extern bool make_harmless(Expr *expression, Harmless *result);
extern Expr *make_boolean_test(Expr *value, BoolTestType type);
extern Expr *make_null_test(Expr *value, NullTestType type);
extern Expr *value_if(Expr *value, Expr *condition);

#endif /* SKEWJOIN_HARMLESS_H */
