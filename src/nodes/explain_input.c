/*
 * explain_input.c
 *	  What EXPLAIN says in the same way for all nodes that work on batches.
 */
#include "postgres.h"

#include "utils/ruleutils.h"

#include "expr/expr.h"
#include "nodes/explain_input.h"
#include "scan/scan.h"

/* The text of each of a node's expressions. */
List *
explain_deparse(const PlanState *node, const List *expressions, List *ancestors, ExplainState *es)
{
	List *context = set_deparse_context_plan(es->deparse_cxt, node->plan, ancestors);
	List *texts = NIL;
	ListCell *cell;

	foreach(cell, expressions)
		texts = lappend(texts, deparse_expression(lfirst(cell), context, true, false));
	return texts;
}

/*
 * Under VERBOSE, say how an input is read, and which parts of its conditions and
 * columns have no kernel.  The ancestors are those of the node that reads it.
 */
void
explain_input(const char *name, const PlanState *reader, PlanState *input, List *ancestors,
			  ExplainState *es)
{
	List *texts;

	if (!es->verbose)
		return;
	ExplainPropertyText(name, scan_has_batches(input) ? "batches" : "rows", es);
	texts = scan_parts_by_row(input, lcons(reader->plan, list_copy(ancestors)), es);
	if (texts != NIL)
		ExplainPropertyList(psprintf("%s Row by Row", name), texts, es);
}

/* The same for expressions that the node itself evaluates on batches. */
void
explain_row_by_row(const PlanState *node, List *expressions, List *ancestors, ExplainState *es)
{
	List *parts = es->verbose ? expr_parts_by_row((Node *) expressions) : NIL;

	if (parts != NIL)
		ExplainPropertyList("Row by Row", explain_deparse(node, parts, ancestors, es), es);
}

void
explain_usage(Size peak_memory, uint64 peak_disk, ExplainState *es)
{
	ExplainPropertyUInteger("Peak Memory Usage", "kB", (peak_memory + 1023) / 1024, es);
	ExplainPropertyUInteger("Disk Usage", "kB", (peak_disk + 1023) / 1024, es);
}
