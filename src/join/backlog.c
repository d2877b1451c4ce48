/*
 * backlog.c
 *	  Taking back the rows that an unfinished build has collected.
 *
 * The rows stay in their partitions.  Unless they are few they are first put on
 * disk, since another join is about to want the memory.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"

#include "join/backlog.h"

/* The part of the limit that the rows may keep. */
#define KEPT_ONE_IN 8

typedef struct Backlog
{
	BatchSource base;
	BatchSource *input;
	bool input_ended;
	MemoryContext context;

	/* Until the collected rows are used up.  These lie in the partitioner's context. */
	Partitioner *partitioner;
	RowLayout layout;
	Keys keys;
	Bitmapset *unstored_keys;
	Batch *batch;
	SpillFile file;
	BlockScan scan;
	int partition;
	RowBlock *block;
	Size offset; /* of the next row in it */
} Backlog;

static void
forget_rows(Backlog *backlog)
{
	spill_close(&backlog->file);
	if (backlog->partitioner)
		partitioner_destroy(backlog->partitioner);
	backlog->partitioner = NULL;
}

/* Returns false after the last. */
static bool
next_block(Backlog *backlog)
{
	Partitioner *partitioner = backlog->partitioner;
	bool on_disk = partitioner_is_spilling(partitioner);

	CHECK_FOR_INTERRUPTS();
	backlog->offset = 0;
	if (backlog->block)
		backlog->block = on_disk ? block_scan_next(&backlog->scan) : backlog->block->next;
	while (backlog->block == NULL && ++backlog->partition < partition_count(partitioner->bits))
	{
		Partition *partition = &partitioner->partitions[backlog->partition];

		pile_begin(&backlog->scan.reader, (Pile){1, &backlog->file, &partition->chain});
		backlog->block = on_disk ? block_scan_next(&backlog->scan) : partition_blocks(partition);
	}
	return backlog->block != NULL;
}

/* A row that was set aside has a NULL key, which is either stored or is to be made so here. */
static void
restore_keys(Backlog *backlog)
{
	Batch *batch = backlog->batch;

	if (backlog->partition != partition_aside(backlog->partitioner->bits))
	{
		keys_restore(&backlog->keys, HELD, batch);
		return;
	}
	for (int c = -1; (c = bms_next_member(backlog->unstored_keys, c)) >= 0;)
		for (int row = 0; row < batch->nrows; row++)
			column_set(&batch->columns[c], row, (Datum) 0, true);
}

static bool
unpack_rows(Backlog *backlog)
{
	char *rows[MAX_BATCH_ROWS];
	int nrows = 0;

	while (backlog->block == NULL || backlog->offset == backlog->block->size)
		if (!next_block(backlog))
			return false;
	for (; nrows < backlog->batch->capacity && backlog->offset < backlog->block->size; nrows++)
	{
		rows[nrows] = backlog->block->rows + backlog->offset;
		backlog->offset += row_size(&backlog->layout, rows[nrows]);
	}
	rows_unpack(&backlog->layout, rows, nrows, backlog->batch);
	if (backlog->keys.exact)
		restore_keys(backlog);
	return true;
}

static bool
backlog_next(BatchSource *base)
{
	Backlog *backlog = (Backlog *) base;
	const Batch *batch = backlog->batch;

	if (backlog->partitioner == NULL || !unpack_rows(backlog))
	{
		forget_rows(backlog);
		if (backlog->input_ended || !source_next(backlog->input))
			return false;
		batch = backlog->input->batch;
	}
	batch_view_rows(base->batch, batch, 0, batch->nrows);
	return true;
}

static void
backlog_restart(BatchSource *base)
{
	Backlog *backlog = (Backlog *) base;

	forget_rows(backlog);
	backlog->input_ended = false;
	source_restart(backlog->input);
}

static bool
backlog_accept_filter(BatchSource *base, KeyFilter *filter, const int *columns)
{
	return source_offer_filter(((Backlog *) base)->input, filter, columns);
}

static void
backlog_close(BatchSource *base)
{
	Backlog *backlog = (Backlog *) base;

	forget_rows(backlog);
	MemoryContextDelete(backlog->context);
}

static const SourceMethods backlog_methods = {
	.next = backlog_next,
	.restart = backlog_restart,
	.accept_filter = backlog_accept_filter,
	.close = backlog_close,
};

/* Take the partitioner from the join, with its file if it has one. */
static void
take_rows(Backlog *backlog, Held *held)
{
	Partitioner *partitioner = held->partitioner;

	if (partitioner_is_spilling(partitioner))
	{
		partitioner_flush(partitioner);
		backlog->file = *partitioner->writer.file;
		*partitioner->writer.file = (SpillFile){0};
		partitioner->writer.file = &backlog->file;
	}
	else if (partitioner->bytes > held->join->spec.memory_limit / KEPT_ONE_IN)
	{
		partitioner_spill_to(partitioner, &backlog->file);
		partitioner_flush(partitioner);
	}
	MemoryContextSetParent(partitioner->context, backlog->context);
	backlog->partitioner = partitioner;
	backlog->partition = -1;
	backlog->scan = (BlockScan){.budget = partitioner->budget, .context = partitioner->context};
}

/* Copy from the join what it takes to read them. */
static void
prepare_unpacking(Backlog *backlog, const JoinCommon *join)
{
	Bitmapset *stored = stored_columns(join, HELD);
	Size keys_size = join->keys.nkeys * sizeof(Key);

	for (int k = 0; k < join->keys.nkeys; k++)
		if (!bms_is_member(join->keys.keys[k].column[HELD], stored))
			backlog->unstored_keys = bms_add_member(backlog->unstored_keys,
													join->keys.keys[k].column[HELD]);
	backlog->keys = join->keys;
	backlog->keys.keys = memcpy(palloc(keys_size), join->keys.keys, keys_size);
	common_init_layout(join, HELD, &backlog->layout);
	backlog->batch = common_create_batch(join, HELD, bms_union(stored, backlog->unstored_keys));
}

BatchSource *
join_give_back(Joiner *joiner, Size *memory)
{
	const JoinCommon *join = &joiner->common;
	const SideSpec *side = &join->spec.sides[HELD];
	MemoryContext context = budget_context(join->spec.budget->context, "backlog");
	MemoryContext caller = MemoryContextSwitchTo(context);
	Backlog *backlog = palloc(sizeof(Backlog));

	Assert(!team_is_parallel(join->team) && !join->spec.not_in);
	Assert(joiner->stage == STAGE_COLLECT || joiner->stage == STAGE_SETTLE);
	*backlog = (Backlog){.base = {&backlog_methods, batch_create_view(side->desc, join->capacity)},
						 .input = side->source,
						 .input_ended = joiner->stage == STAGE_SETTLE,
						 .context = context};
	take_rows(backlog, &joiner->held);
	MemoryContextSwitchTo(backlog->partitioner->context);
	prepare_unpacking(backlog, join);
	MemoryContextSwitchTo(caller);

	join_destroy(joiner);
	*memory = MemoryContextMemAllocated(context, true);
	if (partitioner_is_spilling(backlog->partitioner))
		*memory += backlog->partitioner->block_size;
	return &backlog->base;
}
