/*
 * fit.c
 *	  Whether a skewjoin hint fits a join's keys, and if not, why.
 *
 * The join is described once, as the equalities between its inputs: the keys,
 * and those that the user may take for keys but that cannot be.  Each hint is
 * then compared with that list, which takes no memory.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parsetree.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "plan/fit.h"

typedef struct Equality
{
	ProblemKind obstacle;	   /* PROBLEM_NONE for a key */
	int key;				   /* its number, or PINNED_COLUMN */
	List *origins[NUM_INPUTS]; /* the columns that each side reads */
	Oid types[NUM_INPUTS];	   /* for PROBLEM_UNHASHABLE_KEY */
} Equality;

/* A partition's column stands for its parent's. */
static Origin
origin_of(const PlannerInfo *root, const Var *var)
{
	int relid = var->varno;
	AttrNumber attno = var->varattno;
	AppendRelInfo *parent;

	while (root->append_rel_array && (parent = root->append_rel_array[relid]) != NULL)
	{
		if (attno > 0 && attno <= parent->num_child_cols)
			attno = parent->parent_colnos[attno - 1];
		relid = (int) parent->parent_relid;
	}
	return (Origin){entry_tag(planner_rt_fetch(relid, root)), attno};
}

static List *
add_origins(List *origins, const Split *split, Expr *expression)
{
	int flags = PVC_RECURSE_PLACEHOLDERS | PVC_RECURSE_AGGREGATES | PVC_RECURSE_WINDOWFUNCS;
	ListCell *cell;

	foreach(cell, pull_var_clause((Node *) expression, flags))
		origins = origins_add(origins, origin_of(split->root, lfirst_node(Var, cell)));
	return origins;
}

static List *
origins_in_class(const Split *split, const EquivalenceClass *class, JoinInput input)
{
	List *origins = NIL;
	ListCell *cell;

	while (class->ec_merged)
		class = class->ec_merged;
	foreach(cell, class->ec_members)
	{
		EquivalenceMember *member = lfirst(cell);

		if (!member->em_is_child &&
			bms_is_subset(member->em_relids, parent_relids(split->inputs[input])))
			origins = add_origins(origins, split, member->em_expr);
	}
	return origins;
}

static List *
add_equality(List *equalities, ProblemKind obstacle, int key, List *outer, List *inner)
{
	Equality *equality = palloc(sizeof(Equality));

	*equality = (Equality){.obstacle = obstacle, .key = key, .origins = {outer, inner}};
	return lappend(equalities, equality);
}

/* Of columns that are known to be equal, the planner compares only one.  It comes first. */
static List *
key_equalities(const Split *split)
{
	List *written = NIL;
	List *implied = NIL;
	ListCell *cell;

	foreach(cell, split->keys)
	{
		const JoinKey *key = lfirst(cell);
		List *origins[NUM_INPUTS];

		written = add_equality(written, PROBLEM_NONE, foreach_current_index(cell),
							   add_origins(NIL, split, key->value[INPUT_OUTER]),
							   add_origins(NIL, split, key->value[INPUT_INNER]));
		if (key->clause->left_ec == NULL || key->clause->right_ec == NULL)
			continue;
		origins[key->left] = origins_in_class(split, key->clause->left_ec, key->left);
		origins[!key->left] = origins_in_class(split, key->clause->right_ec, !key->left);
		implied = add_equality(implied, PROBLEM_NONE, foreach_current_index(cell),
							   origins[INPUT_OUTER], origins[INPUT_INNER]);
	}
	return list_concat(written, implied);
}

/* The constant to which the class fixes a column of the input, or NULL. */
static Expr *
constant_for(const EquivalenceClass *class, const RelOptInfo *input)
{
	ListCell *cell;

	if (!class->ec_has_const || !bms_overlap(class->ec_relids, parent_relids(input)))
		return NULL;
	foreach(cell, class->ec_members)
		if (((EquivalenceMember *) lfirst(cell))->em_is_const)
			return ((EquivalenceMember *) lfirst(cell))->em_expr;
	return NULL;
}

/*
 * Given a.k = b.k AND a.k = 1, the planner filters both sides and drops the
 * key.  Across an outer join, each side is in a class of its own.
 */
