/*
 * not_in.c
 *	  NOT IN as an anti join.
 *
 * Stock runs "x NOT IN (subquery)" as a hashed subplan if it expects the rows to
 * fit in memory, and otherwise reads them all again for every x.  Before
 * planning, we write it as
 *
 *		NOT EXISTS (SELECT FROM (subquery) s WHERE (x = s.y) IS NOT FALSE)
 *
 * which has the same rules for NULL and for an empty list, whatever node runs
 * it.  But only ours runs it in linear time (see NULLS_MATCH_ALL), so nothing
 * is rewritten unless the planner is sure to make an anti join of it.  The
 * conditions for that are those of pull_up_sublinks().
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/pg_class.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "parser/parse_relation.h"
#include "parser/parsetree.h"
#include "rewrite/rewriteManip.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/syscache.h"

#include "compat.h"
#include "plan/harmless.h"
#include "plan/not_in.h"

typedef struct Rewriter
{
	Planning *planning;
	Query *query;
	int depth; /* how many queries are around it */
} Rewriter;

/* The SubLink of a condition that means NOT IN, and its equality operator; or NULL. */
static SubLink *
as_not_in(Node *condition, Oid *equality)
{
	bool negated = is_notclause(condition);
	SubLink *sublink = (SubLink *) (negated ? (Node *) get_notclausearg(condition) : condition);
	OpExpr *test;

	if (!IsA(sublink, SubLink) || sublink->subLinkType != (negated ? ANY_SUBLINK : ALL_SUBLINK) ||
		!is_opclause(sublink->testexpr))
		return NULL;
	test = (OpExpr *) sublink->testexpr;
	*equality = negated ? test->opno : get_negator(test->opno);
	if (list_length(test->args) != 2 || !OidIsValid(*equality) ||
		!op_hashjoinable(*equality, exprType(linitial(test->args))))
		return NULL;
	return op_strict(*equality) && op_strict(test->opno) ? sublink : NULL;
}

static bool
reads_outer_levels(Node *node, int nlevels)
{
	for (int level = 1; level <= nlevels; level++)
		if (contain_vars_of_level(node, level))
			return true;
	return false;
}

/* Stops at an entry that no_skewjoin names, or a query that locks rows. */
static bool
must_stay_subplan(Node *node, void *planning)
{
	if (node == NULL)
		return false;
	if (IsA(node, RangeTblEntry))
		return bms_is_member(entry_tag((RangeTblEntry *) node),
							 ((Planning *) planning)->stock_tags);
	if (IsA(node, Query))
		return ((Query *) node)->rowMarks != NIL ||
			   query_tree_walker((Query *) node, must_stay_subplan, planning,
								 QTW_EXAMINE_RTES_BEFORE | QTW_IGNORE_JOINALIASES);
	return expression_tree_walker(node, must_stay_subplan, planning);
}

/* "available" are the entries that an anti join could be put above. */
static bool
can_become_join(const Rewriter *rewriter, SubLink *sublink, Relids available)
{
	Node *value = linitial(castNode(OpExpr, sublink->testexpr)->args);
	List *vars = pull_vars_of_level(value, 0);
	ListCell *cell;

	foreach(cell, vars)
	{
		int relid = lfirst_node(Var, cell)->varno;

		if (!bms_is_member(relid, available) ||
			must_stay_subplan((Node *) rt_fetch(relid, rewriter->query->rtable),
							  rewriter->planning))
			return false;
	}
	return vars != NIL && !checkExprHasSubLink(value) &&
		   !reads_outer_levels(value, rewriter->depth) &&
		   !reads_outer_levels(sublink->subselect, rewriter->depth + 1) &&
		   !contain_volatile_functions((Node *) sublink) &&
		   !must_stay_subplan(sublink->subselect, rewriter->planning);
}

/* The expression as a column of one of the query's own entries, or NULL. */
static Var *
as_column(Node *expression)
{
	Expr *value = without_relabeling((Expr *) expression);

	return IsA(value, Var) ? (Var *) value : NULL;
}

/* Is it a NOT NULL column of a plain table, which nothing in the query can set to NULL? */
static bool
is_never_null(const Query *query, Node *expression)
{
	Var *var = as_column(expression);
	RangeTblEntry *entry = var ? rt_fetch(var->varno, query->rtable) : NULL;
	Relation table;
	bool never_null;
	ListCell *cell;

	if (entry == NULL || entry->rtekind != RTE_RELATION || entry->relkind != RELKIND_RELATION ||
		var->varattno <= 0 || query->groupingSets != NIL)
		return false;
	foreach(cell, query->rtable)
		if (lfirst_node(RangeTblEntry, cell)->rtekind == RTE_JOIN &&
			lfirst_node(RangeTblEntry, cell)->jointype != JOIN_INNER)
			return false;

	table = table_open(entry->relid, NoLock);
	never_null = !table->rd_rel->relhassubclass &&
				 column_is_not_null(RelationGetDescr(table), var->varattno - 1);
	table_close(table, NoLock);
	return never_null;
}

