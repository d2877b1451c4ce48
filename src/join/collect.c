/*
 * collect.c
 *	  Collecting the held side's rows.
 *
 * Each member keeps its rows in private blocks, and writes them out only once
 * they cannot fit.
 *
 * A team's partitions are fixed before it starts, from the planner's estimate.
 * A serial join starts with one, and moves its rows to more as they grow.  That
 * needs room for two copies, so its last move, to as many partitions as it can
 * write to, comes while a quarter of its memory is in use.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "join/held.h"

/* With its run, a partition of this size fits in a core's L2 cache. */
#define PARTITION_BYTES ((Size) 256 * 1024)
#define MIN_PARTITION_BITS 5
#define GROWTH_FACTOR 8

#define RECENT_WORD_BITS 9
#define RECENT_WORDS_SIZE (sizeof(uint64) << RECENT_WORD_BITS)

/* Group sizes need only be good enough to divide work by. */
#define GROUP_SKETCH_KEYS 512
#define GROUP_SKETCH_STRIDE 64

/* For a held side of so many bytes. */
int
held_partition_bits(Size memory_limit, double bytes)
{
	double wanted = Min(bytes / PARTITION_BYTES, PG_INT32_MAX);
	int bits = Max((int) pg_ceil_log2_64((uint64) wanted), MIN_PARTITION_BITS);

	return Min(bits, partition_bits_within(budget_share(memory_limit, SHARE_WORKSPACE)));
}

/* With no cells yet.  In parallel they will need a segment. */
Bloom
held_empty_bloom(const JoinCommon *join)
{
	return bloom_within(Min(join_share(join, SHARE_BLOOM), segment_usual_size(0)));
}

static Partitioner *
create_partitioner(Held *held, int bits)
{
	JoinCommon *join = held->join;

	return partitioner_create(&join->layouts[HELD], join->capacity, join->spec.budget,
							  held->context, 0, bits, join_share(join, SHARE_WORKSPACE));
}

/* A serial join forms its team once it knows how many partitions it has. */
void
held_form_serial_team(Held *held, int bits)
{
	TeamShape shape = {.nmembers = 1, .bits = bits};
	TeamShared *shared;

	if (held->join->team->shared)
		return;
	shared = MemoryContextAlloc(held->context, team_size(shape));
	team_create(shared, shape, NULL);
	team_attach(held->join->team, shared, 0, held->context);
}

/* Start a build in an empty context; returns whether this member should add rows. */
bool
held_begin(Held *held)
{
	JoinCommon *join = held->join;
	Team *team = join->team;
	bool parallel = team_is_parallel(team);

	*held = (Held){.join = join,
				   .context = held->context,
				   .key_range = EMPTY_KEY_RANGE,
				   .phase = parallel ? team_enter_build(team) : BUILD_COLLECT};
	if (held->phase != BUILD_COLLECT)
		return false;

	held->partitioner = create_partitioner(held, parallel ? team->shared->shape.bits : 0);
	if (parallel && rule_multiplies(join->spec.rule))
		held->group_sizes = sketch_create(held->partitioner->context, GROUP_SKETCH_KEYS,
										  join_share(join, SHARE_SKETCH) / 2, GROUP_SKETCH_STRIDE);
	return !parallel || join->spec.sides[HELD].partial ||
		   team_claim(team, &team->shared->build.claimed);
}

static void
start_spilling(Held *held)
{
	JoinCommon *join = held->join;
	Bloom bloom = held_empty_bloom(join);

	bloom.cells = join_alloc(join, held->context, bloom_size(bloom));
	zero_interruptibly(bloom.cells, bloom_size(bloom));

	held_form_serial_team(held, held->partitioner->bits);
	held->partitioner->bloom = held->bloom = bloom;
	partitioner_spill_to(held->partitioner, team_own_file(join->team, HELD));
}

/* Put all this member's rows on disk, where the team can find them. */
void
held_write_out(Held *held)
{
	Team *team = held->join->team;
	Partitioner *partitioner = held->partitioner;

	if (!partitioner_is_spilling(partitioner))
		start_spilling(held);
	partitioner_flush(partitioner);
	for (int p = 0; p < partition_count(partitioner->bits); p++)
		team_pile(team, HELD, p).chains[team->member] = partitioner->partitions[p].chain;
}

