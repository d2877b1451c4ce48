/*
 * join_explain.c
 *	  EXPLAIN for SkewJoin, MapJoin and topk_agg.
 */
#include "postgres.h"

#include "nodes/makefuncs.h"
#include "utils/ruleutils.h"

#include "nodes/explain_input.h"
#include "nodes/join_node.h"

static const char *
join_type_name(JoinType type)
{
	switch (type)
	{
		case JOIN_LEFT:
			return "Left";
		case JOIN_FULL:
			return "Full";
		case JOIN_SEMI:
			return "Semi";
		case JOIN_ANTI:
			return "Anti";
		default:
			return "Inner";
	}
}

static char *
deparse(JoinNode *node, Expr *expression, List *ancestors, ExplainState *es)
{
	List *context = set_deparse_context_plan(es->deparse_cxt, join_node_state(node)->plan,
											 ancestors);

	return deparse_expression((Node *) expression, context, true, false);
}

static Report *
total_report(JoinNode *node, ExplainState *es)
{
	Report *total = palloc0(sizeof(Report));

	if (!es->analyze)
		return total;
	report_add_ways(total, &node->ways);
	if (node->report)
		report_add(total, node->report, REPORTS_SUCCESSIVE);
	if (node->joiner)
		report_add_joiner(total, node->joiner);
	for (JoinInput i = INPUT_OUTER; i < NUM_INPUTS; i++)
		total->peak_disk += node->children[i].rows ? node->children[i].rows->peak_disk : 0;
	if (node->workers_report)
		report_add(total, node->workers_report, team_report_relation(node));
	return total;
}

static int64
kilobytes(uint64 bytes)
{
	return (int64) ((bytes + 1023) / 1024);
}

/* The ways that cold rows took; without ANALYZE, the one that they may have to. */
static const char *
cold_path(const RowCounts *counts, bool analyze)
{
	StringInfo ways = makeStringInfo();

	if (counts->merged > 0)
		appendStringInfoString(ways, ", Merge Join");
	if (counts->sought > 0)
		appendStringInfoString(ways, ", Run Lookup");
	if (counts->addressed > 0)
		appendStringInfoString(ways, ", Array Lookup");
	if (ways->len > 0)
		return ways->data + strlen(", ");
	return analyze ? "None" : "Merge Join";
}

/* The keys, with what each makes of a NULL. */
static Expr *
join_condition(const JoinPlan *plan)
{
	List *conditions = copyObject(plan->conditions);
	ListCell *cell;

	foreach(cell, conditions)
	{
		NullRule nulls = list_nth_int(plan->null_rules, foreach_current_index(cell));

		if (nulls == NULLS_MATCH)
		{
			NodeSetTag(lfirst(cell), T_DistinctExpr);
			lfirst(cell) = make_notclause(lfirst(cell));
		}
		else if (nulls == NULLS_MATCH_ALL)
		{
			BooleanTest *test = makeNode(BooleanTest);

			test->arg = lfirst(cell);
			test->booltesttype = IS_NOT_FALSE;
			lfirst(cell) = test;
		}
	}
	return make_ands_explicit(conditions);
}

/* What the node did; without ANALYZE, what it may do. */
static const char *
strategy_name(const JoinNode *node, const Report *report, bool analyze)
{
	if (node->lookups.join == NULL)
		return "Whole Read";
	if (node->plan.keeps_order)
		return IsA(node->lookups.join, MergeJoinState) ? "Ordered Merge" : "Ordered Lookups";
	if (!analyze)
		return "Lookups First";
	if (!report->executed)
		return "Lookups";
	return report->ways.probes > 0 ? "Lookups, then Whole Read" : "Whole Read";
}

static void
explain_strategy(const JoinNode *node, const Report *report, ExplainState *es)
{
	ExplainPropertyText("Join Strategy", strategy_name(node, report, es->analyze), es);
	if (!es->analyze || (node->lookups.join == NULL && es->format == EXPLAIN_FORMAT_TEXT))
		return;
	ExplainPropertyUInteger("Lookups", NULL, report->ways.probes, es);
	ExplainPropertyUInteger("Lookup Rows", NULL, report->ways.lookup_rows, es);
	ExplainPropertyUInteger("Whole Read Rows", NULL, report->ways.whole_rows, es);
	ExplainPropertyUInteger("Switches", NULL, report->ways.switches, es);
}

/* A topk_agg only passes its child's rows on. */
static void
explain_child(const char *name, const JoinNode *node, JoinInput input, List *ancestors,
			  ExplainState *es)
{
	PlanState *child = node->children[input].state;

	if (!node->plan.is_mapjoin && input == node->plan.skewed)
		child = outerPlanState(child);
	explain_input(name, &node->base.css.ss.ps, child, ancestors, es);
}

