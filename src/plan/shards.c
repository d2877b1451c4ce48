/*
 * shards.c
 *	  Hints on joins that other servers run.
 *
 * postgres_fdw sends SQL of its own making, which has no comments.  Once the
 * plan is finished, we write each hint that fits a pushed-down join into that
 * SQL, under the names that the shard will see.  Where the join runs is still
 * the planner's choice, and a shard without the extension sees only a comment.
 *
 * This relies on two habits of postgres_fdw: the SQL comes first in
 * fdw_private, and a table's alias is "r" and its index in the range table of
 * its query level.  Other wrappers and Citus are opaque, so there a hint warns.
 */
#include "postgres.h"

#include "access/sysattr.h"
#include "catalog/pg_class.h"
#include "commands/defrem.h"
#include "foreign/foreign.h"
#include "miscadmin.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "parser/parsetree.h"
#include "utils/lsyscache.h"

#include "plan/shards.h"
#include "plan/walk.h"

/* A query level, and where its entries start in the statement's range table. */
typedef struct QueryLevel
{
	PlannerInfo *root;
	int offset;
} QueryLevel;

/* A foreign table in a pushed-down join. */
typedef struct RemoteTable
{
	PlannerInfo *root;
	RelOptInfo *rel;
	RelOptInfo *parent; /* its topmost one, or itself: the relation that the statement names */
	int tag;
} RemoteTable;

/* The statement's entries are shallow copies of each level's, so they share their names. */
static List *
locate_levels(const Planning *planning, const PlannedStmt *statement)
{
	List *levels = NIL;
	ListCell *root_cell;
	ListCell *cell;

	foreach(root_cell, planning->join_levels)
	{
		PlannerInfo *root = lfirst(root_cell);

		foreach(cell, statement->rtable)
			if (lfirst_node(RangeTblEntry, cell)->eref == planner_rt_fetch(1, root)->eref)
			{
				QueryLevel *level = palloc(sizeof(QueryLevel));

				*level = (QueryLevel){root, foreach_current_index(cell)};
				levels = lappend(levels, level);
				break;
			}
	}
	return levels;
}

static List *
remote_tables(List *levels, const ForeignScan *scan)
{
	List *tables = NIL;
	ListCell *cell;

	foreach(cell, levels)
	{
		const QueryLevel *level = lfirst(cell);
		PlannerInfo *root = level->root;
		int member = level->offset;

		while ((member = bms_next_member(scan->fs_relids, member)) >= 0 &&
			   member - level->offset < root->simple_rel_array_size)
		{
			RelOptInfo *rel = root->simple_rel_array[member - level->offset];
			RemoteTable *table;

			if (rel == NULL || !OidIsValid(rel->serverid))
				continue;
			table = palloc(sizeof(RemoteTable));
			*table = (RemoteTable){root, rel,
								   find_base_rel(root, bms_singleton_member(parent_relids(rel))),
								   entry_tag(planner_rt_fetch(rel->relid, root))};
			tables = lappend(tables, table);
		}
	}
	return tables;
}

/* Is this a value of the given relations alone?  From 16, relids include outer joins too. */
static bool
comes_from(const PlannerInfo *root, Relids relids, Relids rels)
{
	Relids tables = bms_intersect(relids, root->all_baserels);

	return !bms_is_empty(tables) && bms_is_subset(tables, rels);
}

static bool
class_reaches(const PlannerInfo *root, const EquivalenceClass *class, Relids others)
{
	ListCell *cell;

	foreach(cell, class->ec_members)
		if (comes_from(root, ((EquivalenceMember *) lfirst(cell))->em_relids, others))
			return true;
	return false;
}

