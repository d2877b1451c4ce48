/*
 * grouper.c
 *	  Any number of groups and their states, in bounded memory.
 *
 * Rows are aggregated in a table.  When that is full, all its groups are "evicted":
 * written with their states to partitions on disk, by the leading bits of their
 * words.  So what reaches the disk has been reduced as far as memory allowed.  A hot
 * key, or a run of rows with one key, costs one row there, wherever in the input it
 * comes.  If the table turns out to reduce little, it shrinks to fit the cache.
 *
 * Each partition is then read in a pass of its own, which merges states where the
 * first pass added rows, and may evict in turn, by the next bits.  When the bits
 * run out, the table is kept and the rows that it refuses wait for another pass.
 * That finishes at least one group each time, however the words collide.
 *
 * When a pass ends, each of its groups is either wholly in the table or wholly on
 * disk.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "port/pg_bitutils.h"
#include "utils/memutils.h"

#include "aggregate/grouper.h"
#include "store/partition.h"
#include "store/reload.h"

/* The last bit of a word is WORD_AMBIGUOUS. */
#define PARTITION_BITS 63

#define CACHED_TABLE_SIZE ((Size) 512 * 1024)
#define MAX_BUFFER_SPACE ((Size) 16 * 1024 * 1024)

/* With fewer rows for each evicted group, a large table is not worth its cache misses. */
#define USEFUL_REDUCTION 1.5

/* The partitions that one pass has written. */
typedef struct Level
{
	struct Level *parent;
	SpillFile file;
	int skip;	   /* the bits that the words of one partition share */
	int remaining; /* partitions that are yet to be read */
	Chain chains[FLEXIBLE_ARRAY_MEMBER];
} Level;

struct Grouper
{
	GrouperSpec spec;
	MemoryContext context;
	Keys keys;
	GroupTable table;
	Batch *input;		  /* a view, but for its words */
	char **groups;		  /* of the input's rows */
	uint64 rows_in_table; /* since it was last empty */

	/* The groups that are being returned or evicted.  A last column is for their images. */
	GroupBatch output;
	TupleDesc desc;
	TableCursor cursor;
	bool has_spilled;

	/* The current pass: its place in the words, and what it has evicted, if anything. */
	int skip;
	int bits;
	Partitioner *partitioner;
	Level *written;

	Level *levels; /* that have partitions to read, deepest first */
	RowLayout disk_layout;
	MemoryContext images;
	BatchReader reader;
	Batch *reloaded;
	uint64 peak_disk;
};

/* Of the limit, this goes to the partitions' buffers and a 16th to a batch's images. */
static Size
buffer_space(const Grouper *grouper)
{
	return Min(grouper->spec.limit / 4, MAX_BUFFER_SPACE);
}

static Size
image_space(const Grouper *grouper)
{
	return grouper->spec.limit / 16;
}

static Size
table_space(const Grouper *grouper)
{
	return grouper->spec.limit - buffer_space(grouper) - 2 * image_space(grouper);
}

/* What is allocated outside the limit for each row of the capacity. */
Size
grouper_bytes_per_row(int ncolumns, Size state_size)
{
	Size batch = sizeof(uint64) + (ncolumns + 1) * (sizeof(Datum) + sizeof(bool));

	return 2 * batch + 5 * sizeof(char *) + state_size;
}

static TupleDesc
with_image_column(TupleDesc desc)
{
	TupleDesc wider = CreateTemplateTupleDesc(desc->natts + 1);

	for (int c = 1; c <= desc->natts; c++)
		TupleDescCopyEntry(wider, (AttrNumber) c, desc, (AttrNumber) c);
	TupleDescInitBuiltinEntry(wider, (AttrNumber) wider->natts, "states", TEXTOID, -1, 0);
	return wider;
}

static Bitmapset *
first_columns(int count)
{
	return count > 0 ? bms_add_range(NULL, 0, count - 1) : NULL;
}

