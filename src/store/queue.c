/*
 * queue.c
 *	  A batch source that can be read ahead, and be given rows back.
 *
 * It lets a join see how large an input is before it decides what to do with the
 * rows.  Those that wait are packed into blocks of at most one batch each, which
 * go to a file once the allowance is used.  They come out in no particular order.
 * When none waits, the input's batches pass straight through.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"

#include "batch/row.h"
#include "store/queue.h"
#include "store/spill.h"

#define MAX_WRITE_SIZE ((Size) 32 * 1024)

typedef struct Waiting
{
	MemoryContext context;
	RowLayout layout;
	Batch *packing; /* a view of the rows that are being stored */
	Selection all;
	uint32 *sizes;
	char **rows;

	List *blocks; /* in memory, oldest first */
	Size bytes;
	SpillFile file;
	SpillWriter writer;
	Chain chain;

	RowBlock *current; /* that the batch was unpacked from */
	Batch *batch;
	int next_row;
} Waiting;

static Waiting *
create_waiting(RowQueue *queue)
{
	MemoryContext context = budget_context(queue->request.budget->context, "waiting rows");
	MemoryContext caller = MemoryContextSwitchTo(context);
	int capacity = queue->request.capacity;
	Waiting *waiting = palloc0(sizeof(Waiting));

	waiting->context = context;
	waiting->batch = batch_create(queue->desc, capacity);
	waiting->packing = batch_create_view(queue->desc, capacity);
	waiting->packing->words = palloc0(capacity * sizeof(uint64));
	waiting->all = selection_create(capacity);
	waiting->sizes = palloc(capacity * sizeof(uint32));
	waiting->rows = palloc(capacity * sizeof(char *));
	layout_init(&waiting->layout, waiting->batch, queue->request.wanted, 0);
	MemoryContextSwitchTo(caller);
	return waiting;
}

static void
drop_waiting(RowQueue *queue)
{
	if (queue->waiting == NULL)
		return;
	spill_close(&queue->waiting->file);
	MemoryContextDelete(queue->waiting->context);
	queue->waiting = NULL;
	queue->nwaiting = 0;
}

static void
keep_block(RowQueue *queue, RowBlock *block, int nrows)
{
	Waiting *waiting = queue->waiting;
	MemoryContext caller = MemoryContextSwitchTo(waiting->context);

	if (waiting->bytes + block->size <= queue->request.allowance || waiting->blocks == NIL)
	{
		waiting->blocks = lappend(waiting->blocks, block);
		waiting->bytes += block->size;
	}
	else
	{
		if (waiting->writer.file == NULL)
		{
			Size capacity = pg_prevpower2_size_t(Min(queue->request.allowance, MAX_WRITE_SIZE));

			waiting->writer = (SpillWriter){&waiting->file, palloc(capacity), capacity, 0};
		}
		spill_write(&waiting->writer, &waiting->chain, block, nrows);
		queue->peak_disk = Max(queue->peak_disk, waiting->file.end);
		pfree(block);
	}
	queue->nwaiting += nrows;
	MemoryContextSwitchTo(caller);
}

/* Store as many of the view's rows as make a block of moderate size, and return how many. */
static int
store_block(RowQueue *queue)
{
	Waiting *waiting = queue->waiting;
	const RowLayout *layout = &waiting->layout;
	Selection *rows = &waiting->all;
	RowBlock *block;
	Size size = 0;
	int nrows = 0;

	selection_of_all(rows, waiting->packing->nrows);
	rows_measure(layout, waiting->packing, *rows, waiting->sizes);
	do
		size += waiting->sizes[nrows++];
	while (nrows < rows->nrows && size + waiting->sizes[nrows] <= queue->request.allowance / 2);
	rows->nrows = nrows;

	block = budget_alloc(queue->request.budget, waiting->context, block_space(size));
	block->size = 0;
	for (int i = 0; i < nrows; i++)
	{
		waiting->rows[i] = block->rows + block->size;
		block->size += waiting->sizes[i];
	}
	rows_pack(layout, waiting->packing, *rows, waiting->rows);
	keep_block(queue, block, nrows);
	return nrows;
}

/* The rows are copied.  The batch must have the input's wanted columns. */
void
queue_put_back(RowQueue *queue, const Batch *batch)
{
	Assert(batch->weights == NULL);
	if (queue->waiting == NULL)
		queue->waiting = create_waiting(queue);
	for (int first = 0; first < batch->nrows; first += store_block(queue))
	{
		CHECK_FOR_INTERRUPTS();
		batch_view_rows(queue->waiting->packing, batch, first,
						Min(batch->nrows - first, queue->request.capacity));
	}
}