/* The parent's columns that are in an equality with the other relations, as pull_varattnos() gives. */
static Bitmapset *
key_columns(const RemoteTable *table, Relids others)
{
	const PlannerInfo *root = table->root;
	const RelOptInfo *parent = table->parent;
	Bitmapset *columns = NULL;
	int index = -1;
	ListCell *cell;

	while ((index = bms_next_member(parent->eclass_indexes, index)) >= 0)
	{
		const EquivalenceClass *class = list_nth(root->eq_classes, index);

		if (class->ec_has_const || !class_reaches(root, class, others))
			continue;
		foreach(cell, class->ec_members)
			pull_varattnos((Node *) ((EquivalenceMember *) lfirst(cell))->em_expr, parent->relid,
						   &columns);
	}
	foreach(cell, parent->joininfo)
	{
		const RestrictInfo *clause = lfirst(cell);

		if (OidIsValid(clause->hashjoinoperator) &&
			comes_from(root, bms_difference(clause->clause_relids, parent->relids), others))
			pull_varattnos((Node *) clause->clause, parent->relid, &columns);
	}
	return columns;
}

/* A partition has its parent's column names, and the shard may have others. */
static char *
remote_column_name(const RemoteTable *table, AttrNumber parent_column)
{
	Oid relid = planner_rt_fetch(table->rel->relid, table->root)->relid;
	char *name = get_attname(planner_rt_fetch(table->parent->relid, table->root)->relid,
							 parent_column, false);
	ListCell *cell;

	foreach(cell, GetForeignColumnOptions(relid, get_attnum(relid, name)))
		if (strcmp(lfirst_node(DefElem, cell)->defname, "column_name") == 0)
			return defGetString(lfirst(cell));
	return name;
}

/* The shard's name for a hinted column, or NULL if that is no key of this table. */
static char *
remote_key_name(const RemoteTable *table, const Bitmapset *keys, const List *origins)
{
	ListCell *cell;

	foreach(cell, origins)
	{
		const Origin *origin = lfirst(cell);

		if (origin->tag == table->tag && origin->attno > 0 &&
			bms_is_member(origin->attno - FirstLowInvalidHeapAttributeNumber, keys))
			return remote_column_name(table, origin->attno);
	}
	return NULL;
}

/* hint_print() escapes whatever could end the comment. */
static void
append_hint(StringInfo sql, Hint hint, const RemoteTable *table)
{
	hint.name = psprintf("r%u", table->rel->relid);
	appendStringInfo(sql, " %s", hint_print(&hint));
}

/* Append the hint, if it is for a join of the table with some of the others. */
static void
pass_hint(StringInfo sql, const Target *target, const RemoteTable *table, List *tables)
{
	Hint remote = *target->hint;
	Relids others = NULL;
	Bitmapset *keys;
	ListCell *cell;

	foreach(cell, tables)
	{
		const RemoteTable *other = lfirst(cell);

		if (other != table && !(target->has_joins && bms_is_member(other->tag, target->tags)))
			others = bms_add_members(others, other->parent->relids);
	}
	if ((keys = key_columns(table, others)) == NULL)
		return;

	remote.columns = NIL;
	foreach(cell, target->columns)
	{
		remote.columns = lappend(remote.columns, remote_key_name(table, keys, lfirst(cell)));
		if (llast(remote.columns) == NULL)
			return;
	}
	append_hint(sql, remote, table);
	target->hint->satisfied = true;
}

static void
pass_hints(const Planning *planning, ForeignScan *scan, List *tables)
{
	String *stock = linitial_node(String, scan->fdw_private);
	int keyword = (int) strcspn(strVal(stock), " ");
	StringInfoData sql;
	ListCell *table_cell;
	ListCell *cell;

	initStringInfo(&sql);
	appendBinaryStringInfo(&sql, strVal(stock), keyword);
	foreach(cell, planning->targets)
		foreach(table_cell, tables)
			if (bms_is_member(((RemoteTable *) lfirst(table_cell))->tag,
							  ((Target *) lfirst(cell))->tags))
				pass_hint(&sql, lfirst(cell), lfirst(table_cell), tables);
	foreach(cell, tables)
		if (bms_is_member(((RemoteTable *) lfirst(cell))->tag, planning->stock_tags))
			append_hint(&sql, (Hint){.kind = HINT_NO_SKEWJOIN}, lfirst(cell));
	appendStringInfoString(&sql, strVal(stock) + keyword);
	linitial(scan->fdw_private) = makeString(sql.data);
}