static List *
add_pinned_equalities(List *equalities, const Split *split)
{
	ListCell *outer;
	ListCell *inner;

	foreach(outer, split->root->eq_classes)
	{
		Expr *constant = constant_for(lfirst(outer), split->inputs[INPUT_OUTER]);

		CHECK_FOR_INTERRUPTS();
		foreach(inner, constant ? split->root->eq_classes : NIL)
			if (equal(constant_for(lfirst(inner), split->inputs[INPUT_INNER]), constant))
				equalities = add_equality(equalities, PROBLEM_CONSTANT_KEY, PINNED_COLUMN,
										  origins_in_class(split, lfirst(outer), INPUT_OUTER),
										  origins_in_class(split, lfirst(inner), INPUT_INNER));
	}
	return equalities;
}

/* The "=" that the clause is, or has inside IS NOT DISTINCT FROM; or NULL. */
static OpExpr *
equals_sign_of(Node *clause)
{
	if (is_notclause(clause) && IsA(get_notclausearg(clause), DistinctExpr))
		return (OpExpr *) get_notclausearg(clause);
	if (is_opclause(clause) && list_length(((OpExpr *) clause)->args) == 2 &&
		strcmp(get_opname(((OpExpr *) clause)->opno), "=") == 0)
		return (OpExpr *) clause;
	return NULL;
}

static List *
add_refused_equality(List *equalities, const Split *split, OpExpr *sign, bool under_or)
{
	JoinInput left = is_computed_from(split, linitial(sign->args), INPUT_OUTER) ? INPUT_OUTER :
																				  INPUT_INNER;
	Node *outer = list_nth(sign->args, left);
	Node *inner = list_nth(sign->args, !left);
	ProblemKind obstacle = PROBLEM_UNHASHABLE_KEY;
	Equality *equality;

	if (!is_computed_from(split, outer, INPUT_OUTER) ||
		!is_computed_from(split, inner, INPUT_INNER))
		return equalities;
	if (contain_volatile_functions((Node *) sign))
		obstacle = PROBLEM_VOLATILE_KEY;
	else if (under_or)
		obstacle = PROBLEM_UNDER_OR;

	equalities = add_equality(equalities, obstacle, 0, add_origins(NIL, split, (Expr *) outer),
							  add_origins(NIL, split, (Expr *) inner));
	equality = llast(equalities);
	equality->types[INPUT_OUTER] = exprType(outer);
	equality->types[INPUT_INNER] = exprType(inner);
	return equalities;
}

/* Add the equalities in a clause that is not a key. */
static List *
add_refused_equalities(List *equalities, const Split *split, Node *clause, bool under_or)
{
	OpExpr *sign = equals_sign_of(clause);
	ListCell *cell;

	check_stack_depth();
	CHECK_FOR_INTERRUPTS();
	if (sign)
		return add_refused_equality(equalities, split, sign, under_or);
	if (is_andclause(clause) || is_orclause(clause))
		foreach(cell, ((BoolExpr *) clause)->args)
			equalities = add_refused_equalities(equalities, split, lfirst(cell),
												under_or || is_orclause(clause));
	return equalities;
}

/* Describe the join to skewjoin_fits().  The keys come first. */
List *
split_equalities(const Split *split)
{
	List *equalities = add_pinned_equalities(key_equalities(split), split);
	ListCell *cell;

	foreach(cell, split->filter)
		equalities = add_refused_equalities(equalities, split,
											(Node *) lfirst_node(RestrictInfo, cell)->clause,
											false);
	return equalities;
}

static bool
origins_are_among(const List *origins, const Bitmapset *tags)
{
	ListCell *cell;

	foreach(cell, origins)
		if (!bms_is_member(((Origin *) lfirst(cell))->tag, tags))
			return false;
	return true;
}

/* Are both sides of some key in or beneath the block? */
bool
block_wrote_join(List *equalities, const Bitmapset *block_tags)
{
	ListCell *cell;

	foreach(cell, equalities)
	{
		const Equality *equality = lfirst(cell);

		if (equality->obstacle == PROBLEM_NONE &&
			origins_are_among(equality->origins[INPUT_OUTER], block_tags) &&
			origins_are_among(equality->origins[INPUT_INNER], block_tags))
			return true;
	}
	return false;
}

