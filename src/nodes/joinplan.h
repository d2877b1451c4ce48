/*
 * joinplan.h
 *	  What the plan carries from the planner to the executor.
 *
 * A join's CustomScan has two children, outer and inner.  Each returns its
 * relation's columns, then any keys and search terms that are not plain columns.
 * For SkewJoin, the skewed one is wrapped in a topk_agg.  The scan tuple is the outer
 * relation's columns, the inner's, and then those computed at this join.
 *
 * A third child, in custom_plans, is the stock join that the node starts with.
 * Its outer input is a SkewFeed, and it returns both relations' columns.
 */
#ifndef SKEWJOIN_JOINPLAN_H
#define SKEWJOIN_JOINPLAN_H

#include "nodes/extensible.h"

#include "join/search.h"

/* What a NULL in a key means. */
typedef enum NullRule
{
	NULLS_NEVER_MATCH,
	NULLS_MATCH, /* IS NOT DISTINCT FROM */
	NULLS_MATCH_ALL /* NOT IN: the only key of an anti join with no filter, whose inner input is held */
} NullRule;

/* As the query has them, whichever is held. */
typedef enum JoinInput
{
	INPUT_OUTER,
	INPUT_INNER
} JoinInput;

#define NUM_INPUTS 2

/* On so few rows, a hot table, a key filter and full-sized batches cost more than they save. */
#define SMALL_INPUT_ROWS 128

/* A SearchTerm, whichever input is held. */
typedef struct PlannedTerm
{
	Inequality inequality;
	JoinInput left;
	Oid collation;
	int column[NUM_INPUTS];
	int exempt[NUM_INPUTS];
	Oid less[NUM_INPUTS];
	Oid compare[NUM_INPUTS]; /* with this input's value on the left */
} PlannedTerm;

typedef struct JoinPlan
{
	JoinType type; /* inner, left, full, semi or anti */
	bool is_mapjoin;
	bool is_hinted;
	bool first_rows;  /* the plan above may want only some rows */
	bool keeps_order; /* by never leaving the lookups */
	bool is_small;	  /* neither input could have more than SMALL_INPUT_ROWS, when planned */
	JoinInput held;	  /* unless the rows turn out otherwise */
	JoinInput skewed;
	bool partial[NUM_INPUTS];
	bool may_hold[NUM_INPUTS];
	bool unique[NUM_INPUTS]; /* no row of the other input matches two of these */
	int ncolumns[NUM_INPUTS];
	int held_kilobytes; /* estimated */

	List *conditions;			   /* an OpExpr for each key */
	List *key_columns[NUM_INPUTS]; /* integers: where each child returns it, from 0 */
	List *left_inputs;			   /* integers: the JoinInput of its left argument */
	List *null_rules;			   /* integers: its NullRule */
	List *filter;				   /* the other conditions for a match */
	List *one_time_filter;		   /* conditions on no row */
	List *computed;

	int nterms;
	PlannedTerm terms[MAX_SEARCH_TERMS];
	List *searched; /* the clauses of the filter that imply them, for EXPLAIN */

	List *given_keys;	/* integers: the keys that the hint gives values for */
	List *given_values; /* a list of Consts for each hot key */
} JoinPlan;

extern const CustomScanMethods skewjoin_methods;
extern const CustomScanMethods mapjoin_methods;
extern const CustomScanMethods topk_methods;
extern const CustomScanMethods feed_methods;

extern void join_plan_store(JoinPlan *plan, CustomScan *scan);
extern JoinPlan join_plan_load(const CustomScan *scan);
extern bool join_type_tracks_matches(JoinType type, JoinInput input);

#endif /* SKEWJOIN_JOINPLAN_H */
