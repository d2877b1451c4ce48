/*
 * project.c
 *	  A node's qual and target list, applied to a source of its scan tuples.
 *
 * Each input batch is taken a slice at a time, as large as the consumer and the
 * allowance permit.  The qual selects rows of the slice, and the expressions are
 * evaluated for as many of those as their results have room for.  If the rows
 * are adjacent, the output only points at them; otherwise they are gathered into
 * arrays of our own.  No value by reference is copied: the input is not advanced
 * while any row of its batch is pending.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "miscadmin.h"

#include "expr/expr.h"
#include "scan/sources.h"

typedef struct ProjectedColumn
{
	Column *output;
	const Column *origin; /* in the slice, or a result of the projection */
	Column gathered;	  /* has arrays only if there is a qual */
} ProjectedColumn;

typedef struct ProjectSource
{
	BatchSource base;
	PlanState *owner;
	List *target_list;
	BatchSource *input;
	Qual *qual;				/* NULL if there is none */
	Projection *projection; /* NULL if every wanted column is plain */

	Batch *slice;
	int unsliced;	   /* rows at the end of the input batch that are yet to be sliced */
	RowIndex *rows;	   /* space for "pending"; NULL if we only show the input */
	Selection pending; /* rows of the slice that passed the qual and are not yet returned */

	int64 *weights; /* gathered; NULL unless there are both a qual and measures */
	uint32 *masks;
	int ncolumns;
	ProjectedColumn columns[FLEXIBLE_ARRAY_MEMBER]; /* the wanted ones */
} ProjectSource;

/* The input column that a result column merely repeats, or -1. */
static int
plain_column(const List *target_list, int column)
{
	Expr *expression = list_nth_node(TargetEntry, target_list, column)->expr;

	while (IsA(expression, RelabelType))
		expression = castNode(RelabelType, expression)->arg;
	return IsA(expression, Var) ? castNode(Var, expression)->varattno - 1 : -1;
}

/* What our own arrays take; zero if the output can always point into the input. */
static Size
bytes_per_row(const List *qual, const List *target_list, const Bitmapset *wanted)
{
	Size bytes = 0;

	if (qual != NIL)
		bytes = expr_bytes_per_row((Node *) qual) + bms_num_members(wanted) * COLUMN_BYTES_PER_ROW;
	for (int c = -1; (c = bms_next_member(wanted, c)) >= 0;)
		if (plain_column(target_list, c) < 0)
			bytes += Max(expr_bytes_per_row(
							 (Node *) list_nth_node(TargetEntry, target_list, c)->expr),
						 COLUMN_BYTES_PER_ROW);
	return bytes > 0 ? bytes + sizeof(RowIndex) : 0;
}

/* Add the input columns from which these columns of the result are computed. */
static Bitmapset *
add_input_columns(Bitmapset *columns, const List *target_list, const Bitmapset *results)
{
	for (int c = -1; (c = bms_next_member(results, c)) >= 0;)
		columns = add_columns_read(columns, list_nth(target_list, c));
	return columns;
}

/* Rows that differ in a column of the qual may fare differently, so they must stay apart. */
static Measures *
translate_measures(const Measures *measures, const List *qual, const List *target_list)
{
	Measures *translated = palloc(sizeof(Measures));

	translated->count = measures->count;
	translated->grouping = add_input_columns(add_columns_read(NULL, (Node *) qual), target_list,
											 measures->grouping);
	for (int m = 0; m < measures->count; m++)
		translated->columns[m] = add_input_columns(NULL, target_list, measures->columns[m]);
	return translated;
}

SourceRequest
project_request(const List *qual, const List *target_list, const SourceRequest *request)
{
	SourceRequest translated = *request;

	translated.wanted = add_input_columns(add_columns_read(NULL, (Node *) qual), target_list,
										  request->wanted);
	if (request->measures)
		translated.measures = translate_measures(request->measures, qual, target_list);
	if (bytes_per_row(qual, target_list, request->wanted) > 0)
		translated.allowance /= 2;
	return translated;
}

/* Select the rows of the next slice that pass the qual; false at the end of the input. */
static bool
next_slice(ProjectSource *source)
{
	const Batch *input = source->input->batch;
	int nrows;

	if (source->unsliced == 0)
	{
		if (!source_next(source->input))
			return false;
		source->unsliced = input->nrows;
	}
	nrows = Min(source->unsliced, source->slice->capacity);
	batch_view_rows(source->slice, input, input->nrows - source->unsliced, nrows);
	source->unsliced -= nrows;

	source->pending = (Selection){nrows, source->rows};
	if (source->rows)
		selection_of_all(&source->pending, nrows);
	if (source->qual)
	{
		qual_apply(source->qual, &source->pending);
		InstrCountFiltered1(source->owner, nrows - source->pending.nrows);
	}
	return true;
}

static void
show_adjacent_rows(ProjectSource *source, int first)
{
	const Batch *slice = source->slice;
	Batch *batch = source->base.batch;

	for (int c = 0; c < source->ncolumns; c++)
	{
		const ProjectedColumn *column = &source->columns[c];

		column->output->values = column->origin->values + first;
		column->output->nulls = column->origin->nulls + first;
		column->output->has_nulls = column->origin->has_nulls;
	}
	batch->weights = slice->weights ? slice->weights + first : NULL;
	batch->masks = slice->masks ? slice->masks + first : NULL;
}

