/*
 * generic.c
 *	  The kernel for any other built-in aggregate: a call of its own functions
 *	  for each row, by the rules of nodeAgg.c.
 *
 * All the aggregates that come here ignore a row with a NULL argument, also those
 * whose transition function is not strict.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_aggregate.h"
#include "miscadmin.h"
#include "parser/parse_agg.h"
#include "port/pg_bitutils.h"
#include "utils/builtins.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/syscache.h"

#include "aggregate/kernel.h"
#include "compat.h"

/* Below this, calling the transition function again and again is cheaper. */
#define MIN_DOUBLED_WEIGHT 32

/* The calls that an aggregate lacks are NULL. */
typedef struct AggFunctions
{
	FunctionCallInfo transition;
	FunctionCallInfo combine;
	FunctionCallInfo serialize;
	FunctionCallInfo deserialize;
	FunctionCallInfo final;
	NullableDatum initial;
	int16 length; /* of the transition type */
	bool byval;
} AggFunctions;

typedef struct GenericState
{
	Datum value;
	bool isnull;
	bool is_started; /* until then it is the initial value */
} GenericState;

/* The argument types are for polymorphic functions. */
static FunctionCallInfo
prepare_call(const Aggref *aggref, Oid function, Oid *more_types, int nmore)
{
	FunctionCallInfo call;
	FmgrInfo *info;
	Expr *expression;

	if (!OidIsValid(function))
		return NULL;
	info = palloc(sizeof(FmgrInfo));
	fmgr_info(function, info);
	build_aggregate_transfn_expr(more_types, nmore, 0, false, aggref->aggtranstype,
								 aggref->inputcollid, function, InvalidOid, &expression, NULL);
	fmgr_info_set_expr((Node *) expression, info);
	call = palloc0(SizeForFunctionCallInfo(1 + nmore));
	InitFunctionCallInfoData(*call, info, 1 + nmore, aggref->inputcollid, NULL, NULL);
	return call;
}

static NullableDatum
initial_value(HeapTuple tuple, Oid type)
{
	NullableDatum initial;
	Oid input;
	Oid parameter;

	initial.value = SysCacheGetAttr(AGGFNOID, tuple, Anum_pg_aggregate_agginitval, &initial.isnull);
	if (initial.isnull)
		return initial;
	getTypeInputInfo(type, &input, &parameter);
	initial.value = OidInputFunctionCall(input, TextDatumGetCString(initial.value), parameter, -1);
	return initial;
}

AggFunctions *
generic_functions(const Aggref *aggref)
{
	AggFunctions *functions = palloc(sizeof(AggFunctions));
	HeapTuple tuple = SearchSysCache1(AGGFNOID, ObjectIdGetDatum(aggref->aggfnoid));
	Form_pg_aggregate form;
	Oid state_type = aggref->aggtranstype;
	Oid types[FUNC_MAX_ARGS];
	int nargs = get_aggregate_argtypes(unconstify(Aggref *, aggref), types);

	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "cache lookup failed for aggregate %u", aggref->aggfnoid);
	form = (Form_pg_aggregate) GETSTRUCT(tuple);
	functions->transition = prepare_call(aggref, form->aggtransfn, types, nargs);
	functions->combine = prepare_call(aggref, form->aggcombinefn, &state_type, 1);
	functions->serialize = prepare_call(aggref, form->aggserialfn, NULL, 0);
	functions->deserialize = prepare_call(aggref, form->aggdeserialfn, &state_type, 1);
	functions->final = prepare_call(aggref, form->aggfinalfn, NULL, 0);
	functions->initial = initial_value(tuple, state_type);
	get_typlenbyval(state_type, &functions->length, &functions->byval);
	ReleaseSysCache(tuple);
	return functions;
}

static NullableDatum
invoke(const Accumulator *accumulator, FunctionCallInfo call, NullableDatum first)
{
	Datum result;

	if (first.isnull && call->flinfo->fn_strict)
		return first;
	call->context = accumulator->memory->call_context;
	call->args[0] = first;
	call->isnull = false;
	result = FunctionCallInvoke(call);
	return (NullableDatum){result, call->isnull};
}

static NullableDatum
current_value(const Accumulator *accumulator, const GenericState *state)
{
	return state->is_started ? (NullableDatum){state->value, state->isnull} :
							   accumulator->functions->initial;
}

/* The state owns a value by reference, which its functions may change in place. */
static void
set_value(const Accumulator *accumulator, GenericState *state, NullableDatum next)
{
	const AggFunctions *functions = accumulator->functions;

	if (!functions->byval && next.value != state->value)
	{
		MemoryContextSwitchTo(accumulator->memory->values);
		next.value = next.isnull ? (Datum) 0 : datumCopy(next.value, false, functions->length);
		MemoryContextSwitchTo(accumulator->memory->scratch);
		if (state->is_started && !state->isnull)
			pfree(DatumGetPointer(state->value));
	}
	*state = (GenericState){next.value, next.isnull, true};
	accumulator->memory->in_use |= !functions->byval || functions->serialize;
}

