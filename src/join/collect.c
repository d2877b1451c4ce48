/*
 * collect.c
 *	  Collecting the held side's rows.
 *
 * Each member keeps its rows in private blocks, and writes them out only once
 * they cannot fit.  The planner's estimate only widens the split.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "join/held.h"

/* With its run, a partition of this size fits in a core's L2 cache. */
#define PARTITION_BYTES ((Size) 256 * 1024)
#define MIN_PARTITION_BITS 5
#define RECENT_WORD_BITS 9

int
held_partition_bits(const JoinCommon *join)
{
	double wanted = Min(join->spec.estimated_held_bytes / PARTITION_BYTES, PG_INT32_MAX);
	int bits = Max((int) pg_ceil_log2_64((uint64) wanted), MIN_PARTITION_BITS);

	return Min(bits, partition_bits_within(join_share(join, SHARE_WORKSPACE)));
}

/* With no cells yet.  In parallel they will need a segment. */
Bloom
held_empty_filter(const JoinCommon *join)
{
	return bloom_within(Min(join_share(join, SHARE_FILTER), segment_usual_size(0)));
}

static Partitioner *
create_partitioner(Held *held, int bits)
{
	JoinCommon *join = held->join;

	return partitioner_create(&join->layouts[HELD], join->capacity, &join->budget, held->context, 0,
							  bits, join_share(join, SHARE_WORKSPACE));
}

/* A serial join forms its team once it knows how many partitions it has. */
void
held_form_serial_team(Held *held)
{
	int bits = held->partitioner->bits;
	TeamShared *shared;

	if (held->join->team.shared)
		return;
	shared = MemoryContextAlloc(held->context, team_size(1, bits));
	team_create(shared, 1, bits, held->join->budget.limit, NULL);
	team_attach(&held->join->team, shared, 0, held->context);
}

/* Start a build in an empty context; returns whether this member should add rows. */
bool
held_begin(Held *held)
{
	JoinCommon *join = held->join;
	Team *team = &join->team;
	bool parallel = team_is_parallel(team);

	*held = (Held){.join = join, .context = held->context, .phase = team_enter_build(team)};
	if (held->phase != BUILD_COLLECT)
		return false;

	held->partitioner = create_partitioner(held, parallel ? team->shared->bits : 0);
	if (parallel && rule_multiplies(join->spec.rule))
		held->group_sizes = sketch_create(held->partitioner->context, 512,
										  join_share(join, SHARE_SKETCH) / 2, 64);
	return !parallel || join->spec.partial[HELD] || team_claim(team, &team->shared->build.claimed);
}

/* Replace the single partition that a serial join starts with. */
static void
widen(Held *held)
{
	JoinCommon *join = held->join;
	const RowLayout *layout = &join->layouts[HELD];
	Partitioner *narrow = held->partitioner;

	held->partitioner = create_partitioner(held, held_partition_bits(join));
	for (int p = 0; p < partition_count(0); p++)
		for (RowBlock *block = partition_blocks(&narrow->partitions[p]); block; block = block->next)
			for (char *row = block->rows; row < block->rows + block->size;)
			{
				int nrows = 0;

				for (; nrows < join->capacity && row < block->rows + block->size;
					 row += row_size(layout, row))
					narrow->targets[nrows++] = row;
				rows_unpack(layout, narrow->targets, nrows, join->batches[HELD]);
				selection_of_all(&join->keyed, nrows);
				if (p == partition_aside(0))
					partitioner_set_aside(held->partitioner, join->batches[HELD], join->keyed);
				else
					partitioner_add(held->partitioner, join->batches[HELD], join->keyed);
			}
	partitioner_destroy(narrow);
}

void
held_start_spilling(Held *held)
{
	JoinCommon *join = held->join;
	Bloom filter = held_empty_filter(join);

	filter.cells = budget_alloc(&join->budget, held->context, bloom_size(filter));
	zero_interruptibly(filter.cells, bloom_size(filter));

	held_form_serial_team(held);
	held->partitioner->filter = held->filter = filter;
	partitioner_spill_to(held->partitioner, team_own_file(&join->team, HELD));
}

/* Variable rows stay where they are, so they need a place in shared memory too. */
Size
held_resident_size(const JoinCommon *join, uint64 nrows, Size bytes)
{
	const RowLayout *layout = &join->layouts[HELD];
	bool copied = team_is_parallel(&join->team) && layout_is_variable(layout);

	return run_size(layout, nrows) + (copied ? block_space(bytes) : 0);
}

static bool
outgrows_memory(const Held *held)
{
	const Partitioner *partitioner = held->partitioner;
	Size blocks = MemoryContextMemAllocated(partitioner->context, false);

	return blocks + held_resident_size(held->join, partitioner->nrows, partitioner->bytes) >
		   join_share(held->join, SHARE_RESIDENT);
}

/*
 * If only the first match counts and nothing but the key decides it, a second
 * row with the same key is of no use.  This catches those that recur often.
 */
static void
drop_repeats(Held *held, Selection *keyed)
{
	const uint64 *words = held->join->batches[HELD]->words;
	int kept = 0;

	if (held->recent_words == NULL)
	{
		/* No word belongs in a slot that it is put in here. */
		held->recent_words = MemoryContextAllocZero(held->context, sizeof(uint64)
																	   << RECENT_WORD_BITS);
		held->recent_words[0] = PG_UINT64_MAX;
	}
	for (int i = 0; i < keyed->nrows; i++)
	{
		RowIndex row = keyed->rows[i];
		uint64 *recent = &held->recent_words[word_bits(words[row], 0, RECENT_WORD_BITS)];

		keyed->rows[kept] = row;
		kept += *recent != words[row];
		*recent = words[row];
	}
	keyed->nrows = kept;
}

/* Add the rows of the held batch, which has been hashed. */
void
held_add(Held *held)
{
	JoinCommon *join = held->join;
	Batch *batch = join->batches[HELD];
	Size share = join_share(join, SHARE_RESIDENT);
	Partitioner *partitioner = held->partitioner;

	if (held->group_sizes)
		sketch_observe(held->group_sizes, batch, join->keyed);
	if (join->spec.rule.once[STREAMED] && join->keys.exact && !join->spec.filter &&
		partitioner->bits > 0 &&
		join_share(join, SHARE_HOT_TABLE) >= sizeof(uint64) << RECENT_WORD_BITS)
		drop_repeats(held, &join->keyed);

	partitioner_add(partitioner, batch, join->keyed);
	if (join->spec.rule.keep[HELD])
		partitioner_set_aside(partitioner, batch, join->null_keyed);

	/* A team has a fixed number of partitions, and spilling forms one. */
	if (partitioner->bits == 0 &&
		(partitioner->bytes > Min(PARTITION_BYTES, share / 6) || outgrows_memory(held)))
		widen(held);
	if (held->partitioner->writer.file == NULL && outgrows_memory(held))
		held_start_spilling(held);
}
