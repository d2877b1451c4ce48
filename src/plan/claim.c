/*
 * claim.c
 *	  Deciding which hint, if any, applies to a split.
 *
 * Every hint that touches the split and does not apply is told why, in case it
 * applies nowhere.
 */
#include "postgres.h"

#include "optimizer/optimizer.h"
#include "parser/parsetree.h"

#include "plan/planning.h"

/* A hinted column that is no key, or one that the planner has replaced by a constant. */
#define NOT_A_KEY (-2)
#define PINNED (-1)

static int
tag_of_rel(const PlannerInfo *root, int relid)
{
	return entry_tag(planner_rt_fetch(relid, root));
}

/* Count the base relations in a set, and those of them that have one of the tags. */
static int
count_tagged(const PlannerInfo *root, Relids relids, const Bitmapset *tags, int *total)
{
	int relid = -1;
	int tagged = 0;

	*total = 0;
	while ((relid = bms_next_member(relids, relid)) >= 0)
	{
		*total += planner_rt_fetch(relid, root)->rtekind != RTE_JOIN;
		tagged += bms_is_member(tag_of_rel(root, relid), tags);
	}
	return tagged;
}

static bool
any_tagged(const PlannerInfo *root, Relids relids, const Bitmapset *tags)
{
	int total;

	return count_tagged(root, relids, tags, &total) > 0;
}

static bool
all_tagged(const PlannerInfo *root, Relids relids, const Bitmapset *tags)
{
	int total;
	int tagged = count_tagged(root, relids, tags, &total);

	return tagged == total;
}

bool
rel_has_target(const Planning *planning, const PlannerInfo *root, const RelOptInfo *rel)
{
	ListCell *cell;

	foreach(cell, planning->targets)
		if (any_tagged(root, parent_relids(rel), ((Target *) lfirst(cell))->tags))
			return true;
	return false;
}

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
	return (Origin){tag_of_rel(root, relid), attno};
}

/* Does the expression read one of the origins, or with NIL, any column of the target? */
static bool
reads_column(const PlannerInfo *root, Expr *expression, const Target *target, List *origins)
{
	ListCell *var_cell;
	ListCell *cell;

	foreach(var_cell,
			pull_var_clause((Node *) expression, PVC_RECURSE_PLACEHOLDERS | PVC_RECURSE_AGGREGATES |
													 PVC_RECURSE_WINDOWFUNCS))
	{
		Origin read = origin_of(root, lfirst(var_cell));

		if (origins == NIL && bms_is_member(read.tag, target->tags))
			return true;
		foreach(cell, origins)
			if (((Origin *) lfirst(cell))->tag == read.tag &&
				((Origin *) lfirst(cell))->attno == read.attno)
				return true;
	}
	return false;
}

/* Of columns that are known to be equal, the planner compares only one. */
static bool
class_has_column(const Split *split, const EquivalenceClass *class, JoinInput input,
				 const Target *target, List *origins)
{
	ListCell *cell;

	while (class && class->ec_merged)
		class = class->ec_merged;
	foreach(cell, class ? class->ec_members : NIL)
	{
		EquivalenceMember *member = lfirst(cell);

		if (!member->em_is_child &&
			bms_is_subset(member->em_relids, parent_relids(split->inputs[input])) &&
			reads_column(split->root, member->em_expr, target, origins))
			return true;
	}
	return false;
}

static Expr *
constant_of(const EquivalenceClass *class)
{
	ListCell *cell;

	foreach(cell, class->ec_members)
		if (((EquivalenceMember *) lfirst(cell))->em_is_const)
			return ((EquivalenceMember *) lfirst(cell))->em_expr;
	return NULL;
}

/*
 * Is a column of the input pinned to the constant?  Across an outer join, that
 * is in a class of its own.
 */
static bool
input_has_constant(const Split *split, JoinInput input, const Expr *constant)
{
	ListCell *cell;

	foreach(cell, split->root->eq_classes)
	{
		const EquivalenceClass *class = lfirst(cell);

		if (bms_overlap(class->ec_relids, parent_relids(split->inputs[input])) &&
			equal(constant_of(class), constant))
			return true;
	}
	return false;
}

/* The number of the key that is on the input's hinted column, or PINNED or NOT_A_KEY. */
static int
key_of_column(const Split *split, JoinInput input, const Target *target, List *origins)
{
	int found = NOT_A_KEY;
	ListCell *cell;

	foreach(cell, split->keys)
	{
		JoinKey *key = lfirst(cell);
		bool is_left = key->left == input;

		/* A join inside the hinted view is not one with it. */
		if (target->has_joins &&
			all_tagged(split->root, is_left ? key->clause->right_relids : key->clause->left_relids,
					   target->tags))
			continue;
		if (reads_column(split->root, key->value[input], target, origins))
			return foreach_current_index(cell);
		if (found == NOT_A_KEY &&
			class_has_column(split, is_left ? key->clause->left_ec : key->clause->right_ec, input,
							 target, origins))
			found = foreach_current_index(cell);
	}

	foreach(cell, found == NOT_A_KEY && split->keys ? split->root->eq_classes : NIL)
	{
		EquivalenceClass *class = lfirst(cell);

		if (class->ec_has_const && input_has_constant(split, !input, constant_of(class)) &&
			!(target->has_joins && all_tagged(split->root, class->ec_relids, target->tags)) &&
			class_has_column(split, class, input, target, origins))
			return PINNED;
	}
	return found;
}

