/*
 * common.c
 *	  What all the stages of a join know about it.
 */
#include "postgres.h"

#include "join/common.h"
#include "join/marks.h"

/* Everything is allocated in the current context, which becomes the join's. */
void
common_init(JoinCommon *join, const JoinSpec *spec)
{
	Key *keys = memcpy(palloc(spec->nkeys * sizeof(Key)), spec->keys, spec->nkeys * sizeof(Key));

	*join = (JoinCommon){.spec = *spec,
						 .context = CurrentMemoryContext,
						 .capacity = spec->result->capacity,
						 .team = spec->team ? spec->team : palloc0(sizeof(Team))};
	keys_init(&join->keys, keys, spec->nkeys, budget_context(join->context, "keys"));

	for (Side side = HELD; side < NUM_SIDES; side++)
	{
		for (int k = 0; !join->keys.exact && k < spec->nkeys; k++)
			join->stored_keys[side] = bms_add_member(join->stored_keys[side], keys[k].column[side]);
		common_init_layout(join, side, &join->layouts[side]);
	}
	if (spec->nterms > 0)
		join->search = search_create(spec->terms, spec->nterms, &join->layouts[HELD]);
}

/* The columns that are packed into the side's rows. */
Bitmapset *
stored_columns(const JoinCommon *join, Side side)
{
	const SideSpec *spec = &join->spec.sides[side];
	Bitmapset *columns = bms_union(spec->returned, spec->tested);

	for (const SearchTerm *term = join->spec.terms; term < join->spec.terms + join->spec.nterms;
		 term++)
	{
		columns = bms_add_member(columns, term->column[side]);
		if (term->exempt[side] >= 0)
			columns = bms_add_member(columns, term->exempt[side]);
	}
	if (spec->weighted)
		columns = bms_add_range(columns, weight_column(spec), mask_column(spec));
	return bms_add_members(columns, join->stored_keys[side]);
}

void
common_init_layout(const JoinCommon *join, Side side, RowLayout *layout)
{
	int mark_bits = rule_tracks(join->spec.rule, HELD) ? ALL_MARK_BITS : BASIC_MARK_BITS;

	if (search_needs_links(join->spec.terms, join->spec.nterms))
		mark_bits = LINKED_MARK_BITS;
	layout_init(layout, join->spec.sides[side].source->batch, stored_columns(join, side),
				side == HELD ? mark_bits : 0);
}

/* A batch of the side's rows that has words, and arrays for these columns only. */
Batch *
common_create_batch(const JoinCommon *join, Side side, const Bitmapset *columns)
{
	TupleDesc desc = join->spec.sides[side].desc;
	Batch *batch = batch_create_view(desc, join->capacity);

	batch->words = palloc(join->capacity * sizeof(uint64));
	for (int c = -1; (c = bms_next_member(columns, c)) >= 0;)
		column_init(&batch->columns[c], TupleDescAttr(desc, c), join->capacity);
	return batch;
}

HashedBatch
hashed_batch_create(Batch *batch)
{
	return (HashedBatch){batch, selection_create(batch->capacity),
						 selection_create(batch->capacity)};
}
