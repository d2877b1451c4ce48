/*
 * take_listed.c
 *	  Taking a page's tuples from a sequential or bitmap scan.
 *
 * When either scan comes to a page, it takes the predicate locks and lists the
 * visible tuples in rs_vistuples.  We ask for one tuple, take the rest of the list
 * with it, and advance the scan and its statistics past them.
 */
#include "postgres.h"

#include "access/heapam.h"
#include "access/syncscan.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "utils/snapmgr.h"

#include "batch/prefetch.h"
#include "compat.h"
#include "scan/take.h"

/* A large table is read through a ring of 32 buffers or more, in which read-ahead needs room too. */
#define MAX_PINS_IN_RING 11

/* A process of a parallel scan claims one part in so many of what is left of a large table. */
#define STRETCHES_LEFT 16
#define MIN_PAGES_TO_STRETCH 8192
#define MAX_STRETCH_PAGES 8192

/* A bitmap scan that finds this many tuples on a page touches much of it. */
#define MIN_TUPLES_TO_PREFETCH 16

static void
take_listed_tuples(HeapScanDesc scan, int first, int ntuples, HeapTupleHeader *tuples)
{
	Page page = BufferGetPage(scan->rs_cbuf);
	const OffsetNumber *lines = scan->rs_vistuples + first;

	for (int i = 0; i < ntuples; i++)
		tuples[i] = (HeapTupleHeader) PageGetItem(page, PageGetItemId(page, lines[i]));
}

#if !HEAP_LISTS_TUPLES_QUICKLY

/* The block that heapgettup_pagemode() would read next, if any. */
static BlockNumber
claim_next_block(HeapScanDesc scan)
{
	Relation relation = scan->rs_base.rs_rd;
	BlockNumber block = scan->rs_cblock + 1 < scan->rs_nblocks ? scan->rs_cblock + 1 : 0;

	Assert(scan->rs_inited && scan->rs_numblocks == InvalidBlockNumber);
	if (scan->rs_base.rs_parallel)
		return table_block_parallelscan_nextpage(relation, scan->rs_parallelworkerdata,
												 (ParallelBlockTableScanDesc)
													 scan->rs_base.rs_parallel);
	if (block == scan->rs_startblock)
		return InvalidBlockNumber;
	if (scan->rs_base.rs_flags & SO_ALLOW_SYNC)
		ss_report_location(relation, block);
	return block;
}

static pg_attribute_always_inline void
list_visible_tuples(HeapScanDesc scan, Page page, bool all_visible)
{
	int nlines = PageGetMaxOffsetNumber(page);
	int ntuples = 0;

	for (int line = FirstOffsetNumber; line <= nlines; line++)
	{
		ItemId item = PageGetItemId(page, line);
		HeapTupleData tuple;

		if (!ItemIdIsNormal(item))
			continue;
		tuple.t_data = (HeapTupleHeader) PageGetItem(page, item);
		tuple.t_len = ItemIdGetLength(item);
		tuple.t_tableOid = RelationGetRelid(scan->rs_base.rs_rd);
		ItemPointerSet(&tuple.t_self, scan->rs_cblock, line);
		if (all_visible ||
			HeapTupleSatisfiesVisibility(&tuple, scan->rs_base.rs_snapshot, scan->rs_cbuf))
			scan->rs_vistuples[ntuples++] = line;
	}
	scan->rs_ntuples = ntuples;
}

static void
read_page(HeapScanDesc scan, BlockNumber block)
{
	CHECK_FOR_INTERRUPTS();
	if (pin_guessed_buffer(scan->rs_base.rs_rd, block, guess_next_buffer(scan->rs_cbuf),
						   scan->rs_strategy != NULL, &scan->rs_cbuf))
	{
		scan->rs_cblock = block;
		return;
	}

	/* This reads the page and no more, when not in page mode. */
	scan->rs_base.rs_flags &= ~SO_ALLOW_PAGEMODE;
	heapgetpage(&scan->rs_base, block);
	scan->rs_base.rs_flags |= SO_ALLOW_PAGEMODE;
}

/*
 * Move on to a page that has visible tuples, as heapgetpage() would, but without
 * its two calls for each tuple on behalf of SERIALIZABLE.  The scan's start and
 * end are left to the heap.
 */
static void
advance_quickly(HeapScanDesc scan)
{
	Relation relation = scan->rs_base.rs_rd;
	BlockNumber block;

	if (!scan->rs_inited || !trusts_all_visible(scan->rs_base.rs_snapshot))
		return;
	while (scan->rs_cindex + 1 == scan->rs_ntuples &&
		   (block = claim_next_block(scan)) != InvalidBlockNumber)
	{
		Page page;

		read_page(scan, block);
		page = BufferGetPage(scan->rs_cbuf);

		heap_page_prune_opt(relation, scan->rs_cbuf);
		LockBuffer(scan->rs_cbuf, BUFFER_LOCK_SHARE);
		TestForOldSnapshot(scan->rs_base.rs_snapshot, relation, page);
		if (PageIsAllVisible(page))
			list_visible_tuples(scan, page, true);
		else
			list_visible_tuples(scan, page, false);
		LockBuffer(scan->rs_cbuf, BUFFER_LOCK_UNLOCK);
		scan->rs_cindex = -1;
	}
}