/* Apply the transition or combine function, whose other arguments are in place. */
static void
advance(const Accumulator *accumulator, GenericState *state, FunctionCallInfo call)
{
	if (!state->is_started)
	{
		set_value(accumulator, state, accumulator->functions->initial);
		if (state->isnull && call->flinfo->fn_strict)
		{
			set_value(accumulator, state, call->args[1]);
			return;
		}
	}
	set_value(accumulator, state, invoke(accumulator, call, current_value(accumulator, state)));
}

static void
merge_state(const Accumulator *accumulator, void *state, const void *other, bytea *extra)
{
	const AggFunctions *functions = accumulator->functions;
	const GenericState part = LOAD_STATE(GenericState, other);
	NullableDatum value = {part.value, false};

	if (!part.is_started || part.isnull)
		return;
	if (functions->deserialize)
		value = invoke(accumulator, functions->deserialize,
					   (NullableDatum){PointerGetDatum(extra), false});
	else if (!functions->byval)
		value.value = PointerGetDatum(
			memcpy(palloc(VARSIZE(extra)), VARDATA(extra), VARSIZE(extra) - VARHDRSZ));
	functions->combine->args[1] = value;
	advance(accumulator, state, functions->combine);
}

static bytea *
save_state(const Accumulator *accumulator, void *address)
{
	const AggFunctions *functions = accumulator->functions;
	GenericState *state = address;

	if (!state->is_started || state->isnull)
		return NULL;
	if (functions->serialize)
		return DatumGetByteaP(
			invoke(accumulator, functions->serialize, current_value(accumulator, state)).value);
	if (functions->byval)
		return NULL;
	return cstring_to_text_with_len(DatumGetPointer(state->value),
									(int) datumGetSize(state->value, false, functions->length));
}

/* Make the functions keep their states in this context, and return the one they used before. */
static MemoryContext
keep_states_in(StateMemory *memory, MemoryContext context)
{
	MemoryContext before = memory->values;

	memory->values = context;
	castNode(AggState, memory->call_context)->curaggcontext->ecxt_per_tuple_memory = context;
	return before;
}

/* Merge a copy, since the two may be the same state. */
static void
merge_copy(const Accumulator *accumulator, GenericState *state, GenericState other)
{
	merge_state(accumulator, state, &other, save_state(accumulator, &other));
}

/* Add the row that is in the transition call so many times: if many, by doubling its own state. */
static void
add_repeatedly(const Accumulator *accumulator, GenericState *state, int64 times)
{
	FunctionCallInfo call = accumulator->functions->transition;
	GenericState multiple = {0};
	MemoryContext values;

	if (times < MIN_DOUBLED_WEIGHT)
	{
		while (times-- > 0)
			advance(accumulator, state, call);
		return;
	}

	values = keep_states_in(accumulator->memory, accumulator->memory->scratch);
	for (int bit = pg_leftmost_one_pos64(times); bit >= 0; bit--)
	{
		merge_copy(accumulator, &multiple, multiple);
		if (times >> bit & 1)
			advance(accumulator, &multiple, call);
	}
	keep_states_in(accumulator->memory, values);
	merge_copy(accumulator, state, multiple);
}

static void
add_rows(const Accumulator *accumulator, const AggRows *input)
{
	FunctionCallInfo call = accumulator->functions->transition;

	Assert(call->nargs <= 1 + MAX_AGGREGATE_ARGS);
	for (int i = 0; i < input->rows.nrows; i++)
	{
		RowIndex row = input->rows.rows[i];

		CHECK_FOR_INTERRUPTS();
		for (int a = 1; a < call->nargs; a++)
			call->args[a].value = input->args[a - 1][row];
		add_repeatedly(accumulator, state_of_row(accumulator, input, row),
					   input->weights ? input->weights[row] : 1);
		if (!accumulator->memory->scratch->isReset)
			MemoryContextReset(accumulator->memory->scratch);
	}
}

static Datum
finish_state(const Accumulator *accumulator, void *state, bool *isnull)
{
	NullableDatum result = current_value(accumulator, state);

	if (accumulator->functions->final)
		result = invoke(accumulator, accumulator->functions->final, result);
	*isnull = result.isnull;
	return result.value;
}

const AggKernel generic_kernel = {
	.state_size = sizeof(GenericState),
	.add = add_rows,
	.merge = merge_state,
	.save = save_state,
	.finish = finish_state,
};
