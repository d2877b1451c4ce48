/*
 * setup.c
 *	  Translating a join's plan into a JoinSpec, and the callbacks that it has.
 */
#include "postgres.h"

#include "catalog/pg_proc.h"
#include "executor/executor.h"
#include "executor/nodeHash.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "optimizer/optimizer.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"

#include "nodes/node.h"

static bool
read_input(void *arg, Side side, Batch *batch)
{
	return input_read(&((JoinNode *) arg)->inputs[side], batch);
}

static bool
test_filter(void *arg, int streamed_row, const char *held_row)
{
	JoinNode *node = arg;
	ExprContext *econtext = node->filter_context;

	output_store_pair(econtext->ecxt_scantuple, node->filter_sources, &node->joiner->common,
					  streamed_row, held_row);
	if (ExecQualAndReset(node->filter, econtext))
		return true;
	InstrCountFiltered2(node, 1);
	return false;
}

static void *
describe_key(void *arg, const Batch *batch, int row)
{
	JoinNode *node = arg;
	const JoinSpec *spec = &node->joiner->common.spec;
	MemoryContext caller = MemoryContextSwitchTo(node->filter_context->ecxt_per_tuple_memory);
	StringInfoData label;
	char *result;
	int length;

	initStringInfo(&label);
	appendStringInfoChar(&label, '(');
	for (int k = 0; k < spec->nkeys; k++)
	{
		int column = spec->keys[k].column[spec->skew.side];

		append_key_value(&label, TupleDescAttr(spec->desc[spec->skew.side], column)->atttypid,
						 batch->columns[column].values[row]);
	}
	MemoryContextSwitchTo(caller);

	length = pg_mbcliplen(label.data, label.len, KEY_LABEL_SIZE - sizeof("...)"));
	result = palloc(length + sizeof("...)"));
	sprintf(result, "%.*s%s)", length, label.data, length < label.len ? "..." : "");
	ResetExprContext(node->filter_context);
	return result;
}