static void
begin_first_pass(Grouper *grouper)
{
	grouper->skip = 0;
	grouper->bits = partition_bits_within(buffer_space(grouper));
	grouper->has_spilled = false;
	grouper->table.limit = table_space(grouper);
}

/* It lives in the current context. */
Grouper *
grouper_create(const GrouperSpec *spec)
{
	Grouper *grouper = palloc0(sizeof(Grouper));
	int capacity = spec->nkeys > 0 ? spec->capacity : 1;

	grouper->spec = *spec;
	grouper->context = CurrentMemoryContext;
	grouper->desc = with_image_column(spec->desc);
	grouper->input = batch_create_view(grouper->desc, spec->capacity);
	grouper->input->words = palloc0(capacity * sizeof(uint64));
	grouper->groups = palloc(capacity * sizeof(char *));
	grouper->output.batch = batch_create(grouper->desc, capacity);
	grouper->output.groups = palloc(capacity * sizeof(char *));

	keys_init(&grouper->keys, spec->keys, spec->nkeys,
			  spec->nkeys > 0 ? budget_context(CurrentMemoryContext, "group keys") : NULL);
	grouper->table = (GroupTable){
		.keys = &grouper->keys,
		.state_size = states_size(spec->states),
		.budget = spec->budget,
		.context = CurrentMemoryContext,
		.values = spec->states.count > 0 ? spec->states.accumulators->memory->values : NULL,
	};
	layout_init(&grouper->table.layout, grouper->input, first_columns(spec->desc->natts), 0);
	begin_first_pass(grouper);
	return grouper;
}

static void
empty_table(Grouper *grouper)
{
	budget_measure(grouper->spec.budget);
	if (grouper->spec.states.count > 0)
		state_memory_reset(grouper->spec.states.accumulators->memory);
	table_reset(&grouper->table);
	grouper->rows_in_table = 0;
	grouper->cursor = (TableCursor){0};
}

/* Unpack the table's next groups, no more than image_space() has room for; false at the end. */
static bool
read_table(Grouper *grouper)
{
	GroupTable *table = &grouper->table;
	Size value_bytes = table_value_bytes(table) / Max(table->ngroups, 1) + 1;
	Size capacity = Min((Size) grouper->output.batch->capacity,
						image_space(grouper) / value_bytes + 1);
	int count = table_read(table, &grouper->cursor, grouper->output.groups, (int) capacity);

	rows_unpack(&table->layout, grouper->output.groups, count, grouper->output.batch);
	return count > 0;
}

static void
prepare_for_disk(Grouper *grouper)
{
	MemoryContext caller = MemoryContextSwitchTo(grouper->context);
	int ncolumns = grouper->spec.desc->natts + (grouper->spec.states.count > 0);

	layout_init(&grouper->disk_layout, grouper->input, first_columns(ncolumns), 0);
	grouper->images = budget_context(grouper->context, "state images");
	grouper->reloaded = batch_create(grouper->desc, grouper->spec.capacity);
	batch_reader_init(&grouper->reader, grouper->spec.budget, grouper->context);
	MemoryContextSwitchTo(caller);
}

static Partitioner *
partitioner_of_pass(Grouper *grouper)
{
	if (grouper->partitioner)
		return grouper->partitioner;
	if (grouper->reloaded == NULL)
		prepare_for_disk(grouper);
	grouper->has_spilled = true;
	grouper->written = MemoryContextAllocZero(grouper->context,
											  offsetof(Level, chains) +
												  (sizeof(Chain) << grouper->bits));
	grouper->partitioner = partitioner_create(&grouper->disk_layout, grouper->spec.capacity,
											  grouper->spec.budget, grouper->context, grouper->skip,
											  grouper->bits, buffer_space(grouper));
	partitioner_spill_to(grouper->partitioner, &grouper->written->file);
	return grouper->partitioner;
}

