/*
 * rows.c
 *	  Any plan node as a batch source, read row by row.
 *
 * A slot is valid only until the node's next row, so values by reference are
 * copied, and a batch ends once the copies have filled the allowance.  Batches
 * start small and double, as do their arrays: the node may be slow and under a
 * LIMIT, or have just one row.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "utils/datum.h"
#include "utils/memutils.h"

#include "scan/sources.h"

#define FIRST_BATCH_ROWS 8

typedef struct RowSource
{
	BatchSource base;
	PlanState *node;
	Budget *budget;
	Size allowance;
	MemoryContext context;
	MemoryContext copies; /* of this batch's values; NULL if all are by value */
	Size most_copied;	  /* for any one batch */
	int batch_rows;		  /* the most that the latest batch could have */
	int array_rows;		  /* that the arrays have room for */
	bool ended;			  /* a node must not be asked again once it has ended */
	int nwanted;
	int wanted[FLEXIBLE_ARRAY_MEMBER]; /* ascending */
} RowSource;

/* Empty the batch, and let it take twice as many rows as before. */
static void
start_batch(RowSource *source)
{
	Batch *batch = source->base.batch;

	batch->nrows = 0;
	source->batch_rows = Min(Max(2 * source->batch_rows, FIRST_BATCH_ROWS), batch->capacity);
	if (source->copies)
		MemoryContextReset(source->copies);

	for (int i = 0; i < source->nwanted; i++)
	{
		Column *column = &batch->columns[source->wanted[i]];

		if (source->batch_rows > source->array_rows)
		{
			MemoryContext caller = MemoryContextSwitchTo(source->context);

			if (column->values)
				pfree(column->values);
			column_init(column, TupleDescAttr(ExecGetResultType(source->node), source->wanted[i]),
						source->batch_rows);
			MemoryContextSwitchTo(caller);
		}
		else
			column_clear(column, source->array_rows);
	}
	source->array_rows = Max(source->array_rows, source->batch_rows);
}

/* Returns the bytes that had to be copied. */
static inline Size
append_row(RowSource *source, TupleTableSlot *slot)
{
	Batch *batch = source->base.batch;
	Size copied = 0;

	if (source->nwanted > 0)
		slot_getsomeattrs(slot, source->wanted[source->nwanted - 1] + 1);
	for (int i = 0; i < source->nwanted; i++)
	{
		int c = source->wanted[i];
		Column *column = &batch->columns[c];
		Datum value = slot->tts_values[c];

		if (!column->byval && !slot->tts_isnull[c])
		{
			MemoryContext caller = MemoryContextSwitchTo(source->copies);

			/* This also flattens an expanded object. */
			value = datumCopy(value, false, column->length);
			copied += GetMemoryChunkSpace(DatumGetPointer(value));
			MemoryContextSwitchTo(caller);
		}
		column_set(column, batch->nrows, value, slot->tts_isnull[c]);
	}
	batch->nrows++;
	return copied;
}

static bool
rows_next(BatchSource *base)
{
	RowSource *source = (RowSource *) base;
	MemoryContext caller;
	Size copied = 0;

	if (source->ended)
		return false;
	start_batch(source);

	/* Nodes expect to be called in the query's context, and allocate lasting state in it. */
	caller = MemoryContextSwitchTo(source->node->state->es_query_cxt);
	while (base->batch->nrows < source->batch_rows && copied <= source->allowance)
	{
		TupleTableSlot *slot = ExecProcNode(source->node);

		source->ended = TupIsNull(slot);
		if (source->ended)
			break;
		copied += append_row(source, slot);
	}
	MemoryContextSwitchTo(caller);

	if (copied > source->most_copied)
	{
		source->most_copied = copied;
		budget_measure(source->budget);
	}
	return base->batch->nrows > 0;
}

static void
rows_restart(BatchSource *base)
{
	RowSource *source = (RowSource *) base;

	source->ended = false;
	source->batch_rows = 0;
}

static const SourceMethods rows_methods = {.next = rows_next, .restart = rows_restart};

BatchSource *
row_source_open(PlanState *node, const SourceRequest *request)
{
	int nwanted = bms_num_members(request->wanted);
	RowSource *source = palloc0(offsetof(RowSource, wanted) + nwanted * sizeof(int));
	Batch *batch = batch_create_view(ExecGetResultType(node),
									 request_capacity(request, nwanted * COLUMN_BYTES_PER_ROW));

	source->base = (BatchSource){&rows_methods, batch};
	source->node = node;
	source->budget = request->budget;
	source->allowance = request->allowance;
	source->context = CurrentMemoryContext;
	for (int c = -1; (c = bms_next_member(request->wanted, c)) >= 0;)
	{
		source->wanted[source->nwanted++] = c;
		if (!batch->columns[c].byval && source->copies == NULL)
			source->copies = budget_context(source->context, "copied values");
	}
	return &source->base;
}
