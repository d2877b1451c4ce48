/*
 * stream.h
 *	  Sending each streamed row down the hot path or the cold one.
 */
#ifndef SKEWJOIN_STREAM_H
#define SKEWJOIN_STREAM_H

#include "join/front.h"
#include "join/hot.h"
#include "join/match.h"
#include "join/trial.h"

typedef struct Stream
{
	Held *held;
	const HotTable *hot;
	const Front *front;
	Matcher *matcher;
	Partitioner *postponed; /* rows to be merged later; NULL until there is one */
	uint64 large_pairs;		/* made here from large groups */
	Trial bloom_trial;
} Stream;

extern void stream_route(Stream *stream, const HashedBatch *rows);
extern void stream_finish(Stream *stream);
extern void stream_reset(Stream *stream);

#endif /* SKEWJOIN_STREAM_H */
