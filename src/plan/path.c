/*
 * path.c
 *	  The node's paths for a split: the cheapest serial one, and partial one.
 */
#include "postgres.h"

#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "optimizer/tlist.h"

#include "compat.h"
#include "plan/planning.h"

/* What a path has whichever input is held. */
typedef struct Inputs
{
	Path *paths[NUM_INPUTS];
	bool partial[NUM_INPUTS];
} Inputs;

static bool
refuse(const Claim *claim, const char *remedy, const char *cause)
{
	claim_note_problem(claim, PROBLEM_CANNOT_RUN, remedy, cause);
	return false;
}

/* Have the input compute those of its keys that are not columns, and note where each key is. */
static Path *
with_keys(const Split *split, JoinInput input, Path *path, List **key_columns)
{
	PathTarget *target = path->pathtarget;
	ListCell *cell;

	foreach(cell, split->keys)
	{
		Expr *value = ((JoinKey *) lfirst(cell))->value[input];
		int column = find_column(target->exprs, value);

		if (column < 0)
		{
			target = copy_pathtarget(target);
			column = list_length(target->exprs);
			add_column_to_pathtarget(target, value, 0);
		}
		*key_columns = lappend_int(*key_columns, column);
	}

	if (target != path->pathtarget)
	{
		ParamPathInfo *parameters = path->param_info;

		path = (Path *) create_projection_path(split->root, path->parent, path,
											   set_pathtarget_cost_width(split->root, target));
		path->param_info = parameters;
	}
	return path;
}

/* All of a path but the choice of held input, and the cost. */
static JoinPathData *
make_path(const Split *split, const Claim *claim, const Inputs *inputs)
{
	JoinPathData *join = (JoinPathData *) newNode(sizeof(JoinPathData), T_CustomPath);
	Path *path = &join->custom.path;
	List *clauses = split->clauses;
	ListCell *cell;

	path->pathtype = T_CustomScan;
	path->parent = split->joinrel;
	path->pathtarget = split->joinrel->reltarget;
	path->param_info = get_joinrel_parampathinfo(split->root, split->joinrel,
												 inputs->paths[INPUT_OUTER],
												 inputs->paths[INPUT_INNER], split->special,
												 split->joinrel->lateral_relids, &clauses);
	path->parallel_safe = split->joinrel->consider_parallel;
	join->custom.flags = CUSTOMPATH_SUPPORT_PROJECTION;
	join->custom.methods = &join_path_methods;
	set_custom_restrictinfo(&join->custom, clauses);

	join->plan = (JoinPlan){
		.type = split->type,
		.is_mapjoin = claim->is_mapjoin,
		.given_keys = claim->given_keys,
		.given_values = claim->given_values,
	};
	join->planning = split->planning;
	join->hints = claim->hints;
	join->clauses = list_copy(clauses);
	foreach(cell, split->keys)
	{
		JoinKey *key = lfirst(cell);

		join->plan.conditions = lappend(join->plan.conditions, key->clause->clause);
		join->plan.left_inputs = lappend_int(join->plan.left_inputs, key->left);
		join->plan.null_rules = lappend_int(join->plan.null_rules, NULLS_NEVER_MATCH);
		join->clauses = list_delete_ptr(join->clauses, key->clause);
	}

	for (JoinInput i = INPUT_OUTER; i < NUM_INPUTS; i++)
	{
		Path *input = with_keys(split, i, inputs->paths[i], &join->plan.key_columns[i]);

		join->custom.custom_paths = lappend(join->custom.custom_paths, input);
		join->columns[i] = inputs->paths[i]->pathtarget->exprs;
		join->plan.ncolumns[i] = list_length(join->columns[i]);
		join->plan.partial[i] = inputs->partial[i];
		path->parallel_aware |= inputs->partial[i];
		path->parallel_safe &= input->parallel_safe;
		path->parallel_workers = Max(path->parallel_workers,
									 inputs->partial[i] ? input->parallel_workers : 0);
		inherit_disabled_nodes(path, input);
	}
	return join;
}

/*
 * The filter may be tested twice on a pair if held rows' matches are tracked,
 * so it must give one answer.
 */
static bool
can_hold(const Split *split, const Claim *claim, JoinInput input)
{
	if (claim->is_mapjoin && input != claim->input)
		return false;
	return !join_type_tracks_matches(split->type, input) ||
		   !contain_volatile_functions((Node *) split->filter);
}

static Path *
cheapest_path(const Split *split, const Claim *claim, const Inputs *inputs)
{
	JoinPathData *best = make_path(split, claim, inputs);
	JoinPathData trial = *best;
	bool found = false;

	for (JoinInput held = INPUT_OUTER; held < NUM_INPUTS; held++)
	{
		if (!can_hold(split, claim, held))
			continue;
		trial.plan.held = held;
		trial.plan.skewed = claim->hints && !claim->is_mapjoin ? claim->input : (JoinInput) !held;
		cost_join(split, &trial);
		if (!found || trial.custom.path.total_cost <= best->custom.path.total_cost)
			*best = trial;
		found = true;
	}
	return &best->custom.path;
}

