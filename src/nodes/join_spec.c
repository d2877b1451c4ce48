/*
 * join_spec.c
 *	  Translating a join's plan into a JoinSpec.
 *
 * This is the one place where the outer and inner inputs become the held and
 * streamed sides.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "miscadmin.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "expr/rights.h"
#include "nodes/join_node.h"

/* The conditions are never compiled, which is where this would be checked. */
void
join_check_key_privileges(const JoinPlan *plan)
{
	ListCell *cell;

	foreach(cell, plan->conditions)
		rights_check_execute(lfirst_node(OpExpr, cell)->opfuncid, GetUserId(), OBJECT_FUNCTION);
}

static Side
side_of(JoinInput input, JoinInput held)
{
	return input == held ? HELD : STREAMED;
}

static JoinRule
make_rule(const JoinPlan *plan, JoinInput held)
{
	Side outer = side_of(INPUT_OUTER, held);
	JoinRule rule = {.pairs = plan->type != JOIN_ANTI};

	/*
	 * A semi join returns pairs because the planner may want the inner row's
	 * key, or its row mark.
	 */
	rule.once[outer] = plan->type == JOIN_SEMI || plan->type == JOIN_ANTI;
	rule.keep[outer] = IS_OUTER_JOIN(plan->type);
	rule.keep[!outer] = plan->type == JOIN_FULL;
	return rule;
}

static Key *
make_keys(const JoinPlan *plan, JoinInput held)
{
	Key *keys = palloc0(list_length(plan->conditions) * sizeof(Key));

	for (int k = 0; k < list_length(plan->conditions); k++)
	{
		OpExpr *condition = list_nth_node(OpExpr, plan->conditions, k);

		keys[k].call = (Node *) condition;
		keys[k].opno = condition->opno;
		keys[k].collation = condition->inputcollid;
		keys[k].left = side_of(list_nth_int(plan->left_inputs, k), held);
		keys[k].nulls_match = list_nth_int(plan->null_rules, k) == NULLS_MATCH;
		for (JoinInput i = INPUT_OUTER; i < NUM_INPUTS; i++)
			keys[k].column[side_of(i, held)] = list_nth_int(plan->key_columns[i], k);
	}
	return keys;
}

static SearchTerm
make_search_term(const PlannedTerm *term, JoinInput held)
{
	return (SearchTerm){.inequality = term->inequality,
						.left = side_of(term->left, held),
						.column = {[HELD] = term->column[held], [STREAMED] = term->column[!held]},
						.exempt = {[HELD] = term->exempt[held], [STREAMED] = term->exempt[!held]},
						.collation = term->collation,
						.held_less = term->less[held],
						.held_streamed = term->compare[held]};
}

/* Hot keys pay on the streamed side, which is not the planned one after a change of sides. */
static JoinInput
sampled_input(const JoinPlan *plan, JoinInput held)
{
	return plan->is_hinted ? plan->skewed : (JoinInput) !held;
}

/* The label of a sampled row's key, for EXPLAIN ANALYZE. */
static void *
describe_key(void *arg, const Batch *batch, int row)
{
	JoinNode *node = arg;
	JoinInput sampled = sampled_input(&node->plan, node->held);
	TupleDesc desc = ExecGetResultType(node->children[sampled].state);
	MemoryContext scratch = AllocSetContextCreate(CurrentMemoryContext, "skewjoin label",
												  ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(scratch);
	StringInfo values = makeStringInfo();
	char *label;
	ListCell *cell;

	foreach(cell, node->plan.key_columns[sampled])
	{
		const Column *column = &batch->columns[lfirst_int(cell)];

		append_key_value(values, TupleDescAttr(desc, lfirst_int(cell))->atttypid,
						 column->values[row], column->nulls[row]);
	}
	MemoryContextSwitchTo(caller);
	label = short_key_label(values);
	MemoryContextDelete(scratch);
	return label;
}

static SkewSpec
make_skew_spec(JoinNode *node, JoinInput held)
{
	const JoinPlan *plan = &node->plan;
	bool is_watched = join_node_state(node)->instrument != NULL;

	return (SkewSpec){.side = side_of(sampled_input(plan, held), held),
					  .topk = plan->given_keys || (plan->is_small && !is_watched) ? 0 : node->topk,
					  .describe = is_watched ? describe_key : NULL,
					  .describe_arg = node,
					  .given_keys = plan->given_keys,
					  .given_values = plan->given_values};
}

/* The children's sources and the filter must be ready.  Only the keys are allocated. */
JoinSpec
join_make_spec(JoinNode *node, JoinInput held)
{
	const JoinPlan *plan = &node->plan;
	JoinSpec spec = {
		.rule = make_rule(plan, held),
		.not_in = linitial_int(plan->null_rules) == NULLS_MATCH_ALL,
		.reduces = node->children[held].measures && join_plan_reduces(plan),
		.first_rows = plan->first_rows,
		.nkeys = list_length(plan->conditions),
		.keys = make_keys(plan, held),
		.skew = make_skew_spec(node, held),
		.result = node->raw.batch,
		.filter = node->filter,
		.filter_is_volatile = !expr_can_batch((Node *) plan->filter),
		.instrument = join_node_state(node)->instrument,
		.nterms = plan->nterms,
		.sieve = plan->is_small ? NULL : &node->children[!held].sieve,
		.team = team_is_parallel(&node->team) ? &node->team : NULL,
		.budget = &node->budget,
		.memory_limit = node->budget.limit,
		.estimated_held_bytes = held == plan->held ? plan->held_kilobytes * 1024.0 : 0,
	};

	Assert(plan->may_hold[held]);
	for (int t = 0; t < plan->nterms; t++)
		spec.terms[t] = make_search_term(&plan->terms[t], held);
	for (JoinInput i = INPUT_OUTER; i < NUM_INPUTS; i++)
	{
		const JoinChild *child = &node->children[i];

		spec.sides[side_of(i, held)] = (SideSpec){.source = &child->rows->source,
												  .desc = child->rows->desc,
												  .partial = plan->partial[i],
												  .first_column = first_column_of(plan, i),
												  .returned = child->returned,
												  .tested = child->tested,
												  .measures = child->measures,
												  .weighted = child->weighted,
												  .computed = child->computed};
	}
	return spec;
}