/* What the waiting rows take, and will until they are gone. */
Size
queue_memory(const RowQueue *queue)
{
	return queue->waiting ? MemoryContextMemAllocated(queue->waiting->context, true) : 0;
}

static bool
read_input(RowQueue *queue)
{
	queue->input_ended = queue->input_ended || !source_next(queue->input);
	return !queue->input_ended;
}

/* Read until so many rows wait, or the input ends. */
void
queue_read_ahead(RowQueue *queue, uint64 nrows)
{
	while (queue->nwaiting < nrows && read_input(queue))
		queue_put_back(queue, queue->input->batch);
}

static RowBlock *
take_block(RowQueue *queue)
{
	Waiting *waiting = queue->waiting;
	PileReader reader;
	RowBlock *block;

	if (waiting->blocks)
	{
		block = linitial(waiting->blocks);
		waiting->blocks = list_delete_first(waiting->blocks);
		waiting->bytes -= block->size;
		return block;
	}

	/* The chain leads from its newest block back, so it serves as a stack. */
	spill_flush(&waiting->writer);
	pile_begin(&reader, (Pile){1, &waiting->file, &waiting->chain});
	block = budget_alloc(queue->request.budget, waiting->context, block_space(reader.link.size));
	pile_read(&reader, block);
	waiting->chain.last = reader.link;
	return block;
}

/* Make sure that the unpacked batch has a row left. */
static void
unpack_rows(RowQueue *queue)
{
	Waiting *waiting = queue->waiting;
	RowBlock *block;
	int nrows = 0;

	Assert(queue->nwaiting > 0);
	if (waiting->next_row < waiting->batch->nrows)
		return;
	if (waiting->current)
		pfree(waiting->current);
	block = waiting->current = take_block(queue);
	for (char *row = block->rows; row < block->rows + block->size;
		 row += row_size(&waiting->layout, row))
		waiting->rows[nrows++] = row;
	rows_unpack(&waiting->layout, waiting->rows, nrows, waiting->batch);
	waiting->next_row = 0;
}

/* Take one row, valid until the next is taken.  Returns its batch, or NULL at the end. */
const Batch *
queue_next_row(RowQueue *queue, int *row)
{
	queue_read_ahead(queue, 1);
	if (queue->nwaiting == 0)
		return NULL;
	unpack_rows(queue);
	queue->nwaiting--;
	*row = queue->waiting->next_row++;
	return queue->waiting->batch;
}

static bool
queue_next(BatchSource *source)
{
	RowQueue *queue = (RowQueue *) source;
	Waiting *waiting = queue->waiting;

	if (queue->nwaiting == 0)
	{
		drop_waiting(queue);
		if (!read_input(queue))
			return false;
		batch_view_rows(source->batch, queue->input->batch, 0, queue->input->batch->nrows);
		return true;
	}
	unpack_rows(queue);
	batch_view_rows(source->batch, waiting->batch, waiting->next_row,
					waiting->batch->nrows - waiting->next_row);
	waiting->next_row = waiting->batch->nrows;
	queue->nwaiting -= source->batch->nrows;
	return true;
}

static void
queue_restart(BatchSource *source)
{
	RowQueue *queue = (RowQueue *) source;

	drop_waiting(queue);
	queue->input_ended = false;
	source_restart(queue->input);
}

static bool
queue_accept_filter(BatchSource *source, KeyFilter *filter, const int *columns)
{
	return source_offer_filter(((RowQueue *) source)->input, filter, columns);
}

static void
queue_close(BatchSource *source)
{
	drop_waiting((RowQueue *) source);
	source_close(((RowQueue *) source)->input);
}

/* The request is the one that the input was opened with, and its columns must last. */
RowQueue *
queue_open(BatchSource *input, TupleDesc desc, const SourceRequest *request)
{
	static const SourceMethods methods = {queue_next, queue_restart, queue_accept_filter,
										  queue_close};
	RowQueue *queue = palloc(sizeof(RowQueue));

	*queue = (RowQueue){.source = {&methods, batch_create_view(desc, request->capacity)},
						.input = input,
						.desc = desc,
						.request = *request};
	return queue;
}