static void
note_other_wrapper(const Planning *planning, List *tables)
{
	ListCell *table_cell;
	ListCell *cell;

	foreach(cell, planning->targets)
		foreach(table_cell, tables)
		{
			const Target *target = lfirst(cell);

			if (bms_is_member(((RemoteTable *) lfirst(table_cell))->tag, target->tags))
				hint_set_problem(target->hint, PROBLEM_CANNOT_RUN,
								 "Only postgres_fdw passes hints on.  Remove the hint, or set "
								 "skewjoin.hints on the foreign server.",
								 "the join is pushed down to a foreign server");
		}
}

static bool
uses_postgres_fdw(const ForeignScan *scan)
{
	Oid handler = GetForeignDataWrapper(GetForeignServer(scan->fs_server)->fdwid)->fdwhandler;

	return strcmp(get_func_name(handler), "postgres_fdw_handler") == 0;
}

static void
visit_plan(const Planning *planning, List *levels, Plan *plan)
{
	List *tables;
	ListCell *cell;

	check_stack_depth();
	CHECK_FOR_INTERRUPTS();
	if (!IsA(plan, ForeignScan))
	{
		foreach(cell, plan_children(plan))
			visit_plan(planning, levels, lfirst(cell));
		return;
	}

	tables = remote_tables(levels, (ForeignScan *) plan);
	if (list_length(tables) < 2)
		return;
	if (uses_postgres_fdw((ForeignScan *) plan))
		pass_hints(planning, (ForeignScan *) plan, tables);
	else
		note_other_wrapper(planning, tables);
}

static bool
is_run_by_citus(Plan *plan)
{
	ListCell *cell;

	check_stack_depth();
	if (IsA(plan, CustomScan) &&
		strncmp(((CustomScan *) plan)->methods->CustomName, "Citus ", strlen("Citus ")) == 0)
		return true;
	foreach(cell, plan_children(plan))
		if (is_run_by_citus(lfirst(cell)))
			return true;
	return false;
}

/* Citus plans the statement as if it were local, and throws that plan away with our nodes. */
static void
note_citus(const Planning *planning)
{
	ListCell *cell;

	foreach(cell, planning->targets)
	{
		Hint *hint = ((Target *) lfirst(cell))->hint;

		hint->satisfied = false;
		hint_set_problem(
			hint, PROBLEM_CANNOT_RUN,
			"Put the hint in skewjoin.hints for the workers: in a transaction, SET LOCAL "
			"citus.propagate_set_commands = local, and then SET LOCAL skewjoin.hints.",
			"Citus sends the statement to its workers without its comments");
	}
}

static bool
has_foreign_table(const PlannedStmt *statement)
{
	ListCell *cell;

	foreach(cell, statement->rtable)
		if (lfirst_node(RangeTblEntry, cell)->relkind == RELKIND_FOREIGN_TABLE)
			return true;
	return false;
}

/* Called on the finished plan, before the hints' fates are reported. */
void
shards_pass_hints(const Planning *planning, PlannedStmt *statement)
{
	List *levels;
	ListCell *cell;

	if (planning->targets == NIL && planning->stock_tags == NULL)
		return;
	if (is_run_by_citus(statement->planTree))
		note_citus(planning);
	if (!has_foreign_table(statement))
		return;

	levels = locate_levels(planning, statement);
	visit_plan(planning, levels, statement->planTree);
	foreach(cell, statement->subplans)
		if (lfirst(cell))
			visit_plan(planning, levels, lfirst(cell));
}
