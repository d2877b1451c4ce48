/*
 * harmless.c
 *	  Computing an expression in rows for which the statement might never have.
 *
 * A join's filter sees only the pairs with equal keys, so an overflow in any
 * other row is no error of the statement's.  A leakproof function raises none.
 * Common arithmetic raises none either while its arguments are moderate, so it
 * is put under a guard that tests them.  Integers are computed in 64 bits, where
 * all but the most extreme are moderate.
 */
#include "postgres.h"

#include "access/stratnum.h"
#include "catalog/pg_collation.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parse_coerce.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/timestamp.h"
#include "utils/typcache.h"

#include "plan/harmless.h"

/* Dates count from the year 2000, and end some 6,700 years before it. */
#define MODERATE_YEARS 2500
#define MODERATE_DAYS (MODERATE_YEARS * 365)
#define MODERATE_SHIFT_YEARS 1000

/* Each guard repeats a part of the expression, so their cost grows with its square. */
#define MAX_GUARDS 32

typedef struct Rewriter
{
	List *guards; /* each may be evaluated if none before it is false */
	bool failed;
} Rewriter;

/* The value, or NULL unless the condition is true. */
Expr *
value_if(Expr *value, Expr *condition)
{
	CaseExpr *choice = makeNode(CaseExpr);
	CaseWhen *when = makeNode(CaseWhen);

	when->expr = condition;
	when->result = value;
	choice->args = list_make1(when);
	choice->casetype = exprType((Node *) value);
	choice->casecollid = exprCollation((Node *) value);
	choice->defresult = (Expr *) makeNullConst(choice->casetype, -1, choice->casecollid);
	when->location = choice->location = -1;
	return (Expr *) choice;
}

Expr *
make_null_test(Expr *value, NullTestType type)
{
	NullTest *test = makeNode(NullTest);

	test->arg = value;
	test->nulltesttype = type;
	test->location = -1;
	return (Expr *) test;
}

static void
add_comparison(Rewriter *rewriter, Node *value, StrategyNumber strategy, Datum limit)
{
	Oid type = exprType(value);
	TypeCacheEntry *entry = lookup_type_cache(type, TYPECACHE_BTREE_OPFAMILY);
	Const *constant = makeConst(type, -1, InvalidOid, entry->typlen, limit, false, entry->typbyval);
	Expr *comparison = make_opclause(get_opfamily_member(entry->btree_opf, type, type, strategy),
									 BOOLOID, false, (Expr *) value, (Expr *) constant, InvalidOid,
									 InvalidOid);

	rewriter->guards = lappend(rewriter->guards, comparison);
}

static void
guard_between(Rewriter *rewriter, Node *value, Datum least, Datum most)
{
	add_comparison(rewriter, value, BTGreaterStrategyNumber, least);
	add_comparison(rewriter, value, BTLessStrategyNumber, most);
}

/* An interval's fields may be huge and cancel out, so each is tested. */
static void
guard_interval(Rewriter *rewriter, Node *value)
{
	static const char *const fields[] = {"year", "day", "hour"};
	static const double per_year[] = {1, DAYS_PER_YEAR, DAYS_PER_YEAR * HOURS_PER_DAY};

	for (size_t i = 0; i < lengthof(fields); i++)
	{
		Const *name = makeConst(TEXTOID, -1, DEFAULT_COLLATION_OID, -1,
								CStringGetTextDatum(fields[i]), false, false);
		FuncExpr *field = makeFuncExpr(F_DATE_PART_TEXT_INTERVAL, FLOAT8OID,
									   list_make2(name, value), InvalidOid, DEFAULT_COLLATION_OID,
									   COERCE_EXPLICIT_CALL);
		double most = MODERATE_SHIFT_YEARS * per_year[i];

		guard_between(rewriter, (Node *) field, Float8GetDatum(-most), Float8GetDatum(most));
	}
}

