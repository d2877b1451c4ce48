/*
 * explain_input.h
 *	  What EXPLAIN says in the same way for all nodes that work on batches.
 */
#ifndef SKEWJOIN_EXPLAIN_INPUT_H
#define SKEWJOIN_EXPLAIN_INPUT_H

#include "compat.h"

extern List *explain_deparse(const PlanState *node, const List *expressions, List *ancestors,
							 ExplainState *es);
extern void explain_input(const char *name, const PlanState *reader, PlanState *input,
						  List *ancestors, ExplainState *es);
extern void explain_row_by_row(const PlanState *node, List *expressions, List *ancestors,
							   ExplainState *es);
extern void explain_usage(Size peak_memory, uint64 peak_disk, ExplainState *es);

#endif /* SKEWJOIN_EXPLAIN_INPUT_H */
