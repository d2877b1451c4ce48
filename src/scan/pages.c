/*
 * pages.c
 *	  Running a plain sequential scan of a heap a page at a time.
 *
 * The scan node keeps its scan descriptor, and the heap keeps its part: asked
 * for a page's first tuple, it reads the page, takes predicate locks and lists
 * the tuples that the snapshot sees.  We take the rest of that list at once
 * and advance the scan past it.  The scan's pin keeps the page in place until
 * the next call.
 */
#include "postgres.h"

#include "access/heapam.h"
#include "access/tableam.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "optimizer/optimizer.h"
#include "pgstat.h"
#include "storage/bufmgr.h"
#include "utils/snapmgr.h"

#include "scan/old_deform.h"
#include "scan/pages.h"
#include "scan/scanqual.h"

/* So that the first rows of a very selective scan do not wait for a full batch. */
#define MAX_PAGES_PER_BATCH 8

#define MIN_TUPLES_TO_WARM 24
#define MAX_DEFAULT_SIZE 64

/* A column of the batch that is not just an attribute: most often a join key with a cast. */
typedef struct Computed
{
	Expr *expression;
	Vector *vector;
	Column *column;
} Computed;

struct PageReader
{
	ScanState *scan;
	Batch *batch;
	int natts;
	Column **targets;	 /* by attribute: a column of the batch, an extra one, or NULL */
	List *extra_columns; /* that only expressions read */
	List *computed;
	bool all_by_value; /* so a batch may outlast a page's pin */
	ScanQual *qual;
	Selection newest;
	const char *likely_next_page; /* never read through */
};

static bool
is_plain_heap_scan(PlanState *node)
{
	return IsA(node, SeqScanState) && node->state->es_epq_active == NULL &&
		   IsMVCCSnapshot(node->state->es_snapshot) &&
		   ((ScanState *) node)->ss_currentRelation->rd_tableam == GetHeapamTableAmRoutine();
}

/* A column's default is not on the page, so a batch that repeats a long one could be any size. */
static bool
has_long_default(TupleDesc desc, AttrNumber attno)
{
	bool isnull;
	Datum missing = getmissingattr(desc, attno, &isnull);

	return !isnull && TupleDescAttr(desc, attno - 1)->attlen == -1 &&
		   VARSIZE_ANY(DatumGetPointer(missing)) > MAX_DEFAULT_SIZE;
}

/* Find a source for each column of the batch; false if one cannot be had from the page. */
static bool
map_target_list(PageReader *reader, TupleDesc desc, const Bitmapset *wanted)
{
	ListCell *cell;

	foreach(cell, reader->scan->ps.plan->targetlist)
	{
		Expr *expression = lfirst_node(TargetEntry, cell)->expr;
		AttrNumber attno = IsA(expression, Var) ? ((Var *) expression)->varattno : 0;
		Column *column = &reader->batch->columns[foreach_current_index(cell)];

		if (attno <= 0 || reader->targets[attno - 1])
		{
			Computed *computed = palloc(sizeof(Computed));

			if (!column->byval)
				return false;
			*computed = (Computed){.expression = expression, .column = column};
			reader->computed = lappend(reader->computed, computed);
		}
		else if (has_long_default(desc, attno))
			return false;
		else if (bms_is_member(foreach_current_index(cell), wanted))
		{
			reader->targets[attno - 1] = column;
			reader->natts = Max(reader->natts, attno);
			reader->all_by_value &= column->byval;
		}
	}
	return true;
}

/*
 * Give a column to each attribute that the expression reads; false if it reads a
 * system column or the whole row.
 */
static bool
map_expression(PageReader *reader, TupleDesc desc, Node *expression)
{
	Bitmapset *attributes = NULL;
	int member = -1;

	pull_varattnos(expression, ((Scan *) reader->scan->ps.plan)->scanrelid, &attributes);
	while ((member = bms_next_member(attributes, member)) >= 0)
	{
		int attno = member + FirstLowInvalidHeapAttributeNumber;

		if (attno <= 0)
			return false;
		if (reader->targets[attno - 1] == NULL)
		{
			reader->targets[attno - 1] = palloc(sizeof(Column));
			column_init(reader->targets[attno - 1], TupleDescAttr(desc, attno - 1),
						reader->batch->capacity);
			reader->extra_columns = lappend(reader->extra_columns, reader->targets[attno - 1]);
		}
		reader->natts = Max(reader->natts, attno);
	}
	return true;
}

/* Returns NULL if the node must be run the ordinary way. */
PageReader *
page_reader_create(PlanState *node, Batch *batch, const Bitmapset *wanted)
{
	PageReader *reader;
	TupleDesc desc;
	VectorScope scope;
	ListCell *cell;

	if (!is_plain_heap_scan(node))
		return NULL;
	desc = RelationGetDescr(((ScanState *) node)->ss_currentRelation);

	reader = palloc(sizeof(PageReader));
	*reader = (PageReader){
		.scan = (ScanState *) node,
		.batch = batch,
		.targets = palloc0(desc->natts * sizeof(Column *)),
		.all_by_value = true,
	};
	scope = (VectorScope){reader->targets, batch->capacity, node->ps_ExprContext};
	if (!map_target_list(reader, desc, wanted) ||
		!map_expression(reader, desc, (Node *) node->plan->qual))
		return NULL;
	foreach(cell, reader->computed)
	{
		Computed *computed = lfirst(cell);

		if (!map_expression(reader, desc, (Node *) computed->expression) ||
			(computed->vector = vector_compile(computed->expression, &scope)) == NULL)
			return NULL;
	}
	if (node->qual)
		reader->qual = scan_qual_create(reader->scan, &scope, reader->natts);
	if (node->qual || reader->computed)
		reader->newest = selection_create(batch->capacity);
	return reader;
}

