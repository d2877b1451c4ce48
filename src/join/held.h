/*
 * held.h
 *	  The held side: sorted runs in memory if all of it fits, else partitions
 *	  on disk.
 */
#ifndef SKEWJOIN_HELD_H
#define SKEWJOIN_HELD_H

#include "store/partition.h"
#include "join/run.h"
#include "join/spec.h"

/* In parallel, the work for a group of this many held rows is shared out. */
#define LARGE_GROUP 256

typedef struct Held
{
	JoinCommon *join;
	MemoryContext context;

	/* While it is built. */
	BuildPhase phase;
	Partitioner *partitioner;
	Sketch *group_sizes;
	uint64 *recent_words;

	/* Afterwards. */
	int bits;
	uint64 nrows;
	bool spilled;
	bool has_large_groups;
	Run *runs;	  /* unless spilled */
	Bloom filter; /* if spilled */
} Held;

/* collect.c */
extern int held_partition_bits(const JoinCommon *join);
extern bool held_begin(Held *held);
extern void held_add(Held *held);

/* collect.c, for settle.c */
extern Bloom held_empty_filter(const JoinCommon *join);
extern Size held_resident_size(const JoinCommon *join, uint64 nrows, Size bytes);
extern void held_form_serial_team(Held *held);
extern void held_start_spilling(Held *held);

/* settle.c */
extern void held_finish(Held *held);
extern void held_clear_matches(Held *held);

#endif /* SKEWJOIN_HELD_H */
