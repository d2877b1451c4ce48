/*
 * joins.h
 *	  From the joins that stock chose to our CustomScans.
 *
 *	  joins.c	 the hooks, and which of the top relation's paths are kept (sole_join.c)
 *	  convert.c	 walking a path, and deciding on each join in it
 *	  split.c	 what a join is: its type, inputs, keys and other conditions
 *	  claim.c	 whether a hint asks for the node there (fit.c, values.c)
 *	  lookups.c	 the stock join that the node starts with (bitmaps.c)
 *	  path.c	 the node's path (cost.c)
 *	  search.c	 the inequalities that its hot keys are searched by (harmless.c)
 *	  create.c	 the plan for that path
 */
#ifndef SKEWJOIN_PLAN_JOINS_H
#define SKEWJOIN_PLAN_JOINS_H

#include "plan/planning.h"

typedef struct JoinKey
{
	RestrictInfo *clause;
	OpExpr *equality; /* the clause, less what it says about NULLs */
	NullRule nulls;
	JoinInput left;			 /* the input of the operator's left argument */
	Expr *value[NUM_INPUTS]; /* each argument, less any relabeling */
} JoinKey;

/* A join that stock chose, as the node would run it. */
typedef struct Split
{
	Planning *planning;
	PlannerInfo *root;
	JoinPath *stock;
	RelOptInfo *joinrel;
	RelOptInfo *inputs[NUM_INPUTS];
	Path *paths[NUM_INPUTS]; /* stock's, to read each input whole; NULL if it cannot be */
	JoinType type;			 /* inner, left, full, semi or anti */
	bool has_lookups;		 /* stock's inner path takes parameters from its outer one */
	List *clauses;
	List *keys;
	List *filter; /* the other clauses that decide a match */
} Split;

/* What is asked of the node at a split. */
typedef struct Claim
{
	bool is_mapjoin;
	List *hints;	 /* that it would satisfy; if NIL, either input may be the skewed one */
	JoinInput input; /* the skewed one, or the one that mapjoin holds */
	List *given_keys;
	List *given_values;
} Claim;

/* What the plan above a path relies on. */
typedef struct Goal
{
	List *order;	 /* pathkeys, all of which the stock path has */
	bool first_rows; /* it may want only some rows, and soon */
} Goal;

/* What the node is made of. */
typedef struct JoinParts
{
	Path *inputs[NUM_INPUTS];
	bool partial[NUM_INPUTS];
	JoinPath *lookups; /* or NULL */
	Goal goal;
	bool keeps_order; /* by never leaving the lookups */
} JoinParts;

typedef struct JoinPathData
{
	CustomPath custom;
	Planning *planning;
	JoinPlan plan; /* but for its filter and computed columns */
	List *clauses; /* all but the keys */
	List *columns[NUM_INPUTS];
	List *results; /* the join's own columns; the planner may overwrite the path's target */
	List *hints;
} JoinPathData;

typedef struct RelationPair
{
	const RelOptInfo *rels[NUM_INPUTS];
} RelationPair;

/* The clauses between two relations, none of them moved into a parameterized path. */
typedef struct PairClauses
{
	RelationPair pair;
	List *clauses;
	SpecialJoinInfo *special;
	char status;
} PairClauses;

/* pairs.c */
extern void pair_remember(Planning *planning, const RelOptInfo *outer, const RelOptInfo *inner,
						  const JoinPathExtraData *extra);
extern const PairClauses *pair_find(Planning *planning, const RelOptInfo *outer,
									const RelOptInfo *inner);

/* convert.c */
extern Path *convert_path(Planning *planning, PlannerInfo *root, Path *path, Goal goal);
extern Path *convert_to_partial(Planning *planning, PlannerInfo *root, Path *path);
extern Path *copy_path(const Path *path);

/* split.c */
extern void split_describe(Split *split, Planning *planning, PlannerInfo *root, JoinPath *stock);
extern bool split_is_not_in(const Split *split);
extern double split_count_keys(const Split *split, JoinInput input, double rows);
extern void split_commute(Split *split);
extern bool is_computed_from(const Split *split, Node *value, JoinInput input);
extern bool clause_decides_match(JoinType type, const RestrictInfo *clause,
								 const RelOptInfo *joinrel);

/* claim.c */
extern bool rel_has_target(const Planning *planning, const PlannerInfo *root,
						   const RelOptInfo *rel);
extern void claim_note_problem(const Claim *claim, ProblemKind kind, const char *remedy,
							   const char *cause);
extern bool split_is_left_to_stock(const Split *split);
extern bool claim_split(const Split *split, Claim *claim);

/* values.c */
extern bool claim_values(const Split *split, Hint *hint, List *keys_of_columns, Claim *claim);

/* lookups.c */
extern void lookups_choose_driver(Split *split, Goal goal);
extern bool lookups_can_follow_stock(const Split *split);
extern JoinPath *lookups_path(const Split *split, Goal goal, bool keeps_order);

/* path.c */
extern bool join_is_possible(const Split *split, const Claim *claim);
extern Path *make_join_path(const Split *split, const Claim *claim, const JoinParts *parts);

/* cost.c */
extern bool cost_join(const Split *split, JoinPathData *join);
extern void cost_lookups(const Split *split, JoinPathData *join);

/* create.c */
extern const CustomPathMethods join_path_methods;
extern Path *make_feed_path(PlannerInfo *root, const Path *input);
extern Path *hide_row_identities(PlannerInfo *root, Path *path);

#endif /* SKEWJOIN_PLAN_JOINS_H */
