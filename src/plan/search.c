/*
 * search.c
 *	  Choosing the inequalities by which a join searches its hot keys' rows.
 *
 * A term is an inequality between a value of each input that some clause of the
 * filter implies, except perhaps in rows that are exempt from it: those with an
 * open-ended range, say.  The inputs compute the values and the exemptions as
 * further columns, as they do keys.  The clauses all stay in the filter.
 *
 * Either input may turn out to be the held one, so the choice favours neither.
 * See join/search.c for what is done with it.
 */
#include "postgres.h"

#include "access/nbtree.h"
#include "access/transam.h"
#include "catalog/pg_operator.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "optimizer/tlist.h"
#include "utils/fmgroids.h"
#include "utils/fmgrprotos.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "plan/harmless.h"
#include "plan/search.h"

/* Each pair of them is weighed. */
#define MAX_TERMS_WEIGHED 16

/* One side of an inequality. */
typedef struct Operand
{
	Expr *value;
	Expr *exempt; /* or NULL */
	bool null_is_exempt;
	Oid type; /* as its btree family knows it */
} Operand;

typedef struct Term
{
	PlannedTerm planned;
	Operand operands[NUM_INPUTS];
	Expr *clause;
} Term;

/* The terms found so far, and the clause that is being read. */
typedef struct Finder
{
	const Split *split;
	List *terms;
	Expr *clause;
	Expr *exempt[NUM_INPUTS]; /* by its other arms, if it is an OR */
} Finder;

static Expr *
either(Expr *a, Expr *b)
{
	if (a == NULL || b == NULL)
		return a ? a : b;
	return make_orclause(list_make2(a, b));
}

/* Sorting containers raises an error if their elements have no order. */
static bool
can_be_sorted(const Operand *operand, Oid collation)
{
	Oid type = exprType((Node *) operand->value);

	return operand->type != RECORDOID && (OidIsValid(collation) || !type_is_collatable(type)) &&
		   OidIsValid(lookup_type_cache(type, TYPECACHE_CMP_PROC)->cmp_proc);
}

/* Put the operand in a form that its input can compute for every row. */
static bool
adopt_operand(const Finder *finder, Operand *operand, JoinInput input, Oid collation)
{
	Harmless harmless;
	Expr *value = without_relabeling(operand->value);

	if (!is_computed_from(finder->split, (Node *) value, input) || !make_harmless(value, &harmless))
		return false;
	if (exprType((Node *) harmless.value) != exprType((Node *) value))
		operand->type = exprType((Node *) harmless.value);
	operand->value = harmless.value;

	/* The operand's own exemption may be computed like the value, so it comes after the guard. */
	if (operand->null_is_exempt)
		operand->exempt = make_null_test(harmless.value, IS_NULL);
	else
		operand->exempt = either(harmless.unknown, operand->exempt);
	operand->exempt = either(operand->exempt, finder->exempt[input]);
	return can_be_sorted(operand, collation);
}

static void
add_term(Finder *finder, Operand left, Inequality inequality, Operand right, Oid family,
		 Oid collation)
{
	JoinInput first = is_computed_from(finder->split, (Node *) left.value, INPUT_OUTER) ?
						  INPUT_OUTER :
						  INPUT_INNER;
	Term term = {.planned = {.inequality = inequality, .left = first, .collation = collation},
				 .clause = finder->clause};

	term.operands[first] = left;
	term.operands[!first] = right;
	for (JoinInput i = INPUT_OUTER; i < NUM_INPUTS; i++)
		if (!adopt_operand(finder, &term.operands[i], i, collation))
			return;

	for (JoinInput i = INPUT_OUTER; i < NUM_INPUTS; i++)
	{
		Oid type = term.operands[i].type;

		term.planned.less[i] = get_opfamily_member(family, type, type, BTLessStrategyNumber);
		term.planned.compare[i] = get_opfamily_proc(family, type, term.operands[!i].type,
													BTORDER_PROC);
		if (!OidIsValid(term.planned.less[i]) || !OidIsValid(term.planned.compare[i]))
			return;
	}
	finder->terms = lappend(finder->terms, memcpy(palloc(sizeof(Term)), &term, sizeof(Term)));
}

