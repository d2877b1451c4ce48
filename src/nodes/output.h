/*
 * output.h
 *	  From the join's matches to the node's result rows.
 */
#ifndef SKEWJOIN_OUTPUT_H
#define SKEWJOIN_OUTPUT_H

#include "executor/tuptable.h"

#include "join/match.h"

/* A column of an input, and its place in a slot. */
typedef struct Source
{
	Side side;
	int column;
	int position;
} Source;

/*
 * All the rows of one set of matches, ready to return.  Each is laid out as a
 * virtual slot's arrays are, so returning it is pointing the slot at it.
 */
typedef struct Output
{
	TupleTableSlot *slot;
	int width;
	int remaining;
	Datum *next_values;
	bool *next_nulls;
	Datum *values;
	bool *nulls;
	List *sources;
} Output;

extern void output_init(Output *output, TupleTableSlot *slot, List *sources);
extern void output_fill(Output *output, JoinCommon *join, const Matches *matches);
extern void output_fill_batch(const Output *output, const JoinCommon *join, const Matches *matches,
							  Batch *batch);
extern void output_store_pair(TupleTableSlot *slot, const List *sources, const JoinCommon *join,
							  int streamed_row, const char *held_row);

static inline TupleTableSlot *
output_next(Output *output)
{
	TupleTableSlot *slot = output->slot;

	/* The caller may have cleared or materialized the previous row. */
	if (unlikely(slot->tts_flags & (TTS_FLAG_EMPTY | TTS_FLAG_SHOULDFREE)))
		ExecStoreVirtualTuple(ExecClearTuple(slot));
	slot->tts_values = output->next_values;
	slot->tts_isnull = output->next_nulls;
	output->next_values += output->width;
	output->next_nulls += output->width;
	output->remaining--;
	return slot;
}

#endif /* SKEWJOIN_OUTPUT_H */