/* The first equality whose side for the input reads the column, or with NIL, the target. */
static const Equality *
equality_on(List *equalities, JoinInput input, const Target *target, List *column)
{
	ListCell *cell;

	foreach(cell, equalities)
	{
		const Equality *equality = lfirst(cell);

		/* A join inside the hinted view is not one with it. */
		if (target_is_read(target, column, equality->origins[input]) &&
			!(target->has_joins && origins_are_among(equality->origins[!input], target->tags)))
			return equality;
	}
	return NULL;
}

/* A pinned column may be hinted, so long as the join has a key left. */
static bool
serves_as_key(const Split *split, const Equality *equality)
{
	return equality && (equality->obstacle == PROBLEM_NONE ||
						(equality->obstacle == PROBLEM_CONSTANT_KEY && split->keys != NIL));
}

static void
blame_unhashable_key(Hint *hint, const Equality *equality)
{
	Oid outer = equality->types[INPUT_OUTER];
	Oid inner = equality->types[INPUT_INNER];

	if (outer == inner)
		hint_set_problem(hint, PROBLEM_UNHASHABLE_KEY,
						 "Cast both sides to a type that can be, such as numeric or text.",
						 "the key of \"%s\" has type %s, which cannot be hashed", hint->name,
						 format_type_be(outer));
	else
		hint_set_problem(hint, PROBLEM_UNHASHABLE_KEY, "Cast one side to the other's type.",
						 "the key of \"%s\" compares types %s and %s, which cannot be hashed alike",
						 hint->name, format_type_be(Min(outer, inner)),
						 format_type_be(Max(outer, inner)));
}

static void
blame_equality(Hint *hint, const Equality *equality)
{
	if (equality->obstacle <= hint->problem.kind)
		return;
	if (equality->obstacle == PROBLEM_CONSTANT_KEY)
		hint_set_problem(
			hint, PROBLEM_CONSTANT_KEY,
			"Remove the hint: all rows of both sides match.  To keep the key, write k BETWEEN c AND c for k = c.",
			"the key of \"%s\" is fixed to a constant, so the planner filters each side instead",
			hint->name);
	else if (equality->obstacle == PROBLEM_UNDER_OR)
		hint_set_problem(hint, PROBLEM_UNDER_OR,
						 "Write a join for each arm of the OR, and combine them with UNION.",
						 "the equality on \"%s\" is under OR", hint->name);
	else if (equality->obstacle == PROBLEM_VOLATILE_KEY)
		hint_set_problem(
			hint, PROBLEM_VOLATILE_KEY,
			"Join on the column itself: NULL and hot keys need no salt here.  Or compute the key in a subquery.",
			"the key of \"%s\" is volatile", hint->name);
	else
		blame_unhashable_key(hint, equality);
}

/* Tell the hint why its column, counted from 0, or with -1 its table, has no key here. */
static void
blame(const Split *split, Hint *hint, const Equality *equality, int column)
{
	if (equality)
		blame_equality(hint, equality);
	else if (column < 0 || split->keys == NIL)
		hint_set_problem(hint, PROBLEM_NO_EQUALITY, "The join needs a condition a.x = b.y.",
						 "no join has an equality on a column of \"%s\"", hint->name);
	else
		hint_set_problem(hint, PROBLEM_NOT_A_KEY,
						 "Name only columns that one join compares with =, or none.",
						 "column \"%s\" of \"%s\" is not among the keys of a join%s",
						 (char *) list_nth(hint->columns, column), hint->name,
						 list_length(hint->columns) > 1 ? " on the hinted columns" : "");
}

/*
 * The target is in the input.  If its hint fits, return true and the key of
 * each hinted column.  If not, tell the hint why, in case it fits nowhere.
 */
bool
skewjoin_fits(const Split *split, List *equalities, JoinInput input, const Target *target,
			  List **keys)
{
	int column = target->columns ? 0 : -1;

	*keys = NIL;
	do
	{
		const Equality *equality = equality_on(equalities, input, target,
											   column < 0 ? NIL :
															list_nth(target->columns, column));

		if (!serves_as_key(split, equality))
		{
			blame(split, target->hint, equality, column);
			list_free(*keys);
			return false;
		}
		if (column >= 0)
			*keys = lappend_int(*keys, equality->key);
	} while (++column < list_length(target->columns));
	return true;
}
