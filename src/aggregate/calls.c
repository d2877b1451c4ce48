/*
 * calls.c
 *	  A node's aggregate calls: from their Aggrefs to the rows that kernels get.
 *
 * A row reaches a kernel if it passes the FILTER, counts for the call's measure
 * and has no NULL argument.
 */
#include "postgres.h"

#include "access/detoast.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "optimizer/tlist.h"
#include "utils/lsyscache.h"

#include "aggregate/calls.h"

static Arguments *
find_arguments(Calls *calls, const Aggref *aggref, AggMethod method)
{
	Arguments wanted = {.expressions = get_tlist_exprs(aggref->args, false),
						.filter = aggref->aggfilter};
	Arguments *arguments;
	ListCell *cell;

	if (aggregate_needs_distinct_rows(aggref, method))
		wanted.distinct_operator = linitial_node(SortGroupClause, aggref->aggdistinct)->eqop;
	else if (!calls->merges)
		wanted.form = method.kernel->form;

	foreach(cell, calls->arguments)
	{
		arguments = lfirst(cell);
		if (arguments->form == wanted.form &&
			arguments->distinct_operator == wanted.distinct_operator &&
			equal(arguments->expressions, wanted.expressions) &&
			equal(arguments->filter, wanted.filter))
			return arguments;
	}
	arguments = palloc(sizeof(Arguments));
	*arguments = wanted;
	calls->arguments = lappend(calls->arguments, arguments);
	return arguments;
}

static const Accumulator *
find_accumulator(Calls *calls, Accumulator *array, const Aggref *aggref, AggMethod method)
{
	Arguments *arguments = find_arguments(calls, aggref, method);
	Accumulator *accumulator;
	ListCell *cell;

	foreach(cell, arguments->accumulators)
	{
		accumulator = lfirst(cell);
		if (accumulator->kernel == method.kernel && method.kernel != &generic_kernel)
			return accumulator;
	}

	accumulator = &array[calls->states.count++];
	*accumulator = (Accumulator){.kernel = method.kernel, .memory = &calls->memory};
	if (aggref->aggargtypes != NIL)
		accumulator->arg_length = get_typlen(linitial_oid(aggref->aggargtypes));
	if (method.kernel == &generic_kernel)
		accumulator->functions = generic_functions(aggref);

	if (!method.ignores_repeats)
		arguments->weighted = bms_add_member(arguments->weighted,
											 list_length(arguments->accumulators));
	arguments->is_kept |= method.kernel == &generic_kernel && accumulator->arg_length == -1 &&
						  aggref->aggtranstype == linitial_oid(aggref->aggargtypes);
	arguments->accumulators = lappend(arguments->accumulators, accumulator);
	return accumulator;
}

/* The Vars in the Aggrefs are columns of the input. */
void
calls_init(Calls *calls, const List *aggrefs)
{
	Accumulator *array = palloc(list_length(aggrefs) * sizeof(Accumulator));
	bool merges = aggrefs && DO_AGGSPLIT_COMBINE(linitial_node(Aggref, aggrefs)->aggsplit);
	ListCell *cell;

	*calls = (Calls){.calls = palloc(list_length(aggrefs) * sizeof(Call)),
					 .states.accumulators = array,
					 .merges = merges};
	state_memory_init(&calls->memory, CurrentMemoryContext);
	foreach(cell, aggrefs)
	{
		const Aggref *aggref = lfirst_node(Aggref, cell);
		AggMethod method = aggregate_method(aggref);

		Assert(method.kernel != NULL);
		calls->calls[calls->ncalls++] = (Call){find_accumulator(calls, array, aggref, method),
											   method.finish};
	}
	states_lay_out(array, calls->states.count);
}

static Bitmapset *
columns_of(const Arguments *arguments)
{
	Bitmapset *columns = NULL;
	ListCell *cell;

	foreach(cell,
			pull_var_clause((Node *) list_make2(arguments->expressions, arguments->filter), 0))
		columns = bms_add_member(columns, lfirst_node(Var, cell)->varattno - 1);
	return columns;
}

Bitmapset *
calls_columns(const Calls *calls)
{
	Bitmapset *columns = NULL;
	ListCell *cell;

	foreach(cell, calls->arguments)
		columns = bms_join(columns, columns_of(lfirst(cell)));
	return columns;
}

/* NULL if the input must not be weighted.  With no call, one empty measure keeps every group. */
Measures *
calls_measures(Calls *calls, Bitmapset *grouping)
{
	Measures *measures = palloc(sizeof(Measures));
	ListCell *cell;

	if (calls->merges)
		return NULL;
	measures->grouping = grouping;
	measures->columns[0] = NULL;
	measures->count = calls->arguments == NIL;
	foreach(cell, calls->arguments)
	{
		Arguments *arguments = lfirst(cell);
		Bitmapset *columns = columns_of(arguments);
		int m = 0;

		while (m < measures->count && !bms_equal(measures->columns[m], columns))
			m++;
		if (m == MAX_MEASURES)
			return NULL;
		measures->columns[m] = columns;
		measures->count = Max(measures->count, m + 1);
		arguments->measure = m;
	}
	return measures;
}

