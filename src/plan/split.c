/*
 * split.c
 *	  Reducing one of stock's join paths to a join type, inputs and keys.
 */
#include "postgres.h"

#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "utils/lsyscache.h"
#include "utils/selfuncs.h"

#include "compat.h"
#include "plan/joins.h"

/* At an outer join, a pushed-down clause instead filters the result, null-extended rows too. */
bool
clause_decides_match(JoinType type, const RestrictInfo *clause, const RelOptInfo *joinrel)
{
	return !clause->pseudoconstant &&
		   (!IS_OUTER_JOIN(type) || !RINFO_IS_PUSHED_DOWN(clause, joinrel->relids));
}

static bool
tests_for_null(Node *test, Expr *value)
{
	return IsA(test, NullTest) && ((NullTest *) test)->nulltesttype == IS_NULL &&
		   !((NullTest *) test)->argisrow &&
		   equal(without_relabeling(((NullTest *) test)->arg), without_relabeling(value));
}

/* Are these the two arms of "a = b OR (a IS NULL AND b IS NULL)"? */
static bool
is_equal_or_both_null(Node *equality, Node *both)
{
	List *values = is_opclause(equality) ? ((OpExpr *) equality)->args : NIL;
	List *tests = is_andclause(both) ? ((BoolExpr *) both)->args : NIL;

	if (list_length(values) != 2 || list_length(tests) != 2)
		return false;
	return (tests_for_null(linitial(tests), linitial(values)) &&
			tests_for_null(lsecond(tests), lsecond(values))) ||
		   (tests_for_null(linitial(tests), lsecond(values)) &&
			tests_for_null(lsecond(tests), linitial(values)));
}

/* The operator inside a clause that also lets NULLs match, or NULL. */
static OpExpr *
null_aware_operator(Node *clause, NullRule *nulls)
{
	*nulls = NULLS_MATCH;
	if (is_notclause(clause) && IsA(get_notclausearg(clause), DistinctExpr))
	{
		OpExpr *equality = (OpExpr *) copyObject(get_notclausearg(clause));

		NodeSetTag(equality, T_OpExpr);
		return equality;
	}
	if (is_orclause(clause) && list_length(((BoolExpr *) clause)->args) == 2)
	{
		Node *first = linitial(((BoolExpr *) clause)->args);
		Node *second = lsecond(((BoolExpr *) clause)->args);

		if (is_equal_or_both_null(first, second))
			return (OpExpr *) first;
		return is_equal_or_both_null(second, first) ? (OpExpr *) second : NULL;
	}

	/* This is how not_in.c writes NOT IN. */
	*nulls = NULLS_MATCH_ALL;
	if (IsA(clause, BooleanTest) && ((BooleanTest *) clause)->booltesttype == IS_NOT_FALSE &&
		is_opclause(((BooleanTest *) clause)->arg))
		return (OpExpr *) ((BooleanTest *) clause)->arg;
	return NULL;
}

bool
is_computed_from(const Split *split, Node *value, JoinInput input)
{
	Relids relids = pull_varnos(split->root, value);

	return !bms_is_empty(relids) && bms_is_subset(relids, split->inputs[input]->relids);
}

/* NULL unless the clause is a strict, hashable equality between the two inputs. */
static JoinKey *
make_key(const Split *split, RestrictInfo *clause, bool is_only_clause)
{
	JoinKey key = {.clause = clause, .equality = (OpExpr *) clause->clause};
	List *arguments;

	if (!clause->can_join || !OidIsValid(clause->hashjoinoperator))
	{
		key.equality = null_aware_operator((Node *) clause->clause, &key.nulls);
		if (key.equality == NULL || list_length(key.equality->args) != 2 ||
			(key.nulls == NULLS_MATCH_ALL && !(is_only_clause && split->type == JOIN_ANTI)) ||
			!op_hashjoinable(key.equality->opno, exprType(linitial(key.equality->args))) ||
			contain_volatile_functions((Node *) key.equality))
			return NULL;
	}

	arguments = key.equality->args;
	key.left = is_computed_from(split, linitial(arguments), INPUT_OUTER) ? INPUT_OUTER :
																		   INPUT_INNER;
	if (!is_computed_from(split, linitial(arguments), key.left) ||
		!is_computed_from(split, lsecond(arguments), !key.left) || !op_strict(key.equality->opno))
		return NULL;
	key.value[key.left] = without_relabeling(linitial(arguments));
	key.value[!key.left] = without_relabeling(lsecond(arguments));
	return memcpy(palloc(sizeof(JoinKey)), &key, sizeof(JoinKey));
}

static void
find_keys(Split *split)
{
	List *deciding = NIL;
	ListCell *cell;

	foreach(cell, split->clauses)
		if (clause_decides_match(split->type, lfirst(cell), split->joinrel))
			deciding = lappend(deciding, lfirst(cell));
	foreach(cell, deciding)
	{
		JoinKey *key = make_key(split, lfirst(cell), list_length(deciding) == 1);

		if (key)
			split->keys = lappend(split->keys, key);
		else
			split->filter = lappend(split->filter, lfirst(cell));
	}
}

bool
split_is_not_in(const Split *split)
{
	return split->keys && ((JoinKey *) linitial(split->keys))->nulls == NULLS_MATCH_ALL;
}

