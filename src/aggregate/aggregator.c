/*
 * aggregator.c
 *	  GROUP BY, DISTINCT and aggregates, from one batch source to another.
 *
 * The whole input is read when the first batch is asked for.  A grouper finds each
 * row's group, and the calls' kernels advance its states.  Then the groups are
 * returned, with each call's result or, in a partial aggregate, its state's image.
 *
 * The argument of a DISTINCT aggregate goes instead to a further grouper, as one
 * more key and with no states.  When the input has ended, that grouper's groups are
 * the rows for those aggregates.
 *
 * No size here depends on an estimate.  The limit is divided in fixed shares.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "utils/memutils.h"

#include "aggregate/aggregator.h"
#include "aggregate/calls.h"
#include "aggregate/filter.h"

/* In 32nds of the limit. */
#define SHARE_OF_INPUT 2 /* for its arrays, and as much again for its values */
#define SHARE_OF_ARRAYS 3
#define SHARE_OF_VALUES 1 /* of the arguments, and then of the results */
#define SHARE_OF_GROUPERS 23

/* What a result or a state takes by reference, at most, if it is of the usual kind. */
#define USUAL_VALUE_BYTES 64

#define MIN_GROUPER_LIMIT ((Size) 4 * 1024)

/* The values of some DISTINCT aggregates' argument in each group. */
typedef struct DistinctSet
{
	const Calls *calls;
	const Arguments *arguments;
	Grouper *grouper;
	const Column *values; /* in that grouper's output */
} DistinctSet;

struct Aggregator
{
	BatchSource base;
	AggregatorSpec spec;
	Budget budget;
	BatchSource *input;
	Calls calls;
	int capacity;
	RowIndex *all_rows;

	int ncolumns;	 /* that a group keeps: its keys, then those that are carried */
	int *positions;	 /* of each, in the input and the output */
	Column *columns; /* for one batch, and one more for a DISTINCT argument */
	Key *keys;
	Grouper *grouper;
	List *distinct_sets;
	bool groups_input; /* false if a distinct set finds all groups, and no call needs more */

	bool has_read_input;
	List *filters;
	MemoryContext results;
};

static Size
share(const Aggregator *aggregator, int parts)
{
	return (aggregator->budget.limit - FIXED_OVERHEAD) / 32 * parts;
}

static void
advance_by_input(void *arg, const AggRows *placed)
{
	const Aggregator *aggregator = arg;
	const Batch *input = aggregator->input->batch;
	RowIndex buffer[MAX_BATCH_ROWS];
	ListCell *cell;

	foreach(cell, aggregator->calls.arguments)
	{
		const Arguments *arguments = lfirst(cell);
		AggRows rows = *placed;

		if (arguments_are_distinct(arguments))
			continue;
		rows.rows = arguments_select(arguments, input, placed->rows, buffer);
		rows.weights = input->weights;
		arguments_accumulate(&aggregator->calls, arguments, arguments->columns, rows);
	}
}

static void
advance_by_distinct_set(void *arg, const AggRows *placed)
{
	const DistinctSet *set = arg;

	arguments_accumulate(set->calls, set->arguments, &set->values, *placed);
}

/* The rows' arguments have been evaluated. */
static void
add_rows(Aggregator *aggregator, const Batch *input, Selection rows)
{
	int nrows = rows.rows[rows.nrows - 1] + 1;
	RowIndex buffer[MAX_BATCH_ROWS];
	ListCell *cell;

	if (aggregator->groups_input)
		grouper_add(aggregator->grouper, aggregator->columns, nrows, rows, advance_by_input,
					aggregator);
	foreach(cell, aggregator->distinct_sets)
	{
		const DistinctSet *set = lfirst(cell);
		Selection selected = arguments_select(set->arguments, input, rows, buffer);

		aggregator->columns[aggregator->ncolumns] = *set->arguments->columns[0];
		if (selected.nrows > 0)
			grouper_add(set->grouper, aggregator->columns, nrows, selected, NULL, NULL);
	}
}

