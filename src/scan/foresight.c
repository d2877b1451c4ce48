/*
 * foresight.c
 *	  Guessing which buffers a scan will come to, so that memory is read ahead of it.
 *
 * Coming to a page that is in the pool still takes half a dozen cache misses, each
 * of which waits for the one before.  But the pool hands out buffers in ascending
 * order, so the next page of a table tends to lie a few buffers on, past those that
 * other processes took at the time.  And a btree lists where it will lead next.
 *
 * We look at buffers with neither a pin nor a lock, so all that we learn is a
 * guess.  A wrong one does no harm: a prefetch never faults, and whoever pins a
 * guessed buffer checks its tag.
 */
#include "postgres.h"

#include "access/nbtree.h"
#include "access/relscan.h"
#include "storage/buf_internals.h"

#include "scan/foresight.h"
#include "scan/sources.h"

#define MAX_BUFFERS_APART 8
#define PAGES_AHEAD 4
#define INDEXED_PAGES_AHEAD 16

/* A smaller table is soon in the processor's cache. */
#define MIN_PAGES_TO_FORESEE 2048

static Buffer
find_near(Buffer buffer, const BufferTag *tag)
{
	for (Buffer next = buffer + 1; next <= Min(buffer + MAX_BUFFERS_APART, NBuffers); next++)
		if (memcmp(&GetBufferDescriptor(next - 1)->tag, tag, sizeof(BufferTag)) == 0)
			return next;
	return InvalidBuffer;
}

Buffer
guess_next_buffer(Buffer pinned)
{
	BufferTag tag;

	if (pinned == InvalidBuffer || BufferIsLocal(pinned))
		return InvalidBuffer;
	tag = GetBufferDescriptor(pinned - 1)->tag;
	tag.blockNum++;
	return find_near(pinned, &tag);
}

void
foresee_pages(Foresight *foresight, Buffer pinned, int nbytes)
{
	BufferTag tag;
	BlockNumber step;

	if (BufferIsLocal(pinned))
		return;
	tag = GetBufferDescriptor(pinned - 1)->tag;
	step = tag.blockNum - foresight->current;
	foresight->current = tag.blockNum;
	if (foresight->block <= tag.blockNum || foresight->block > tag.blockNum + PAGES_AHEAD)
	{
		foresight->block = tag.blockNum;
		foresight->buffer = pinned;
	}
	if (step == 0 || step > PAGES_AHEAD)
		return;

	while (foresight->block < foresight->current + PAGES_AHEAD)
	{
		Buffer next;

		tag.blockNum = foresight->block + 1;
		next = find_near(foresight->buffer, &tag);
		if (next == InvalidBuffer)
			return;
		foresight->block = tag.blockNum;
		foresight->buffer = next;
		prefetch_bytes(BufferGetPage(next), nbytes);
	}
}

/* A page that is not in the pool is asked of the kernel instead. */
void
foresee_tuples(Foresight *foresight, IndexScanDesc scan)
{
	BlockNumber block = InvalidBlockNumber;
	const BTScanPosData *position;
	Page pages[INDEXED_PAGES_AHEAD];
	ItemId lines[INDEXED_PAGES_AHEAD];
	int nasked = 0;
	int npages = 0;
	int item;

	if (scan->indexRelation->rd_rel->relam != BTREE_AM_OID ||
		scan->heapRelation->rd_rel->relpages < MIN_PAGES_TO_FORESEE ||
		RelationUsesLocalBuffers(scan->heapRelation))
		return;
	position = &((BTScanOpaque) scan->opaque)->currPos;
	if (position->currPage == foresight->leaf && position->itemIndex < foresight->next_item)
		return;

	for (item = position->itemIndex; item <= position->lastItem && nasked < INDEXED_PAGES_AHEAD;
		 item++)
	{
		const ItemPointerData *tid = &position->items[item].heapTid;
		Buffer buffer;

		if (ItemPointerGetBlockNumber(tid) == block)
			continue;
		block = ItemPointerGetBlockNumber(tid);
		nasked++;
		buffer = PrefetchBuffer(scan->heapRelation, MAIN_FORKNUM, block).recent_buffer;
		if (buffer == InvalidBuffer)
			continue;
		pages[npages] = BufferGetPage(buffer);
		lines[npages] = PageGetItemId(pages[npages], ItemPointerGetOffsetNumber(tid));
		prefetch_for_later(GetBufferDescriptor(buffer - 1));
		prefetch_for_later(pages[npages]);
		prefetch_for_later(lines[npages++]);
	}
	for (int i = 0; i < npages; i++)
		prefetch_bytes(pages[i] + ItemIdGetOffset(lines[i]), 2 * CACHE_LINE_BYTES);
	foresight->leaf = position->currPage;
	foresight->next_item = item;
}
