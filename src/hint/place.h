/*
 * place.h
 *	  Where a statement stands in a text that may hold many.
 */
#ifndef SKEWJOIN_PLACE_H
#define SKEWJOIN_PLACE_H

/* The server gives the bounds, or else we know only some place inside. */
typedef struct StatementPlace
{
	int location;
	int length; /* 0 means the rest of the text */
	int inside; /* if both are 0, a place in the statement; or -1 to take the text as one */
} StatementPlace;

#define WHOLE_TEXT ((StatementPlace){0, 0, -1})

extern int place_scan_start(const char *text, StatementPlace place);

#endif /* SKEWJOIN_PLACE_H */
