/*
 * diagnose.c
 *	  Why a hint met no join that could tell it its problem.
 *
 * Either its item is joined to nothing, or the join is gone, or the user takes
 * a subquery for a join and the planner does not.  That shows in the statement
 * as it was before planning.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/lsyscache.h"

#include "hint/bind.h"

/* Where a subquery stands.  Only one that is a whole condition can be a join. */
typedef enum Position
{
	POSITION_CONDITION,
	POSITION_UNDER_OR,
	POSITION_IN_EXPRESSION,
	POSITION_SELECT_LIST
} Position;

typedef struct Diagnosis
{
	List *targets; /* of the hints that lack a better explanation */
	const Scope *scope;
	Position position;
} Diagnosis;

static const char *const positions[] = {
	[POSITION_UNDER_OR] = "under OR",
	[POSITION_IN_EXPRESSION] = "inside an expression",
	[POSITION_SELECT_LIST] = "in the select list",
};

static const char *const rewrites[] = {
	[POSITION_UNDER_OR] = "Write a query for each arm of the OR, and combine them with UNION.",
	[POSITION_IN_EXPRESSION] =
		"Make it a condition of WHERE or ON by itself, or use a LEFT JOIN to its distinct values.",
	[POSITION_SELECT_LIST] = "Use a LEFT JOIN to the subquery's distinct values.",
};

static const Scope *
scope_of_sublink(const Scope *scope, const SubLink *sublink)
{
	ListCell *cell;

	foreach(cell, scope->sublinks)
		if (((Scope *) lfirst(cell))->sublink == sublink)
			return lfirst(cell);
	pg_unreachable();
}

/* The tags of the subquery's items, and of those that it is compared or correlated with. */
static Bitmapset *
tags_of_sublink(const Scope *scope, SubLink *sublink)
{
	Bitmapset *tags = bms_copy(scope_of_sublink(scope, sublink)->tags);
	ListCell *cell;

	foreach(cell, pull_vars_of_level((Node *) sublink, 0))
	{
		const FromItem *item = scope_item(scope, lfirst_node(Var, cell)->varno);

		tags = bms_add_member(tags, item->tag);
		if (item->behind)
			tags = bms_add_members(tags, item->behind->tags);
	}
	return tags;
}

static bool
can_be_hashed(Node *test)
{
	return is_opclause(test) && list_length(((OpExpr *) test)->args) == 2 &&
		   op_hashjoinable(((OpExpr *) test)->opno, exprType(get_leftop(test)));
}

/* Why a NOT IN that is a whole condition may not have become an anti join; or NULL. */
static const char *
obstacle_of_not_in(SubLink *sublink)
{
	if (IsA(sublink->testexpr, BoolExpr))
		return "on several columns";
	if (contain_volatile_functions((Node *) sublink))
		return "with a volatile function";
	if (contain_vars_of_level(sublink->subselect, 1))
		return "with a correlated subquery";
	if (sublink->subLinkType == ANY_SUBLINK && !can_be_hashed(sublink->testexpr))
		return "on a type that cannot be hashed";
	return NULL;
}

static void
blame_sublink(Hint *hint, SubLink *sublink, bool negated, Position position)
{
	bool is_exists = sublink->subLinkType == EXISTS_SUBLINK;
	const char *obstacle;

	if (hint->problem.kind >= PROBLEM_SUBQUERY)
		return;
	if (position != POSITION_CONDITION)
		hint_set_problem(hint, PROBLEM_SUBQUERY, rewrites[position], "%s%s %s cannot be %s join",
						 negated ? "NOT " : "", is_exists ? "EXISTS" : "IN", positions[position],
						 negated ? "an anti" : "a semi");
	else if (negated && !is_exists && (obstacle = obstacle_of_not_in(sublink)) != NULL)
		hint_set_problem(hint, PROBLEM_SUBQUERY,
						 "Write NOT EXISTS, which means the same if no value is NULL.",
						 "NOT IN %s cannot be an anti join", obstacle);
}

static void
diagnose_sublink(const Diagnosis *diagnosis, SubLink *sublink, bool negated)
{
	Bitmapset *tags;
	ListCell *cell;

	if (sublink->subLinkType == ALL_SUBLINK && strcmp(strVal(llast(sublink->operName)), "<>") == 0)
		negated = !negated;
	else if (sublink->subLinkType != EXISTS_SUBLINK && sublink->subLinkType != ANY_SUBLINK)
		return;
	tags = tags_of_sublink(diagnosis->scope, sublink);
	foreach(cell, diagnosis->targets)
		if (bms_is_member(((Target *) lfirst(cell))->item->tag, tags))
			blame_sublink(((Target *) lfirst(cell))->hint, sublink, negated, diagnosis->position);
	bms_free(tags);
}

/* Walks one query's expressions, and not its subqueries'. */
static bool
diagnose_expression(Node *node, void *context)
{
	Diagnosis inside = *(Diagnosis *) context;
	Node *operand = is_notclause(node) ? (Node *) get_notclausearg(node) : node;

	if (node == NULL)
		return false;
	CHECK_FOR_INTERRUPTS();
	if (IsA(operand, SubLink))
	{
		diagnose_sublink(context, (SubLink *) operand, operand != node);
		return false;
	}
	if (inside.position == POSITION_CONDITION && is_orclause(node))
		inside.position = POSITION_UNDER_OR;
	else if (inside.position == POSITION_CONDITION && !is_andclause(node) && !IsA(node, List) &&
			 !IsA(node, FromExpr) && !IsA(node, JoinExpr))
		inside.position = POSITION_IN_EXPRESSION;
	return expression_tree_walker(node, diagnose_expression, &inside);
}

static void
diagnose_scope(List *targets, const Scope *scope)
{
	Diagnosis conditions = {targets, scope, POSITION_CONDITION};
	Diagnosis results = {targets, scope, POSITION_SELECT_LIST};

	diagnose_expression((Node *) scope->query->jointree, &conditions);
	diagnose_expression((Node *) scope->query->targetList, &results);
}

static void
blame_absent_join(const Target *target)
{
	const FromItem *item = target->item;

	if (item->scope->is_joined || (item->behind && item->behind->has_joins))
		hint_set_problem(
			target->hint, PROBLEM_NO_JOIN,
			"Remove the hint, or see in EXPLAIN whether the join was removed, proved empty or left a subquery.",
			"the plan has no join with \"%s\"", target->hint->name);
	else
		hint_set_problem(
			target->hint, PROBLEM_NO_JOIN,
			"Remove the hint, or name the subquery or view around it if that is what is joined.",
			"\"%s\" is joined to nothing", target->hint->name);
}

/*
 * Give a problem to each hint that came to nothing.  If the statement has subqueries,
 * the planner must have worked on a copy.
 */
void
binding_diagnose(const Binding *binding)
{
	List *targets = NIL;
	ListCell *cell;

	foreach(cell, binding->targets)
	{
		Target *target = lfirst(cell);

		target->hint->excused |= bms_is_member(target->item->tag, binding->stock_tags);
		if (hint_is_unused(target->hint) && target->hint->problem.kind < PROBLEM_NOT_A_KEY)
			targets = lappend(targets, target);
	}
	foreach(cell, targets ? binding->outline->scopes : NIL)
		if (((Scope *) lfirst(cell))->sublinks)
			diagnose_scope(targets, lfirst(cell));
	foreach(cell, targets)
		blame_absent_join(lfirst(cell));
}