#else
#define advance_quickly(scan) ((void) 0)
#endif

/*
 * Nothing has touched the tuples yet, nor will until the batch is full.  They lie
 * in descending order, which defeats the processor's own prefetching.
 */
static void
prefetch_tuples(Page page, const HeapTupleHeader *tuples, int ntuples, int reach)
{
	if (2 * ntuples >= BLCKSZ / CACHE_LINE_BYTES)
		prefetch_bytes(page, BLCKSZ);
	else
		for (int i = ntuples - 1; i >= 0; i--)
		{
			prefetch_for_later(&tuples[i]->t_infomask2);
			prefetch_for_later((char *) tuples[i] + reach);
		}
}

/*
 * Pages that one parallel scan has read into the pool lie interleaved, and each
 * process of the next must map their neighbours' memory too.  Longer stretches
 * share less of it.  They get shorter, so that the processes end together.
 */
static void
claim_long_stretches(HeapScanDesc scan)
{
	ParallelBlockTableScanWorkerData *own = scan->rs_parallelworkerdata;
	uint64 left = scan->rs_nblocks - Min(own->phsw_nallocated, scan->rs_nblocks);

	if (scan->rs_nblocks >= MIN_PAGES_TO_STRETCH)
		own->phsw_chunk_size = (uint32) Max(Min(left / STRETCHES_LEFT, MAX_STRETCH_PAGES), 1);
}

/* Here rs_cindex is the tuple that was last returned. */
int
take_sequential(Fetcher *fetcher, HeapTupleHeader *tuples, int room)
{
	ScanState *node = fetcher->node;
	Relation relation = node->ss_currentRelation;
	HeapScanDesc scan;
	int ntuples;

	if (node->ss_currentScanDesc == NULL)
		node->ss_currentScanDesc = table_beginscan(relation, node->ps.state->es_snapshot, 0, NULL);
	scan = (HeapScanDesc) node->ss_currentScanDesc;
	Assert(scan->rs_base.rs_flags & SO_ALLOW_PAGEMODE);
	if (scan->rs_strategy)
		fetcher->pin_limit = Min(fetcher->pin_limit, MAX_PINS_IN_RING);

	advance_quickly(scan);
	if (heap_getnext(&scan->rs_base, ForwardScanDirection) == NULL)
		return 0;
	if (scan->rs_base.rs_parallel)
		claim_long_stretches(scan);
	ntuples = Min((int) (scan->rs_ntuples - scan->rs_cindex), room);
	foresee_pages(&fetcher->foresight, scan->rs_cbuf,
				  SizeOfPageHeaderData + ntuples * sizeof(ItemIdData));
	take_listed_tuples(scan, (int) scan->rs_cindex, ntuples, tuples);
	prefetch_tuples(BufferGetPage(scan->rs_cbuf), tuples, ntuples, fetcher->reach);
	scan->rs_cindex += ntuples - 1;
	if (pgstat_should_count_relation(relation))
		relation_tuples_returned(relation) += ntuples - 1;
	fetcher->buffer = scan->rs_cbuf;
	return ntuples;
}

/* Here rs_cindex is the tuple to be returned next. */
int
take_bitmap(Fetcher *fetcher, HeapTupleHeader *tuples, int room)
{
	BitmapHeapScanState *node = castNode(BitmapHeapScanState, fetcher->node);
	HeapScanDesc scan;
	int ntuples;

	if (next_scan_tuple(&node->ss.ps) == NULL)
		return 0;
	scan = (HeapScanDesc) node->ss.ss_currentScanDesc;
	Assert(scan->rs_cindex > 0 && scan->rs_cindex <= scan->rs_ntuples);
	ntuples = Min((int) (scan->rs_ntuples - scan->rs_cindex) + 1, room);
	take_listed_tuples(scan, (int) scan->rs_cindex - 1, ntuples, tuples);
	scan->rs_cindex += ntuples - 1;
	if (pgstat_should_count_relation(scan->rs_base.rs_rd))
		relation_tuples_fetched(scan->rs_base.rs_rd) += ntuples - 1;
	foresee_pages(&fetcher->foresight, scan->rs_cbuf,
				  ntuples >= MIN_TUPLES_TO_PREFETCH ? BLCKSZ : BLCKSZ / 16);
	fetcher->buffer = scan->rs_cbuf;
	fetcher->needs_recheck |= bitmap_page_needs_recheck(node);
	return ntuples;
}
