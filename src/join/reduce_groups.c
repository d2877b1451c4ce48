/*
 * reduce_groups.c
 *	  The held groups that are being reduced, and their classes.
 *
 * Finding a group's classes costs about as much as listing its pairs with a few
 * streamed rows, so it is put off until that many have come.
 *
 * Nothing tells in advance which method suits a group, so they take turns.  One
 * goes on while its result rows are in proportion to the group's size and the
 * streamed rows, and then yields to the next.  The stake doubles with each round.  The cost
 * is thus within a constant factor of the best method's.  Where no method helps,
 * the result rows are about the pairs themselves.
 *
 * A group or class for which there is no room is refused, and its pairs are
 * listed.  Once that has cost much more than starting afresh would, the table is
 * stale, and its user should flush and clear it.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"

#include "join/marks.h"
#include "join/reduce_groups.h"
#include "join/weights.h"

#define HITS_TO_ADMIT 3
#define MAX_SLOTS 16384

/* What a Widener is taken to need.  With too little memory, rows are classed by their columns. */
#define WIDENER_BYTES ((Size) 8 * 1024)

/* A method that causes no more result rows than this for each input row counts as linear. */
#define LINEAR_FACTOR 16

typedef struct GroupSlot
{
	ReducedGroup *groups;

	/* A group that is yet to be admitted, and the pairs that it has made. */
	uint32 candidate;
	uint32 pairs;
} GroupSlot;

void
group_table_init(GroupTable *table, const JoinCommon *join)
{
	Size share = Min(join_share(join, SHARE_REDUCE), MaxAllocSize);

	*table = (GroupTable){.join = join, .limit = share};
	for (Side side = HELD; share >= 4 * WIDENER_BYTES && side < NUM_SIDES; side++)
	{
		table->wideners[side] = widener_create(join, side, WIDENER_BYTES / 4);
		table->limit -= table->wideners[side] ? WIDENER_BYTES : 0;
	}
	table->nmethods = reduce_methods(join, table->wideners, table->methods);
}

static void
allocate_slots(GroupTable *table)
{
	MemoryContext parent = table->join->context;
	Size share = table->limit;
	Size block = Min(Max(pg_prevpower2_size_t(share / 16), ALLOCSET_SMALL_INITSIZE),
					 ALLOCSET_DEFAULT_INITSIZE * 8);

	table->nslots = pg_prevpower2_size_t(Min(share / 8 / sizeof(GroupSlot), MAX_SLOTS));
	table->slots = MemoryContextAllocZero(parent, table->nslots * sizeof(GroupSlot));
	table->context = AllocSetContextCreate(parent, "reduced groups", 0, ALLOCSET_SMALL_INITSIZE,
										   block);
	table->limit = share - table->nslots * sizeof(GroupSlot) - block;
}

static bool
has_room(const GroupTable *table, Size size)
{
	return MemoryContextMemAllocated(table->context, false) + size <= table->limit;
}

static inline GroupSlot *
slot_of(const GroupTable *table, uint64 word)
{
	return &table->slots[(word >> 1) & (table->nslots - 1)];
}

/* Count a hit.  Candidates for a slot wear each other down, so the one with most pairs gets in. */
static bool
is_hit_often(GroupSlot *slot, uint64 word, uint32 nrows)
{
	uint32 candidate = (uint32) (word >> 16);

	nrows = Min(nrows, PG_UINT32_MAX / HITS_TO_ADMIT);
	if (slot->candidate != candidate && slot->pairs > nrows)
	{
		slot->pairs -= nrows;
		return false;
	}
	if (slot->candidate != candidate)
		slot->pairs = 0;
	slot->candidate = candidate;
	if (slot->pairs < (HITS_TO_ADMIT - 1) * nrows)
	{
		slot->pairs += nrows;
		return false;
	}
	slot->pairs = 0;
	return true;
}

