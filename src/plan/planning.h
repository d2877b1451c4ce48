/*
 * planning.h
 *	  The planner's side: from one call of the join hook to a CustomScan.
 *
 *	  split.c	 what the join is: its type, inputs, keys and other conditions
 *	  claim.c	 whether a hint asks for the node here (values.c reads its values)
 *	  path.c	 the node's paths (cost.c)
 *	  force.c	 making the planner take them
 *	  create.c	 the plan for the chosen path
 */
#ifndef SKEWJOIN_PLANNING_H
#define SKEWJOIN_PLANNING_H

#include "lib/ilist.h"

#include "nodes/joinplan.h"
#include "hint/bind.h"
#include "settings.h"

/* One call of the planner. */
typedef struct Planning
{
	MemoryContext context;
	SkewjoinMode
		mode;		/* for joins that no hint names: auto also where a hint mends the statement */
	bool has_joins; /* or subqueries; otherwise the statement is left to stock */
	bool changed;	/* from what stock would have planned */
	List *targets;
	Bitmapset *stock_tags; /* of the entries that no_skewjoin names */
	List *conversions;	  /* see values.c */
	dlist_head survivors; /* see force.c */
	List *scans;		  /* every CustomScan made; see create.c */
} Planning;

typedef struct JoinKey
{
	RestrictInfo *clause;
	JoinInput left;			 /* the input of the operator's left argument */
	Expr *value[NUM_INPUTS]; /* each argument, less any relabeling */
} JoinKey;

/* One way to make a join relation from two others. */
typedef struct Split
{
	Planning *planning;
	PlannerInfo *root;
	RelOptInfo *joinrel;
	RelOptInfo *inputs[NUM_INPUTS];
	JoinType type;	  /* inner, left, full, semi or anti */
	bool deduplicate; /* the inner input, to run a semi join as an inner one */
	SpecialJoinInfo *special;
	List *clauses;
	List *keys;
	List *filter; /* the other clauses that decide a match */
} Split;

/* What is asked of the node at a split. */
typedef struct Claim
{
	bool forced;
	bool is_mapjoin;
	List *hints;	 /* that it would satisfy; if NIL, either input may be the skewed one */
	JoinInput input; /* the skewed one, or the one that mapjoin holds */
	List *given_keys;
	List *given_values;
} Claim;

typedef struct JoinPathData
{
	CustomPath custom;
	Planning *planning;
	JoinPlan plan; /* but for its filter and computed columns */
	List *clauses; /* all but the keys */
	List *columns[NUM_INPUTS];
	List *hints;
} JoinPathData;

/* hooks.c */
extern Planning *current_planning; /* NULL while the planner's other hooks have nothing to do */
extern void planner_hooks_install(void);

/* statement.c */
extern void statement_prepare(Planning *planning, Query *query, int *cursor_options);
extern void statement_finish(Planning *planning, PlannedStmt *statement);

/* joins.c */
extern void join_hooks_install(void);

/* definitions.c */
extern void definition_hooks_install(void);
extern StatementPlace utility_statement_place(const char *text);

/* split.c */
extern void split_describe(Split *split, Planning *planning, PlannerInfo *root, RelOptInfo *joinrel,
						   RelOptInfo *outer, RelOptInfo *inner, JoinType type,
						   JoinPathExtraData *extra);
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

/* path.c */
extern bool make_paths(const Split *split, const Claim *claim, Path **serial, Path **partial);
extern Path *copy_join_path(const Path *path);

/* cost.c */
extern void cost_join(const Split *split, JoinPathData *path);
extern Cost least_join_cost(const Split *split);

/* force.c */
extern void remove_stock_paths(const Split *split);
extern void remember_survivors(const Split *split);

/* create.c */
extern const CustomPathMethods join_path_methods;
extern void point_at_children(CustomScan *scan);
extern int find_column(const List *columns, const Expr *expression);
extern bool is_row_identity(const Expr *expression);

static inline Relids
parent_relids(const RelOptInfo *rel)
{
	return rel->top_parent_relids ? rel->top_parent_relids : rel->relids;
}

#endif /* SKEWJOIN_PLANNING_H */
