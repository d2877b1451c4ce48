/*
 * heap.c
 *	  A sequential scan of a heap as a batch source, a page at a time.
 */
#include "postgres.h"

#include "access/heapam.h"
#include "access/tableam.h"
#include "executor/executor.h"
#include "pgstat.h"
#include "storage/bufmgr.h"
#include "utils/snapmgr.h"

#include "compat.h"
#include "expr/expr.h"
#include "scan/deform.h"
#include "scan/sources.h"

typedef struct HeapSource
{
	BatchSource base;
	ScanState *node;
	int natts;
	Column *targets[FLEXIBLE_ARRAY_MEMBER];
} HeapSource;

bool
heap_source_can_read(PlanState *node)
{
	return IsA(node, SeqScanState) && IsMVCCSnapshot(node->state->es_snapshot) &&
		   ((ScanState *) node)->ss_currentRelation->rd_tableam == GetHeapamTableAmRoutine() &&
		   expr_can_batch((Node *) node->plan->qual) &&
		   expr_can_batch((Node *) node->plan->targetlist);
}

static bool
heap_next(BatchSource *base)
{
	HeapSource *source = (HeapSource *) base;
	ScanState *node = source->node;
	Relation relation = node->ss_currentRelation;
	HeapTupleHeader tuples[MaxHeapTuplesPerPage];
	HeapScanDesc scan;
	Page page;
	int ntuples;

	if (node->ss_currentScanDesc == NULL)
		node->ss_currentScanDesc = table_beginscan(relation, node->ps.state->es_snapshot, 0, NULL);
	scan = (HeapScanDesc) node->ss_currentScanDesc;
	if (!heap_getnextslot(&scan->rs_base, ForwardScanDirection, node->ss_ScanTupleSlot))
		return false;

	page = BufferGetPage(scan->rs_cbuf);
	ntuples = Min((int) (scan->rs_ntuples - scan->rs_cindex), base->batch->capacity);
	for (int i = 0; i < ntuples; i++)
		tuples[i] = (HeapTupleHeader)
			PageGetItem(page, PageGetItemId(page, scan->rs_vistuples[scan->rs_cindex + i]));
	scan->rs_cindex += ntuples - 1;
	if (pgstat_should_count_relation(relation))
		relation_tuples_returned(relation) += ntuples - 1;

	batch_clear(base->batch);
	deform_tuples(RelationGetDescr(relation), source->targets, source->natts, tuples, ntuples, 0);
	base->batch->nrows = ntuples;
	return true;
}

static void
heap_restart(BatchSource *base)
{
}

static const SourceMethods heap_methods = {.next = heap_next, .restart = heap_restart};

BatchSource *
heap_source_open(ScanState *node, const SourceRequest *request)
{
	Plan *plan = node->ps.plan;
	TupleDesc desc = RelationGetDescr(node->ss_currentRelation);
	SourceRequest own = project_request(plan->qual, plan->targetlist, request);
	HeapSource *source = palloc0(offsetof(HeapSource, targets) + desc->natts * sizeof(Column *));
	Batch *batch = batch_create_view(desc, request_capacity(&own, bms_num_members(own.wanted) *
																	  COLUMN_BYTES_PER_ROW));

	source->base = (BatchSource){&heap_methods, batch};
	source->node = node;
	for (int c = -1; (c = bms_next_member(own.wanted, c)) >= 0;)
	{
		column_init(&batch->columns[c], TupleDescAttr(desc, c), batch->capacity);
		source->targets[c] = &batch->columns[c];
		source->natts = c + 1;
	}
	return project_open(&node->ps, &source->base, desc, plan->qual, plan->targetlist, request);
}
