/*
 * take.h
 *	  Taking a page's tuples from each kind of scan, for fetch.c.
 */
#ifndef SKEWJOIN_TAKE_H
#define SKEWJOIN_TAKE_H

#include "access/xact.h"
#include "storage/bufmgr.h"

#include "scan/fetch.h"
#include "scan/sources.h"

/*
 * Each takes up to "room" tuples from one page, and sets the fetcher's buffer to
 * it.  They return zero at the end of the scan.
 */
extern int take_sequential(Fetcher *fetcher, HeapTupleHeader *tuples, int room);
extern int take_bitmap(Fetcher *fetcher, HeapTupleHeader *tuples, int room);
extern int take_indexed(Fetcher *fetcher, HeapTupleHeader *tuples, int room);

/*
 * May a page's all-visible flag stand in for the tests of its tuples?  The heap
 * does not trust it on a standby, and SERIALIZABLE must see each tuple.
 */
static inline bool
trusts_all_visible(Snapshot snapshot)
{
	return !snapshot->takenDuringRecovery && !IsolationIsSerializable();
}

/*
 * A table that was read into free buffers lies in consecutive ones, so the start
 * of its next page can be on its way while the server looks for it.  A wrong
 * guess does no harm, since a prefetch never faults.
 */
static inline void
prefetch_next_buffer(Buffer buffer, int nbytes)
{
	const char *next = (const char *) BufferGetPage(buffer) + BLCKSZ;

	for (int offset = 0; offset < nbytes; offset += 64)
		prefetch_for_later(next + offset);
}

#endif /* SKEWJOIN_TAKE_H */
