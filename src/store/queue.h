/*
 * queue.h
 *	  A batch source that can be read ahead, and be given rows back.
 */
#ifndef SKEWJOIN_QUEUE_H
#define SKEWJOIN_QUEUE_H

#include "batch/source.h"
#include "store/budget.h"

typedef struct RowQueue
{
	BatchSource source;
	BatchSource *input;
	bool input_ended;
	uint64 nwaiting; /* rows that are in the queue */
	uint64 peak_disk;
	SourceRequest request;
	TupleDesc desc;

	/* The rest is private to queue.c. */
	struct Waiting *waiting; /* NULL until a row has to wait */
} RowQueue;

extern RowQueue *queue_open(BatchSource *input, TupleDesc desc, const SourceRequest *request);
extern void queue_read_ahead(RowQueue *queue, uint64 nrows);
extern void queue_put_back(RowQueue *queue, const Batch *batch);
extern Size queue_memory(const RowQueue *queue);
extern const Batch *queue_next_row(RowQueue *queue, int *row);

#endif /* SKEWJOIN_QUEUE_H */
