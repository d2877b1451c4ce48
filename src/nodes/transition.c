/*
 * transition.c
 *	  Advancing one of an Agg node's transition states by many rows at once.
 *
 * This calls the aggregate's own transition function, under the rules that
 * nodeAgg.c sets out for strictness and memory.  Counts and integer sums, which
 * cost less than a call, are done in place.
 */
#include "postgres.h"

#include "access/transam.h"
#include "catalog/pg_aggregate.h"
#include "executor/execExpr.h"
#include "utils/fmgroids.h"

#include "compat.h"
#include "nodes/transition.h"

struct Transition
{
	AggState *agg;
	AggStatePerTrans pertrans;
	int number;
	Vector *argument; /* NULL for count(*) */
	Vector *filter;
	Selection passed;
};

/* NULL unless it is a built-in aggregate of at most one simple argument, in no particular order. */
Transition *
transition_create(AggState *agg, int number, const VectorScope *scope)
{
	AggStatePerTrans pertrans = &agg->pertrans[number];
	Aggref *aggref = pertrans->aggref;
	Transition *transition;

	if (aggref->aggkind != AGGKIND_NORMAL || aggref->aggorder || aggref->aggdistinct ||
		list_length(aggref->args) > 1 || pertrans->transfn_oid >= FirstGenbkiObjectId)
		return NULL;

	transition = palloc(sizeof(Transition));
	*transition = (Transition){.agg = agg, .pertrans = pertrans, .number = number};
	if (aggref->args &&
		(transition->argument = vector_compile(linitial_node(TargetEntry, aggref->args)->expr,
											   scope)) == NULL)
		return NULL;
	if (aggref->aggfilter)
	{
		transition->passed = selection_create(scope->capacity);
		if ((transition->filter = vector_compile(aggref->aggfilter, scope)) == NULL)
			return NULL;
	}
	return transition;
}

static void
call_function(const Transition *transition, AggStatePerGroup state)
{
	AggStatePerTrans pertrans = transition->pertrans;
	FunctionCallInfo call = pertrans->transfn_fcinfo;
	Datum value;

	if (pertrans->transfn.fn_strict && state->noTransValue)
	{
		ExecAggInitGroup(transition->agg, pertrans, state, transition->agg->curaggcontext);
		return;
	}
	if (pertrans->transfn.fn_strict && state->transValueIsNull)
		return;

	call->args[0] = (NullableDatum){state->transValue, state->transValueIsNull};
	call->isnull = false;
	value = FunctionCallInvoke(call);
	if (!pertrans->transtypeByVal && value != state->transValue)
	{
		MemoryContext caller = CurrentMemoryContext;

		value = ExecAggCopyTransValue(transition->agg, pertrans, value, call->isnull,
									  state->transValue, state->transValueIsNull);
		MemoryContextSwitchTo(caller);
	}
	state->transValue = value;
	state->transValueIsNull = call->isnull;
}

static void
advance_by_calls(const Transition *transition, const Column *argument, Selection rows,
				 AggStatePerGroup *groups, bool one_group)
{
	AggStatePerTrans pertrans = transition->pertrans;

	transition->agg->curpertrans = pertrans;
	for (int i = 0; i < rows.nrows; i++)
	{
		RowIndex row = rows.rows[i];

		if (argument && argument->nulls[row] && pertrans->transfn.fn_strict)
			continue;
		if (argument)
			pertrans->transfn_fcinfo->args[1] = (NullableDatum){argument->values[row],
																argument->nulls[row]};
		call_function(transition, &groups[one_group ? 0 : row][transition->number]);
		if (unlikely(!CurrentMemoryContext->isReset))
			release_call_memory();
	}
}

/* A NULL sum starts from zero.  Like the server's, it wraps rather than check for overflow. */
static inline void
add_to_state(AggStatePerGroup state, int64 amount, bool any)
{
	state->transValue = Int64GetDatum(
		(state->transValueIsNull ? 0 : DatumGetInt64(state->transValue)) + amount);
	state->transValueIsNull &= !any;
}

/* Add each row's int4 value, or with "counting" one for each row whose value is not NULL. */
static pg_attribute_always_inline void
advance_in_place(int number, Column argument, Selection rows, AggStatePerGroup *groups,
				 bool one_group, bool counting)
{
	int64 total = 0;
	bool any = false;

	for (int i = 0; i < rows.nrows; i++)
	{
		RowIndex row = rows.rows[i];
		bool present = argument.nulls == NULL || !argument.nulls[row];
		int64 amount = counting ? present : (int64) DatumGetInt32(argument.values[row]) * present;

		if (!one_group)
			add_to_state(&groups[row][number], amount, present);
		total += amount;
		any |= present;
	}
	if (one_group)
		add_to_state(&groups[0][number], total, any);
}

static pg_attribute_always_inline void
advance(const Transition *transition, const Column *argument, Selection rows,
		AggStatePerGroup *groups, bool one_group)
{
	Oid aggregate = transition->pertrans->aggref->aggfnoid;

	if (aggregate == F_COUNT_)
		advance_in_place(transition->number, (Column){0}, rows, groups, one_group, true);
	else if (argument == NULL || (aggregate != F_COUNT_ANY && aggregate != F_SUM_INT4))
		advance_by_calls(transition, argument, rows, groups, one_group);
	else if (argument->has_nulls)
		advance_in_place(transition->number, *argument, rows, groups, one_group,
						 aggregate == F_COUNT_ANY);
	else
		advance_in_place(transition->number, (Column){.values = argument->values}, rows, groups,
						 one_group, aggregate == F_COUNT_ANY);
}

/*
 * Advance each row's group, or with "one_group" the first of the array.  The
 * current memory context must be the Agg's per-tuple one.
 */
void
transition_advance(Transition *transition, Selection rows, AggStatePerGroup *groups, bool one_group)
{
	const Column *argument;

	if (transition->filter)
	{
		memcpy(transition->passed.rows, rows.rows, rows.nrows * sizeof(RowIndex));
		rows.rows = transition->passed.rows;
		vector_filter(transition->filter, &rows);
	}
	argument = transition->argument ? vector_evaluate(transition->argument, rows) : NULL;
	if (one_group)
		advance(transition, argument, rows, groups, true);
	else
		advance(transition, argument, rows, groups, false);
}
