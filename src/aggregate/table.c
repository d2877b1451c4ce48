/*
 * table.c
 *	  The groups that are in memory: a growing hash table with linear probing.
 *
 * A batch is looked up in steps, each a short loop over its rows:
 *
 *	1. Try the first slot for each word, with no branch.  Most rows end here.
 *	2. Probe on for the rest, and make room for the words that are new.
 *	3. Pack the keys of the new groups, a column at a time.
 *	4. Compare the keys of the rows whose word does not decide.
 *	5. For the rare row that differs from its word's first group, search again.
 *
 * An empty table takes any one group, so its user always makes progress.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "port/atomics.h"
#include "port/pg_bitutils.h"

#include "aggregate/table.h"
#include "batch/prefetch.h"

#define MIN_CHUNK_SIZE ((Size) 1024)
#define MAX_CHUNK_SIZE ((Size) 16 * 1024 * 1024)

/* A table with fewer slots is kept nearly empty, since each second probe costs a misprediction. */
#define SPARSE_SLOTS ((uint64) 16384)
#define SPARSE_SLOTS_PER_GROUP 16

/* A smaller table stays in the processor's cache. */
#define PREFETCH_FROM_BYTES ((Size) 512 * 1024)

#define REHASH_GROUPS 256

struct GroupChunk
{
	GroupChunk *next;
	Size size;
	Size used;
	char groups[FLEXIBLE_ARRAY_MEMBER];
};

static inline uint64
slot_count(const GroupTable *table)
{
	return table->slots ? UINT64CONST(1) << table->slot_bits : 0;
}

/* The word's own leading bits will not do: all the rows of a partition share them. */
static inline uint64
first_slot(uint64 word, int slot_bits)
{
	return (word * SILVER) >> (64 - slot_bits);
}

static inline uint64
next_slot(uint64 slot, int slot_bits)
{
	return (slot + 1) & ((UINT64CONST(1) << slot_bits) - 1);
}

Size
table_value_bytes(const GroupTable *table)
{
	return table->values ? MemoryContextMemAllocated(table->values, false) : 0;
}

Size
table_bytes(const GroupTable *table)
{
	return slot_count(table) * sizeof(char *) + table->chunk_bytes + table_value_bytes(table);
}

/* List the next groups, and return how many; zero at the end. */
int
table_read(const GroupTable *table, TableCursor *cursor, char **groups, int capacity)
{
	const RowLayout layout = table->layout;
	const Size state_size = table->state_size;
	GroupChunk *chunk = cursor->chunk;
	Size offset = cursor->offset;
	int count = 0;

	CHECK_FOR_INTERRUPTS();
	while (count < capacity && chunk != NULL)
	{
		if (offset == chunk->used)
		{
			chunk = chunk->next;
			offset = 0;
			continue;
		}
		groups[count] = chunk->groups + offset + state_size;
		offset += state_size + MAXALIGN(row_size(&layout, groups[count]));
		count++;
	}
	*cursor = (TableCursor){chunk, offset};
	return count;
}

static void
free_slots(GroupTable *table)
{
	if (table->slots)
		pfree(table->slots);
	table->slots = NULL;
}

/* The slots are filled from the chunks, so the old and the new never take memory at once. */
static void
rehash(GroupTable *table, int slot_bits)
{
	TableCursor cursor = table_start(table);
	char *groups[REHASH_GROUPS];
	char **slots;
	int count;

	free_slots(table);
	slots = budget_alloc(table->budget, table->context, sizeof(char *) << slot_bits);
	zero_interruptibly(slots, sizeof(char *) << slot_bits);
	table->slots = slots;
	table->slot_bits = slot_bits;

	while ((count = table_read(table, &cursor, groups, REHASH_GROUPS)) > 0)
	{
		for (int g = 0; g < count; g++)
			prefetch_for_read(&slots[first_slot(row_word(groups[g]), slot_bits)]);
		for (int g = 0; g < count; g++)
		{
			uint64 slot = first_slot(row_word(groups[g]), slot_bits);

			while (slots[slot] != NULL)
				slot = next_slot(slot, slot_bits);
			slots[slot] = groups[g];
		}
	}
}

