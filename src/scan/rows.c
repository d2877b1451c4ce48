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
#include "utils/expandeddatum.h"
#include "utils/memutils.h"

#include "compat.h"
#include "scan/sources.h"

#define FIRST_BATCH_ROWS 8

/* Copies are packed into blocks, which grow with the batch between these sizes. */
#define MIN_BLOCK_SIZE ((Size) 128)
#define MAX_BLOCK_SIZE ((Size) 8192)

typedef struct RowSource
{
	BatchSource base;
	PlanState *node;
	bool takes_scan_tuples; /* in place of the node's results */
	TupleDesc desc;
	Budget *budget;
	Size allowance;
	MemoryContext context;
	int batch_rows; /* the most that the latest batch could have */
	int array_rows; /* that the arrays have room for */
	bool ended;		/* a node must not be asked again once it has ended */

	MemoryContext copies; /* of this batch's values; NULL if all are by value */
	char *space;		  /* the rest of the latest block */
	Size space_left;
	Size allocated;		 /* for this batch */
	Size most_allocated; /* for any one batch */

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
	source->space_left = source->allocated = 0;

	for (int i = 0; i < source->nwanted; i++)
	{
		Column *column = &batch->columns[source->wanted[i]];

		if (source->batch_rows > source->array_rows)
		{
			MemoryContext caller = MemoryContextSwitchTo(source->context);

			if (column->values)
				pfree(column->values);
			column_init(column, TupleDescAttr(source->desc, source->wanted[i]), source->batch_rows);
			MemoryContextSwitchTo(caller);
		}
		else
			column_clear(column, source->array_rows);
	}
	source->array_rows = Max(source->array_rows, source->batch_rows);
}

static pg_noinline void
add_block(RowSource *source, Size needed)
{
	Size size = Max(Min(source->allocated / 4, MAX_BLOCK_SIZE), MIN_BLOCK_SIZE);

	source->space_left = Max(size, needed);
	source->space = MemoryContextAllocHuge(source->copies, source->space_left);
	source->allocated += source->space_left;
}

/* As datumCopy(), which also flattens an expanded object, but without a palloc() for each. */
static inline Datum
copy_value(RowSource *source, Datum value, int length)
{
	const char *original = DatumGetPointer(value);
	bool is_expanded = length == -1 && VARATT_IS_EXTERNAL_EXPANDED(original);
	Size size = is_expanded ? EOH_get_flat_size(DatumGetEOHP(value)) :
							  att_addlength_pointer(0, length, original);
	char *copy;

	if (MAXALIGN(size) > source->space_left)
		add_block(source, MAXALIGN(size));
	copy = source->space;
	source->space += MAXALIGN(size);
	source->space_left -= MAXALIGN(size);
	if (is_expanded)
		EOH_flatten_into(DatumGetEOHP(value), copy, size);
	else
		memcpy(copy, original, size);
	return PointerGetDatum(copy);
}

static inline void
append_row(RowSource *source, TupleTableSlot *slot)
{
	Batch *batch = source->base.batch;
	const int nwanted = source->nwanted;
	const int row = batch->nrows++;

	if (nwanted > 0)
		slot_getsomeattrs(slot, source->wanted[nwanted - 1] + 1);
	for (int i = 0; i < nwanted; i++)
	{
		int c = source->wanted[i];
		Column *column = &batch->columns[c];

		if (slot->tts_isnull[c])
			column_set(column, row, (Datum) 0, true);
		else if (column->byval)
			column->values[row] = slot->tts_values[c];
		else
			column->values[row] = copy_value(source, slot->tts_values[c], column->length);
	}
}

static bool
rows_next(BatchSource *base)
{
	RowSource *source = (RowSource *) base;
	PlanState *node = source->node;
	MemoryContext caller;

	if (source->ended)
		return false;
	start_batch(source);

	/* Nodes expect to be called in the query's context, and allocate lasting state in it. */
	caller = MemoryContextSwitchTo(node->state->es_query_cxt);
	while (base->batch->nrows < source->batch_rows && source->allocated <= source->allowance)
	{
		TupleTableSlot *slot = source->takes_scan_tuples ? next_scan_tuple(node) :
														   ExecProcNode(node);

		source->ended = TupIsNull(slot);
		if (source->ended)
			break;
		append_row(source, slot);
	}
	MemoryContextSwitchTo(caller);

	if (source->allocated > source->most_allocated)
	{
		source->most_allocated = source->allocated;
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

static BatchSource *
open_rows(PlanState *node, TupleDesc desc, bool takes_scan_tuples, const SourceRequest *request)
{
	int nwanted = bms_num_members(request->wanted);
	RowSource *source = palloc0(offsetof(RowSource, wanted) + nwanted * sizeof(int));
	Batch *batch = batch_create_view(desc,
									 request_capacity(request, nwanted * COLUMN_BYTES_PER_ROW));

	source->base = (BatchSource){&rows_methods, batch};
	source->node = node;
	source->takes_scan_tuples = takes_scan_tuples;
	source->desc = desc;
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

BatchSource *
row_source_open(PlanState *node, const SourceRequest *request)
{
	return open_rows(node, ExecGetResultType(node), false, request);
}

/* The caller bypasses the node, and applies its qual and target list. */
BatchSource *
scan_tuple_source_open(PlanState *node, TupleDesc desc, const SourceRequest *request)
{
	return open_rows(node, desc, true, request);
}

/* Did the node end with the latest batch? */
bool
row_source_has_ended(const BatchSource *source)
{
	Assert(source->methods == &rows_methods);
	return ((const RowSource *) source)->ended;
}
