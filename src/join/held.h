/*
 * held.h
 *	  The held side: sorted runs or a dense array in memory if all of it fits,
 *	  else partitions on disk.
 */
#ifndef SKEWJOIN_HELD_H
#define SKEWJOIN_HELD_H

#include "join/common.h"
#include "join/dense.h"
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
	KeyRange key_range; /* empty unless they might go in a dense array */

	/* Afterwards. */
	int bits;
	uint64 nrows;
	bool spilled;
	uint64 freed_disk; /* that its rows took before they came back as a dense array */
	bool has_large_groups;
	bool is_dense; /* then there is one partition, whose run is the array */
	Run *runs;	   /* unless spilled */
	Bloom bloom;   /* if spilled, or if the sieve has built one */
} Held;

/* collect.c */
extern int held_partition_bits(Size memory_limit, double bytes);
extern bool held_begin(Held *held);
extern void held_add(Held *held, const HashedBatch *rows);
extern Bloom held_empty_bloom(const JoinCommon *join);
extern Size held_resident_size(const JoinCommon *join, uint64 nrows, Size bytes);
extern void held_form_serial_team(Held *held, int bits);
extern void held_write_out(Held *held);

/* settle.c */
extern void held_settle(Held *held);
extern void held_clear_matches(Held *held);

/* pool.c */
extern TeamShape held_team_shape(int nmembers, Size memory_limit, double estimated_bytes);
extern void held_pool(Held *held);

/* Append a hit for each selected row whose word a resident held side has. */
static inline void
held_find(const Held *held, const uint64 *words, Selection rows, Hits *hits)
{
	const RowLayout *layout = &held->join->layouts[HELD];

	Assert(!held->spilled);
	if (held->is_dense)
		dense_find(held->runs, layout, held->key_range.least, words, rows, hits);
	else
		runs_find(held->runs, held->bits, layout, words, rows, hits);
}

/* If only the first match counts and the key alone decides it, one row of each key is enough. */
static inline bool
held_needs_only_keys(const Held *held)
{
	return held->join->spec.rule.once[STREAMED] && held->join->keys.exact &&
		   !held->join->spec.filter;
}

#endif /* SKEWJOIN_HELD_H */
