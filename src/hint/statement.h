/*
 * statement.h
 *	  Finding a statement's hint comments, and its query blocks, in SQL text.
 */
#ifndef SKEWJOIN_STATEMENT_H
#define SKEWJOIN_STATEMENT_H

#include "hint/hint.h"
#include "hint/place.h"

#define NO_BLOCK (-1)

/* From a SELECT, UPDATE, DELETE or MERGE to the end of its parentheses or the next one. */
typedef struct QueryBlock
{
	int start;
	int end;
	int depth;	   /* of parentheses */
	int enclosing; /* the number of the block that it stands in, or NO_BLOCK */
} QueryBlock;

/* All empty if the text has no hint comment. */
typedef struct Statement
{
	List *hints;
	List *blocks;  /* in order of their starts */
	int outermost; /* the number of its main block, or NO_BLOCK */
	int start;	   /* in the text, with the comments ahead of it */
	int end;
} Statement;

#define NO_STATEMENT ((Statement){.outermost = NO_BLOCK})

extern Statement statement_scan(const char *text, StatementPlace place);
extern int statement_block_at(const Statement *statement, int location);
extern bool statement_starts_with(const Statement *statement, const Hint *hint);

#endif /* SKEWJOIN_STATEMENT_H */
