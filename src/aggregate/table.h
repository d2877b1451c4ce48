/*
 * table.h
 *	  The groups that are in memory.
 *
 * A group is its states followed by a packed row of its keys and carried columns.
 * Its address is that of the row, and does not change.
 */
#ifndef SKEWJOIN_AGGREGATE_TABLE_H
#define SKEWJOIN_AGGREGATE_TABLE_H

#include "batch/key.h"
#include "store/budget.h"

typedef struct GroupChunk GroupChunk;

typedef struct GroupTable
{
	/* Set by the caller. */
	const Keys *keys;
	RowLayout layout;
	Size state_size;
	Budget *budget;
	MemoryContext context;
	MemoryContext values; /* what the states have by reference, if they can; counts as ours */
	Size limit;

	uint64 ngroups;
	bool is_closed; /* it has refused a group, and takes no other until it is reset */
	char **slots;	/* a group or NULL in each; NULL until the first group */
	int slot_bits;
	GroupChunk *chunks; /* oldest first; those after the current one are empty */
	GroupChunk *current;
	Size chunk_bytes;
} GroupTable;

/* A position among the groups, which come in the order of their creation. */
typedef struct TableCursor
{
	GroupChunk *chunk;
	Size offset;
} TableCursor;

extern bool table_find(GroupTable *table, const Batch *batch, Selection rows, char **groups);
extern int table_read(const GroupTable *table, TableCursor *cursor, char **groups, int capacity);
extern void table_reset(GroupTable *table);
extern Size table_value_bytes(const GroupTable *table);
extern Size table_bytes(const GroupTable *table);

static inline TableCursor
table_start(const GroupTable *table)
{
	return (TableCursor){table->chunks, 0};
}

#endif /* SKEWJOIN_AGGREGATE_TABLE_H */
