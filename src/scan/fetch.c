/*
 * fetch.c
 *	  The visible heap tuples of a scan node, many at a time.
 *
 * The node keeps its scan descriptor, and with it the position, the predicate
 * locks and the share of a parallel scan.  Each kind of scan has a function that
 * takes tuples from one page, which the scan holds pinned until it moves on.  A
 * pin is all that a tuple needs once it is known to be visible, so we add one of
 * our own and go on to the next page.
 */
#include "postgres.h"

#include "access/tableam.h"
#include "utils/snapmgr.h"

#include "scan/take.h"

bool
fetch_can_read(PlanState *node)
{
	switch (nodeTag(node))
	{
		case T_SeqScanState:
			break;
		case T_BitmapHeapScanState:
			/* Older minor releases do not visit the heap if no column is needed. */
			if (node->plan->targetlist == NIL && node->plan->qual == NIL)
				return false;
			break;
		case T_IndexScanState:
			if (castNode(IndexScan, node->plan)->indexorderby != NIL)
				return false;
			break;
		default:
			return false;
	}
	return IsMVCCSnapshot(node->state->es_snapshot) &&
		   ((ScanState *) node)->ss_currentRelation->rd_tableam == GetHeapamTableAmRoutine();
}

List *
fetch_recheck_clauses(const Plan *plan)
{
	if (IsA(plan, BitmapHeapScan))
		return ((const BitmapHeapScan *) plan)->bitmapqualorig;
	return IsA(plan, IndexScan) ? ((const IndexScan *) plan)->indexqualorig : NIL;
}

static int
take_from_one_page(Fetcher *fetcher, HeapTupleHeader *tuples, int room)
{
	if (IsA(fetcher->node, SeqScanState))
		return take_sequential(fetcher, tuples, room);
	if (IsA(fetcher->node, BitmapHeapScanState))
		return take_bitmap(fetcher, tuples, room);
	return take_indexed(fetcher, tuples, room);
}

int
fetch_tuples(Fetcher *fetcher, HeapTupleHeader *tuples, int room)
{
	int ntuples = 0;

	/* The scan allocates lasting state as it goes. */
	Assert(CurrentMemoryContext == fetcher->node->ps.state->es_query_cxt);
	pins_release(&fetcher->pins);
	fetcher->needs_recheck = false;
	while (!fetcher->ended)
	{
		int taken = take_from_one_page(fetcher, tuples + ntuples, room - ntuples);

		ntuples += taken;
		fetcher->ended |= taken == 0;
		if (fetcher->ended || ntuples + taken > room || fetcher->pins.count >= fetcher->pin_limit ||
			!pins_add(&fetcher->pins, fetcher->buffer))
			break;
	}

	/* A scan that has ended must not keep its slot's pin: it may be one of many partitions'. */
	if (ntuples == 0)
		ExecClearTuple(fetcher->node->ss_ScanTupleSlot);
	fetcher->pin_limit = Min(2 * fetcher->pin_limit + 1, MAX_EXTRA_PINS);
	return ntuples;
}

void
fetch_reset(Fetcher *fetcher)
{
	pins_release(&fetcher->pins);

	/* Whoever has read several batches to their end is likely to again. */
	if (!fetcher->ended || fetcher->pin_limit < MAX_EXTRA_PINS / 4)
		fetcher->pin_limit = 0;
	fetcher->foresight = (Foresight){0};
	fetcher->ended = false;
	fetcher->started = false;
	fetcher->tid_pending = false;
}

void
fetch_init(Fetcher *fetcher, ScanState *node, int reach)
{
	*fetcher = (Fetcher){.node = node, .reach = reach};
	pins_init(&fetcher->pins);
}
