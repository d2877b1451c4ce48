/*
 * reload.h
 *	  Reading spilled held rows back as sorted runs.
 */
#ifndef SKEWJOIN_RUN_READER_H
#define SKEWJOIN_RUN_READER_H

#include "join/task.h"

/* Yields a pile's rows as runs, a piece at a time. */
typedef struct RunReader
{
	PileReader reader;
	JoinCommon *join;
	MemoryContext context;
	char *memory;
	Size capacity;
} RunReader;

extern Run run_reader_next(RunReader *reader, Size piece_size, int skip);
extern void run_reader_release(RunReader *reader);

#endif /* SKEWJOIN_RUN_READER_H */