static void
find_in_comparison(Finder *finder, const OpExpr *op)
{
	Operand a = {.value = linitial(op->args)};
	Operand b = {.value = lsecond(op->args)};
	Oid family;

	op_input_types(op->opno, &a.type, &b.type);
	family = lookup_type_cache(a.type, TYPECACHE_BTREE_OPFAMILY)->btree_opf;
	switch (get_op_opfamily_strategy(op->opno, family))
	{
		case BTLessStrategyNumber:
			add_term(finder, a, INEQUALITY_LESS, b, family, op->inputcollid);
			break;
		case BTLessEqualStrategyNumber:
			add_term(finder, a, INEQUALITY_LESS_OR_EQUAL, b, family, op->inputcollid);
			break;
		case BTGreaterStrategyNumber:
			add_term(finder, b, INEQUALITY_LESS, a, family, op->inputcollid);
			break;
		case BTGreaterEqualStrategyNumber:
			add_term(finder, b, INEQUALITY_LESS_OR_EQUAL, a, family, op->inputcollid);
			break;
		default:
			if (get_op_opfamily_strategy(get_negator(op->opno), family) == BTEqualStrategyNumber)
				add_term(finder, a, INEQUALITY_DIFFERENT, b, family, op->inputcollid);
	}
}

/* A range type of the user's may round the bounds that it is given. */
static bool
is_range_constructor(const Expr *range)
{
	FmgrInfo function;

	if (!IsA(range, FuncExpr) || ((const FuncExpr *) range)->funcid >= FirstGenbkiObjectId)
		return false;
	fmgr_info(((const FuncExpr *) range)->funcid, &function);
	return function.fn_addr == range_constructor2 || function.fn_addr == range_constructor3;
}

static Expr *
call_on_range(Oid function, Oid result_type, Oid collation, Expr *range)
{
	return (Expr *) makeFuncExpr(function, result_type, list_make1(range), collation, InvalidOid,
								 COERCE_EXPLICIT_CALL);
}

/* A bound of a range, or the element itself.  An empty range's are NULL, and not exempt. */
static Operand
bound_of(Expr *value, bool is_range, bool upper, const TypeCacheEntry *range_type)
{
	Operand bound = {.value = value, .type = range_type->rngelemtype->btree_opintype};

	if (is_range && is_range_constructor(value))
	{
		bound.value = list_nth(castNode(FuncExpr, value)->args, upper);
		bound.null_is_exempt = true;
	}
	else if (is_range)
	{
		bound.value = call_on_range(upper ? F_UPPER_ANYRANGE : F_LOWER_ANYRANGE,
									range_type->rngelemtype->type_id, range_type->rng_collation,
									value);
		bound.exempt = call_on_range(upper ? F_UPPER_INF_ANYRANGE : F_LOWER_INF_ANYRANGE, BOOLOID,
									 InvalidOid, value);
	}
	return bound;
}

/* If the two have a point in common, neither starts after the other has ended. */
static void
find_in_overlap(Finder *finder, Expr *range, Expr *other, bool other_is_range)
{
	TypeCacheEntry *type = lookup_type_cache(getBaseType(exprType((Node *) range)),
											 TYPECACHE_RANGE_INFO);
	TypeCacheEntry *element = lookup_type_cache(type->rngelemtype->type_id,
												TYPECACHE_BTREE_OPFAMILY | TYPECACHE_CMP_PROC);

	if (element->cmp_proc != type->rng_cmp_proc_finfo.fn_oid)
		return;
	add_term(finder, bound_of(range, true, false, type), INEQUALITY_LESS_OR_EQUAL,
			 bound_of(other, other_is_range, true, type), element->btree_opf, type->rng_collation);
	add_term(finder, bound_of(other, other_is_range, false, type), INEQUALITY_LESS_OR_EQUAL,
			 bound_of(range, true, true, type), element->btree_opf, type->rng_collation);
}

