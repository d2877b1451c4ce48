/*
 * hooks.c
 *	  The planner hook: read the hints, plan, and report what became of each.
 *
 * A skewjoin or mapjoin hint mends the whole statement, which is planned as in
 * auto mode.  Whether the hint applies to any join is known only afterwards.  If
 * none did, the plan must be stock's, so the statement is planned again; but see
 * sole_join.c.
 */
#include "postgres.h"

#include "optimizer/planner.h"

#include "plan/outcome.h"
#include "plan/planning.h"
#include "plan/querytext.h"
#include "settings.h"

/* The planner's arguments, but for the query. */
typedef struct PlannerCall
{
	const char *text;
	int options;
	ParamListInfo params;
} PlannerCall;

static planner_hook_type previous_planner;

/* The planner can be re-entered, so each call restores this. */
Planning *current_planning;

static PlannedStmt *
call_planner(Planning *planning, Query *query, const PlannerCall *call)
{
	planner_hook_type planner = previous_planner ? previous_planner : standard_planner;
	Planning *outer = current_planning;
	PlannedStmt *result;

	if (planning == outer)
		return planner(query, call->text, call->options, call->params);

	PG_TRY();
	{
		current_planning = planning;
		result = planner(query, call->text, call->options, call->params);
	}
	PG_FINALLY();
	{
		current_planning = outer;
	}
	PG_END_TRY();
	return result;
}

static PlannedStmt *
plan_as_stock(Query *query, void *call)
{
	return call_planner(NULL, query, call);
}

/* Plan as planning->mode says. */
static PlannedStmt *
plan_in_mode(Planning *planning, Query *query, PlannerCall *call)
{
	PlannerCall own = *call;
	PlannedStmt *result;

	/* With only no_skewjoin(t) nothing changes here, but a shard may need to hear of it. */
	if (planning->mode == MODE_OFF ||
		(planning->mode == MODE_HINT && planning->stock_tags == NULL && planning->targets == NIL))
		return plan_as_stock(query, call);

	statement_prepare(planning, query, &own.options);
	result = call_planner(planning, query, &own);
	statement_finish(planning, result);
	planning->changed |= own.options != call->options;
	return result;
}

static Planning *
begin_planning(SkewjoinMode mode)
{
	Planning *planning = palloc0(sizeof(Planning));

	planning->context = CurrentMemoryContext;
	planning->mode = mode;
	return planning;
}

/* The mode in which the statement is planned if none of its hints applies to a join. */
static SkewjoinMode
mode_without_targets(const Binding *binding)
{
	if (binding->wants_stock)
		return MODE_OFF;
	return binding->wants_auto && skewjoin_mode == MODE_HINT ? MODE_AUTO : skewjoin_mode;
}

static bool
any_is_satisfied(List *hints)
{
	ListCell *cell;

	foreach(cell, hints)
		if (((Hint *) lfirst(cell))->satisfied)
			return true;
	return false;
}

static PlannedStmt *
plan_with_targets(Planning *planning, const Binding *binding, Query *query, PlannerCall *call)
{
	bool only_for_hints = planning->mode == MODE_HINT;
	bool may_plan_again;
	PlannedStmt *result;

	planning->tries_sole_join = only_for_hints && has_sole_join(binding->outline) &&
								!join_search_is_shared();
	may_plan_again = only_for_hints && !planning->tries_sole_join;
	if (may_plan_again)
		planning->mode = MODE_AUTO;
	result = plan_in_mode(planning, planning->tries_sole_join ? query : copyObject(query), call);
	binding_diagnose(binding);
	if (may_plan_again && planning->changed && !any_is_satisfied(binding->hints))
		return plan_as_stock(query, call);
	return result;
}

/* Leave with the plan what skewjoin_stats shows of the hints. */
static void
attach_outcome(PlannedStmt *result, List *hints)
{
	const char *problem = NULL;
	int unused = 0;
	ListCell *cell;

	foreach(cell, hints)
	{
		if (!hint_is_unused(lfirst(cell)))
			continue;
		unused++;
		problem = hint_public_cause(lfirst(cell));
	}
	if (hints)
		outcome_attach(result, unused, problem);
}

static pg_noinline PlannedStmt *
plan_with_hints(Query *query, const Statement *statement, PlannerCall *call)
{
	Inliner inliner = {.plan = plan_as_stock, .argument = call, .params = call->params};
	Binding binding = hints_bind(query, statement, query_identifiers(query, call->text), &inliner);
	Planning *planning = begin_planning(mode_without_targets(&binding));
	PlannedStmt *result;

	planning->targets = binding.targets;
	planning->stock_tags = binding.stock_tags;
	result = binding.targets ? plan_with_targets(planning, &binding, query, call) :
							   plan_in_mode(planning, query, call);
	inliner_add_dependencies(&inliner, result);

	attach_outcome(result, binding.hints);
	hints_report(binding.hints, call->text, statement->start, statement->end);
	return result;
}

static PlannedStmt *
plan_statement(Query *query, const char *text, int options, ParamListInfo params)
{
	PlannerCall call = {query_text(text), options, params};
	Statement statement;

	if (skewjoin_mode == MODE_OFF)
		return plan_as_stock(query, &call);
	statement = query_statement(query, call.text);
	if (statement.hints || skewjoin_hints[0] != '\0')
		return plan_with_hints(query, &statement, &call);
	if (skewjoin_mode == MODE_HINT)
		return plan_as_stock(query, &call);
	return plan_in_mode(begin_planning(skewjoin_mode), query, &call);
}

void
planner_hooks_install(void)
{
	previous_planner = planner_hook;
	planner_hook = plan_statement;
	querytext_hooks_install();
}