void
explain_join(CustomScanState *css, List *ancestors, ExplainState *es)
{
	JoinNode *node = (JoinNode *) css;
	const JoinPlan *plan = &node->plan;
	Instrumentation *instrument = css->ss.ps.instrument;
	Report *report = total_report(node, es);

	ExplainPropertyText("Join Type", join_type_name(plan->type), es);
	ExplainPropertyText("Join Cond", deparse(node, join_condition(plan), ancestors, es), es);
	if (plan->filter)
		ExplainPropertyText("Join Filter",
							deparse(node, make_ands_explicit(plan->filter), ancestors, es), es);
	if (plan->filter && es->analyze && instrument && instrument->nloops > 0)
		ExplainPropertyFloat("Rows Removed by Join Filter", NULL,
							 instrument->nfiltered2 / instrument->nloops, 0, es);
	if (plan->searched)
		ExplainPropertyText("Hot Key Search",
							deparse(node, make_ands_explicit(plan->searched), ancestors, es), es);
	if (plan->one_time_filter)
		ExplainPropertyText("One-Time Filter",
							deparse(node, make_ands_explicit(plan->one_time_filter), ancestors, es),
							es);
	explain_strategy(node, report, es);
	ExplainPropertyText("Held Input", node->held == INPUT_OUTER ? "Outer" : "Inner", es);
	explain_child("Outer Input", node, INPUT_OUTER, ancestors, es);
	explain_child("Inner Input", node, INPUT_INNER, ancestors, es);
	if (!plan->is_mapjoin)
	{
		ExplainPropertyText("Hot Path", "Hash Join", es);
		ExplainPropertyText("Cold Path", cold_path(&report->counts, es->analyze), es);
	}
	if (!report->executed)
		return;

	/* With a value in a hint, these would tell whether that value occurs. */
	if (!plan->is_mapjoin && user_may_see_keys(es->pstmt))
	{
		uint64 hot = Min(report->counts.hot, report->counts.keyed);

		ExplainPropertyUInteger("Hot Rows", NULL, hot, es);
		ExplainPropertyUInteger("Cold Rows", NULL, report->counts.keyed - hot, es);
		ExplainPropertyUInteger("Null Key Rows", NULL, report->counts.null_keyed, es);
	}
	if ((report->counts.sieved > 0 || es->format != EXPLAIN_FORMAT_TEXT) &&
		user_may_see_keys(es->pstmt))
		ExplainPropertyUInteger("Rows Removed by Key Filter", NULL, report->counts.sieved, es);
	if (report->counts.spared > 0)
		ExplainPropertyFloat("Pairs Spared", NULL, report->counts.spared, 0, es);
	ExplainPropertyInteger("Peak Memory Usage", "kB", kilobytes(report->peak_memory), es);
	ExplainPropertyInteger("Disk Usage", "kB", kilobytes(report->peak_disk), es);
}

/* The skewed input's keys: those that have given values, or else all. */
static List *
skew_keys(JoinNode *node, List *ancestors, ExplainState *es)
{
	const JoinPlan *plan = &node->plan;
	List *names = NIL;

	for (int i = 0; i < list_length(plan->given_keys ? plan->given_keys : plan->conditions); i++)
	{
		int k = plan->given_keys ? list_nth_int(plan->given_keys, i) : i;
		List *arguments = list_nth_node(OpExpr, plan->conditions, k)->args;
		bool is_left = list_nth_int(plan->left_inputs, k) == (int) plan->skewed;

		names = lappend(names, deparse(node, is_left ? linitial(arguments) : lsecond(arguments),
									   ancestors, es));
	}
	return names;
}

static List *
given_labels(const JoinPlan *plan)
{
	List *labels = NIL;
	ListCell *key;
	ListCell *cell;

	foreach(key, plan->given_values)
	{
		StringInfo values = makeStringInfo();

		foreach(cell, lfirst_node(List, key))
		{
			Const *value = lfirst_node(Const, cell);

			append_key_value(values, value->consttype, value->constvalue, value->constisnull);
		}
		labels = lappend(labels, psprintf("(%s)", values->data));
	}
	return labels;
}

static List *
found_labels(const Report *report, int topk)
{
	double total = (double) (report->counts.keyed + report->counts.null_keyed);
	List *labels = NIL;

	for (int i = 0; i < Min(report->nkeys, topk); i++)
		labels = lappend(labels,
						 psprintf("%s %.1f%%", report->keys[i].label,
								  Min(100.0, 100.0 * (double) report->keys[i].rows / total)));
	return labels;
}

void
explain_topk(CustomScanState *css, List *ancestors, ExplainState *es)
{
	JoinNode *node = ((TopkNode *) css)->join;
	Report *report = total_report(node, es);

	ExplainPropertyList("Skew Key", skew_keys(node, list_copy_tail(ancestors, 1), es), es);
	ExplainPropertyInteger("Top K", NULL, node->topk, es);
	ExplainPropertyText("Hot Key Source", node->plan.given_keys ? "hint" : "sample", es);
	if (node->plan.given_keys)
		ExplainPropertyList("Hot Keys", given_labels(&node->plan), es);
	else if (report->executed && user_may_see_keys(es->pstmt))
		ExplainPropertyList("Hot Keys", found_labels(report, node->topk), es);
}