static Datum
numeric_of(const char *text)
{
	return DirectFunctionCall3(numeric_in, CStringGetDatum(text), ObjectIdGetDatum(InvalidOid),
							   Int32GetDatum(-1));
}

/* For an argument of one of the functions below, among which an int4 counts days. */
static void
guard_moderate(Rewriter *rewriter, Node *value)
{
	switch (exprType(value))
	{
		case INT4OID:
		case DATEOID:
			guard_between(rewriter, value, Int32GetDatum(-MODERATE_DAYS),
						  Int32GetDatum(MODERATE_DAYS));
			break;
		case TIMESTAMPOID:
		case TIMESTAMPTZOID:
			guard_between(rewriter, value, Int64GetDatum(-MODERATE_DAYS * USECS_PER_DAY),
						  Int64GetDatum(MODERATE_DAYS * USECS_PER_DAY));
			break;
		case FLOAT4OID:
			guard_between(rewriter, value, Float4GetDatum(-1e37F), Float4GetDatum(1e37F));
			break;
		case FLOAT8OID:
			guard_between(rewriter, value, Float8GetDatum(-1e300), Float8GetDatum(1e300));
			break;
		case NUMERICOID:
			guard_between(rewriter, value, numeric_of("-1e100"), numeric_of("1e100"));
			break;
		case INTERVALOID:
			guard_interval(rewriter, value);
			break;
		case TIMEOID:
			break;
		default:
			rewriter->failed = true;
	}
}

static bool
is_safe_if_moderate(Oid function)
{
	static const Oid functions[] = {F_DATE_PLI,
									F_DATE_MII,
									F_DATE_PL_INTERVAL,
									F_DATE_MI_INTERVAL,
									F_TIME_PL_INTERVAL,
									F_TIME_MI_INTERVAL,
									F_TIMESTAMP_PL_INTERVAL,
									F_TIMESTAMP_MI_INTERVAL,
									F_TIMESTAMPTZ_PL_INTERVAL,
									F_TIMESTAMPTZ_MI_INTERVAL,
									F_INTERVAL_PL,
									F_INTERVAL_MI,
									F_TIMESTAMP_DATE,
									F_TIMESTAMPTZ_DATE,
									F_TIMESTAMP_TIMESTAMPTZ,
									F_TIMESTAMPTZ_TIMESTAMP,
									F_DATE_TIMESTAMP,
									F_DATE_TIMESTAMPTZ,
									F_FLOAT4PL,
									F_FLOAT4MI,
									F_FLOAT8PL,
									F_FLOAT8MI,
									F_FLOAT48PL,
									F_FLOAT48MI,
									F_FLOAT84PL,
									F_FLOAT84MI,
									F_NUMERIC_ADD,
									F_NUMERIC_SUB,
									F_NUMERIC_MUL};

	for (size_t i = 0; i < lengthof(functions); i++)
		if (functions[i] == function)
			return true;
	return false;
}

static bool
is_always_safe(Oid function)
{
	return function == F_LOWER_ANYRANGE || function == F_UPPER_ANYRANGE ||
		   (get_func_leakproof(function) && func_volatile(function) != PROVOLATILE_VOLATILE);
}

static void
check_call(Rewriter *rewriter, Oid function, List *arguments)
{
	ListCell *cell;

	if (is_safe_if_moderate(function))
		foreach(cell, arguments)
			guard_moderate(rewriter, lfirst(cell));
	else if (!is_always_safe(function))
		rewriter->failed = true;
}

