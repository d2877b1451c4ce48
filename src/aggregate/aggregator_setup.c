/*
 * aggregator_setup.c
 *	  Making an aggregator's parts, each to fit its share of the memory.
 */
#include "postgres.h"

#include "nodes/nodeFuncs.h"
#include "utils/memutils.h"

#include "aggregate/aggregator_state.h"

/* What a result or a state takes by reference, at most, if it is of the usual kind. */
#define USUAL_VALUE_BYTES 64

#define MIN_GROUPER_LIMIT ((Size) 4 * 1024)

/* Returns the set of the input columns that a group keeps. */
static Bitmapset *
list_group_columns(Aggregator *aggregator)
{
	const AggregatorSpec *spec = &aggregator->spec;
	Bitmapset *columns = NULL;
	ListCell *cell;

	aggregator->positions = palloc((list_length(spec->key_columns) + spec->input_desc->natts) *
								   sizeof(int));
	foreach(cell, spec->key_columns)
	{
		aggregator->positions[aggregator->ncolumns++] = lfirst_int(cell);
		columns = bms_add_member(columns, lfirst_int(cell));
	}
	for (int c = -1; (c = bms_next_member(spec->wanted, c)) >= 0 && c < spec->input_desc->natts;)
		if (!bms_is_member(c, columns))
		{
			aggregator->positions[aggregator->ncolumns++] = c;
			columns = bms_add_member(columns, c);
		}
	aggregator->columns = palloc((aggregator->ncolumns + 1) * sizeof(Column));
	return columns;
}

static int
count_distinct_sets(const Calls *calls)
{
	int count = 0;
	ListCell *cell;

	foreach(cell, calls->arguments)
		count += arguments_are_distinct(lfirst(cell));
	return count;
}

static int
choose_capacity(const Aggregator *aggregator)
{
	const Calls *calls = &aggregator->calls;
	Size bytes = sizeof(RowIndex) + calls_bytes_per_row(calls) +
				 count_distinct_sets(calls) * grouper_bytes_per_row(aggregator->ncolumns + 1, 0);

	if (aggregator->spec.key_columns != NIL)
		bytes += grouper_bytes_per_row(aggregator->ncolumns, states_size(calls->states)) +
				 calls->ncalls * (sizeof(Datum) + sizeof(bool) + USUAL_VALUE_BYTES);
	return (int) Max(Min(aggregator_share(aggregator, SHARE_OF_ARRAYS) / bytes, MAX_BATCH_ROWS), 1);
}

static void
open_input(Aggregator *aggregator, Bitmapset *group_columns)
{
	SourceRequest request = {
		.wanted = bms_add_members(calls_columns(&aggregator->calls), group_columns),
		.capacity = choose_capacity(aggregator),
		.allowance = aggregator_share(aggregator, SHARE_OF_INPUT),
		.measures = calls_measures(&aggregator->calls, group_columns),
		.budget = &aggregator->budget,
	};
	Selection all;

	aggregator->input = aggregator->spec.open_input(outerPlanState(aggregator->spec.owner),
													&request);
	aggregator->capacity = request.capacity;
	all = selection_create(request.capacity);
	selection_of_all(&all, request.capacity);
	aggregator->all_rows = all.rows;
	calls_compile(&aggregator->calls, &(ExprScope){aggregator->spec.owner, aggregator->input->batch,
												   aggregator->spec.input_desc,
												   aggregator_share(aggregator, SHARE_OF_VALUES)});
}

static Key
make_key(TupleDesc desc, int column, Oid operator)
{
	return (Key){.column = {column, column},
				 .opno = operator,
				 .collation = TupleDescAttr(desc, column)->attcollation,
				 .nulls_match = true};
}

/* The main grouper, or that of these DISTINCT arguments. */
static Grouper *
create_grouper(Aggregator *aggregator, const Arguments *distinct)
{
	const AggregatorSpec *spec = &aggregator->spec;
	int ngroupers = count_distinct_sets(&aggregator->calls) + (spec->key_columns != NIL);
	GrouperSpec grouper = {
		.desc = CreateTemplateTupleDesc(aggregator->ncolumns + (distinct != NULL)),
		.keys = palloc((list_length(spec->key_columns) + 1) * sizeof(Key)),
		.capacity = aggregator->capacity,
		.limit = Max(aggregator_share(aggregator, SHARE_OF_GROUPERS) / Max(ngroupers, 1),
					 MIN_GROUPER_LIMIT),
		.budget = &aggregator->budget,
	};
	ListCell *cell;

	for (int c = 0; c < aggregator->ncolumns; c++)
		TupleDescCopyEntry(grouper.desc, (AttrNumber) (c + 1), spec->input_desc,
						   (AttrNumber) (aggregator->positions[c] + 1));
	foreach(cell, spec->key_operators)
		grouper.keys[grouper.nkeys++] = make_key(grouper.desc, foreach_current_index(cell),
												 lfirst_oid(cell));
	if (distinct)
	{
		Node *value = linitial(distinct->expressions);
		AttrNumber last = (AttrNumber) grouper.desc->natts;

		TupleDescInitEntry(grouper.desc, last, NULL, exprType(value), -1, 0);
		TupleDescInitEntryCollation(grouper.desc, last, exprCollation(value));
		grouper.keys[grouper.nkeys++] = make_key(grouper.desc, last - 1,
												 distinct->distinct_operator);
	}
	else
	{
		grouper.states = aggregator->calls.states;
		aggregator->keys = grouper.keys;
	}
	return grouper_create(&grouper);
}

static void
create_groupers(Aggregator *aggregator)
{
	bool has_plain_calls = false;
	bool has_unfiltered_set = false;
	ListCell *cell;

	aggregator->grouper = create_grouper(aggregator, NULL);
	foreach(cell, aggregator->calls.arguments)
	{
		const Arguments *arguments = lfirst(cell);
		DistinctSet *set;

		has_plain_calls |= !arguments_are_distinct(arguments);
		if (!arguments_are_distinct(arguments))
			continue;
		has_unfiltered_set |= arguments->filter == NULL;
		set = palloc(sizeof(DistinctSet));
		*set = (DistinctSet){&aggregator->calls, arguments, create_grouper(aggregator, arguments),
							 NULL};
		aggregator->distinct_sets = lappend(aggregator->distinct_sets, set);
	}
	aggregator->groups_input = has_plain_calls || !has_unfiltered_set;
}

static void
create_output(Aggregator *aggregator)
{
	TupleDesc desc = aggregator->spec.output_desc;
	Batch *output = batch_create_view(desc,
									  aggregator->spec.key_columns ? aggregator->capacity : 1);

	for (int c = aggregator->spec.input_desc->natts; c < desc->natts; c++)
		column_init(&output->columns[c], TupleDescAttr(desc, c), output->capacity);
	aggregator->base = (BatchSource){&aggregator_methods, output};
	aggregator->results = budget_context(aggregator->budget.context, "aggregate results");
}

Aggregator *
aggregator_create(const AggregatorSpec *spec, Size limit)
{
	Aggregator *aggregator = palloc0(sizeof(Aggregator));
	MemoryContext caller;

	aggregator->spec = *spec;
	budget_init(&aggregator->budget, limit);
	MemoryContextSetIdentifier(aggregator->budget.context, "aggregate");
	caller = MemoryContextSwitchTo(aggregator->budget.context);
	calls_init(&aggregator->calls, spec->aggrefs);
	open_input(aggregator, list_group_columns(aggregator));
	create_groupers(aggregator);
	create_output(aggregator);
	MemoryContextSwitchTo(caller);
	return aggregator;
}