static void
add_batch(Aggregator *aggregator, const Batch *input)
{
	for (int c = 0; c < aggregator->ncolumns; c++)
		aggregator->columns[c] = input->columns[aggregator->positions[c]];
	for (int done = 0; done < input->nrows;)
	{
		Selection rows = {input->nrows - done, aggregator->all_rows + done};

		CHECK_FOR_INTERRUPTS();
		rows.nrows = calls_evaluate(&aggregator->calls, rows, share(aggregator, SHARE_OF_VALUES));
		add_rows(aggregator, input, rows);
		done += rows.nrows;
	}
}

static void
drain_distinct_set(Aggregator *aggregator, DistinctSet *set)
{
	const GroupBatch *values;

	grouper_finish(set->grouper);
	while ((values = grouper_next(set->grouper)) != NULL)
	{
		const Batch *batch = values->batch;

		set->values = &batch->columns[aggregator->ncolumns];
		grouper_add(aggregator->grouper, batch->columns, batch->nrows,
					(Selection){batch->nrows, aggregator->all_rows}, advance_by_distinct_set, set);
	}
}

static void
advance_nothing(void *arg, const AggRows *placed)
{
}

static void
read_input(Aggregator *aggregator)
{
	ListCell *cell;

	while (source_next(aggregator->input))
		add_batch(aggregator, aggregator->input->batch);
	foreach(cell, aggregator->distinct_sets)
		drain_distinct_set(aggregator, lfirst(cell));
	if (aggregator->spec.always_has_row)
		grouper_add(aggregator->grouper, NULL, 0, (Selection){0}, advance_nothing, NULL);
	grouper_finish(aggregator->grouper);
	aggregator->has_read_input = true;
}

static void
finish_call(const Call *call, char *const *groups, int ngroups, Column *column)
{
	const Accumulator *accumulator = call->accumulator;

	for (int g = 0; g < ngroups; g++)
	{
		bool isnull;
		Datum value;

		CHECK_FOR_INTERRUPTS();
		value = call->finish(accumulator, groups[g] + accumulator->offset, &isnull);
		column_set(column, g, value, isnull);
	}
}

static void
fill_output(Aggregator *aggregator, const GroupBatch *groups)
{
	Batch *output = aggregator->base.batch;
	Column *column = &output->columns[aggregator->spec.input_desc->natts];
	MemoryContext caller;

	output->nrows = groups->batch->nrows;
	for (int c = 0; c < aggregator->ncolumns; c++)
		output->columns[aggregator->positions[c]] = groups->batch->columns[c];

	MemoryContextReset(aggregator->results);
	caller = MemoryContextSwitchTo(aggregator->results);
	for (int c = 0; c < aggregator->calls.ncalls; c++, column++)
	{
		const Call *call = &aggregator->calls.calls[c];

		column_clear(column, output->capacity);
		if (DO_AGGSPLIT_SKIPFINAL(list_nth_node(Aggref, aggregator->spec.aggrefs, c)->aggsplit))
			states_export((StateRange){call->accumulator, 1}, groups->groups, output->nrows,
						  column->values);
		else
			finish_call(call, groups->groups, output->nrows, column);
	}
	MemoryContextSwitchTo(caller);
}

static bool
aggregator_next(BatchSource *source)
{
	Aggregator *aggregator = (Aggregator *) source;
	const GroupBatch *groups;
	ListCell *cell;

	if (!aggregator->has_read_input)
		read_input(aggregator);
	do
	{
		groups = grouper_next(aggregator->grouper);
		if (groups == NULL)
			return false;
		foreach(cell, aggregator->filters)
			group_filter_apply(lfirst(cell), aggregator->grouper, groups->batch);
	} while (groups->batch->nrows == 0);
	fill_output(aggregator, groups);
	return true;
}

/* Unless aggregator_reset() came first, the same groups are returned again. */
static void
aggregator_restart(BatchSource *source)
{
	Aggregator *aggregator = (Aggregator *) source;

	if (aggregator->has_read_input)
		grouper_rewind(aggregator->grouper);
}

/*
 * The group key that is this column, or -1.  It must be one whose equal values are
 * identical, since the filter's idea of equality may be another than ours.
 */