static void
gather_rows(ProjectSource *source, Selection rows)
{
	const Batch *slice = source->slice;
	Batch *batch = source->base.batch;

	for (int c = 0; c < source->ncolumns; c++)
	{
		ProjectedColumn *column = &source->columns[c];

		if (!column->origin->has_nulls)
			column_clear(&column->gathered, batch->capacity);
		column_gather(&column->gathered, column->origin, rows);
		*column->output = column->gathered;
	}

	batch->weights = slice->weights ? source->weights : NULL;
	batch->masks = slice->weights ? source->masks : NULL;
	for (int i = 0; slice->weights && i < rows.nrows; i++)
	{
		batch->weights[i] = slice->weights[rows.rows[i]];
		batch->masks[i] = slice->masks[rows.rows[i]];
	}
}

static bool
project_next(BatchSource *base)
{
	ProjectSource *source = (ProjectSource *) base;
	Selection rows;

	while (source->pending.nrows == 0)
	{
		CHECK_FOR_INTERRUPTS();
		if (!next_slice(source))
			return false;
	}

	rows = source->pending;
	if (source->projection)
		rows.nrows = projection_evaluate(source->projection, rows);
	source->pending.nrows -= rows.nrows;
	if (source->pending.nrows > 0)
		source->pending.rows += rows.nrows;

	if (rows.rows == NULL)
		show_adjacent_rows(source, 0);
	else if (rows.rows[rows.nrows - 1] - rows.rows[0] == rows.nrows - 1)
		show_adjacent_rows(source, rows.rows[0]);
	else
		gather_rows(source, rows);
	base->batch->nrows = rows.nrows;
	return true;
}

static void
project_restart(BatchSource *base)
{
	ProjectSource *source = (ProjectSource *) base;

	source->unsliced = 0;
	source->pending.nrows = 0;
	source_restart(source->input);
}

/* A computed key is known only when the work on its row is done, too late to save any. */
static bool
project_accept_filter(BatchSource *base, KeyFilter *filter, const int *columns)
{
	ProjectSource *source = (ProjectSource *) base;
	int *input_columns = palloc(filter->nkeys * sizeof(int));
	bool accepted = true;

	for (int k = 0; k < filter->nkeys; k++)
	{
		input_columns[k] = plain_column(source->target_list, columns[k]);
		accepted &= input_columns[k] >= 0;
	}
	accepted = accepted && source_offer_filter(source->input, filter, input_columns);
	pfree(input_columns);
	return accepted;
}

static void
project_close(BatchSource *base)
{
	source_close(((ProjectSource *) base)->input);
}

static const SourceMethods project_methods = {
	.next = project_next,
	.restart = project_restart,
	.accept_filter = project_accept_filter,
	.close = project_close,
};

static void
add_column(ProjectSource *source, int position, const ExprScope *scope)
{
	ProjectedColumn *column = &source->columns[source->ncolumns++];
	int plain = plain_column(source->target_list, position);

	column->output = &source->base.batch->columns[position];
	if (plain >= 0)
		column->origin = &source->slice->columns[plain];
	else
	{
		if (source->projection == NULL)
			source->projection = projection_create(scope);
		column->origin =
			projection_add(source->projection,
						   list_nth_node(TargetEntry, source->target_list, position)->expr,
						   RESULT_DATUM, NULL);
	}
	if (source->qual)
		column_init(&column->gathered, TupleDescAttr(ExecGetResultType(source->owner), position),
					source->slice->capacity);
}

BatchSource *
project_open(PlanState *owner, BatchSource *input, TupleDesc desc, List *qual, List *target_list,
			 const SourceRequest *request)
{
	Size row_bytes = bytes_per_row(qual, target_list, request->wanted);
	int capacity = row_bytes > 0 ? request_capacity(request, 2 * row_bytes) : request->capacity;
	ProjectSource *source = palloc0(offsetof(ProjectSource, columns) +
									bms_num_members(request->wanted) * sizeof(ProjectedColumn));
	ExprScope scope = {.owner = owner, .desc = desc, .allowance = request->allowance / 2};

	Assert(ExecGetResultType(owner)->natts == list_length(target_list));
	capacity = Min(capacity, input->batch->capacity);
	source->base = (BatchSource){&project_methods,
								 batch_create_view(ExecGetResultType(owner), capacity)};
	source->owner = owner;
	source->target_list = target_list;
	source->input = input;
	scope.input = source->slice = batch_create_view(desc, capacity);

	if (row_bytes > 0)
		source->rows = selection_create(capacity).rows;
	if (qual != NIL)
		source->qual = qual_create(qual, NULL, &scope);
	if (qual != NIL && request->measures)
	{
		source->weights = palloc(capacity * sizeof(int64));
		source->masks = palloc(capacity * sizeof(uint32));
	}
	for (int c = -1; (c = bms_next_member(request->wanted, c)) >= 0;)
		add_column(source, c, &scope);
	return &source->base;
}
