/*
 * sources.h
 *	  The kinds of source among which scan.c chooses, and what they share.
 */
#ifndef SKEWJOIN_SOURCES_H
#define SKEWJOIN_SOURCES_H

#include "executor/executor.h"

#include "scan/scan.h"

/* What one row takes in one column's arrays. */
#define COLUMN_BYTES_PER_ROW (sizeof(Datum) + sizeof(bool))

/* Fewer rows than this are not worth opening a source, or a batch, of their own. */
#define MIN_DRAINED_ROWS 32

/* A key filter, and the columns of some source that are its keys. */
typedef struct OfferedFilter
{
	KeyFilter *filter;
	Bitmapset *column_set;
	const Column **keys; /* space for the argument of apply() */
	int columns[FLEXIBLE_ARRAY_MEMBER];
} OfferedFilter;

typedef BatchSource *(*SourceOpener)(PlanState *node, const SourceRequest *request);

/*
 * A scan node's next scan tuple, which it returns when it has no qual and no
 * projection.  That leaves to the node whatever it must set up first: keys, a
 * bitmap, the waiting for other workers.
 */
static inline TupleTableSlot *
next_scan_tuple(PlanState *node)
{
	ExprState *qual = node->qual;
	ProjectionInfo *projection = node->ps_ProjInfo;
	TupleTableSlot *slot;

	node->qual = NULL;
	node->ps_ProjInfo = NULL;
	slot = node->ExecProcNodeReal(node);
	node->qual = qual;
	node->ps_ProjInfo = projection;
	return TupIsNull(slot) ? NULL : slot;
}

/* request.c */
extern int request_capacity(const SourceRequest *request, Size bytes_per_row);
extern SourceRequest request_copy(const SourceRequest *request);
extern Bitmapset *add_columns_read(Bitmapset *columns, Node *expression);
extern bool remember_filter(List **filters, KeyFilter *filter, const int *columns,
							MemoryContext context);
extern void repeat_offers(const List *filters, BatchSource *source);

/* rows.c */
extern BatchSource *row_source_open(PlanState *node, const SourceRequest *request);
extern BatchSource *scan_tuple_source_open(PlanState *node, TupleDesc desc,
										   const SourceRequest *request);
extern bool row_source_has_ended(const BatchSource *source);

/* append.c */
extern BatchSource *append_source_open(AppendState *node, SourceOpener open_child,
									   const SourceRequest *request);

/* nestloop.c */
extern bool nestloop_source_can_read(NestLoopState *node);
extern BatchSource *nestloop_source_open(NestLoopState *node, SourceOpener open_inner,
										 const SourceRequest *request);

/* heap.c */
extern bool heap_source_can_read(PlanState *node);
extern BatchSource *heap_source_open(ScanState *node, const SourceRequest *request);

#endif /* SKEWJOIN_SOURCES_H */
