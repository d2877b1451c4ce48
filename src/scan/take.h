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

#endif /* SKEWJOIN_TAKE_H */
