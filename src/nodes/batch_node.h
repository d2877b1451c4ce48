/*
 * batch_node.h
 *	  What all our nodes that make their rows in batches have in common.
 *
 * Such a node starts with a BatchNode, calls batch_node_begin() and
 * batch_node_rescan() from the matching callbacks, and lists the other three
 * functions in its BatchNodeMethods.
 */
#ifndef SKEWJOIN_BATCH_NODE_H
#define SKEWJOIN_BATCH_NODE_H

#include "scan/scan.h"

typedef struct BatchNode BatchNode;

/*
 * Make the node's "raw" source, of its scan tuples.  This is called at most
 * once, in the query's context, when rows are first asked for.  The batches may
 * be of any size, and may be weighted if there are measures.  The node closes
 * the source itself.
 */
typedef BatchSource *(*OpenRawSource)(BatchNode *node, const Bitmapset *wanted,
									  const Measures *measures);

/* A column of the raw batch, and its place in a slot. */
typedef struct SlotColumn
{
	const Column *column;
	int position;
} SlotColumn;

struct BatchNode
{
	CustomScanState css;
	List *target_list;
	OpenRawSource open_raw;
	BatchSource *raw; /* NULL until opened */

	/* The rest is private to batch_node.c. */
	int next_row; /* of the raw batch */
	int nrows;
	bool ended;
	bool is_plain;		  /* only columns are returned, so rows go straight to the result slot */
	TupleTableSlot *slot; /* NULL until a single row is fetched */
	int nslot_columns;
	SlotColumn *slot_columns;
	BatchSource remainder; /* the raw rows that were not fetched singly */
};

extern void batch_node_begin(BatchNode *node, List *target_list, OpenRawSource open_raw);
extern void batch_node_forget_rows(BatchNode *node);
extern void batch_node_rescan(BatchNode *node);
extern TupleTableSlot *batch_node_exec(CustomScanState *css);
extern BatchSource *batch_node_open(CustomScanState *css, const SourceRequest *request);
extern bool batch_node_has_batches(CustomScanState *css);

#endif /* SKEWJOIN_BATCH_NODE_H */