/* Does the streamed row match the first so many of its group?  Unless that is mixed, it does. */
static bool
matches_first(const Matcher *matcher, RowIndex streamed, const Run *rows, uint32 count)
{
	const JoinCommon *join = matcher->join;

	if (!matcher->has_mixed || !row_is_mixed(run_row(rows, &join->layouts[HELD], 0)))
		return true;
	for (uint32 i = 0; i < count; i++)
	{
		CHECK_FOR_INTERRUPTS();
		if (!keys_equal(&join->keys, matcher->batch, streamed, &join->layouts[HELD],
						run_row(rows, &join->layouts[HELD], i)))
			return false;
	}
	return true;
}

/* A copy of a batch's row, if there is room for that and for so many more bytes; otherwise NULL. */
static char *
copy_row(GroupTable *table, const RowLayout *layout, const Batch *batch, RowIndex row, Size more)
{
	uint32 size = layout->fixed_size;
	char *packed;

	if (layout_is_variable(layout))
		rows_measure(layout, batch, (Selection){1, &row}, &size);
	if (!has_room(table, size + more))
		return NULL;
	packed = MemoryContextAlloc(table->context, size);
	rows_pack(layout, batch, (Selection){1, &row}, &packed);
	return packed;
}

/* Add the class of a row that has just been sought in vain.  NULL if there is no room. */
static RowClass *
add_class(GroupTable *table, Side side, ClassSet *set, char *row, uint32 hash)
{
	const Widener *widener = table->wideners[side];
	char *model = row;

	if (widener)
		model = copy_row(table, &widener->layout, widener->wide, 0, class_set_growth(set));
	else if (!has_room(table, class_set_growth(set)))
		model = NULL;
	return model ? class_set_add(set, table->context, row, model, hash) : NULL;
}

static void
drop_held_classes(ClassSet *set)
{
	for (uint32 i = 0; i < set->count; i++)
		if (set->classes[i].model != set->classes[i].row)
			pfree(set->classes[i].model);
	class_set_clear(set);
}

/* Returns false, and leaves none, if they would spare less than half the pairs or do not fit. */
static bool
find_held_classes(GroupTable *table, ReducedGroup *group)
{
	const RowLayout *layout = &table->join->layouts[HELD];
	ClassColumns columns = table->methods[group->method].foldings[HELD].columns;
	ClassSet *set = &group->classes[group->method][HELD];
	Widener *widener = table->wideners[HELD];

	table->invested += group->rows.nrows;
	for (uint32 i = 0; i < group->rows.nrows; i++)
	{
		char *row = run_row(&group->rows, layout, i);
		Weight weight = packed_row_weight(table->join, HELD, row);
		uint32 hash;
		RowClass *class = widener ? class_of_batch_row(set, columns, widen_packed_row(widener, row),
													   0, &hash) :
									class_of_packed_row(set, columns, row, &hash);

		CHECK_FOR_INTERRUPTS();
		if (class == NULL && set->count < group->rows.nrows / 2)
			class = add_class(table, HELD, set, row, hash);
		if (class == NULL)
		{
			drop_held_classes(set);
			return false;
		}
		class->weight = weight_sum(class->weight, weight.rows);
	}
	return true;
}

/* Go on to the first method from this one that is of use.  One needs no held classes, and always is. */
static void
start_method(GroupTable *table, ReducedGroup *group, int method)
{
	for (;; method++)
	{
		if (method == table->nmethods)
		{
			group->stake = Min(2 * group->stake, (double) PG_INT64_MAX);
			method = 0;
		}
		group->method = method;
		if (group->useless & (1 << group->method))
			continue;
		if (!table->methods[group->method].foldings[HELD].used ||
			group->classes[group->method][HELD].count > 0 || find_held_classes(table, group))
			break;
		group->useless |= 1 << group->method;
	}
	group->allowance = group->stake;
}

static ReducedGroup *
admit(GroupTable *table, GroupSlot *slot, Run rows, const Matcher *matcher, RowIndex streamed)
{
	const JoinCommon *join = table->join;
	ReducedGroup *group = MemoryContextAlloc(table->context, sizeof(ReducedGroup));

	*group = (ReducedGroup){.rows = rows,
							.slot = &slot->groups,
							.next_in_slot = slot->groups,
							.next = table->groups,
							.stake = (double) LINEAR_FACTOR * rows.nrows};
	table->groups = slot->groups = group;
	table->invested += (double) HITS_TO_ADMIT * rows.nrows;

	group->has_several_keys = !matches_first(matcher, streamed, &rows, rows.nrows);
	if (group->has_several_keys)
		return group;
	for (uint32 i = 0; matcher->rule.keep[HELD] && i < rows.nrows; i++)
	{
		CHECK_FOR_INTERRUPTS();
		row_set_matched(run_row(&rows, &join->layouts[HELD], i));
	}
	start_method(table, group, 0);
	return group;
}