/* Collect the guards, innermost first.  The expression itself is only copied. */
static Node *
rewrite(Node *node, void *context)
{
	Rewriter *rewriter = context;

	if (node == NULL || IsA(node, Var) || IsA(node, PlaceHolderVar) || IsA(node, Const))
		return node;
	node = expression_tree_mutator(node, rewrite, context);
	if (IsA(node, OpExpr))
		check_call(rewriter, get_opcode(castNode(OpExpr, node)->opno),
				   castNode(OpExpr, node)->args);
	else if (IsA(node, FuncExpr))
		check_call(rewriter, castNode(FuncExpr, node)->funcid, castNode(FuncExpr, node)->args);
	else if (IsA(node, Param))
		rewriter->failed |= castNode(Param, node)->paramkind != PARAM_EXTERN; /* or a subquery */
	else if (!IsA(node, List) && !IsA(node, RelabelType) && !IsA(node, CoalesceExpr) &&
			 !IsA(node, NullTest))
		rewriter->failed = true;
	return node;
}

/* The int8 function for a sum, difference or product of any integers; or InvalidOid. */
static Oid
wide_function(Node *node)
{
	switch (IsA(node, OpExpr) ? get_opcode(castNode(OpExpr, node)->opno) : InvalidOid)
	{
		case F_INT2PL:
		case F_INT24PL:
		case F_INT28PL:
		case F_INT42PL:
		case F_INT4PL:
		case F_INT48PL:
		case F_INT82PL:
		case F_INT84PL:
		case F_INT8PL:
			return F_INT8PL;
		case F_INT2MI:
		case F_INT24MI:
		case F_INT28MI:
		case F_INT42MI:
		case F_INT4MI:
		case F_INT48MI:
		case F_INT82MI:
		case F_INT84MI:
		case F_INT8MI:
			return F_INT8MI;
		case F_INT2MUL:
		case F_INT24MUL:
		case F_INT28MUL:
		case F_INT42MUL:
		case F_INT4MUL:
		case F_INT48MUL:
		case F_INT82MUL:
		case F_INT84MUL:
		case F_INT8MUL:
			return F_INT8MUL;
		default:
			return InvalidOid;
	}
}

/* The same as rewrite(), where the result may be a wider integer. */
static Node *
rewrite_widening(Node *node, Rewriter *rewriter)
{
	Oid function = wide_function(node);
	int64 most = function == F_INT8MUL ? PG_INT32_MAX : PG_INT64_MAX / 2;
	List *arguments = NIL;
	ListCell *cell;

	if (!OidIsValid(function))
		return rewrite(node, rewriter);
	check_stack_depth();
	foreach(cell, castNode(OpExpr, node)->args)
	{
		Node *argument = rewrite_widening(lfirst(cell), rewriter);

		if (exprType(argument) == INT8OID)
			guard_between(rewriter, argument, Int64GetDatum(-most), Int64GetDatum(most));
		arguments = lappend(arguments, coerce_type(NULL, argument, exprType(argument), INT8OID, -1,
												   COERCION_IMPLICIT, COERCE_IMPLICIT_CAST, -1));
	}
	return (Node *) makeFuncExpr(function, INT8OID, arguments, InvalidOid, InvalidOid,
								 COERCE_EXPLICIT_CALL);
}

Expr *
make_boolean_test(Expr *value, BoolTestType type)
{
	BooleanTest *test = makeNode(BooleanTest);

	test->arg = value;
	test->booltesttype = type;
	test->location = -1;
	return (Expr *) test;
}

/* Returns false if the expression has a part that we know nothing about. */
bool
make_harmless(Expr *expression, Harmless *result)
{
	Rewriter rewriter = {0};
	Node *value = rewrite_widening((Node *) expression, &rewriter);
	Expr *guard;

	if (rewriter.failed || list_length(rewriter.guards) > MAX_GUARDS)
		return false;
	*result = (Harmless){.value = (Expr *) value};
	guard = (Expr *) eval_const_expressions(NULL, (Node *) make_ands_explicit(rewriter.guards));
	if (IsA(guard, Const))
		return castNode(Const, guard)->constisnull ||
			   DatumGetBool(castNode(Const, guard)->constvalue);
	result->value = value_if(result->value, make_boolean_test(guard, IS_NOT_FALSE));
	result->unknown = make_boolean_test(copyObject(guard), IS_FALSE);
	return true;
}
