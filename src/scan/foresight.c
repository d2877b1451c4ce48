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
#include "common/hashfn.h"
#include "pgstat.h"
#include "storage/buf_internals.h"
#include "utils/memutils.h"

#include "batch/prefetch.h"
#include "compat.h"
#include "scan/foresight.h"

#define MAX_BUFFERS_APART 8
#define PAGES_AHEAD 4
#define INDEXED_PAGES_AHEAD 16

/* A smaller table is soon in the processor's cache. */
#define MIN_PAGES_TO_FORESEE 2048

/* The pool is mapped into a process in stretches of so many buffers. */
#define STRETCH_BUFFERS 64

/* Linux maps 64 kB around a fault.  MADV_POPULATE_READ is slower: it also visits each page. */
#define BUFFERS_PER_FAULT (64 * 1024 / BLCKSZ)

/* Where the pages that indexes led to have lain, by a hash of their table and block. */
static Buffer last_seen[128 * 1024];

/*
 * Without huge pages, a new process takes a fault for every few buffers that it
 * comes to, and a prefetch from them does nothing.  Every parallel worker is new.
 */
static void
map_stretch_of(Buffer buffer)
{
	static bool *is_mapped;
	int stretch = (buffer - 1) / STRETCH_BUFFERS;
	int first = stretch * STRETCH_BUFFERS;

	if (is_mapped == NULL)
		is_mapped = MemoryContextAllocZero(TopMemoryContext, NBuffers / STRETCH_BUFFERS + 1);
	if (is_mapped[stretch])
		return;
	is_mapped[stretch] = true;
	for (int b = first; b < Min(first + STRETCH_BUFFERS, NBuffers); b += BUFFERS_PER_FAULT)
		(void) *(volatile char *) BufferGetBlock(b + 1);
}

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
		if (foresight->npages++ >= STRETCH_BUFFERS)
			map_stretch_of(next);
		prefetch_bytes(BufferGetPage(next), nbytes);
	}
}

static Buffer *
last_seen_at(Relation relation, BlockNumber block)
{
	return &last_seen[(murmurhash32(RelationGetRelid(relation)) + block) % lengthof(last_seen)];
}

bool
is_worth_foreseeing(IndexScanDesc scan)
{
	return scan->indexRelation->rd_rel->relam == BTREE_AM_OID &&
		   scan->heapRelation->rd_rel->relpages >= MIN_PAGES_TO_FORESEE &&
		   !RelationUsesLocalBuffers(scan->heapRelation);
}

Buffer
guess_buffer(Relation relation, BlockNumber block)
{
	return *last_seen_at(relation, block);
}

/* A page that is not in the pool is asked of the kernel instead. */
static Buffer
look_up(Relation relation, BlockNumber block)
{
	return *last_seen_at(relation,
						 block) = PrefetchBuffer(relation, MAIN_FORKNUM, block).recent_buffer;
}

static ItemId
line_of(Buffer buffer, const ItemPointerData *tid)
{
	return PageGetItemId(BufferGetPage(buffer), ItemPointerGetOffsetNumber(tid));
}

/* In two rounds, since a tuple's place is known only once its line pointer has come. */
void
foresee_tuples(Foresight *foresight, IndexScanDesc scan)
{
	const BTScanPosData *position = &((BTScanOpaque) scan->opaque)->currPos;
	const ItemPointerData *tids[INDEXED_PAGES_AHEAD];
	Relation relation = scan->heapRelation;
	int ntids = 0;
	int item = position->itemIndex;

	Assert(is_worth_foreseeing(scan));
	if (position->currPage == foresight->leaf && item < foresight->next_item)
		return;
	for (BlockNumber block = InvalidBlockNumber;
		 item <= position->lastItem && ntids < INDEXED_PAGES_AHEAD; item++)
	{
		const ItemPointerData *tid = &position->items[item].heapTid;
		Buffer buffer;

		if (ItemPointerGetBlockNumber(tid) == block)
			continue;
		block = ItemPointerGetBlockNumber(tid);
		tids[ntids++] = tid;
		if ((buffer = guess_buffer(relation, block)) == InvalidBuffer &&
			(buffer = look_up(relation, block)) == InvalidBuffer)
			continue;
		prefetch_for_later(GetBufferDescriptor(buffer - 1));
		prefetch_for_later(BufferGetPage(buffer));
		prefetch_for_later(line_of(buffer, tid));
	}
	foresight->leaf = position->currPage;
	foresight->next_item = item;

	for (int i = 0; i < ntids; i++)
	{
		BlockNumber block = ItemPointerGetBlockNumber(tids[i]);
		Buffer buffer = guess_buffer(relation, block);

		if (buffer == InvalidBuffer)
			continue;
		if (GetBufferDescriptor(buffer - 1)->tag.blockNum != block)
			look_up(relation, block);
		else
			prefetch_bytes(BufferGetPage(buffer) + ItemIdGetOffset(line_of(buffer, tids[i])),
						   2 * CACHE_LINE_BYTES);
	}
}

/*
 * ReadRecentBuffer() does not count as a use, so it serves only where one more use
 * would not be counted anyway.
 */
bool
pin_guessed_buffer(Relation relation, BlockNumber block, Buffer guess, bool in_ring, Buffer *pinned)
{
	uint32 state;

	if (guess == InvalidBuffer || guess == *pinned)
		return false;
	state = pg_atomic_read_u32(&GetBufferDescriptor(guess - 1)->state);
	if (BUF_STATE_GET_USAGECOUNT(state) < (in_ring ? 1 : BM_MAX_USAGE_COUNT) ||
		!ReadRecentBuffer(relation_locator(relation), MAIN_FORKNUM, block, guess))
		return false;

	pgstat_count_buffer_read(relation);
	pgstat_count_buffer_hit(relation);
	if (*pinned != InvalidBuffer)
		ReleaseBuffer(*pinned);
	*pinned = guess;
	return true;
}