/* The group of one of the matcher's hits, if its streamed row is to be reduced; otherwise NULL. */
ReducedGroup *
group_table_find(GroupTable *table, const Matcher *matcher, int hit)
{
	Run rows = {.entries = matcher->hits.firsts[hit],
				.nrows = matcher->hits.counts[hit],
				.stride = entry_size(&matcher->join->layouts[HELD])};
	RowIndex streamed = matcher->hits.rows[hit];
	uint64 word = matcher->batch->words[streamed];
	ReducedGroup *group;
	GroupSlot *slot;

	if (unlikely(table->slots == NULL))
		allocate_slots(table);
	slot = slot_of(table, word);
	for (group = slot->groups; group && group->rows.entries != rows.entries;)
		group = group->next_in_slot;

	if (group == NULL)
	{
		if (!has_room(table, 2 * sizeof(ReducedGroup)))
		{
			table->refused += rows.nrows;
			return NULL;
		}
		if (!is_hit_often(slot, word, rows.nrows))
			return NULL;
		group = admit(table, slot, rows, matcher, streamed);
	}
	Assert(group->rows.nrows == rows.nrows);

	if (group->has_several_keys || !matches_first(matcher, streamed, &rows, 1))
		return NULL;
	if (group->allowance < 0)
		start_method(table, group, group->method + 1);
	return group;
}

/* NULL if there is no room. */
static RowClass *
add_streamed_class(GroupTable *table, ClassSet *set, const Batch *batch, RowIndex row, uint32 hash)
{
	char *packed = copy_row(table, &table->join->layouts[STREAMED], batch, row,
							class_set_growth(set));
	RowClass *class = packed ? add_class(table, STREAMED, set, packed, hash) : NULL;

	if (packed && class == NULL)
		pfree(packed);
	return class;
}

/*
 * Count a streamed row in its class, if the group's method has such.  The caller
 * pairs it with the held classes; or, if this returns false, with the held rows.
 */
bool
group_add_streamed(GroupTable *table, ReducedGroup *group, const Batch *batch, RowIndex row)
{
	const ReduceMethod *method = &table->methods[group->method];
	const Folding *folding = &method->foldings[STREAMED];
	ClassSet *sets = group->classes[group->method];
	Weight weight = batch_row_weight(table->join, batch, row);
	Widener *widener = table->wideners[STREAMED];
	RowClass *class;
	uint32 hash;

	group->allowance += LINEAR_FACTOR - (double) sets[HELD].count;

	/* The held classes alone make every combination of grouping columns known. */
	if (!folding->used || (method->foldings[HELD].used && !(weight.mask & folding->mask)))
		return true;

	class = class_of_batch_row(&sets[STREAMED], folding->columns,
							   widener ? widen_batch_row(widener, batch, row) : batch,
							   widener ? 0 : row, &hash);
	if (class == NULL)
	{
		group->allowance -= group->rows.nrows;
		class = add_streamed_class(table, &sets[STREAMED], batch, row, hash);
		if (class == NULL)
		{
			table->refused += group->rows.nrows;
			return false;
		}
		table->invested += group->rows.nrows;
	}
	class->weight = weight_sum(class->weight, weight.rows);
	return true;
}

/* Forget the groups.  Their rows may be gone already. */
void
group_table_clear(GroupTable *table)
{
	if (table->groups == NULL)
		return;
	budget_measure(table->join->spec.budget);
	for (ReducedGroup *group = table->groups; group; group = group->next)
		*group->slot = NULL;
	MemoryContextReset(table->context);
	table->groups = NULL;
	table->invested = table->refused = 0;
}