/*
 * A page's tuples lie in descending order, which defeats the processor's
 * prefetcher.  One pass upwards fetches the page in two thirds of the time.
 */
static inline void
warm_page(const char *page)
{
	for (int offset = 0; offset < BLCKSZ; offset += 64)
		(void) *(volatile const char *) (page + offset);
}

/*
 * A table that was read into free buffers lies in consecutive ones, so the next
 * page can be on its way early.  The processor drops most of a longer burst.
 */
static inline void
prefetch_half_page(const char *start)
{
	for (int offset = 0; offset < BLCKSZ / 2; offset += 64)
		__builtin_prefetch(start + offset, 0, 2);
}

/* Take up to "room" tuples from the scan's next or current page; zero at its end. */
static int
take_tuples(PageReader *reader, HeapTupleHeader *tuples, int room)
{
	ScanState *node = reader->scan;
	HeapScanDesc scan = (HeapScanDesc) node->ss_currentScanDesc;
	const Buffer previous = scan->rs_cbuf;
	const OffsetNumber *lines;
	int ntuples;
	Page page;

	if (reader->likely_next_page)
		prefetch_half_page(reader->likely_next_page + BLCKSZ / 2);
	reader->likely_next_page = NULL;
	if (!heap_getnextslot(&scan->rs_base, ForwardScanDirection, node->ss_ScanTupleSlot))
		return 0;
	Assert(scan->rs_base.rs_flags & SO_ALLOW_PAGEMODE);

	page = BufferGetPage(scan->rs_cbuf);
	lines = scan->rs_vistuples + scan->rs_cindex;
	ntuples = Min((int) (scan->rs_ntuples - scan->rs_cindex), room);
	if (scan->rs_cindex == 0 && scan->rs_ntuples >= MIN_TUPLES_TO_WARM)
	{
		warm_page(page);
		if (scan->rs_cbuf == previous + 1)
			reader->likely_next_page = (const char *) page + BLCKSZ;
	}
	for (int i = 0; i < ntuples; i++)
		tuples[i] = (HeapTupleHeader) PageGetItem(page, PageGetItemId(page, lines[i]));
	if (reader->likely_next_page)
		prefetch_half_page(reader->likely_next_page);

	scan->rs_cindex += ntuples - 1;
	if (pgstat_should_count_relation(node->ss_currentRelation))
		relation_tuples_returned(node->ss_currentRelation) += ntuples - 1;
	return ntuples;
}

static void
compute_columns(PageReader *reader, Selection rows)
{
	MemoryContext caller = MemoryContextSwitchTo(
		reader->scan->ps.ps_ExprContext->ecxt_per_tuple_memory);
	ListCell *cell;

	foreach(cell, reader->computed)
	{
		const Computed *computed = lfirst(cell);
		const Column result = *vector_evaluate(computed->vector, rows);

		for (int i = 0; i < rows.nrows; i++)
			column_set(computed->column, rows.rows[i], result.values[rows.rows[i]],
					   result.nulls[rows.rows[i]]);
	}
	MemoryContextSwitchTo(caller);
}

/* Keep and complete the batch's newest rows that pass the qual, and return their number. */
static int
apply_expressions(PageReader *reader, int first_row, int nrows)
{
	Selection passed = {nrows, reader->newest.rows};
	Batch *batch = reader->batch;
	ListCell *cell;

	for (int i = 0; i < nrows; i++)
		passed.rows[i] = first_row + i;
	if (reader->qual)
		scan_qual_apply(reader->qual, &passed);
	InstrCountFiltered1(reader->scan, nrows - passed.nrows);
	compute_columns(reader, passed);

	for (int c = 0; passed.nrows < nrows && c < batch->ncolumns; c++)
	{
		const Column column = batch->columns[c];

		for (int i = 0; i < passed.nrows; i++)
			column.values[first_row + i] = column.values[passed.rows[i]];
		if (!column.has_nulls)
			continue;
		for (int i = 0; i < passed.nrows; i++)
			column.nulls[first_row + i] = column.nulls[passed.rows[i]];
		memset(column.nulls + first_row + passed.nrows, false, nrows - passed.nrows);
	}
	foreach(cell, reader->extra_columns)
		column_clear(lfirst(cell), batch->capacity);
	return passed.nrows;
}

/* Add rows to the empty batch, at least one unless the scan ends.  Returns false if it has. */
bool
page_reader_fill(PageReader *reader)
{
	ScanState *node = reader->scan;
	Batch *batch = reader->batch;
	HeapTupleHeader tuples[MaxHeapTuplesPerPage];

	if (node->ss_currentScanDesc == NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(node->ps.state->es_query_cxt);

		node->ss_currentScanDesc = table_beginscan(node->ss_currentRelation,
												   node->ps.state->es_snapshot, 0, NULL);
		MemoryContextSwitchTo(caller);
	}

	for (int pages = 1;; pages++)
	{
		int ntuples = take_tuples(reader, tuples, batch->capacity - batch->nrows);

		if (ntuples == 0)
			return false;
		deform_tuples(RelationGetDescr(node->ss_currentRelation), reader->targets, reader->natts,
					  tuples, ntuples, batch->nrows);
		batch->nrows += reader->qual || reader->computed ?
							apply_expressions(reader, batch->nrows, ntuples) :
							ntuples;

		if (batch->nrows > 0 &&
			(!reader->all_by_value || batch->nrows + ntuples > batch->capacity ||
			 pages >= MAX_PAGES_PER_BATCH))
			return true;
	}
}