Size
calls_bytes_per_row(const Calls *calls)
{
	Size bytes = 0;
	ListCell *cell;

	foreach(cell, calls->arguments)
	{
		const Arguments *arguments = lfirst(cell);

		bytes += expr_bytes_per_row((Node *) arguments->expressions) +
				 expr_bytes_per_row((Node *) arguments->filter);
	}
	return bytes;
}

/* Most arguments are plain columns, and a statement on few rows notices the cost of a Projection. */
static const Column *
compile(Calls *calls, const ExprScope *scope, Expr *expression, ResultForm form,
		const Column *guard)
{
	if (IsA(expression, Var) && form == RESULT_DATUM)
		return &scope->input->columns[castNode(Var, expression)->varattno - 1];
	if (calls->projection == NULL)
		calls->projection = projection_create(scope);
	return projection_add(calls->projection, expression, form, guard);
}

void
calls_compile(Calls *calls, const ExprScope *scope)
{
	ListCell *cell;

	foreach(cell, calls->arguments)
	{
		Arguments *arguments = lfirst(cell);

		if (arguments->filter)
			arguments->guard = compile(calls, scope, arguments->filter, RESULT_DATUM, NULL);
		for (int a = 0; a < list_length(arguments->expressions); a++)
			arguments->columns[a] = compile(calls, scope, list_nth(arguments->expressions, a),
											arguments->form, arguments->guard);
	}
}

static inline bool
passes_filter(const Arguments *arguments, int row)
{
	return arguments->guard == NULL || DatumGetBool(arguments->guard->values[row]);
}

/* The leading rows whose values, were they all kept, would fit in the allowance; at least one. */
static int
rows_to_keep(const Arguments *arguments, Selection rows, Size allowance)
{
	const Column *column = arguments->columns[0];
	Size bytes = 0;
	int count = 0;

	for (; count < rows.nrows && bytes <= allowance; count++)
		if (passes_filter(arguments, rows.rows[count]) && !column->nulls[rows.rows[count]])
			bytes += toast_raw_datum_size(column->values[rows.rows[count]]);
	return count;
}

/* Evaluate the arguments for as many of the leading rows as memory allows, and return how many. */
int
calls_evaluate(const Calls *calls, Selection rows, Size allowance)
{
	ListCell *cell;

	if (calls->projection)
		rows.nrows = projection_evaluate(calls->projection, rows);
	foreach(cell, calls->arguments)
		if (((Arguments *) lfirst(cell))->is_kept)
			rows.nrows = rows_to_keep(lfirst(cell), rows, allowance);
	return rows.nrows;
}

/* The rows that pass the FILTER and count for the measure; in the buffer, unless they are all. */
Selection
arguments_select(const Arguments *arguments, const Batch *input, Selection rows, RowIndex *buffer)
{
	const Datum *guard = arguments->guard ? arguments->guard->values : NULL;
	const uint32 *masks = input->masks;
	const int measure = arguments->measure;
	int kept = 0;

	if (guard == NULL && masks == NULL)
		return rows;
	for (int i = 0; i < rows.nrows; i++)
	{
		RowIndex row = rows.rows[i];

		buffer[kept] = row;
		kept += (guard == NULL || DatumGetBool(guard[row])) &
				(masks == NULL || (masks[row] >> measure & 1));
	}
	return (Selection){kept, buffer};
}

/* Advance the accumulators of these arguments, whose values are in the columns. */
void
arguments_accumulate(const Calls *calls, const Arguments *arguments, const Column *const *columns,
					 AggRows input)
{
	const int64 *weights = arguments->weighted ? input.weights : NULL;
	MemoryContext caller = MemoryContextSwitchTo(calls->memory.scratch);
	RowIndex buffer[MAX_BATCH_ROWS];
	ListCell *cell;

	for (int a = 0; input.rows.nrows > 0 && a < list_length(arguments->expressions); a++)
	{
		input.args[a] = columns[a]->values;
		if (columns[a]->has_nulls)
			input.rows = selection_without_nulls(input.rows, columns[a]->nulls, buffer);
	}
	for (int i = 0; weights && i < input.rows.nrows; i++)
		if (weights[input.rows.rows[i]] == WEIGHT_OVERFLOW)
			count_overflow_error();

	foreach(cell, arguments->accumulators)
	{
		const Accumulator *accumulator = lfirst(cell);

		input.weights = bms_is_member(foreach_current_index(cell), arguments->weighted) ? weights :
																						  NULL;
		if (calls->merges)
			states_merge((StateRange){accumulator, 1}, &input);
		else
			accumulator->kernel->add(accumulator, &input);
	}
	MemoryContextSwitchTo(caller);
}
