/*
 * grouper.h
 *	  Any number of groups and their states, in bounded memory.
 */
#ifndef SKEWJOIN_AGGREGATE_GROUPER_H
#define SKEWJOIN_AGGREGATE_GROUPER_H

#include "aggregate/states.h"
#include "aggregate/table.h"

typedef struct Grouper Grouper;

typedef struct GrouperSpec
{
	TupleDesc desc; /* of the columns that a group keeps: its keys, and any that are carried */
	int nkeys;		/* if none, all rows are one group */
	Key *keys;
	StateRange states;
	int capacity; /* of any batch, in or out */
	Size limit;
	Budget *budget;
} GrouperSpec;

/* Some finished groups, valid until the next call. */
typedef struct GroupBatch
{
	Batch *batch;
	char **groups;
} GroupBatch;

/* Advances the states for some rows, whose selection and groups are filled in. */
typedef void (*AdvanceStates)(void *arg, const AggRows *rows);

extern Grouper *grouper_create(const GrouperSpec *spec);
extern void grouper_add(Grouper *grouper, const Column *columns, int nrows, Selection rows,
						AdvanceStates advance, void *arg);
extern void grouper_finish(Grouper *grouper);
extern const GroupBatch *grouper_next(Grouper *grouper);
extern void grouper_keep(Grouper *grouper, Selection kept);
extern bool grouper_can_rewind(const Grouper *grouper);
extern void grouper_rewind(Grouper *grouper);
extern void grouper_reset(Grouper *grouper);
extern uint64 grouper_peak_disk(const Grouper *grouper);
extern Size grouper_bytes_per_row(int ncolumns, Size state_size);

#endif /* SKEWJOIN_AGGREGATE_GROUPER_H */
