/*
 * spec.h
 *	  What a join is asked to do.
 */
#ifndef SKEWJOIN_SPEC_H
#define SKEWJOIN_SPEC_H

#include "batch/source.h"
#include "expr/expr.h"
#include "join/search.h"
#include "join/shares.h"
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
	void *describe_arg;

	/* Or values for some of the keys, as the sampled side would have them. */
	List *given_keys;	/* integers */
	List *given_values; /* for each hot key, a list of as many Consts */
} SkewSpec;

typedef struct SideSpec
{
	BatchSource *source;
	TupleDesc desc;
	bool partial;		 /* in parallel, each member reads a part */
	int first_column;	 /* where its columns start in the result */
	Bitmapset *returned; /* those of its columns that the caller reads */
	Bitmapset *tested;	 /* and those that the filter does */

	/* As far as they read this side; NULL unless the result may be weighted. */
	const Measures *measures;
	bool weighted;							/* its last columns are weights; see weights.h */
	const struct ComputedColumns *computed; /* optional; see reduce_computed.h */
} SideSpec;

typedef struct JoinSpec
{
	JoinRule rule;
	bool not_in;	 /* an anti join on one key, in which a NULL matches everything */
	bool reduces;	 /* large groups are to give weighted rows; see reduce.c */
	bool first_rows; /* the caller may want only some, and soon */
	int nkeys;
	Key *keys;
	SideSpec sides[NUM_SIDES];
	SkewSpec skew;

	/* A view that the join points at its rows.  No source's batch may be larger. */
	Batch *result;

	/*
	 * The join's other conditions, if it has any, on candidate pairs in the result
	 * batch.  A pair may be tested twice if the rule tracks the held side.
	 */
	Qual *filter;
	bool filter_is_volatile;	 /* then it sees no pair after a row's only match */
	Instrumentation *instrument; /* optional; counts the pairs that it removes */

	int nterms; /* that the filter implies, and that large groups are searched by */
	SearchTerm terms[MAX_SEARCH_TERMS];

	struct Sieve *sieve; /* optional, and the same whenever this source is streamed */

	Team *team; /* NULL for a serial join */
	Budget *budget;
	Size memory_limit;
	double estimated_held_bytes;
} JoinSpec;

#define NUM_WEIGHT_COLUMNS 2

static inline int
weight_column(const SideSpec *side)
{
	return side->desc->natts - NUM_WEIGHT_COLUMNS;
}

static inline int
mask_column(const SideSpec *side)
{
	return weight_column(side) + 1;
}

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

#endif /* SKEWJOIN_SPEC_H */
