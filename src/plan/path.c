/*
 * path.c
 *	  The node's path for a join.
 */
#include "postgres.h"

#include "catalog/pg_constraint.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/planmain.h"
#include "optimizer/restrictinfo.h"
#include "optimizer/tlist.h"
#include "parser/parsetree.h"

#include "compat.h"
#include "plan/harmless.h"
#include "plan/search.h"

/*
 * Have the input compute those of its keys that are not columns, and note where
 * each key is.  As in a hash join, no key is computed after one that is NULL.
 * The columns of the search terms follow.
 */
static Path *
with_keys(const Split *split, JoinInput input, Path *path, List *terms, List **key_columns)
{
	PathTarget *target = path->pathtarget;
	List *earlier_are_present = NIL;
	ListCell *cell;

	foreach(cell, split->keys)
	{
		JoinKey *key = lfirst(cell);
		Expr *value = key->value[input];
		int column = find_column(target->exprs, value);

		if (column < 0)
		{
			target = copy_pathtarget(target);
			column = list_length(target->exprs);
			add_column_to_pathtarget(target,
									 earlier_are_present ?
										 value_if(value, make_ands_explicit(
															 list_copy(earlier_are_present))) :
										 value,
									 0);
		}
		*key_columns = lappend_int(*key_columns, column);

		/* Two copies of a subplan would share one plan, and only one would see its parameters change. */
		if (key->nulls == NULLS_NEVER_MATCH && lnext(split->keys, cell) &&
			!contain_subplans((Node *) value))
			earlier_are_present = lappend(earlier_are_present, make_null_test(value, IS_NOT_NULL));
	}

	target = search_add_columns(terms, input, target);
	if (target != path->pathtarget)
	{
		ParamPathInfo *parameters = path->param_info;

		path = (Path *) create_projection_path(split->root, path->parent, path,
											   set_pathtarget_cost_width(split->root, target));
		path->param_info = parameters;
	}
	return path;
}

/* contain_volatile_functions() does not look inside a subplan. */
static bool
filter_is_volatile(const Split *split)
{
	return contain_volatile_functions((Node *) split->filter) ||
		   (split->planning->has_volatile_subquery &&
			contain_subplans((Node *) extract_actual_clauses(split->filter, false)));
}

/*
 * The filter may be tested twice on a pair if held rows' matches are tracked,
 * so it must give one answer.
 */
static bool
may_hold(const Split *split, const Claim *claim, JoinInput input)
{
	if (claim->is_mapjoin && input != claim->input)
		return false;
	if (split_is_not_in(split))
		return input == INPUT_INNER;
	return !join_type_tracks_matches(split->type, input) || !filter_is_volatile(split);
}

/* Before 16, the planner does not know a partitioned table's indexes. */
static bool
keys_cover_primary_key(const Split *split, JoinInput input)
{
	const RelOptInfo *rel = split->inputs[input];
	Bitmapset *columns = NULL;
	Bitmapset *primary_key;
	Oid constraint;
	ListCell *cell;

	if (PLANNER_SEES_PARTITIONED_INDEXES || rel->reloptkind != RELOPT_BASEREL ||
		rel->part_scheme == NULL)
		return false;
	foreach(cell, split->keys)
		if (IsA(((JoinKey *) lfirst(cell))->value[input], Var))
			pull_varattnos((Node *) ((JoinKey *) lfirst(cell))->value[input], rel->relid, &columns);
	primary_key = get_primary_key_attnos(planner_rt_fetch(rel->relid, split->root)->relid, false,
										 &constraint);
	return primary_key && bms_is_subset(primary_key, columns);
}

/* Does each row of the other input match at most one of this one? */
static bool
is_unique(const Split *split, JoinInput input)
{
	if (split->stock->inner_unique && split->stock->jointype == split->type &&
		split->stock->innerjoinpath->parent == split->inputs[input])
		return true;
	return innerrel_is_unique(split->root, split->joinrel->relids, split->inputs[!input]->relids,
							  split->inputs[input], split->type, split->clauses, false) ||
		   keys_cover_primary_key(split, input);
}

static bool
is_small(const Split *split, JoinInput input)
{
	return IS_SIMPLE_REL(split->inputs[input]) &&
		   most_rows(split->root, split->paths[input]) <= SMALL_INPUT_ROWS;
}