static int
filterable_key(const Aggregator *aggregator, int column)
{
	for (int k = 0; k < list_length(aggregator->spec.key_columns); k++)
		if (aggregator->positions[k] == column)
			return aggregator->keys[k].kind == KEY_INTEGER ||
						   aggregator->keys[k].kind == KEY_FIXED ||
						   aggregator->keys[k].kind == KEY_BYTES ?
					   k :
					   -1;
	return -1;
}

static bool
aggregator_accept_filter(BatchSource *source, KeyFilter *filter, const int *columns)
{
	Aggregator *aggregator = (Aggregator *) source;
	MemoryContext caller;
	GroupFilter *own;
	ListCell *cell;

	for (int k = 0; k < filter->nkeys; k++)
		if (filterable_key(aggregator, columns[k]) < 0)
			return false;

	caller = MemoryContextSwitchTo(aggregator->budget.context);
	own = group_filter_create(filter);
	for (int k = 0; k < filter->nkeys; k++)
		own->keys[k] = filterable_key(aggregator, columns[k]);
	foreach(cell, aggregator->filters)
		if (group_filters_equal(lfirst(cell), own))
			break;
	if (cell)
		pfree(own);
	else
		aggregator->filters = lappend(aggregator->filters, own);
	MemoryContextSwitchTo(caller);
	return source_offer_filter(aggregator->input, cell ? lfirst(cell) : &own->relay, columns);
}

static const SourceMethods aggregator_methods = {
	.next = aggregator_next,
	.restart = aggregator_restart,
	.accept_filter = aggregator_accept_filter,
};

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
	return (int) Max(Min(share(aggregator, SHARE_OF_ARRAYS) / bytes, MAX_BATCH_ROWS), 1);
}

static void
open_input(Aggregator *aggregator, Bitmapset *group_columns)
{
	SourceRequest request = {
		.wanted = bms_add_members(calls_columns(&aggregator->calls), group_columns),
		.capacity = choose_capacity(aggregator),
		.allowance = share(aggregator, SHARE_OF_INPUT),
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
	calls_compile(&aggregator->calls,
				  &(ExprScope){aggregator->spec.owner, aggregator->input->batch,
							   aggregator->spec.input_desc, share(aggregator, SHARE_OF_VALUES)});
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
		.limit = Max(share(aggregator, SHARE_OF_GROUPERS) / Max(ngroupers, 1), MIN_GROUPER_LIMIT),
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

BatchSource *
aggregator_source(Aggregator *aggregator)
{
	return &aggregator->base;
}

/* Does it have all the groups of its input in memory? */
bool
aggregator_can_repeat(const Aggregator *aggregator)
{
	ListCell *cell;

	foreach(cell, aggregator->filters)
		if (((GroupFilter *) lfirst(cell))->has_dropped_rows)
			return false;
	return aggregator->has_read_input && grouper_can_rewind(aggregator->grouper);
}

static void
forget_groups(Aggregator *aggregator)
{
	ListCell *cell;

	grouper_reset(aggregator->grouper);
	foreach(cell, aggregator->distinct_sets)
		grouper_reset(((DistinctSet *) lfirst(cell))->grouper);
	foreach(cell, aggregator->filters)
		((GroupFilter *) lfirst(cell))->has_dropped_rows = false;
	aggregator->has_read_input = false;
}

/* Prepare to read the input again.  The caller rescans its plan. */
void
aggregator_reset(Aggregator *aggregator)
{
	forget_groups(aggregator);
	source_restart(aggregator->input);
}

AggregatorUsage
aggregator_usage(Aggregator *aggregator)
{
	uint64 disk = grouper_peak_disk(aggregator->grouper);
	ListCell *cell;

	foreach(cell, aggregator->distinct_sets)
		disk += grouper_peak_disk(((DistinctSet *) lfirst(cell))->grouper);
	budget_measure(&aggregator->budget);
	return (AggregatorUsage){aggregator->budget.peak, disk};
}

void
aggregator_destroy(Aggregator *aggregator)
{
	forget_groups(aggregator);
	source_close(aggregator->input);
	MemoryContextDelete(aggregator->budget.context);
}
