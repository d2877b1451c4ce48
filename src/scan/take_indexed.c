/*
 * take_indexed.c
 *	  Taking a page's tuples from an index scan.
 *
 * The node returns the first tuple, and from there on we read its index scan
 * ourselves.  The first TID on each heap page is followed the server's way, which
 * leaves the page pinned by the scan slot.  An index keeps equal keys in TID order,
 * so a frequent key has more on the same page.  If that is all-visible, they are
 * looked up in one copy of its line pointers, with no lock or test for each.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/heapam.h"
#include "access/relscan.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "utils/rel.h"

#include "scan/take.h"

/* Before 16, the order of an index that has none is "no movement". */
static inline ScanDirection
scan_direction(const IndexScanState *node)
{
	ScanDirection order = castNode(IndexScan, node->ss.ps.plan)->indexorderdir;

	return ScanDirectionIsBackward(order) ? order : ForwardScanDirection;
}

/* Have the next TID in xs_heaptid, unless the index has ended. */
static inline bool
peek_tid(Fetcher *fetcher, IndexScanState *node)
{
	if (!fetcher->tid_pending && !fetcher->ended)
	{
		CHECK_FOR_INTERRUPTS();
		fetcher->tid_pending = index_getnext_tid(node->iss_ScanDesc, scan_direction(node)) != NULL;
		fetcher->ended = !fetcher->tid_pending;
	}
	return fetcher->tid_pending;
}

/* Copy the line pointers of an all-visible page and return their number; else zero. */
static int
copy_visible_lines(Buffer buffer, ItemIdData *lines)
{
	Page page = BufferGetPage(buffer);
	int nlines = 0;

	LockBuffer(buffer, BUFFER_LOCK_SHARE);
	if (PageIsAllVisible(page))
		nlines = Min(PageGetMaxOffsetNumber(page), MaxHeapTuplesPerPage);
	memcpy(lines, PageGetItemId(page, FirstOffsetNumber), nlines * sizeof(ItemIdData));
	LockBuffer(buffer, BUFFER_LOCK_UNLOCK);
	return nlines;
}

/*
 * The tuple that a TID led to when the lines were copied, or NULL.  It was then
 * visible to all, so it still is to our snapshot, and our pin keeps it in place.
 */
static inline HeapTupleHeader
find_visible_tuple(Page page, const ItemIdData *lines, int nlines, OffsetNumber line)
{
	/* NOLINTNEXTLINE(clang-analyzer-core.Undefined*): lines are numbered from 1 */
	if (line <= nlines && ItemIdIsRedirected(&lines[line - 1]))
		line = ItemIdGetRedirect(&lines[line - 1]);
	if (line > nlines || !ItemIdIsNormal(&lines[line - 1]))
		return NULL;
	return (HeapTupleHeader) (page + ItemIdGetOffset(&lines[line - 1]));
}

/* Follow the pending TID the server's way; NULL if it leads to no visible tuple. */
static HeapTupleHeader
follow_tid(IndexScanState *node)
{
	BufferHeapTupleTableSlot *slot = (BufferHeapTupleTableSlot *) node->ss.ss_ScanTupleSlot;

	return index_fetch_heap(node->iss_ScanDesc, &slot->base.base) ? slot->base.tuple->t_data : NULL;
}

/* The heap finds the page pinned if we do so first, and then leaves its pruning to us. */
static void
come_to_page(Fetcher *fetcher, IndexScanDesc scan)
{
	Relation relation = scan->heapRelation;
	BlockNumber block = ItemPointerGetBlockNumber(&scan->xs_heaptid);
	Buffer *pinned = &((IndexFetchHeapData *) scan->xs_heapfetch)->xs_cbuf;

	foresee_tuples(&fetcher->foresight, scan);
	if (pin_guessed_buffer(relation, block, guess_buffer(relation, block), false, pinned))
		heap_page_prune_opt(relation, *pinned);
}

/* Take tuples for as long as the index points into the page of the scan slot. */
static int
take_from_same_page(Fetcher *fetcher, IndexScanState *node, HeapTupleHeader *tuples, int room)
{
	IndexScanDesc scan = node->iss_ScanDesc;
	BlockNumber block = ItemPointerGetBlockNumber(&scan->xs_heaptid);
	ItemIdData lines[MaxHeapTuplesPerPage];
	int nlines = trusts_all_visible(scan->xs_snapshot) ? -1 : 0; /* -1 until they are needed */
	int ntuples = 0;

	while (ntuples < room && peek_tid(fetcher, node) &&
		   ItemPointerGetBlockNumber(&scan->xs_heaptid) == block)
	{
		HeapTupleHeader tuple;

		if (nlines < 0)
			nlines = copy_visible_lines(fetcher->buffer, lines);
		tuple = find_visible_tuple(BufferGetPage(fetcher->buffer), lines, nlines,
								   ItemPointerGetOffsetNumber(&scan->xs_heaptid));
		if (tuple)
			pgstat_count_heap_fetch(scan->indexRelation);
		else
			tuple = follow_tid(node);
		fetcher->tid_pending = false;
		fetcher->needs_recheck |= scan->xs_recheck;
		if (tuple)
			tuples[ntuples++] = tuple;
	}
	return ntuples;
}

int
take_indexed(Fetcher *fetcher, HeapTupleHeader *tuples, int room)
{
	IndexScanState *node = castNode(IndexScanState, fetcher->node);
	BufferHeapTupleTableSlot *slot = (BufferHeapTupleTableSlot *) node->ss.ss_ScanTupleSlot;
	bool found = false;

	Assert(TTS_IS_BUFFERTUPLE(node->ss.ss_ScanTupleSlot));
	if (!fetcher->started)
	{
		found = fetcher->started = next_scan_tuple(&node->ss.ps) != NULL;
		if (!found)
			return 0;
	}
	while (!found)
	{
		if (!peek_tid(fetcher, node))
			return 0;
		fetcher->tid_pending = false;
		if (scan_direction(node) == ForwardScanDirection && is_worth_foreseeing(node->iss_ScanDesc))
			come_to_page(fetcher, node->iss_ScanDesc);
		found = follow_tid(node) != NULL;
	}
	tuples[0] = slot->base.tuple->t_data;
	fetcher->buffer = slot->buffer;
	fetcher->needs_recheck |= node->iss_ScanDesc->xs_recheck;
	return 1 + take_from_same_page(fetcher, node, tuples + 1, room - 1);
}
