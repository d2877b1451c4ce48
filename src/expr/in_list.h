/*
 * in_list.h
 *	  The step for IN and NOT IN, or "= ANY" and "<> ALL" of an array.
 */
#ifndef SKEWJOIN_IN_LIST_H
#define SKEWJOIN_IN_LIST_H

#include "expr/kernel.h"

/* The kernel is that of the expression's operator, or NULL. */
extern bool in_list_applies(const ScalarArrayOpExpr *expression, const Kernel *kernel);

/* The step's arguments are the value and the array, which is uniform. */
extern void in_list_init(Step *step, const Kernel *kernel);

#endif /* SKEWJOIN_IN_LIST_H */
