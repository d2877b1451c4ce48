/*
 * bind.c
 *	  From the names in hints to range table entries.
 *
 * Names are resolved before the planner starts, as it dissolves the blocks that
 * give them their meaning.  A comment's name is an alias of its own block; or
 * else an alias beneath that block; or else a table's name there.  A name in
 * the setting is an alias or a table's name anywhere.
 */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "miscadmin.h"

#include "hint/bind.h"
#include "hint/lexer.h"

/* Where a hint's name is looked for. */
typedef struct NameSearch
{
	Bitmapset *own;		/* the tags of its block's items */
	Bitmapset *visible; /* those, and the tags beneath */
} NameSearch;

typedef struct Binder
{
	const Statement *statement;
	Binding binding;
	NameSearch *searches; /* by block number plus one, filled in when needed */
} Binder;

typedef bool (*NameTest)(const FromItem *item, const char *name);

static bool
has_alias(const FromItem *item, const char *name)
{
	return strcmp(item->entry->eref->aliasname, name) == 0;
}

static bool
has_table_name(const FromItem *item, const char *name)
{
	return item->relation && strcmp(item->relation, name) == 0;
}

/* Citus names a shard by its table and its number. */
static bool
is_shard_of(const FromItem *item, const char *name)
{
	const char *number;

	if (item->relation == NULL || strncmp(item->relation, name, strlen(name)) != 0)
		return false;
	number = item->relation + strlen(name);
	return *number++ == '_' && *number != '\0' && number[strspn(number, "0123456789")] == '\0' &&
		   GetConfigOption("citus.version", true, false) != NULL;
}

static bool
has_any_name(const FromItem *item, const char *name)
{
	return has_alias(item, name) || has_table_name(item, name) || is_shard_of(item, name);
}

/* A view that is not being updated has become a subquery; entries for its privileges remain. */
static bool
can_be_named(const FromItem *item)
{
	const RangeTblEntry *entry = item->entry;

	if (entry->rtekind == RTE_RELATION && entry->relkind == RELKIND_VIEW)
		return item->scope->query->resultRelation != 0;
	return entry->rtekind != RTE_JOIN;
}

static List *
items_named(const Outline *outline, const Bitmapset *tags, NameTest test, const char *name)
{
	List *items = NIL;
	int tag = 0;

	CHECK_FOR_INTERRUPTS();
	while ((tag = bms_next_member(tags, tag)) >= 0)
	{
		FromItem *item = list_nth(outline->items, tag - 1);

		if (test(item, name) && can_be_named(item))
			items = lappend(items, item);
	}
	return items;
}

/* A block may give several queries, as in INSERT ... SELECT.  Returns whether one has a FROM. */
static bool
add_block(NameSearch *search, const Outline *outline, int block)
{
	bool found = false;
	ListCell *cell;

	foreach(cell, outline->scopes)
	{
		const Scope *scope = lfirst(cell);
		ListCell *item;

		if (scope->block != block)
			continue;
		found |= scope->query->commandType != CMD_INSERT;
		search->visible = bms_add_members(search->visible, scope->tags);
		foreach(item, scope->items)
			search->own = bms_add_member(search->own, ((FromItem *) lfirst(item))->tag);
	}
	return found;
}

static NameSearch
search_for(Binder *binder, const Hint *hint)
{
	const Statement *statement = binder->statement;
	const Outline *outline = binder->binding.outline;
	NameSearch *search;

	if (hint->from_setting)
		return (NameSearch){NULL, outline->top->tags};
	search = &binder->searches[hint->block - NO_BLOCK];
	if (search->visible == NULL && !add_block(search, outline, hint->block))
		add_block(search, outline, UNKNOWN_BLOCK);

	/* All of a set operation lies beneath a hint that is ahead of it. */
	if (statement_starts_with(statement, hint))
		return (NameSearch){search->own, outline->top->tags};
	return *search;
}

static List *
find_items(Binder *binder, const Hint *hint)
{
	const Outline *outline = binder->binding.outline;
	NameSearch search = search_for(binder, hint);
	List *items;

	if (hint->from_setting)
		return items_named(outline, search.visible, has_any_name, hint->name);
	items = items_named(outline, search.own, has_alias, hint->name);
	if (items == NIL)
		items = items_named(outline, search.visible, has_alias, hint->name);
	if (items == NIL)
		items = items_named(outline, bms_difference(search.visible, search.own), has_table_name,
							hint->name);
	return items;
}