static void
find_in_operator(Finder *finder, const OpExpr *op)
{
	if (list_length(op->args) != 2 || !op_strict(op->opno))
		return;
	if (op->opno == OID_RANGE_CONTAINS_ELEM_OP || op->opno == OID_RANGE_OVERLAP_OP)
		find_in_overlap(finder, linitial(op->args), lsecond(op->args),
						op->opno == OID_RANGE_OVERLAP_OP);
	else if (op->opno == OID_RANGE_ELEM_CONTAINED_OP)
		find_in_overlap(finder, lsecond(op->args), linitial(op->args), false);
	else
		find_in_comparison(finder, op);
}

/* If the arm of an OR is about one input, let it exempt the rows in which it is true. */
static bool
adopt_as_exemption(Finder *finder, Expr *arm)
{
	Harmless harmless;

	for (JoinInput i = INPUT_OUTER; i < NUM_INPUTS; i++)
		if (is_computed_from(finder->split, (Node *) arm, i) && make_harmless(arm, &harmless))
		{
			finder->exempt[i] = either(finder->exempt[i], either(harmless.unknown, harmless.value));
			return true;
		}
	return false;
}

/* The clause is an operator, or an OR such as "valid_to IS NULL OR t < valid_to". */
static void
find_in_clause(Finder *finder, Expr *clause)
{
	List *arms = is_orclause(clause) ? castNode(BoolExpr, clause)->args : list_make1(clause);
	List *others = NIL;
	ListCell *cell;

	*finder = (Finder){.split = finder->split, .terms = finder->terms, .clause = clause};
	foreach(cell, arms)
		if (!adopt_as_exemption(finder, lfirst(cell)))
			others = lappend(others, lfirst(cell));
	if (list_length(others) == 1 && is_opclause(linitial(others)))
		find_in_operator(finder, linitial(others));
}

/* How much a second term adds to a first.  Most if they bound one value from both sides. */
static int
merit(const Term *first, const Term *second)
{
	if (second->planned.inequality == INEQUALITY_DIFFERENT)
		return 1;
	if (first->planned.left == second->planned.left)
		return 2;
	for (JoinInput i = INPUT_OUTER; i < NUM_INPUTS; i++)
		if (equal(first->operands[i].value, second->operands[i].value))
			return 4;
	return 3;
}

/* At most two, of which only the last may be a <>.  The filter must not be volatile. */
List *
search_choose_terms(const Split *split)
{
	Finder finder = {.split = split};
	List *best = NIL;
	int best_merit = 0;
	ListCell *first;
	ListCell *second;

	foreach(first, split->filter)
		if (list_length(finder.terms) < MAX_TERMS_WEIGHED)
			find_in_clause(&finder, lfirst_node(RestrictInfo, first)->clause);

	foreach(first, finder.terms)
	{
		if (((Term *) lfirst(first))->planned.inequality == INEQUALITY_DIFFERENT)
			continue;
		foreach(second, finder.terms)
			if (second != first && merit(lfirst(first), lfirst(second)) > best_merit)
			{
				best = list_make2(lfirst(first), lfirst(second));
				best_merit = merit(lfirst(first), lfirst(second));
			}
	}
	return best || finder.terms == NIL ? best : list_make1(linitial(finder.terms));
}

/* Where the target has the expression, if any; the target is replaced if it has to be added. */
static int
column_for(PathTarget **target, Expr *expression)
{
	int column = expression ? find_column((*target)->exprs, expression) : -1;

	if (expression == NULL || column >= 0)
		return column;
	*target = copy_pathtarget(*target);
	add_column_to_pathtarget(*target, expression, 0);
	return list_length((*target)->exprs) - 1;
}

/* Returns the input's target, or a longer copy of it, and notes the columns in the terms. */
PathTarget *
search_add_columns(List *terms, JoinInput input, PathTarget *target)
{
	ListCell *cell;

	foreach(cell, terms)
	{
		Term *term = lfirst(cell);

		term->planned.column[input] = column_for(&target, term->operands[input].value);
		term->planned.exempt[input] = column_for(&target, term->operands[input].exempt);
	}
	return target;
}

void
search_store_terms(List *terms, JoinPlan *plan)
{
	ListCell *cell;

	foreach(cell, terms)
	{
		Term *term = lfirst(cell);

		plan->terms[plan->nterms++] = term->planned;
		plan->searched = list_append_unique_ptr(plan->searched, term->clause);
	}
}