static JoinRule
make_rule(const JoinPlan *plan)
{
	Side outer = side_of_input(plan, INPUT_OUTER);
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
make_keys(const JoinPlan *plan)
{
	Key *keys = palloc0(list_length(plan->conditions) * sizeof(Key));

	for (int k = 0; k < list_length(plan->conditions); k++)
	{
		OpExpr *condition = list_nth_node(OpExpr, plan->conditions, k);
		AclResult access = function_aclcheck(condition->opfuncid, GetUserId(), ACL_EXECUTE);

		/* The condition is never compiled, which is where this would be checked. */
		if (access != ACLCHECK_OK)
			aclcheck_error(access, OBJECT_FUNCTION, get_func_name(condition->opfuncid));
		keys[k].call = (Node *) condition;
		keys[k].opno = condition->opno;
		keys[k].collation = condition->inputcollid;
		keys[k].left = side_of_input(plan, list_nth_int(plan->left_inputs, k));
		for (JoinInput i = INPUT_OUTER; i < NUM_INPUTS; i++)
			keys[k].column[side_of_input(plan, i)] = list_nth_int(plan->key_columns[i], k);
	}
	return keys;
}

static SkewSpec
make_skew_spec(JoinNode *node)
{
	const JoinPlan *plan = &node->plan;
	EState *estate = node->css.ss.ps.state;
	int nkeys = list_length(plan->given_keys);
	int *keys = palloc(nkeys * sizeof(int));
	Datum *values = palloc(sizeof(Datum) * nkeys * list_length(plan->given_values));
	SkewSpec spec = {.side = side_of_input(plan, plan->skewed),
					 .ngiven_keys = nkeys,
					 .given_keys = keys,
					 .given = values};
	ListCell *cell;

	spec.topk = plan->given_keys ? 0 : node->topk;
	if (estate->es_instrument)
		spec.describe = describe_key;

	for (int k = 0; k < nkeys; k++)
		keys[k] = list_nth_int(plan->given_keys, k);
	foreach(cell, plan->given_values)
	{
		bool has_null = false;

		for (int k = 0; k < nkeys; k++)
		{
			Const *value = list_nth_node(Const, lfirst(cell), k);

			values[spec.ngiven * nkeys + k] = value->constvalue;
			has_null |= value->constisnull;
		}
		/* NULL keys pass both joins by, hinted or not. */
		spec.ngiven += !has_null;
	}
	return spec;
}

/*
 * Note that the scan tuple's attribute is needed at "position".  Computed
 * attributes have no source.
 */
static List *
add_source(List *sources, JoinSpec *spec, const JoinPlan *plan, int attribute, int position)
{
	JoinInput input = attribute < plan->ncolumns[INPUT_OUTER] ? INPUT_OUTER : INPUT_INNER;
	int column = input == INPUT_OUTER ? attribute : attribute - plan->ncolumns[INPUT_OUTER];
	Source *source;

	if (column >= plan->ncolumns[input])
		return sources;
	source = palloc(sizeof(Source));
	*source = (Source){side_of_input(plan, input), column, position};
	spec->needed[source->side] = bms_add_member(spec->needed[source->side], column);
	return lappend(sources, source);
}

/* The sources that fill a scan slot for these expressions. */
static List *
sources_of_expressions(JoinSpec *spec, const JoinPlan *plan, List *expressions)
{
	Bitmapset *attributes = NULL;
	List *sources = NIL;
	int member = -1;

	pull_varattnos((Node *) expressions, INDEX_VAR, &attributes);
	while ((member = bms_next_member(attributes, member)) >= 0)
	{
		int attribute = member + FirstLowInvalidHeapAttributeNumber - 1;

		sources = add_source(sources, spec, plan, attribute, attribute);
	}
	return sources;
}

static bool
returns_only_columns(const JoinNode *node)
{
	ListCell *cell;

	foreach(cell, node->css.ss.ps.plan->targetlist)
		if (!IsA(lfirst_node(TargetEntry, cell)->expr, Var))
			return false;
	return node->css.ss.ps.qual == NULL && node->computed == NIL;
}

/* Rows go straight to the result slot if nothing has to be evaluated, and else to the scan slot. */
static TupleTableSlot *
choose_output(JoinNode *node, JoinSpec *spec, List **sources)
{
	Plan *plan = node->css.ss.ps.plan;
	ListCell *cell;

	if (!returns_only_columns(node))
	{
		*sources = sources_of_expressions(spec, &node->plan,
										  list_make3(plan->targetlist, plan->qual,
													 node->plan.computed));
		return node->css.ss.ss_ScanTupleSlot;
	}

	*sources = NIL;
	foreach(cell, plan->targetlist)
		*sources = add_source(*sources, spec, &node->plan,
							  ((Var *) lfirst_node(TargetEntry, cell)->expr)->varattno - 1,
							  foreach_current_index(cell));
	return node->css.ss.ps.ps_ResultTupleSlot;
}

void
join_node_setup(JoinNode *node)
{
	const JoinPlan *plan = &node->plan;
	EState *estate = node->css.ss.ps.state;
	JoinSpec spec = {
		.rule = make_rule(plan),
		.nkeys = list_length(plan->conditions),
		.keys = make_keys(plan),
		.estimated_held_bytes = plan->held_kilobytes * 1024.0,
		.memory_limit = get_hash_memory_limit(),
		.skew = make_skew_spec(node),
		.read = read_input,
		.filter = node->filter ? test_filter : NULL,
		.arg = node,
	};
	List *sources;
	TupleTableSlot *slot = choose_output(node, &spec, &sources);

	spec.output_columns = slot->tts_tupleDescriptor->natts;
	if (node->filter || spec.skew.describe)
	{
		node->filter_sources = sources_of_expressions(&spec, plan, plan->filter);
		node->filter_context = CreateExprContext(estate);
		node->filter_context->ecxt_scantuple = ExecStoreAllNullTuple(
			ExecInitExtraTupleSlot(estate, node->css.ss.ss_ScanTupleSlot->tts_tupleDescriptor,
								   &TTSOpsVirtual));
	}
	for (JoinInput i = INPUT_OUTER; i < NUM_INPUTS; i++)
	{
		Side side = side_of_input(plan, i);

		spec.desc[side] = ExecGetResultType(node->inputs[side].plan);
		spec.partial[side] = plan->partial[i];
		node->inputs[side].wanted = bms_copy(spec.needed[side]);
		for (int k = 0; k < spec.nkeys; k++)
			node->inputs[side].wanted = bms_add_member(node->inputs[side].wanted,
													   spec.keys[k].column[side]);
	}

	node->inputs[HELD].is_kept = true;
	node->joiner = join_create(&spec);
	node->inputs[HELD].budget = node->inputs[STREAMED].budget = &node->joiner->common.budget;
	output_init(&node->output, slot, sources);
}
