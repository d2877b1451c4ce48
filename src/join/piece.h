/*
 * piece.h
 *	  Reading a pile of held rows back as sorted runs, a piece at a time.
 */
#ifndef SKEWJOIN_PIECE_H
#define SKEWJOIN_PIECE_H

#include "join/common.h"

typedef struct PieceReader
{
	PileReader pile;
	const JoinCommon *join;
	MemoryContext context;
	char *memory; /* kept from one pile to the next */
	Size capacity;
} PieceReader;

extern Run piece_reader_next(PieceReader *reader, Size piece_size, int skip);
extern void piece_reader_release(PieceReader *reader);

#endif /* SKEWJOIN_PIECE_H */
