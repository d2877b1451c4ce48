/*
 * foresight.h
 *	  Guessing which buffers a scan will come to, so that memory is read ahead of it.
 */
#ifndef SKEWJOIN_FORESIGHT_H
#define SKEWJOIN_FORESIGHT_H

#include "access/genam.h"
#include "storage/block.h"
#include "storage/buf.h"

/* How far a scan has been looked ahead of.  All zeros is a start. */
typedef struct Foresight
{
	BlockNumber current; /* that the scan was last at */
	BlockNumber block;	 /* the last that was prefetched */
	Buffer buffer;		 /* and where that lay */
	uint32 npages;		 /* that have been */

	/* For an index scan. */
	BlockNumber leaf;
	int next_item; /* the first of its entries that has not been looked at */
} Foresight;

/* The buffer that seems to have the page after that of a pinned one, or InvalidBuffer. */
extern Buffer guess_next_buffer(Buffer pinned);

/* If the scan has been taking most pages, prefetch the first bytes of those after this one. */
extern void foresee_pages(Foresight *foresight, Buffer pinned, int nbytes);

/* Prefetch the tuples that the index's current entry and the next ones point to. */
extern bool is_worth_foreseeing(IndexScanDesc scan);
extern void foresee_tuples(Foresight *foresight, IndexScanDesc scan);

/* The buffer that foresee_tuples() last saw the page in, or InvalidBuffer. */
extern Buffer guess_buffer(Relation relation, BlockNumber block);

/* If the guess is right, move the pin there, which spares a search of the buffer table. */
extern bool pin_guessed_buffer(Relation relation, BlockNumber block, Buffer guess, bool in_ring,
							   Buffer *pinned);

#endif /* SKEWJOIN_FORESIGHT_H */