/* All of a path but the choice of held input, and the cost. */
static JoinPathData *
make_path(const Split *split, const Claim *claim, const JoinParts *parts)
{
	JoinPathData *join = (JoinPathData *) newNode(sizeof(JoinPathData), T_CustomPath);
	Path *path = &join->custom.path;
	List *terms = parts->keeps_order || filter_is_volatile(split) ? NIL :
																	search_choose_terms(split);
	ListCell *cell;

	path->pathtype = T_CustomScan;
	path->parent = split->joinrel;
	path->pathtarget = split->joinrel->reltarget;
	path->param_info = split->stock->path.param_info;
	path->parallel_safe = split->joinrel->consider_parallel;
	path->pathkeys = parts->goal.order;
	join->custom.flags = CUSTOMPATH_SUPPORT_PROJECTION;
	join->custom.methods = &join_path_methods;

	join->plan = (JoinPlan){
		.type = split->type,
		.is_mapjoin = claim->is_mapjoin,
		.is_hinted = claim->hints != NIL,
		.first_rows = parts->goal.first_rows,
		.keeps_order = parts->keeps_order,
		.is_small = is_small(split, INPUT_OUTER) && is_small(split, INPUT_INNER),
		.given_keys = claim->given_keys,
		.given_values = claim->given_values,
	};
	join->planning = split->planning;
	join->hints = claim->hints;
	join->results = list_copy(path->pathtarget->exprs);
	join->clauses = list_copy(split->clauses);
	foreach(cell, split->keys)
	{
		JoinKey *key = lfirst(cell);

		join->plan.conditions = lappend(join->plan.conditions, key->equality);
		join->plan.left_inputs = lappend_int(join->plan.left_inputs, key->left);
		join->plan.null_rules = lappend_int(join->plan.null_rules, key->nulls);
		join->clauses = list_delete_ptr(join->clauses, key->clause);
	}

	for (JoinInput i = INPUT_OUTER; i < NUM_INPUTS; i++)
	{
		Path *input = with_keys(split, i, parts->inputs[i], terms, &join->plan.key_columns[i]);

		Assert(equal(parts->inputs[i]->pathtarget->exprs, split->inputs[i]->reltarget->exprs));
		join->custom.custom_paths = lappend(join->custom.custom_paths, input);
		join->columns[i] = parts->inputs[i]->pathtarget->exprs;
		join->plan.ncolumns[i] = list_length(join->columns[i]);
		join->plan.partial[i] = parts->partial[i];
		join->plan.may_hold[i] = may_hold(split, claim, i);
		join->plan.unique[i] = is_unique(split, i);
		path->parallel_aware |= parts->partial[i];
		path->parallel_safe &= input->parallel_safe;
		path->parallel_workers = Max(path->parallel_workers, input->parallel_workers);
	}
	search_store_terms(terms, &join->plan);
	if (parts->lookups)
	{
		join->custom.custom_paths = lappend(join->custom.custom_paths, parts->lookups);
		path->parallel_safe &= parts->lookups->innerjoinpath->parallel_safe;
	}
	return join;
}

/* The join must have passed join_is_possible(). */
Path *
make_join_path(const Split *split, const Claim *claim, const JoinParts *parts)
{
	JoinPathData *best = make_path(split, claim, parts);
	JoinPathData trial = *best;
	bool found = false;
	bool fits;

	for (JoinInput held = INPUT_OUTER; held < NUM_INPUTS; held++)
	{
		if (!trial.plan.may_hold[held])
			continue;
		trial.plan.held = held;
		trial.plan.skewed = claim->hints && !claim->is_mapjoin ? claim->input : (JoinInput) !held;
		fits = cost_join(split, &trial);

		/*
		 * A parallel join has little means to change sides.  If its lookups give up,
		 * the outer rows are many whatever was estimated, so the inner are safer to hold.
		 */
		if (!found || (fits && parts->lookups && trial.custom.path.parallel_aware) ||
			trial.custom.path.total_cost <= best->custom.path.total_cost)
			*best = trial;
		found = true;
	}
	Assert(found);
	cost_lookups(split, best);
	return hide_row_identities(split->root, &best->custom.path);
}

/*
 * A MERGE into a view with triggers asks for the target's row without marking
 * it as nullable.  Built-in joins are excused that mismatch; we are not.
 */
static bool
result_is_mismarked(const Split *split)
{
	List *columns = split->joinrel->reltarget->exprs;
	ListCell *cell;

	if (split->root->parse->commandType != CMD_MERGE ||
		!bms_is_subset(split->root->all_baserels, split->joinrel->relids))
		return false;
	foreach(cell, pull_var_clause((Node *) split->root->processed_tlist, PVC_INCLUDE_PLACEHOLDERS))
	{
		Expr *result = lfirst(cell);
		int position = find_column(columns, result);

		/* The marks of system columns and whole rows are not compared. */
		if (position >= 0 && !(IsA(result, Var) && ((Var *) result)->varattno <= 0) &&
			!equal(list_nth(columns, position), result))
			return true;
	}
	return false;
}

static bool
refuse(const Claim *claim, const char *remedy, const char *cause)
{
	claim_note_problem(claim, PROBLEM_CANNOT_RUN, remedy, cause);
	return false;
}

/* Returns false, having told the claim's hints why, if the node cannot run this join. */
bool
join_is_possible(const Split *split, const Claim *claim)
{
	if (split->paths[INPUT_INNER] == NULL)
		return refuse(claim, "Only a nested loop can run such a join.",
					  "one input of the join has a LATERAL reference to the other");
	if (!may_hold(split, claim, INPUT_OUTER) && !may_hold(split, claim, INPUT_INNER))
		return split->filter ?
				   refuse(
					   claim, "Call the function in a subquery, or in WHERE.",
					   "the join's condition is volatile, and would have to be tested more than once") :
				   refuse(claim, "Name the table in the subquery.",
						  "NOT IN must hold the subquery's rows");
	if (result_is_mismarked(split))
		return refuse(claim, "Merge into the table itself.",
					  "the join feeds a MERGE into a view with INSTEAD OF triggers");
	return true;
}
