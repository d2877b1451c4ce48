/*
 * fetch.h
 *	  The visible heap tuples of a scan node, many at a time.
 */
#ifndef SKEWJOIN_FETCH_H
#define SKEWJOIN_FETCH_H

#include "access/htup_details.h"
#include "nodes/execnodes.h"

#include "scan/foresight.h"
#include "scan/pins.h"

typedef struct Fetcher
{
	ScanState *node;
	int reach;	 /* how far into a tuple its reader is likely to go */
	PinSet pins; /* on the latest tuples' pages, but for the one that the scan itself has pinned */
	int pin_limit; /* grows from zero, so that the first rows do not wait for a full batch */
	Buffer buffer; /* the page of the last tuple */
	Foresight foresight;
	bool ended;

	/* Some of the latest tuples came from a lossy index, and have yet to meet its condition. */
	bool needs_recheck;

	/* For an index scan. */
	bool started;	  /* the node has set up its scan descriptor and keys */
	bool tid_pending; /* the index has returned a TID that we have not followed */
} Fetcher;

extern bool fetch_can_read(PlanState *node);

/* The condition that needs_recheck refers to. */
extern List *fetch_recheck_clauses(const Plan *plan);

extern void fetch_init(Fetcher *fetcher, ScanState *node, int reach);

/* The tuples stay in place until the next call or reset.  Returns zero at the end. */
extern int fetch_tuples(Fetcher *fetcher, HeapTupleHeader *tuples, int room);

/* Release the pins and forget what is pending; the node itself is not rescanned. */
extern void fetch_reset(Fetcher *fetcher);

#endif /* SKEWJOIN_FETCH_H */
