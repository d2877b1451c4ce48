/*
 * candidates.h
 *	  Listing the pairs that some hits may make, a batch at a time.
 */
#ifndef SKEWJOIN_CANDIDATES_H
#define SKEWJOIN_CANDIDATES_H

#include "join/common.h"

typedef struct Candidates
{
	const JoinCommon *join;
	Hits *hits; /* each is used up from the front */
	JoinRule rule;
	const bool *settled;
	const Batch *batch;
	bool follows_links; /* of the search */
	int next_hit;
	uint32 quota; /* of candidates from each hit in this round */

	/* The latest batch. */
	RowIndex *streamed;
	char **held;
} Candidates;

extern void candidates_init(Candidates *candidates, const JoinCommon *join);
extern void candidates_begin(Candidates *candidates, const Batch *batch, Hits *hits, JoinRule rule,
							 const bool *settled);
extern int candidates_next(Candidates *candidates);

#endif /* SKEWJOIN_CANDIDATES_H */