static Node *
replace_output_param(Node *node, void *column)
{
	if (node && IsA(node, Param) && ((Param *) node)->paramkind == PARAM_SUBLINK)
		return copyObject((Node *) column);
	return expression_tree_mutator(node, replace_output_param, column);
}

/*
 * If the subquery is not pulled up, its entry is all that the join knows of it.
 * So the entry stands in for the table that the values come from, for hints.
 */
static void
inherit_tag(const Planning *planning, RangeTblEntry *entry, const Var *source)
{
	int tag = entry_tag(rt_fetch(source->varno, entry->subquery->rtable));
	ListCell *target;
	ListCell *column;
	ListCell *cell;

	entry->joinmergedcols = tag;
	foreach(target, planning->targets)
		foreach(column, ((Target *) lfirst(target))->columns)
			foreach(cell, lfirst(column))
			{
				Origin *origin = lfirst(cell);

				if (origin->tag == tag && origin->attno == source->varattno)
				{
					origin = palloc(sizeof(Origin));
					*origin = (Origin){tag, 1};
					lfirst(column) = lappend(lfirst(column), origin);
					break;
				}
			}
}

/* Should the planner be kept from pulling the subquery up? */
static bool
must_stay_whole(const Rewriter *rewriter, const Query *subquery, const Var *column)
{
	/* A recheck needs the list to be one entry; see not_in_finish(). */
	if (rewriter->query->commandType != CMD_SELECT || rewriter->query->rowMarks != NIL)
		return true;

	/* Anything but a table's column might fold to a constant, and leave the join no key. */
	return subquery->setOperations == NULL &&
		   !(column && rt_fetch(column->varno, subquery->rtable)->rtekind == RTE_RELATION);
}

static RangeTblEntry *
make_list_entry(const Rewriter *rewriter, Query *subquery)
{
	Node *output = (Node *) linitial_node(TargetEntry, subquery->targetList)->expr;
	List *vars = pull_vars_of_level(output, 0);
	RangeTblEntry *entry;

	if (subquery->limitOffset == NULL && must_stay_whole(rewriter, subquery, as_column(output)))
		subquery->limitOffset = (Node *) makeConst(INT8OID, -1, InvalidOid, sizeof(int64),
												   Int64GetDatum(0), false, true);

	/* References to CTEs are now one level further from them. */
	IncrementVarSublevelsUp((Node *) subquery, 1, 1);
	entry = addRangeTableEntryForSubquery(make_parsestate(NULL), subquery,
										  makeAlias(NOT_IN_ALIAS, NIL), false, false)
				->p_rte;
	if (vars != NIL)
		inherit_tag(rewriter->planning, entry, linitial(vars));
	return entry;
}

static Node *
make_not_exists(const Rewriter *rewriter, SubLink *sublink, Oid equality)
{
	Query *subquery = castNode(Query, sublink->subselect);
	TargetEntry *output = linitial_node(TargetEntry, subquery->targetList);
	OpExpr *test = castNode(OpExpr, sublink->testexpr);
	bool has_nulls = !is_never_null(rewriter->query, linitial(test->args)) ||
					 !is_never_null(subquery, (Node *) output->expr);
	Query *exists = makeNode(Query);
	RangeTblRef *from = makeNode(RangeTblRef);
	Expr *not_false = make_boolean_test((Expr *) test, IS_NOT_FALSE);

	IncrementVarSublevelsUp((Node *) test, 1, 0);
	lsecond(test->args) = replace_output_param(lsecond(test->args),
											   makeVarFromTargetEntry(1, output));
	test->opno = equality;
	test->opfuncid = get_opcode(equality);

	from->rtindex = 1;
	exists->commandType = CMD_SELECT;
	exists->canSetTag = true;
	exists->rtable = list_make1(make_list_entry(rewriter, subquery));
	exists->jointree = makeFromExpr(list_make1(from),
									has_nulls ? (Node *) not_false : (Node *) test);

	sublink->subLinkType = EXISTS_SUBLINK;
	sublink->testexpr = NULL;
	sublink->operName = NIL;
	sublink->subselect = (Node *) exists;
	return (Node *) make_notclause((Expr *) sublink);
}