/* Grow, if the limit allows, so that so many more groups leave half the slots empty. */
static void
reserve_slots(GroupTable *table, int more)
{
	uint64 affordable = table->limit / 4 / sizeof(char *);
	uint64 sparse = Min(table->ngroups * SPARSE_SLOTS_PER_GROUP, Min(SPARSE_SLOTS, affordable / 2));
	uint64 wanted = Max(2 * (table->ngroups + more), sparse);
	Size others = table_bytes(table) - slot_count(table) * sizeof(char *);
	int slot_bits;

	if (wanted <= slot_count(table) || table->is_closed)
		return;
	for (slot_bits = Max((int) pg_ceil_log2_64(wanted), 2); slot_bits > 2; slot_bits--)
		if (UINT64CONST(1) << slot_bits <= 2 * affordable &&
			others + (sizeof(char *) << slot_bits) <= table->limit)
			break;
	if (table->slots == NULL || slot_bits > table->slot_bits)
		rehash(table, slot_bits);
}

/* Make the current chunk one that has room; false if the limit forbids. */
static pg_noinline bool
advance_chunk(GroupTable *table, Size needed)
{
	GroupChunk **link = table->current ? &table->current->next : &table->chunks;
	Size room = table->limit - Min(table_bytes(table), table->limit);
	Size size = Min(Max(table->chunk_bytes / 4, MIN_CHUNK_SIZE), MAX_CHUNK_SIZE);

	while (*link != NULL && (*link)->size < needed)
		link = &(*link)->next;
	if (*link == NULL)
	{
		if (needed > room && table->ngroups > 0)
			return false;
		size = Max(Min(size, room), needed);
		*link = budget_alloc(table->budget, table->context, offsetof(GroupChunk, groups) + size);
		**link = (GroupChunk){.size = size};
		table->chunk_bytes += size;
	}
	table->current = *link;
	return true;
}

/* A group that has its word but no keys yet, or NULL if it is refused. */
static pg_attribute_always_inline char *
add_group(GroupTable *table, uint64 slot, uint64 word, Size row_bytes)
{
	const Size state_size = table->state_size;
	Size needed = state_size + MAXALIGN(row_bytes);
	GroupChunk *chunk = table->current;
	char *group;

	if (unlikely(table->is_closed || table->ngroups >= UINT64CONST(3) << (table->slot_bits - 2) ||
				 ((chunk == NULL || chunk->size - chunk->used < needed) &&
				  !advance_chunk(table, needed))))
	{
		table->is_closed = true;
		return NULL;
	}
	chunk = table->current;
	group = chunk->groups + chunk->used + state_size;
	chunk->used += needed;

	/* The barrier keeps this from becoming a call of memset(), which costs more. */
	for (char *state = group - state_size; state < group; state += sizeof(uint64))
	{
		*(uint64 *) state = 0;
		pg_compiler_barrier();
	}
	*(uint64 *) group = word;
	table->slots[slot] = group;
	table->ngroups++;
	return group;
}

static void
prefetch_groups(const GroupTable *table, const uint64 *words, Selection rows)
{
	char *const *slots = table->slots;
	const int slot_bits = table->slot_bits;
	const Size state_size = table->state_size;

	for (int i = 0; i < rows.nrows; i++)
		prefetch_for_read(&slots[first_slot(words[rows.rows[i]], slot_bits)]);
	for (int i = 0; i < rows.nrows; i++)
	{
		uintptr_t group = (uintptr_t) slots[first_slot(words[rows.rows[i]], slot_bits)];

		/* A prefetch from address zero would walk the page tables. */
		group = group ? group : (uintptr_t) slots + state_size;
		prefetch_for_read((void *) group);
		prefetch_for_read((void *) (group - state_size));
	}
}

/* Step 1: list the rows whose word is not in its first slot. */
static int
try_first_slots(const GroupTable *table, const uint64 *words, Selection rows, char **groups,
				RowIndex *missed)
{
	static const uint64 no_group = 0;
	char *const *slots = table->slots;
	const int slot_bits = table->slot_bits;
	int nmissed = 0;

	for (int i = 0; i < rows.nrows; i++)
	{
		RowIndex row = rows.rows[i];
		uint64 word = words[row];
		uintptr_t group = (uintptr_t) slots[first_slot(word, slot_bits)];
		bool is_empty = group == 0;
		const char *readable = (char *) (group | (-(uintptr_t) is_empty & (uintptr_t) &no_group));

		groups[row] = (char *) group;
		missed[nmissed] = row;
		nmissed += (row_word(readable) != word) | is_empty;
	}
	return nmissed;
}

