/*
 * planning.h
 *	  One call of the planner, and what its hooks for joins, aggregates and subqueries share.
 */
#ifndef SKEWJOIN_PLANNING_H
#define SKEWJOIN_PLANNING_H

#include "hint/bind.h"
#include "nodes/joinplan.h"
#include "settings.h"

/* One call of the planner. */
typedef struct Planning
{
	MemoryContext context;
	SkewjoinMode mode; /* auto, too, where a hint mends the statement */
	bool has_joins;	   /* or subqueries; otherwise the statement is left to stock */
	bool has_volatile_subquery;
	bool tries_sole_join; /* see sole_join.c */
	bool changed;		  /* from what stock would have planned */
	List *targets;
	Bitmapset *stock_tags;	  /* of the entries that no_skewjoin names */
	List *conversions;		  /* see values.c */
	List *join_levels;		  /* the PlannerInfo of each query level with a join; see shards.c */
	List *scans;			  /* every CustomScan made; see create.c */
	struct pairs_hash *pairs; /* see pairs.c */
} Planning;

/* hooks.c */
extern Planning *current_planning; /* NULL while the planner's other hooks have nothing to do */
extern void planner_hooks_install(void);

/* statement.c */
extern void statement_prepare(Planning *planning, Query *query, int *cursor_options);
extern void statement_finish(Planning *planning, PlannedStmt *statement);

/* joins.c */
extern bool is_correlated(const PlannerInfo *root);
extern bool join_search_is_shared(void);
extern void join_hooks_install(void);
extern void join_hooks_reclaim(void);

/* sole_join.c */
extern bool has_sole_join(const Outline *outline);
extern RelOptInfo *search_without_merge_joins(PlannerInfo *root, List *rels);
extern void forget_search(PlannerInfo *root);

/* definitions.c */
extern void definition_hooks_install(void);

/* bounds.c */
extern double most_rows(PlannerInfo *root, const Path *path);

/* bitmaps.c */
extern Path *without_bitmap(Path *path);
extern Path *without_needless_bitmap(Path *path);

/* create.c */
extern CustomScan *make_scan(PlannerInfo *root, Planning *planning, List *target_list,
							 const List *columns, List *children);
extern List *in_evaluation_order(PlannerInfo *root, const List *clauses);
extern void point_at_children(CustomScan *scan);
extern int find_column(const List *columns, const Expr *expression);

static inline Expr *
without_relabeling(Expr *expression)
{
	while (IsA(expression, RelabelType))
		expression = ((RelabelType *) expression)->arg;
	return expression;
}

static inline Relids
parent_relids(const RelOptInfo *rel)
{
	return rel->top_parent_relids ? rel->top_parent_relids : rel->relids;
}

static inline bool
is_stock_join(const Path *path)
{
	return IsA(path, NestPath) || IsA(path, MergePath) || IsA(path, HashPath);
}

/* Does each process return only a part of the rows? */
static inline bool
is_partial(const Path *path)
{
	return path->parallel_workers > 0;
}

#endif /* SKEWJOIN_PLANNING_H */