/* An input that has no partial path is read by one process. */
static Path *
make_partial_path(const Split *split, const Claim *claim)
{
	Inputs inputs;

	if (!split->joinrel->consider_parallel || split->deduplicate ||
		!bms_is_empty(split->joinrel->lateral_relids))
		return NULL;

	for (JoinInput i = INPUT_OUTER; i < NUM_INPUTS; i++)
	{
		RelOptInfo *rel = split->inputs[i];

		inputs.partial[i] = rel->partial_pathlist != NIL;
		inputs.paths[i] = inputs.partial[i] ? linitial(rel->partial_pathlist) :
											  get_cheapest_parallel_safe_total_inner(rel->pathlist);
		if (inputs.paths[i] == NULL)
			return NULL;
	}
	return inputs.partial[INPUT_OUTER] || inputs.partial[INPUT_INNER] ?
			   cheapest_path(split, claim, &inputs) :
			   NULL;
}

static bool
returns_row_identity(const Split *split)
{
	ListCell *cell;

	foreach(cell, split->joinrel->reltarget->exprs)
		if (is_row_identity(lfirst(cell)))
			return true;
	return false;
}

static bool
has_pseudoconstant(const Split *split)
{
	ListCell *cell;

	foreach(cell, split->clauses)
		if (lfirst_node(RestrictInfo, cell)->pseudoconstant)
			return true;
	return false;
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

/* Returns false, having told the claim's hints why, if the node cannot run this join. */
bool
make_paths(const Split *split, const Claim *claim, Path **serial, Path **partial)
{
	Inputs inputs = {{split->inputs[INPUT_OUTER]->cheapest_total_path,
					  split->inputs[INPUT_INNER]->cheapest_total_path},
					 {false, false}};
	Relids lateral = split->joinrel->lateral_relids;
	bool row_identity = returns_row_identity(split);

	/*
	 * A parameterized path of a partition's join might be translated for a
	 * sibling, which ours cannot be.
	 */
	if (!bms_equal(bms_union(PATH_REQ_OUTER(inputs.paths[INPUT_OUTER]),
							 PATH_REQ_OUTER(inputs.paths[INPUT_INNER])),
				   lateral) ||
		(IS_OTHER_REL(split->joinrel) && !bms_is_empty(lateral)))
		return refuse(claim, "Only a nested loop can run such a join.",
					  "one input of the join has a LATERAL reference to the other");
	if (!can_hold(split, claim, INPUT_OUTER) && !can_hold(split, claim, INPUT_INNER))
		return refuse(
			claim, "Call the function in a subquery, or in WHERE.",
			"the join's condition is volatile, and would have to be tested more than once");
	if (row_identity && has_pseudoconstant(split))
		return refuse(claim, "Test that condition before running the statement.",
					  "the join feeds an update of a partitioned table, under a one-time filter");

	if (result_is_mismarked(split))
		return refuse(claim, "Merge into the table itself.",
					  "the join feeds a MERGE into a view with INSTEAD OF triggers");

	if (split->deduplicate)
		inputs.paths[INPUT_INNER] = (Path *) create_unique_path(split->root,
																split->inputs[INPUT_INNER],
																inputs.paths[INPUT_INNER],
																split->special);
	*serial = cheapest_path(split, claim, &inputs);
	*partial = row_identity ? NULL : make_partial_path(split, claim);

	/*
	 * Only an Append may return a row identity column that it does not pass on
	 * by name; see create.c.
	 */
	if (row_identity)
	{
		ParamPathInfo *parameters = (*serial)->param_info;

		*serial = (Path *) create_append_path(split->root, split->joinrel, list_make1(*serial), NIL,
											  NIL, lateral, 0, false, -1);
		(*serial)->param_info = parameters;
	}
	return true;
}

/* A flat copy of a built-in join path or one of ours; NULL for any other. */
Path *
copy_join_path(const Path *path)
{
	Size size;

	if (IsA(path, NestPath))
		size = sizeof(NestPath);
	else if (IsA(path, MergePath))
		size = sizeof(MergePath);
	else if (IsA(path, HashPath))
		size = sizeof(HashPath);
	else if (IsA(path, AppendPath))
		size = sizeof(AppendPath);
	else if (IsA(path, CustomPath) && ((const CustomPath *) path)->methods == &join_path_methods)
		size = sizeof(JoinPathData);
	else
		return NULL;
	return memcpy(palloc(size), path, size);
}