static void
evict_groups(Grouper *grouper)
{
	Partitioner *partitioner = partitioner_of_pass(grouper);
	Batch *batch = grouper->output.batch;
	RowIndex buffer[MAX_BATCH_ROWS];
	Selection all = {0, buffer};

	grouper->cursor = table_start(&grouper->table);
	while (read_table(grouper))
	{
		MemoryContext caller = MemoryContextSwitchTo(grouper->images);

		if (grouper->spec.states.count > 0)
			states_export(grouper->spec.states, grouper->output.groups, batch->nrows,
						  batch->columns[batch->ncolumns - 1].values);
		MemoryContextSwitchTo(caller);
		selection_of_all(&all, batch->nrows);
		partitioner_add(partitioner, batch, all);
		MemoryContextReset(grouper->images);
	}

	if ((double) grouper->rows_in_table < USEFUL_REDUCTION * (double) grouper->table.ngroups)
		grouper->table.limit = Min(grouper->table.limit, CACHED_TABLE_SIZE);
	empty_table(grouper);
}

/* Move the rows that have no group to the second selection. */
static void
separate_refused(char *const *groups, Selection from, Selection *placed, Selection *refused)
{
	placed->nrows = refused->nrows = 0;
	for (int i = 0; i < from.nrows; i++)
	{
		RowIndex row = from.rows[i];
		Selection *to = groups[row] ? placed : refused;

		to->rows[to->nrows++] = row;
	}
}

/* The batch has its words. */
static void
add_batch(Grouper *grouper, const Batch *batch, Selection rows, AdvanceStates advance, void *arg)
{
	GroupTable *table = &grouper->table;
	RowIndex placed_rows[MAX_BATCH_ROWS];
	RowIndex refused_rows[MAX_BATCH_ROWS];

	while (rows.nrows > 0)
	{
		AggRows placed = {.rows = rows, .groups = grouper->groups};
		Selection refused = {0, refused_rows};

		if (!table_find(table, batch, rows, grouper->groups))
		{
			placed.rows.rows = placed_rows;
			separate_refused(grouper->groups, rows, &placed.rows, &refused);
		}
		if (grouper->spec.states.count > 0)
			advance(arg, &placed);
		grouper->rows_in_table += placed.rows.nrows;

		if (grouper->bits == 0)
		{
			if (refused.nrows > 0)
				partitioner_add(partitioner_of_pass(grouper), batch, refused);
			return;
		}
		if (refused.nrows > 0 || (table_bytes(table) > table->limit && table->ngroups > 1))
			evict_groups(grouper);
		rows = refused;
	}
}

static void
add_to_only_group(Grouper *grouper, Selection rows, AdvanceStates advance, void *arg)
{
	if (grouper->table.ngroups == 0)
	{
		RowIndex first = 0;

		grouper->input->nrows = 1;
		table_find(&grouper->table, grouper->input, (Selection){1, &first}, grouper->groups);
	}
	advance(arg, &(AggRows){.rows = rows, .only_group = grouper->groups[0]});
}

/*
 * Find the groups of some of a batch's rows, and call "advance" for them, maybe in
 * several parts.  With no keys there is a group from the first call on, rows or none.
 */
void
grouper_add(Grouper *grouper, const Column *columns, int nrows, Selection rows,
			AdvanceStates advance, void *arg)
{
	Batch *input = grouper->input;

	Assert(nrows <= input->capacity && grouper->skip == 0);
	input->nrows = nrows;
	for (int c = 0; c < grouper->spec.desc->natts; c++)
		input->columns[c] = columns[c];
	if (grouper->spec.nkeys == 0)
		add_to_only_group(grouper, rows, advance, arg);
	else
	{
		keys_hash_rows(&grouper->keys, STREAMED, input, rows, input->words);
		add_batch(grouper, input, rows, advance, arg);
	}
}

static void
pop_level(Grouper *grouper)
{
	Level *level = grouper->levels;

	grouper->levels = level->parent;
	spill_close(&level->file);
	pfree(level);
}