/* Steps 2 and 3. */
static void
probe_and_add(GroupTable *table, const Batch *batch, Selection rows, char **groups)
{
	const uint64 *words = batch->words;
	const bool is_variable = layout_is_variable(&table->layout);
	const Size fixed_size = table->layout.fixed_size;
	char *const *slots = table->slots;
	const int slot_bits = table->slot_bits;
	uint32 sizes[MAX_BATCH_ROWS];
	char *new_groups[MAX_BATCH_ROWS];
	int nnew = 0;

	if (is_variable)
		rows_measure(&table->layout, batch, rows, sizes);
	for (int i = 0; i < rows.nrows; i++)
	{
		RowIndex row = rows.rows[i];
		uint64 word = words[row];
		uint64 slot = first_slot(word, slot_bits);
		char *group;

		while ((group = slots[slot]) != NULL && row_word(group) != word)
			slot = next_slot(slot, slot_bits);
		if (group == NULL)
		{
			group = add_group(table, slot, word, is_variable ? sizes[i] : fixed_size);
			rows.rows[nnew] = row;
			new_groups[nnew] = group;
			nnew += group != NULL;
		}
		groups[row] = group;
	}
	rows_pack(&table->layout, batch, (Selection){nnew, rows.rows}, new_groups);
}

/* Step 5. */
static char *
find_among_collisions(GroupTable *table, const Batch *batch, RowIndex row)
{
	uint64 word = batch->words[row];
	uint32 size;
	uint64 slot;
	char *group;

	CHECK_FOR_INTERRUPTS();
	reserve_slots(table, 1);
	for (slot = first_slot(word, table->slot_bits); (group = table->slots[slot]) != NULL;
		 slot = next_slot(slot, table->slot_bits))
		if (row_word(group) == word && keys_equal(table->keys, batch, row, &table->layout, group))
			return group;

	rows_measure(&table->layout, batch, (Selection){1, &row}, &size);
	group = add_group(table, slot, word, size);
	if (group)
		rows_pack(&table->layout, batch, (Selection){1, &row}, &group);
	return group;
}

/* Step 4. */
static void
compare_keys(GroupTable *table, const Batch *batch, Selection rows, char **groups)
{
	const uint64 *words = batch->words;
	RowIndex pair_rows[MAX_BATCH_ROWS];
	char *pair_groups[MAX_BATCH_ROWS];
	bool equal[MAX_BATCH_ROWS];
	uint64 any = 0;
	int npairs = 0;

	for (int row = 0, nrows = batch->nrows; row < nrows; row++)
		any |= words[row];
	if (keys_word_decides(table->keys, any))
		return;

	for (int i = 0; i < rows.nrows; i++)
	{
		pair_rows[npairs] = rows.rows[i];
		pair_groups[npairs] = groups[rows.rows[i]];
		npairs += pair_groups[npairs] != NULL;
	}
	if (keys_compare_pairs(table->keys, batch, pair_rows, &table->layout, pair_groups, npairs,
						   equal))
		return;
	for (int i = 0; i < npairs; i++)
		if (!equal[i])
			groups[pair_rows[i]] = find_among_collisions(table, batch, pair_rows[i]);
}

/*
 * Set groups[row] for each of the rows, adding groups as needed.  If the table has
 * closed, the result is false and some may be NULL.
 */
bool
table_find(GroupTable *table, const Batch *batch, Selection rows, char **groups)
{
	RowIndex buffer[MAX_BATCH_ROWS];
	Selection missed = {0, buffer};

	if (table->slots == NULL)
		reserve_slots(table, rows.nrows);
	if (table->current &&
		table->ngroups * (table->state_size + table->layout.fixed_size) >= PREFETCH_FROM_BYTES)
		prefetch_groups(table, batch->words, rows);

	missed.nrows = try_first_slots(table, batch->words, rows, groups, missed.rows);
	if (missed.nrows > 0)
	{
		reserve_slots(table, missed.nrows);
		probe_and_add(table, batch, missed, groups);
	}
	compare_keys(table, batch, rows, groups);
	return !table->is_closed;
}

/* Forget the groups, once the caller has freed their values.  Memory within the limit is kept. */
void
table_reset(GroupTable *table)
{
	bool is_too_large = table_bytes(table) > table->limit;

	if (is_too_large || slot_count(table) > Max(8 * table->ngroups, SPARSE_SLOTS))
		free_slots(table);
	else if (table->ngroups > 0)
		zero_interruptibly(table->slots, slot_count(table) * sizeof(char *));

	while (is_too_large && table->chunks)
	{
		GroupChunk *chunk = table->chunks;

		table->chunks = chunk->next;
		table->chunk_bytes -= chunk->size;
		pfree(chunk);
	}
	for (GroupChunk *chunk = table->chunks; chunk; chunk = chunk->next)
		chunk->used = 0;
	table->current = NULL;
	table->ngroups = 0;
	table->is_closed = false;
}
