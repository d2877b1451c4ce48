/*
 * reduce_groups.h
 *	  The held groups that are being reduced, and their classes.
 */
#ifndef SKEWJOIN_REDUCE_GROUPS_H
#define SKEWJOIN_REDUCE_GROUPS_H

#include "join/match.h"
#include "join/reduce_methods.h"

typedef struct ReducedGroup
{
	Run rows;
	struct ReducedGroup **slot; /* where its chain starts */
	struct ReducedGroup *next_in_slot;
	struct ReducedGroup *next;
	bool has_several_keys; /* under one word, so it is never reduced */
	uint8 method;		   /* in use for further streamed rows */
	uint8 useless;		   /* a bit for each method whose held classes are too many */
	double stake;		   /* the result rows that the method was granted at its start */
	double allowance;	   /* those that it may still cause */
	ClassSet classes[MAX_REDUCE_METHODS][NUM_SIDES];
} ReducedGroup;

typedef struct GroupTable
{
	const JoinCommon *join;
	MemoryContext context; /* of the groups and classes; NULL until there is a large group */
	Size limit;
	Widener *wideners[NUM_SIDES];
	int nmethods;
	ReduceMethod methods[MAX_REDUCE_METHODS];

	struct GroupSlot *slots;
	uint32 nslots;
	ReducedGroup *groups;
	double invested; /* the work, in pairs, that starting afresh would repeat */
	double refused;	 /* pairs that were listed for lack of room */
} GroupTable;

extern void group_table_init(GroupTable *table, const JoinCommon *join);
extern ReducedGroup *group_table_find(GroupTable *table, const Matcher *matcher, int hit);
extern bool group_add_streamed(GroupTable *table, ReducedGroup *group, const Batch *batch,
							   RowIndex row);
extern void group_table_clear(GroupTable *table);

/* A flush costs at most a small part of what the lack of room has. */
#define REFUSALS_PER_INVESTMENT 8

static inline bool
group_table_is_stale(const GroupTable *table)
{
	return table->groups && table->refused > REFUSALS_PER_INVESTMENT * table->invested;
}

#endif /* SKEWJOIN_REDUCE_GROUPS_H */
