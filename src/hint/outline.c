/*
 * outline.c
 *	  A statement's queries and FROM items, and which lies beneath which.
 *
 * This is the only walk over the whole statement that binding makes, and it
 * enters each query once.  A CTE is entered before its references, which then
 * share its Scope: following each of them down would take exponential time.
 *
 * A Query has no location, but its expressions do: that tells which block of
 * the text it came from.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "hint/outline.h"

typedef struct OutlineWalk
{
	Outline *outline;
	const Statement *statement;
	Scope *scope; /* that is being walked */
} OutlineWalk;

static Scope *enter_query(OutlineWalk *walk, Query *query, bool is_foreign);

static int
jointree_location(Node *node)
{
	int location = -1;
	ListCell *cell;

	check_stack_depth();
	if (node && IsA(node, FromExpr))
	{
		location = exprLocation(((FromExpr *) node)->quals);
		foreach(cell, ((FromExpr *) node)->fromlist)
			location = location >= 0 ? location : jointree_location(lfirst(cell));
	}
	else if (node && IsA(node, JoinExpr))
	{
		location = exprLocation(((JoinExpr *) node)->quals);
		location = location >= 0 ? location : jointree_location(((JoinExpr *) node)->larg);
		location = location >= 0 ? location : jointree_location(((JoinExpr *) node)->rarg);
	}
	return location;
}

static bool
find_any_location(Node *node, void *location)
{
	if (node == NULL)
		return false;
	CHECK_FOR_INTERRUPTS();
	if (IsA(node, Query))
		return query_tree_walker((Query *) node, find_any_location, location, 0);
	*(int *) location = exprLocation(node);
	return *(int *) location >= 0 || expression_tree_walker(node, find_any_location, location);
}

/* A place in the text of the query or of one inside it, or -1. */
int
query_any_location(Query *query)
{
	int location = -1;

	find_any_location((Node *) query, &location);
	return location;
}

/* The block of a query that is directly inside the one being walked. */
static int
block_of(const OutlineWalk *walk, const Query *query, bool is_foreign)
{
	int location;

	if (walk->scope == NULL && query->commandType != CMD_SELECT)
		return walk->statement->outermost;
	if (is_foreign || (walk->scope && walk->scope->block == FOREIGN_BLOCK))
		return FOREIGN_BLOCK;
	location = jointree_location((Node *) query->jointree);
	if (location < 0)
		location = exprLocation((Node *) query->targetList);
	return location >= 0 ? statement_block_at(walk->statement, location) : UNKNOWN_BLOCK;
}

static bool
joins_its_items(const Query *query)
{
	List *from = query->jointree ? query->jointree->fromlist : NIL;

	return query->commandType == CMD_MERGE || list_length(from) > 1 ||
		   (from && !IsA(linitial(from), RangeTblRef));
}

static void
put_beneath(Scope *scope, const Scope *inner)
{
	scope->tags = bms_add_members(scope->tags, inner->tags);
	scope->has_joins |= inner->has_joins;
}

/* A recursive reference finds nothing, as its CTE has not been left yet. */
static void
find_cte(FromItem *item)
{
	const Scope *owner = item->scope;
	ListCell *cte;
	ListCell *scope;

	for (Index up = 0; up < item->entry->ctelevelsup; up++)
		owner = owner->parent;
	forboth(cte, owner->query->cteList, scope, owner->ctes)
	{
		if (strcmp(lfirst_node(CommonTableExpr, cte)->ctename, item->entry->ctename) != 0)
			continue;
		item->cte = lfirst(cte);
		item->behind = lfirst(scope);
		return;
	}
}

static void
add_item(OutlineWalk *walk, RangeTblEntry *entry)
{
	Outline *outline = walk->outline;
	Scope *scope = walk->scope;
	FromItem *item = palloc(sizeof(FromItem));
	Oid relid = entry->rtekind == RTE_RELATION ? entry->relid : InvalidOid;

	CHECK_FOR_INTERRUPTS();
	outline->items = lappend(outline->items, item);
	*item = (FromItem){.tag = list_length(outline->items), .entry = entry, .scope = scope};
	scope->items = lappend(scope->items, item);
	scope->tags = bms_add_member(scope->tags, item->tag);
	if (entry->rtekind != RTE_JOIN)
		entry->joinmergedcols = item->tag;

	if (entry->rtekind == RTE_SUBQUERY)
	{
		/* The entry of an inlined function keeps its call. */
		relid = expanded_view_oid(entry);
		item->behind = enter_query(walk, entry->subquery, OidIsValid(relid) || entry->functions);
	}
	else if (entry->rtekind == RTE_CTE)
		find_cte(item);

	if (item->behind)
		put_beneath(scope, item->behind);
	if (OidIsValid(relid))
		item->relation = get_rel_name(relid);
}

static bool
enter_sublinks(Node *node, void *context)
{
	OutlineWalk *walk = context;
	Scope *scope = walk->scope;
	SubLink *sublink = (SubLink *) node;
	Scope *inner;

	if (node == NULL)
		return false;
	if (!IsA(node, SubLink))
		return expression_tree_walker(node, enter_sublinks, walk);

	inner = enter_query(walk, castNode(Query, sublink->subselect), false);
	inner->sublink = sublink;
	scope->sublinks = lappend(scope->sublinks, inner);
	put_beneath(scope, inner);
	scope->has_joins = true;
	if (sublink->subLinkType == EXISTS_SUBLINK || sublink->subLinkType == ANY_SUBLINK ||
		sublink->subLinkType == ALL_SUBLINK)
		scope->is_joined = inner->is_joined = true;
	return enter_sublinks(sublink->testexpr, walk);
}

static Scope *
enter_query(OutlineWalk *walk, Query *query, bool is_foreign)
{
	Scope *scope = palloc(sizeof(Scope));
	ListCell *cell;

	check_stack_depth();
	CHECK_FOR_INTERRUPTS();
	*scope = (Scope){.query = query,
					 .parent = walk->scope,
					 .block = block_of(walk, query, is_foreign),
					 .is_joined = joins_its_items(query)};
	scope->has_joins = scope->is_joined;
	walk->outline->scopes = lappend(walk->outline->scopes, scope);
	walk->outline->has_ctes |= query->cteList != NIL;

	walk->scope = scope;
	foreach(cell, query->cteList)
	{
		Query *body = castNode(Query, lfirst_node(CommonTableExpr, cell)->ctequery);
		Scope *inner = enter_query(walk, body, false);

		scope->ctes = lappend(scope->ctes, inner);
		put_beneath(scope, inner);
	}
	foreach(cell, query->rtable)
		add_item(walk, lfirst(cell));
	if (query->hasSubLinks)
		query_tree_walker(query, enter_sublinks, walk,
						  QTW_IGNORE_RC_SUBQUERIES | QTW_IGNORE_JOINALIASES);
	walk->scope = scope->parent;
	return scope;
}

/* Tag every range table entry of the statement anew, and describe it. */
Outline *
outline_build(Query *query, const Statement *statement)
{
	OutlineWalk walk = {palloc0(sizeof(Outline)), statement, NULL};

	walk.outline->top = enter_query(&walk, query, false);
	return walk.outline;
}
