/*
 * outline.h
 *	  A statement's queries and FROM items, and which lies beneath which.
 *
 * The planner copies, moves and dissolves range table entries, so each gets a
 * tag that travels with it.  That is kept in a field that only joins use.
 */
#ifndef SKEWJOIN_OUTLINE_H
#define SKEWJOIN_OUTLINE_H

#include "nodes/parsenodes.h"

#include "hint/statement.h"

#define UNKNOWN_BLOCK (NO_BLOCK - 1) /* the query has no expression to place it by */
#define FOREIGN_BLOCK (NO_BLOCK - 2) /* it is from the text of a view or function */

/* One of the statement's queries. */
typedef struct Scope
{
	Query *query;
	struct Scope *parent; /* the query that it is written in */
	int block;			  /* of the text */
	List *items;		  /* a FromItem for each range table entry */
	List *ctes;			  /* a Scope for each of its CTEs */
	List *sublinks;		  /* and for each subquery in an expression */
	SubLink *sublink;	  /* that it is the subquery of */
	Bitmapset *tags;	  /* of its items, and of all beneath it */
	bool is_joined;		  /* its items are, to each other or by EXISTS or IN */
	bool has_joins;		  /* or subqueries, here or beneath */
} Scope;

typedef struct FromItem
{
	int tag;
	RangeTblEntry *entry;
	Scope *scope;
	Scope *behind;		  /* the query of a subquery, view or CTE */
	CommonTableExpr *cte; /* that it refers to */
	const char *relation; /* the name of its table or view, or NULL */
	Bitmapset *traced;	  /* scratch space for target.c */
} FromItem;

typedef struct Outline
{
	Scope *top;
	List *scopes;
	List *items; /* by tag, from 1 */
	bool has_ctes;
} Outline;

extern Outline *outline_build(Query *query, const Statement *statement);
extern int query_any_location(Query *query);

/* 0 for a join, and for what the planner has added. */
static inline int
entry_tag(const RangeTblEntry *entry)
{
	return entry->rtekind == RTE_JOIN ? 0 : entry->joinmergedcols;
}

static inline FromItem *
scope_item(const Scope *scope, int index)
{
	return list_nth(scope->items, index - 1);
}

#endif /* SKEWJOIN_OUTLINE_H */
