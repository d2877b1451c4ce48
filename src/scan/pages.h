/*
 * pages.h
 *	  Running a plain sequential scan of a heap a page at a time.
 */
#ifndef SKEWJOIN_PAGES_H
#define SKEWJOIN_PAGES_H

#include "nodes/execnodes.h"

#include "batch/batch.h"

typedef struct PageReader PageReader;

extern PageReader *page_reader_create(PlanState *node, Batch *batch, const Bitmapset *wanted);
extern bool page_reader_fill(PageReader *reader);

#endif /* SKEWJOIN_PAGES_H */
