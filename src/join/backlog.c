/*
 * backlog.c
 *	  Taking back the rows that an unfinished build has collected.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "join/backlog.h"

typedef struct Backlog
{
	const JoinCommon *join;
	RowQueue *queue;
	Batch *batch;
	Bitmapset *unstored; /* columns that the queue keeps, and the join did not */
} Backlog;

/*
 * Columns that were not stored are NULL, but for exact keys, which the words
 * give.  Rows that were set aside have no word, and a NULL key is right for them.
 */
static void
put_back_rows(Backlog *backlog, char *const *rows, int nrows, bool set_aside)
{
	Batch *batch = backlog->batch;

	rows_unpack(&backlog->join->layouts[HELD], rows, nrows, batch);
	for (int c = -1; (c = bms_next_member(backlog->unstored, c)) >= 0;)
		for (int row = 0; row < nrows; row++)
			column_set(&batch->columns[c], row, (Datum) 0, true);
	if (backlog->join->keys.exact && !set_aside)
		keys_restore(&backlog->join->keys, HELD, batch);
	queue_put_back(backlog->queue, batch);
}

static void
put_back_block(Backlog *backlog, RowBlock *block, bool set_aside)
{
	const RowLayout *layout = &backlog->join->layouts[HELD];
	char *rows[MAX_BATCH_ROWS];
	char *row = block->rows;

	while (row < block->rows + block->size)
	{
		int nrows = 0;

		CHECK_FOR_INTERRUPTS();
		for (; nrows < backlog->batch->capacity && row < block->rows + block->size;
			 row += row_size(layout, row))
			rows[nrows++] = row;
		put_back_rows(backlog, rows, nrows, set_aside);
	}
}

/*
 * Destroy a serial join that has done nothing but join_collect(), and put its
 * held rows in the queue, less any that cannot bear on the result.
 */
void
join_give_back(Joiner *joiner, RowQueue *queue)
{
	const JoinCommon *join = &joiner->common;
	Partitioner *partitioner = joiner->held.partitioner;
	MemoryContext caller = MemoryContextSwitchTo(join->context);
	Backlog backlog = {join, queue, common_create_batch(join, HELD, queue->request.wanted),
					   bms_difference(queue->request.wanted, stored_columns(join, HELD))};
	BlockScan scan = {.budget = join->spec.budget, .context = join->context};

	Assert(!team_is_parallel(join->team) && joiner->stage == STAGE_COLLECT);
	if (partitioner_is_spilling(partitioner))
		partitioner_flush(partitioner);
	for (int p = 0; p < partition_count(partitioner->bits); p++)
	{
		Partition *partition = &partitioner->partitions[p];
		bool set_aside = p == partition_aside(partitioner->bits);
		RowBlock *block;

		for (block = partition_blocks(partition); block; block = block->next)
			put_back_block(&backlog, block, set_aside);
		pile_begin(&scan.reader, (Pile){1, partitioner->writer.file, &partition->chain});
		while ((block = block_scan_next(&scan)) != NULL)
			put_back_block(&backlog, block, set_aside);
	}
	MemoryContextSwitchTo(caller);
	join_destroy(joiner);
}
