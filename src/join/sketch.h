/*
 * sketch.h
 *	  Finding the most frequent words of a stream, in bounded memory.
 */
#ifndef SKEWJOIN_SKETCH_H
#define SKEWJOIN_SKETCH_H

#include "common/pg_prng.h"

#include "batch/batch.h"

typedef struct Counter
{
	uint64 word;
	uint64 rows;   /* that it has stood for since it entered the sketch */
	uint64 missed; /* at most this many came before */
	void *label;   /* from the describe callback */
	uint8 samples; /* counts up to the few that make it believable */
	bool promoted; /* for the sketch's user */
	char status;
} Counter;

/* Returns one palloc'd chunk that says what the row's key is. */
typedef void *(*DescribeKey)(void *arg, const Batch *batch, int row);

typedef struct Sketch
{
	struct counters_hash *counters;
	MemoryContext context;
	uint32 capacity;
	uint32 max_stride;
	uint64 floor; /* no word outside the sketch has had more rows */
	uint64 seen;
	uint32 stride; /* rows that the next sample stands for */
	uint32 skip;   /* rows until then */
	pg_prng_state random;
	DescribeKey describe; /* optional */
	void *describe_arg;
} Sketch;

extern Sketch *sketch_create(MemoryContext context, int topk, Size space, int max_stride);
extern void sketch_observe(Sketch *sketch, const Batch *batch, Selection selection);
extern Counter **sketch_rank(Sketch *sketch, int *ncounters);

#endif /* SKEWJOIN_SKETCH_H */