static Node *
rewrite_condition(const Rewriter *rewriter, Node *condition, Relids available)
{
	SubLink *sublink;
	Oid equality;
	ListCell *cell;

	check_stack_depth();
	if (is_andclause(condition))
		foreach(cell, ((BoolExpr *) condition)->args)
			lfirst(cell) = rewrite_condition(rewriter, lfirst(cell), available);
	else if (condition && (sublink = as_not_in(condition, &equality)) != NULL &&
			 can_become_join(rewriter, sublink, available))
	{
		rewriter->planning->changed = true;
		return make_not_exists(rewriter, sublink, equality);
	}
	return condition;
}

/* Rewrite the conditions in a part of FROM, and return its entries. */
static Relids
rewrite_jointree(const Rewriter *rewriter, Node *node)
{
	Relids relids = NULL;
	ListCell *cell;

	check_stack_depth();
	if (IsA(node, FromExpr))
	{
		FromExpr *from = (FromExpr *) node;

		foreach(cell, from->fromlist)
			relids = bms_join(relids, rewrite_jointree(rewriter, lfirst(cell)));
		from->quals = rewrite_condition(rewriter, from->quals, relids);
		return relids;
	}
	if (IsA(node, JoinExpr))
	{
		JoinExpr *join = (JoinExpr *) node;
		Relids left = rewrite_jointree(rewriter, join->larg);
		Relids right = rewrite_jointree(rewriter, join->rarg);

		/* ON may remove rows only from an input that the join does not preserve. */
		if (join->jointype == JOIN_INNER || join->jointype == JOIN_RIGHT)
			relids = bms_add_members(relids, left);
		if (join->jointype == JOIN_INNER || join->jointype == JOIN_LEFT)
			relids = bms_add_members(relids, right);
		join->quals = rewrite_condition(rewriter, join->quals, relids);
		return bms_add_member(bms_join(left, right), join->rtindex);
	}
	return bms_make_singleton(castNode(RangeTblRef, node)->rtindex);
}

static bool
is_indexed(Oid relid, AttrNumber attno)
{
	Relation table = table_open(relid, NoLock);
	bool found = false;
	ListCell *cell;

	foreach(cell, RelationGetIndexList(table))
	{
		HeapTuple tuple = SearchSysCache1(INDEXRELID, ObjectIdGetDatum(lfirst_oid(cell)));
		Form_pg_index index;

		/* It may have just been dropped concurrently. */
		if (!HeapTupleIsValid(tuple))
			continue;
		index = (Form_pg_index) GETSTRUCT(tuple);
		for (int k = 0; k < index->indnkeyatts; k++)
			found |= index->indkey.values[k] == attno;
		ReleaseSysCache(tuple);
	}
	table_close(table, NoLock);
	return found;
}

/*
 * Could an index give the order for a LIMIT?  A subplan keeps that order and stops
 * early, where our join would have to read and sort all the rows.
 */
static bool
may_page_by_index(const Query *query)
{
	const RangeTblEntry *entry;
	Var *first;

	if (query->limitCount == NULL || query->sortClause == NIL || query->hasAggs ||
		query->groupClause != NIL)
		return false;
	first = as_column(get_sortgroupclause_expr(linitial(query->sortClause), query->targetList));
	if (first == NULL || first->varlevelsup > 0)
		return false;
	entry = rt_fetch(first->varno, query->rtable);
	return entry->rtekind == RTE_RELATION && is_indexed(entry->relid, first->varattno);
}

static bool
may_rewrite(const Planning *planning, const Query *query)
{
	/* MERGE's own join is not in its join tree yet. */
	if (!query->hasSubLinks || query->jointree == NULL || query->commandType == CMD_MERGE)
		return false;
	return planning->targets != NIL || planning->mode == MODE_FORCE || !may_page_by_index(query);
}

static bool
rewrite_queries(Node *node, void *context)
{
	const Rewriter *outer = context;
	Rewriter rewriter = {outer->planning, (Query *) node, outer->depth + 1};

	if (node == NULL)
		return false;
	if (!IsA(node, Query))
		return expression_tree_walker(node, rewrite_queries, context);
	query_tree_walker(rewriter.query, rewrite_queries, &rewriter, QTW_IGNORE_JOINALIASES);
	if (may_rewrite(rewriter.planning, rewriter.query))
		rewrite_jointree(&rewriter, (Node *) rewriter.query->jointree);
	return false;
}

void
not_in_rewrite(Planning *planning, Query *query)
{
	Rewriter top = {planning, NULL, -1};

	rewrite_queries((Node *) query, &top);
}
