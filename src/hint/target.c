/*
 * target.c
 *	  What a hinted FROM item may turn into.
 *
 * A view, subquery or CTE may be pulled up into its parent, whose joins then
 * refer to the tables inside it.  We cannot know whether it will be, so its
 * columns are traced down through every level, and any of those may match.
 * There may be exponentially many ways down to one column; it is visited once.
 */
#include "postgres.h"

#include "access/table.h"
#include "miscadmin.h"
#include "optimizer/optimizer.h"
#include "parser/parsetree.h"
#include "rewrite/rewriteHandler.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "compat.h"
#include "hint/lexer.h"
#include "hint/target.h"

/* The tracing of one hinted column. */
typedef struct Trace
{
	List *origins;
	List *items; /* whose "traced" is in use */
} Trace;

static void trace_column(Trace *trace, FromItem *item, AttrNumber attno);

List *
origins_add(List *origins, Origin origin)
{
	return lappend(origins, memcpy(palloc(sizeof(Origin)), &origin, sizeof(Origin)));
}

/* Is one of the origins the given member of target->columns, or with NIL, any of its columns? */
bool
target_is_read(const Target *target, const List *column, const List *origins)
{
	ListCell *origin_cell;
	ListCell *cell;

	foreach(origin_cell, origins)
	{
		const Origin *origin = lfirst(origin_cell);

		if (!bms_is_member(origin->tag, target->tags))
			continue;
		if (column == NIL)
			return true;
		foreach(cell, column)
			if (((Origin *) lfirst(cell))->tag == origin->tag &&
				((Origin *) lfirst(cell))->attno == origin->attno)
				return true;
	}
	return false;
}

static void
trace_expression(Trace *trace, const Scope *scope, Node *expression)
{
	ListCell *cell;

	foreach(cell, pull_vars_of_level(expression, 0))
	{
		const Var *var = lfirst_node(Var, cell);

		if (var->varattno > 0)
			trace_column(trace, scope_item(scope, var->varno), var->varattno);
	}
}

static void
trace_column(Trace *trace, FromItem *item, AttrNumber attno)
{
	List *expressions = item->entry->rtekind == RTE_JOIN ? item->entry->joinaliasvars :
														   grouping_expressions(item->entry);
	TargetEntry *column;

	check_stack_depth();
	CHECK_FOR_INTERRUPTS();
	if (bms_is_member(attno, item->traced))
		return;
	if (item->traced == NULL)
		trace->items = lappend(trace->items, item);
	item->traced = bms_add_member(item->traced, attno);

	if (expressions)
	{
		trace_expression(trace, item->scope, list_nth(expressions, attno - 1));
		return;
	}
	trace->origins = origins_add(trace->origins, (Origin){item->tag, attno});
	if (item->behind && item->behind->query->commandType == CMD_SELECT &&
		(column = get_tle_by_resno(item->behind->query->targetList, attno)) != NULL)
		trace_expression(trace, item->behind, (Node *) column->expr);
}

static List *
origins_of_column(FromItem *item, AttrNumber attno)
{
	Trace trace = {NIL, NIL};
	ListCell *cell;

	trace_column(&trace, item, attno);
	foreach(cell, trace.items)
	{
		bms_free(((FromItem *) lfirst(cell))->traced);
		((FromItem *) lfirst(cell))->traced = NULL;
	}
	list_free(trace.items);
	return trace.origins;
}

static AttrNumber
column_number(const RangeTblEntry *entry, const char *name)
{
	ListCell *cell;

	foreach(cell, entry->eref->colnames)
		if (name[0] != '\0' && strcmp(strVal(lfirst(cell)), name) == 0)
			return (AttrNumber) (foreach_current_index(cell) + 1);
	return InvalidAttrNumber;
}

/*
 * The table's column behind a column of a view that is being updated; 0, which
 * no key has, if it is computed.
 */
static AttrNumber
column_behind_view(Oid relid, AttrNumber attno)
{
	while (attno > 0 && get_rel_relkind(relid) == RELKIND_VIEW)
	{
		Relation view = table_open(relid, NoLock);
		Query *query = get_view_query(view);
		Var *var = (Var *) get_tle_by_resno(query->targetList, attno)->expr;

		attno = IsA(var, Var) ? var->varattno : InvalidAttrNumber;
		relid = IsA(var, Var) ? rt_fetch(var->varno, query->rtable)->relid : InvalidOid;
		table_close(view, NoLock);
	}
	return attno;
}

/* Returns NULL, having told the hint, if one of its columns does not exist. */
Target *
target_create(Hint *hint, FromItem *item, const Bitmapset *block_tags)
{
	const RangeTblEntry *named = item->entry;
	Target *target = palloc(sizeof(Target));
	ListCell *cell;

	/* A view that is being updated has been replaced by its table. */
	if (named->rtekind == RTE_RELATION && named->relkind == RELKIND_VIEW)
		item = scope_item(item->scope, item->scope->query->resultRelation);

	*target = (Target){
		.hint = hint,
		.item = item,
		.tags = bms_add_member(item->behind ? bms_copy(item->behind->tags) : NULL, item->tag),
		/* If it is joined to nothing, the hint can only mean the joins inside it. */
		.has_joins = item->behind && item->behind->has_joins && item->scope->is_joined,
		.block_tags = block_tags,
	};

	foreach(cell, hint->columns)
	{
		AttrNumber attno = column_number(named, lfirst(cell));

		if (attno == InvalidAttrNumber)
		{
			hint_set_problem(hint, PROBLEM_BAD_NAME,
							 "Name its columns that the join compares, as the query does.",
							 "there is no column %s in \"%s\"", describe_name(lfirst(cell)),
							 hint->name);
			return NULL;
		}
		if (item->entry != named && item->entry->rtekind == RTE_RELATION &&
			item->entry->relkind != RELKIND_VIEW)
			attno = column_behind_view(named->relid, attno);
		target->columns = lappend(target->columns, origins_of_column(item, attno));
	}
	return target;
}
