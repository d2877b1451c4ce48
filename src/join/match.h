/*
 * match.h
 *	  From hits to result rows, by the join's rule.
 *
 * The hot path and the cold path differ only in how they find the hits.  For
 * each streamed batch, the caller:
 *
 * 1. calls matcher_begin(), and fills in the hits that it returns;
 * 2. calls matcher_compare_keys();
 * 3. may take hits away to be joined by other means, and settle their rows;
 * 4. calls matcher_next_pairs() until it returns false.
 */
#ifndef SKEWJOIN_MATCH_H
#define SKEWJOIN_MATCH_H

#include "join/candidates.h"
#include "join/result.h"

typedef struct Matcher
{
	const JoinCommon *join;
	ResultArrays arrays;
	char *null_row;	 /* a held row whose columns are all NULL */
	uint64 nclaimed; /* held rows that found their only match */

	/* For one streamed batch. */
	const Batch *batch;
	JoinRule rule;
	Hits hits;
	bool has_mixed; /* some hit's group is, so its keys are still to be compared */
	bool *settled;	/* by streamed row: matched, or to be joined elsewhere */
	bool none_settled;
	bool started;
	Candidates candidates;
	Selection passed; /* the candidates that are left */

	Pairs pairs; /* the latest result */
} Matcher;

extern void matcher_init(Matcher *matcher, const JoinCommon *join);
extern Hits *matcher_begin(Matcher *matcher, const Batch *batch, JoinRule rule);
extern void matcher_compare_keys(Matcher *matcher);
extern void matcher_settle(Matcher *matcher, Selection rows);
extern bool matcher_next_pairs(Matcher *matcher);
extern bool matcher_unmatched_streamed(Matcher *matcher);
extern bool matcher_unmatched_held(Matcher *matcher, const Run *run, uint32 *position);

#endif /* SKEWJOIN_MATCH_H */