/* Queue what the pass has written.  A level that is read through goes first, or they could pile up. */
static void
queue_partitions(Grouper *grouper)
{
	Level *level = grouper->written;
	uint64 disk;

	partitioner_flush(grouper->partitioner);
	level->skip = grouper->skip + grouper->bits;
	for (int p = 0; p < 1 << grouper->bits; p++)
		if (grouper->partitioner->partitions[p].chain.nrows > 0)
			level->chains[level->remaining++] = grouper->partitioner->partitions[p].chain;
	partitioner_destroy(grouper->partitioner);
	grouper->partitioner = NULL;
	grouper->written = NULL;

	disk = level->file.size;
	for (const Level *other = grouper->levels; other; other = other->parent)
		disk += other->file.size;
	grouper->peak_disk = Max(grouper->peak_disk, disk);
	if (grouper->levels && grouper->levels->remaining == 0)
		pop_level(grouper);
	level->parent = grouper->levels;
	grouper->levels = level;
}

/* End a pass.  The caller does so after its last grouper_add(). */
void
grouper_finish(Grouper *grouper)
{
	if (grouper->partitioner && grouper->bits > 0)
		evict_groups(grouper);
	if (grouper->partitioner)
		queue_partitions(grouper);
	grouper->cursor = table_start(&grouper->table);
}

static void
merge_images(void *arg, const AggRows *rows)
{
	Grouper *grouper = arg;
	AggRows images = *rows;

	images.args[0] = grouper->reloaded->columns[grouper->spec.desc->natts].values;
	states_merge(grouper->spec.states, &images);
}

/* Enough bits to cut a partition into pieces that fit the table, and if possible the cache. */
static int
bits_to_split(const Grouper *grouper, const Chain *chain)
{
	uint64 pieces = 4 * chain->space / Min(table_space(grouper), CACHED_TABLE_SIZE);
	int bits = Min((int) pg_ceil_log2_64(pieces + 2), partition_bits_within(buffer_space(grouper)));

	return Min(bits, PARTITION_BITS - grouper->skip);
}

static void
merge_partition(Grouper *grouper, Level *level)
{
	Chain *chain = &level->chains[--level->remaining];
	RowIndex buffer[MAX_BATCH_ROWS];
	Selection all = {0, buffer};

	grouper->skip = level->skip;
	grouper->bits = bits_to_split(grouper, chain);
	grouper->table.limit = table_space(grouper);
	empty_table(grouper);

	batch_reader_begin(&grouper->reader, (Pile){1, &level->file, chain}, &grouper->disk_layout,
					   level->skip, ALL_ROWS);
	while (batch_reader_next(&grouper->reader, grouper->reloaded))
	{
		selection_of_all(&all, grouper->reloaded->nrows);
		add_batch(grouper, grouper->reloaded, all, merge_images, grouper);
	}
	grouper_finish(grouper);
}

/* NULL at the end. */
const GroupBatch *
grouper_next(Grouper *grouper)
{
	while (!read_table(grouper))
	{
		while (grouper->levels && grouper->levels->remaining == 0)
			pop_level(grouper);
		if (grouper->levels == NULL)
			return NULL;
		merge_partition(grouper, grouper->levels);
	}
	return &grouper->output;
}

/* Drop all but these of the groups that were last returned. */
void
grouper_keep(Grouper *grouper, Selection kept)
{
	GroupBatch *output = &grouper->output;

	if (kept.nrows == output->batch->nrows)
		return;
	for (int i = 0; i < kept.nrows; i++)
		output->groups[i] = output->groups[kept.rows[i]];
	rows_unpack(&grouper->table.layout, output->groups, kept.nrows, output->batch);
}

bool
grouper_can_rewind(const Grouper *grouper)
{
	return !grouper->has_spilled;
}

void
grouper_rewind(Grouper *grouper)
{
	Assert(grouper_can_rewind(grouper));
	grouper->cursor = table_start(&grouper->table);
}

/* Forget all groups and remove any files. */
void
grouper_reset(Grouper *grouper)
{
	if (grouper->partitioner)
		queue_partitions(grouper);
	while (grouper->levels)
		pop_level(grouper);
	begin_first_pass(grouper);
	empty_table(grouper);
}

uint64
grouper_peak_disk(const Grouper *grouper)
{
	return grouper->peak_disk;
}
