/*
 * scan.h
 *	  Reading any plan node as a batch source.
 */
#ifndef SKEWJOIN_SCAN_H
#define SKEWJOIN_SCAN_H

#include "nodes/extensible.h"

#include "batch/source.h"
#include "store/budget.h"

/* How one of our own nodes offers batches.  Its CustomName must be batch_node_name itself. */
typedef struct BatchNodeMethods
{
	CustomExecMethods custom;

	/*
	 * A source of the node's result rows, in the current memory context; NULL
	 * if it must be read row by row.
	 */
	BatchSource *(*open)(CustomScanState *node, const SourceRequest *request);

	/* Would it return one?  This also works under plain EXPLAIN. */
	bool (*has_batches)(CustomScanState *node);
} BatchNodeMethods;

extern const char batch_node_name[];

/*
 * The source does for the nodes that it bypasses what ExecProcNode() would: it
 * rescans them if a parameter has changed, and counts for EXPLAIN ANALYZE.
 * Until its first batch, and again after a restart, rows may be fetched from the
 * node in the usual way; the source goes on from there.
 */
extern BatchSource *scan_open(PlanState *node, const SourceRequest *request);

/* For EXPLAIN: do all the node's rows come in batches? */
extern bool scan_has_batches(PlanState *node);

/*
 * For EXPLAIN: the texts of the expressions that take a call for each row in the
 * stock nodes that are bypassed.  The ancestors begin with the node's parent.
 */
extern List *scan_parts_by_row(PlanState *node, List *ancestors, struct ExplainState *es);

/*
 * A node's qual and target list, applied to a source of its scan tuples.  Both
 * must pass expr_can_batch().  The first function says what to ask of that
 * source; its batches may be of any size.
 */
extern SourceRequest project_request(const List *qual, const List *target_list,
									 const SourceRequest *request);
extern BatchSource *project_open(PlanState *owner, BatchSource *input, TupleDesc desc, List *qual,
								 List *target_list, const SourceRequest *request);

#endif /* SKEWJOIN_SCAN_H */
