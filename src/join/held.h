/*
 * held.h
 *	  The held side: sorted runs in memory if all of it fits, else partitions
 *	  on disk.
 */
#ifndef SKEWJOIN_HELD_H
#define SKEWJOIN_HELD_H

#include "join/common.h"
#include "store/partition.h"

/* In parallel, the work for a group of this many held rows is shared out. */
#define LARGE_GROUP 256

typedef struct Held
{
	JoinCommon *join;
	MemoryContext context;

	/* While it is collected. */
	BuildPhase phase; /* in which this member arrived */
	Partitioner *partitioner;
	Sketch *group_sizes;
	uint64 *recent_words;
	bool has_null_key;

	/* Afterwards. */
	int bits;
	uint64 nrows;
	bool spilled;
	bool has_large_groups;
	Run *runs;	 /* unless spilled */
	Bloom bloom; /* if spilled */
} Held;

/* collect.c */
extern int held_partition_bits(Size memory_limit, double bytes);
extern bool held_begin(Held *held);
extern void held_add(Held *held, const HashedBatch *rows);
extern Bloom held_empty_bloom(const JoinCommon *join);
extern Size held_resident_size(const JoinCommon *join, uint64 nrows, Size bytes);
extern void held_form_serial_team(Held *held);
extern void held_write_out(Held *held);

/* settle.c */
extern void held_settle(Held *held);
extern void held_clear_matches(Held *held);

/* pool.c */
extern TeamShape held_team_shape(int nmembers, Size memory_limit, double estimated_bytes);
extern void held_pool(Held *held);

#endif /* SKEWJOIN_HELD_H */
