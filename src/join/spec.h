/*
 * spec.h
 *	  What a join is asked to do, and the state that all its stages use.
 */
#ifndef SKEWJOIN_SPEC_H
#define SKEWJOIN_SPEC_H

#include "store/budget.h"
#include "join/sketch.h"
#include "join/team.h"

/* Every join type, with either side held, is a setting of these. */
typedef struct JoinRule
{
	bool pairs;			  /* return matching pairs */
	bool once[NUM_SIDES]; /* only a row's first match counts */
	bool keep[NUM_SIDES]; /* return the rows that have no match */
} JoinRule;

/* Where hot keys come from. */
typedef struct SkewSpec
{
	Side side; /* to sample */
	int topk;  /* or 0 not to sample */
	DescribeKey describe;

	/* Or values for some of the keys, as the sampled side would have them. */
	int ngiven_keys;
	const int *given_keys;
	int ngiven;
	const Datum *given; /* ngiven rows of ngiven_keys, none NULL */
} SkewSpec;

typedef struct JoinSpec
{
	JoinRule rule;
	int nkeys;
	Key *keys;
	TupleDesc desc[NUM_SIDES];
	Bitmapset *needed[NUM_SIDES]; /* columns that the filter or the caller reads */
	bool partial[NUM_SIDES];	  /* in parallel, each member reads a part */
	double estimated_held_bytes;
	int output_columns;
	Size memory_limit;
	SkewSpec skew;

	/* Fill the batch with at least one row, valid until the next call; or return false. */
	bool (*read)(void *arg, Side side, Batch *batch);
	/*
	 * The join's other conditions, if it has any.  May be asked twice if held
	 * rows have match flags.
	 */
	bool (*filter)(void *arg, int streamed_row, const char *held_row);
	void *arg;
} JoinSpec;

/* Rows of the sampled side, over all executions. */
typedef struct RowCounts
{
	uint64 keyed;
	uint64 hot;
	uint64 null_keyed;
} RowCounts;

typedef struct JoinCommon
{
	JoinSpec spec;
	Budget budget;
	Keys keys;
	int capacity; /* of every batch */
	Batch *batches[NUM_SIDES];
	RowLayout layouts[NUM_SIDES];
	Selection keyed; /* the rows of the latest batch, by whether a key is NULL */
	Selection null_keyed;
	Team team;
	RowCounts counts;
} JoinCommon;

/* Must the join remember which of this side's rows have matched? */
static inline bool
rule_tracks(JoinRule rule, Side side)
{
	return rule.once[side] || rule.keep[side];
}

/* Does every held row of a group make a result row with every streamed one? */
static inline bool
rule_multiplies(JoinRule rule)
{
	return rule.pairs && !rule.once[HELD] && !rule.once[STREAMED];
}

static inline Size
join_share(const JoinCommon *join, Share share)
{
	return budget_share(join->budget.limit, share);
}

#endif /* SKEWJOIN_SPEC_H */
