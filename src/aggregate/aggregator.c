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
#include "utils/memutils.h"

#include "aggregate/aggregator_state.h"
#include "aggregate/filter.h"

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
		rows.nrows = calls_evaluate(&aggregator->calls, rows,
									aggregator_share(aggregator, SHARE_OF_VALUES));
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
	{
		KeyKind kind = aggregator->keys[k].kind;

		if (aggregator->positions[k] == column &&
			(kind == KEY_INTEGER || kind == KEY_FIXED || kind == KEY_BYTES))
			return k;
	}
	return -1;
}

static bool
aggregator_accept_filter(BatchSource *source, KeyFilter *filter, const int *columns)
{
	Aggregator *aggregator = (Aggregator *) source;
	MemoryContext caller;
	GroupFilter *own;

	for (int k = 0; k < filter->nkeys; k++)
		if (filterable_key(aggregator, columns[k]) < 0)
			return false;

	caller = MemoryContextSwitchTo(aggregator->budget.context);
	own = group_filter_create(filter);
	for (int k = 0; k < filter->nkeys; k++)
		own->keys[k] = filterable_key(aggregator, columns[k]);
	own = group_filter_remember(&aggregator->filters, own);
	MemoryContextSwitchTo(caller);
	return source_offer_filter(aggregator->input, &own->relay, columns);
}

const SourceMethods aggregator_methods = {
	.next = aggregator_next,
	.restart = aggregator_restart,
	.accept_filter = aggregator_accept_filter,
};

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