/* The estimated number of different keys in so many of the input's rows. */
double
split_count_keys(const Split *split, JoinInput input, double rows)
{
	List *values = NIL;
	ListCell *cell;

	foreach(cell, split->keys)
		values = lappend(values, ((JoinKey *) lfirst(cell))->value[input]);
	return estimate_num_groups(split->root, values, rows, NULL, NULL);
}

/* Let the inputs change places.  The caller sees to the join's type. */
void
split_commute(Split *split)
{
	RelOptInfo *rel = split->inputs[INPUT_OUTER];
	Path *path = split->paths[INPUT_OUTER];
	ListCell *cell;

	split->inputs[INPUT_OUTER] = split->inputs[INPUT_INNER];
	split->paths[INPUT_OUTER] = split->paths[INPUT_INNER];
	split->inputs[INPUT_INNER] = rel;
	split->paths[INPUT_INNER] = path;
	foreach(cell, split->keys)
	{
		JoinKey *key = lfirst(cell);
		Expr *value = key->value[INPUT_OUTER];

		key->value[INPUT_OUTER] = key->value[INPUT_INNER];
		key->value[INPUT_INNER] = value;
		key->left = !key->left;
	}
}

/* A Gather would pass the rows one by one, so a path without one is preferred. */
static Path *
cheapest_whole_path(RelOptInfo *rel)
{
	Path *path = get_cheapest_parallel_safe_total_inner(rel->pathlist);

	return path ? path : rel->cheapest_total_path;
}

/* The node needs neither a second pass over an input nor its order. */
static Path *
whole_path(const JoinPath *join, Path *input)
{
	if (IsA(input, MaterialPath))
		input = ((MaterialPath *) input)->subpath;
	if (!IsA(join, MergePath) || IsA(input, UniquePath) || join->path.param_info)
		return input;
	if (is_partial(input))
		return linitial(input->parent->partial_pathlist);
	return input->parallel_safe ? cheapest_whole_path(input->parent) :
								  input->parent->cheapest_total_path;
}

/* Take the clauses back out of a parameterized inner path. */
static void
undo_lookups(Split *split)
{
	RelOptInfo *rel = split->inputs[INPUT_INNER];
	const PairClauses *pair = pair_find(split->planning, split->inputs[INPUT_OUTER], rel);
	Relids parameters = PATH_REQ_OUTER(&split->stock->path);
	Path *inner = cheapest_whole_path(rel);
	bool is_possible = bms_is_subset(PATH_REQ_OUTER(inner), parameters) &&
					   (inner->parallel_safe || !split->stock->path.parallel_safe);

	if (pair)
		split->clauses = pair->clauses;
	else if (rel->reloptkind == RELOPT_BASEREL && parameters == NULL)
	{
		/* A table knows what was moved into its scans, which a join does not. */
		Relids outer = PATH_REQ_OUTER(split->stock->innerjoinpath);

		split->clauses =
			list_concat_copy(get_baserel_parampathinfo(split->root, rel, outer)->ppi_clauses,
							 split->clauses);
	}
	else
		is_possible = false;

	if (is_possible && parameters)
		get_joinrel_parampathinfo(split->root, split->joinrel, split->paths[INPUT_OUTER], inner,
								  pair->special, parameters, &split->clauses);
	split->paths[INPUT_INNER] = is_possible ? inner : NULL;
}

/* Stock may run a semi join as an inner one, by removing duplicates first.  We need not. */
static void
undo_deduplication(Split *split, JoinInput input)
{
	ListCell *cell;

	if (!IsA(split->paths[input], UniquePath))
		return;
	foreach(cell, split->root->join_info_list)
	{
		const SpecialJoinInfo *special = lfirst(cell);

		if (special->jointype != JOIN_SEMI ||
			!bms_equal(special->syn_righthand, parent_relids(split->inputs[input])) ||
			!bms_is_subset(special->min_lefthand, parent_relids(split->inputs[!input])))
			continue;
		split->paths[input] = ((UniquePath *) split->paths[input])->subpath;
		split->type = JOIN_SEMI;
		if (input == INPUT_OUTER)
			split_commute(split);
		return;
	}
}

void
split_describe(Split *split, Planning *planning, PlannerInfo *root, JoinPath *stock)
{
	Path *outer = stock->outerjoinpath;
	Path *inner = stock->innerjoinpath;
	JoinType type = stock->jointype;

	*split = (Split){
		.planning = planning,
		.root = root,
		.stock = stock,
		.joinrel = stock->path.parent,
		.inputs = {outer->parent, inner->parent},
		.paths = {whole_path(stock, outer), whole_path(stock, inner)},
		.type = type,
		.has_lookups = bms_overlap(PATH_REQ_OUTER(inner),
								   bms_union(outer->parent->relids, parent_relids(outer->parent))),
		.clauses = stock->joinrestrictinfo,
	};

	/* The node can hold either input, so a join and its mirror image are the same to it. */
	if (type == JOIN_RIGHT || type == JOIN_RIGHT_SEMI || type == JOIN_RIGHT_ANTI)
	{
		split->type = type == JOIN_RIGHT ? JOIN_LEFT :
										   (type == JOIN_RIGHT_SEMI ? JOIN_SEMI : JOIN_ANTI);
		split_commute(split);
	}
	else if (split->has_lookups)
		undo_lookups(split);
	else if (type == JOIN_INNER)
	{
		undo_deduplication(split, INPUT_INNER);
		if (split->type == JOIN_INNER)
			undo_deduplication(split, INPUT_OUTER);
	}
	find_keys(split);
}
