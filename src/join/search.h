/*
 * search.h
 *	  Searching a large group for the rows that can pass the join's inequalities.
 */
#ifndef SKEWJOIN_SEARCH_H
#define SKEWJOIN_SEARCH_H

#include "utils/sortsupport.h"

#include "join/run.h"

#define MAX_SEARCH_TERMS 2

/* Testing all the rows of a smaller group costs less than sorting and searching it. */
#define MIN_SEARCHED_GROUP 32

typedef enum Inequality
{
	INEQUALITY_LESS,
	INEQUALITY_LESS_OR_EQUAL,
	INEQUALITY_DIFFERENT
} Inequality;

/* Something that every matching pair satisfies.  A NULL does not, unless a side is exempt. */
typedef struct SearchTerm
{
	Inequality inequality;
	Side left;
	int column[NUM_SIDES];
	int exempt[NUM_SIDES]; /* a column that is true in rows to which it does not apply; or -1 */
	Oid collation;
	Oid held_less;	   /* the ordering operator of the held column */
	Oid held_streamed; /* the btree function that compares it with the streamed one */
} SearchTerm;

typedef struct Search Search;

extern bool search_needs_links(const SearchTerm *terms, int nterms);
extern Search *search_create(const SearchTerm *terms, int nterms, const RowLayout *layout);
extern void search_prepare_group(const Search *search, char *first, uint32 count);
extern bool search_narrow_hits(const Search *search, const Batch *batch, Hits *hits);
extern uint32 search_failing_ahead(const Search *search, const Batch *batch, int row,
								   const char *held);

#endif /* SKEWJOIN_SEARCH_H */