/* Say why the name was not found, looking for the usual mistakes. */
static void
explain_unknown_name(Binder *binder, Hint *hint)
{
	NameSearch search = search_for(binder, hint);
	ListCell *cell;

	foreach(cell, binder->binding.outline->items)
	{
		const FromItem *item = lfirst(cell);

		if (bms_is_member(item->tag, search.own) && has_table_name(item, hint->name))
			hint_set_problem(hint, PROBLEM_BAD_NAME, "Use the alias.",
							 "\"%s\" has the alias \"%s\" here", hint->name,
							 item->entry->eref->aliasname);
		else if (item->entry->rtekind == RTE_JOIN && has_alias(item, hint->name))
			hint_set_problem(hint, PROBLEM_BAD_NAME, "Name one of the tables in it.",
							 "\"%s\" is the alias of a join", hint->name);
		else if (item->scope->block >= NO_BLOCK && has_alias(item, hint->name))
			hint_set_problem(hint, PROBLEM_BAD_NAME,
							 "Put the hint right after the SELECT whose FROM clause names it.",
							 "\"%s\" is in another query block", hint->name);
	}
	hint_set_problem(hint, PROBLEM_BAD_NAME,
					 "Name an item of this block's FROM clause, by its alias if it has one.",
					 "there is no FROM item %s in this query block", describe_name(hint->name));
}

static bool
has_name_to_bind(const Hint *hint)
{
	return hint->name && hint->problem.kind == PROBLEM_NONE;
}

static void
bind_items(Binder *binder, Hint *hint, List *items)
{
	Binding *binding = &binder->binding;
	ListCell *cell;

	foreach(cell, items)
	{
		Target *target = target_create(hint, lfirst(cell), search_for(binder, hint).visible);

		if (target && hint_wants_node(hint))
			binding->targets = lappend(binding->targets, target);
		else if (target)
			binding->stock_tags = bms_add_members(binding->stock_tags, target->tags);
	}
	if (items == NIL)
		explain_unknown_name(binder, hint);
	else
		hint->excused = !hint_wants_node(hint);
}

/* Take up a hint with a name.  The setting's are mostly for other statements, and are dropped. */
static void
bind_name(Binder *binder, Hint *hint)
{
	Binding *binding = &binder->binding;
	bool is_general = hint->from_setting && hint->query_id == 0;
	List *items;

	if (is_general && !binding->outline->top->has_joins)
		return;
	items = find_items(binder, hint);
	if (is_general && items == NIL)
		return;
	if (hint->from_setting)
	{
		hint = setting_hint_copy(hint);
		binding->hints = lappend(binding->hints, hint);
	}
	bind_items(binder, hint, items);
}

/* Take up no_skewjoin() and query(ID).  Returns whether there are names to bind. */
static bool
bind_statement_hints(Binding *binding, List *hints)
{
	bool has_names = false;
	ListCell *cell;

	foreach(cell, hints)
	{
		Hint *hint = lfirst(cell);

		has_names |= has_name_to_bind(hint);
		if (hint->name || hint->problem.kind != PROBLEM_NONE)
			continue;
		if (hint->from_setting)
		{
			hint = setting_hint_copy(hint);
			binding->hints = lappend(binding->hints, hint);
		}
		binding->wants_stock |= hint->kind == HINT_NO_SKEWJOIN;
		binding->wants_auto |= hint->kind == HINT_QUERY;
		hint->excused = true;
	}
	return has_names;
}

static void
build_outline(Binder *binder, Query *query)
{
	binder->binding.outline = outline_build(query, binder->statement);
	binder->searches = palloc0((list_length(binder->statement->blocks) + 1) * sizeof(NameSearch));
}

/* Give each hinted reference to a NOT MATERIALIZED CTE its own copy, and so its own tags. */
static void
separate_hinted_ctes(Binder *binder, Query *query, List *hints)
{
	List *items = NIL;
	ListCell *cell;

	foreach(cell, hints)
		if (has_name_to_bind(lfirst(cell)))
			items = list_concat(items, find_items(binder, lfirst(cell)));
	if (inline_shared_ctes(items))
		build_outline(binder, query);
}

/* Resolve the statement's hints and the setting's.  This tags the query, and may inline parts. */
Binding
hints_bind(Query *query, const Statement *statement, QueryIds ids, Inliner *inliner)
{
	Binder binder = {statement, {.hints = list_copy(statement->hints)}, NULL};
	Binding *binding = &binder.binding;
	List *hints = list_concat_copy(statement->hints, setting_hints_for(ids));
	ListCell *cell;

	if (!bind_statement_hints(binding, hints))
		return *binding;
	if (binding->wants_stock)
	{
		foreach(cell, binding->hints)
			((Hint *) lfirst(cell))->excused = ((Hint *) lfirst(cell))->problem.kind ==
											   PROBLEM_NONE;
		return *binding;
	}

	do
		build_outline(&binder, query);
	while (inline_functions(inliner, binding->outline));

	/* Inlining may have run a function that changed the setting. */
	hints = list_concat_copy(statement->hints, setting_hints_for(ids));
	if (binding->outline->has_ctes)
		separate_hinted_ctes(&binder, query, hints);
	foreach(cell, hints)
		if (has_name_to_bind(lfirst(cell)))
			bind_name(&binder, lfirst(cell));
	return *binding;
}