/* What so many rows need besides their blocks.  Shared variable rows need a copy of those too. */
Size
held_resident_size(const JoinCommon *join, uint64 nrows, Size bytes)
{
	const RowLayout *layout = &join->layouts[HELD];
	bool copied = team_is_parallel(join->team) && layout_is_variable(layout);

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

/* The partition bits that a serial join should have for the rows that it has seen. */
static int
bits_wanted(const Held *held)
{
	const JoinSpec *spec = &held->join->spec;
	const Partitioner *partitioner = held->partitioner;
	Size bytes = partitioner->bytes;

	if (bytes > join_share(held->join, SHARE_RESIDENT) / 5 || outgrows_memory(held))
		return partition_bits_within(join_share(held->join, SHARE_WORKSPACE));
	if (bytes <= PARTITION_BYTES << (partitioner->bits + (partitioner->bits > 0)))
		return partitioner->bits;
	return held_partition_bits(spec->memory_limit,
							   Max(spec->estimated_held_bytes, (double) bytes * GROWTH_FACTOR));
}

/* Adapt to the rows that have just been added. */
static void
make_room(Held *held)
{
	Partitioner *narrow = held->partitioner;
	int bits;

	if (partitioner_is_spilling(narrow))
		return;
	if (!team_is_parallel(held->join->team) && (bits = bits_wanted(held)) > narrow->bits)
	{
		held->partitioner = create_partitioner(held, bits);
		partitioner_absorb(held->partitioner, narrow);
	}
	if (outgrows_memory(held))
		start_spilling(held);
}

/* A batch may repeat a huge value in every row, so the limit is checked within it too. */
static void
add_rows(Held *held, const Batch *batch, Selection rows, bool aside)
{
	Size step = join_share(held->join, SHARE_RESIDENT) / 32;

	while (rows.nrows > 0)
	{
		int added = partitioner_add_some(held->partitioner, batch, rows, aside, step);

		rows = (Selection){rows.nrows - added, rows.rows + added};
		make_room(held);
	}
}

/* Drop the rows whose word is in a small cache of the latest ones, as a hot key's will be. */
static Selection
drop_repeats(Held *held, const uint64 *words, Selection rows)
{
	int kept = 0;

	if (held->recent_words == NULL)
	{
		/* An empty slot holds a word that belongs in another: zero, but for zero's own slot. */
		held->recent_words = MemoryContextAllocZero(held->context, RECENT_WORDS_SIZE);
		held->recent_words[0] = PG_UINT64_MAX;
	}
	for (int i = 0; i < rows.nrows; i++)
	{
		RowIndex row = rows.rows[i];
		uint64 *recent = &held->recent_words[word_bits(words[row], 0, RECENT_WORD_BITS)];

		rows.rows[kept] = row;
		kept += *recent != words[row];
		*recent = words[row];
	}
	return (Selection){kept, rows.rows};
}

/* Once it is too wide for a dense array, it need not be followed. */
static bool
range_is_promising(const Held *held)
{
	return dense_size(&held->join->layouts[HELD], held->key_range) <=
		   join_share(held->join, SHARE_RESIDENT);
}

/* The batch's selections are used up. */
void
held_add(Held *held, const HashedBatch *rows)
{
	const JoinCommon *join = held->join;
	Selection keyed = rows->keyed;

	held->has_null_key |= rows->null_keyed.nrows > 0;
	if (held->group_sizes)
		sketch_observe(held->group_sizes, rows->batch, keyed);
	if (join->keys.exact && !team_is_parallel(join->team) && range_is_promising(held))
		key_range_widen(&held->key_range, rows->batch->words, keyed);
	if (held_needs_only_keys(held) && held->partitioner->bits > 0 &&
		join_share(join, SHARE_HOT_TABLE) >= RECENT_WORDS_SIZE)
		keyed = drop_repeats(held, rows->batch->words, keyed);

	add_rows(held, rows->batch, keyed, false);
	if (join->spec.rule.keep[HELD])
		add_rows(held, rows->batch, rows->null_keyed, true);
}