/* If the skewjoin hint fits the input, return true and the key of each of its columns. */
static bool
skewjoin_fits(const Split *split, JoinInput input, const Target *target, List **keys)
{
	Hint *hint = target->hint;
	ListCell *cell;

	*keys = NIL;
	if (!any_tagged(split->root, parent_relids(split->inputs[input]), target->tags))
		return false;
	if (key_of_column(split, input, target, NIL) == NOT_A_KEY &&
		(target->columns == NIL || split->keys == NIL))
	{
		hint_set_problem(
			hint, PROBLEM_NO_EQUALITY,
			"The join needs a condition a.x = b.y that is not under OR, on a type that can be hashed, "
			"and that WHERE does not reduce to a constant.",
			"no join has a hashable equality on a column of \"%s\"", hint->name);
		return false;
	}

	foreach(cell, target->columns)
	{
		int key = key_of_column(split, input, target, lfirst(cell));

		if (key == NOT_A_KEY)
		{
			hint_set_problem(hint, PROBLEM_NOT_A_KEY,
							 "Name only columns that one join compares with =, or none.",
							 "column \"%s\" of \"%s\" is not among the keys of a join%s",
							 (char *) list_nth(hint->columns, foreach_current_index(cell)),
							 hint->name,
							 list_length(hint->columns) > 1 ? " on the hinted columns" : "");
			return false;
		}
		*keys = lappend_int(*keys, key);
	}
	return true;
}

/*
 * An input is held whole if mapjoin hints name all of it.  If they name both,
 * the first named is.
 */
static void
claim_for_mapjoin(const Planning *planning, const Split *split, Claim *claim)
{
	Bitmapset *tags = NULL;
	ListCell *cell;

	foreach(cell, planning->targets)
		if (((Target *) lfirst(cell))->hint->kind == HINT_MAPJOIN)
			tags = bms_add_members(tags, ((Target *) lfirst(cell))->tags);

	foreach(cell, tags ? planning->targets : NIL)
	{
		Target *target = lfirst(cell);

		if (target->hint->kind != HINT_MAPJOIN ||
			(target->has_joins &&
			 all_tagged(split->root, parent_relids(split->joinrel), target->tags)))
			continue;
		for (JoinInput input = INPUT_OUTER; input < NUM_INPUTS; input++)
		{
			Relids relids = parent_relids(split->inputs[input]);

			if (!any_tagged(split->root, relids, target->tags) ||
				!all_tagged(split->root, relids, tags))
				continue;
			if (split->keys == NIL)
			{
				/*
				 * A nested loop keeps one side whole already.  A mere product
				 * that the planner tries out does not count.
				 */
				target->hint->satisfied |= split->clauses != NIL ||
										   !split->inputs[input]->has_eclass_joins;
				continue;
			}
			if (claim->hints == NIL)
				*claim = (Claim){.forced = true, .is_mapjoin = true, .input = input};
			claim->hints = lappend(claim->hints, target->hint);
		}
	}
}

/* Does no_skewjoin name a whole input of the join, or a table that one of its clauses reads? */
bool
split_is_left_to_stock(const Split *split)
{
	const Bitmapset *tags = split->planning->stock_tags;
	ListCell *cell;

	if (tags == NULL)
		return false;
	foreach(cell, split->clauses)
		if (any_tagged(split->root, lfirst_node(RestrictInfo, cell)->clause_relids, tags))
			return true;
	return all_tagged(split->root, parent_relids(split->inputs[INPUT_OUTER]), tags) ||
		   all_tagged(split->root, parent_relids(split->inputs[INPUT_INNER]), tags);
}

/* Tell the claim's hints why they may come to nothing. */
void
claim_note_problem(const Claim *claim, ProblemKind kind, const char *remedy, const char *cause)
{
	ListCell *cell;

	foreach(cell, claim->hints)
		hint_set_problem(lfirst(cell), kind, remedy, "%s", cause);
}

/* Fill in the claim and return true if a hint applies. */
bool
claim_split(const Split *split, Claim *claim)
{
	const Planning *planning = split->planning;
	ListCell *cell;

	claim_for_mapjoin(planning, split, claim);

	foreach(cell, planning->targets)
	{
		Target *target = lfirst(cell);
		Hint *hint = target->hint;
		List *keys;

		for (JoinInput input = INPUT_OUTER; hint->kind == HINT_SKEWJOIN && input < NUM_INPUTS;
			 input++)
		{
			Claim own = {.forced = true, .input = input};

			if (!skewjoin_fits(split, input, target, &keys))
				continue;
			if (claim->hints == NIL && claim_values(split, hint, keys, &own))
			{
				*claim = own;
				claim->hints = list_make1(hint);
			}
			else if (claim->hints && linitial(claim->hints) != hint)
				hint_set_problem(hint, PROBLEM_TAKEN, "Keep one hint for each join.",
								 "the join with \"%s\" is taken by the %s hint on \"%s\"",
								 hint->name, claim->is_mapjoin ? "mapjoin" : "earlier",
								 ((Hint *) linitial(claim->hints))->name);
		}
	}
	return claim->hints != NIL;
}
