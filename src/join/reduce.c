/*
 * reduce.c
 *	  Aggregating a hot key without listing its pairs.
 *
 * Beneath an aggregate, a join may return weighted rows; see Measures in
 * batch/source.h, and reduce_methods.c for how few will do.  The reducer sees each
 * list of hits before the matcher does, and takes out those that have large
 * groups.  It pairs such a streamed row with its group's held classes at once,
 * and counts it in a streamed class.  A flush later pairs each streamed class
 * with each held row.
 *
 * - A streamed row is reduced whole or not at all, so any may be left to the
 *   matcher, and the members of a team need not agree.
 * - Every result row is a pair that the join would have made anyway.
 * - The reducer points into the held rows, so it must be flushed or reset before
 *   they move.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "join/reduce.h"
#include "join/reduce_groups.h"
#include "join/weights.h"

/* Listing fewer pairs than this is as fast as finding a row's class. */
#define MIN_REDUCED_GROUP 12

/* Where a flush has got to. */
typedef struct FlushCursor
{
	ReducedGroup *group; /* NULL after the last */
	int method;
	uint32 class;
	uint32 member;
} FlushCursor;

struct Reducer
{
	Matcher *matcher;
	JoinCommon *join;
	GroupTable table;

	/* The matcher's hits that are yet to be looked at. */
	int next_hit;
	int nhits;

	/* A streamed row that is being paired with held classes. */
	RowIndex row;
	const RowClass *next_class;
	uint32 nclasses_left;
	uint32 mask;

	bool is_flushing;
	FlushCursor flush;
	char **class_rows; /* those of the streamed classes in the result rows */
	Batch *class_batch;

	int npairs; /* in the result so far */
	WeightArrays weights;
};

/* Returns NULL, which all the functions here accept, if the join cannot reduce. */
Reducer *
reducer_create(JoinCommon *join, Matcher *matcher)
{
	Reducer *reducer;

	if (!join->spec.reduces)
		return NULL;
	Assert(rule_multiplies(join->spec.rule) && join->spec.filter == NULL);
	reducer = palloc0(sizeof(Reducer));
	reducer->matcher = matcher;
	reducer->join = join;
	return reducer;
}

/* Most joins never meet a large group, and need none of this. */
static void
prepare(Reducer *reducer)
{
	const JoinCommon *join = reducer->join;
	TupleDesc desc = join->spec.sides[STREAMED].desc;
	MemoryContext caller = MemoryContextSwitchTo(join->context);
	int nclasses = join->capacity / MIN_REDUCED_GROUP + 1;

	group_table_init(&reducer->table, join);
	reducer->class_rows = palloc(nclasses * sizeof(char *));
	reducer->class_batch = batch_create(desc, nclasses);
	reducer->weights = result_weights(&reducer->matcher->arrays);
	MemoryContextSwitchTo(caller);
}

static inline void
emit(Reducer *reducer, RowIndex streamed, char *held, Weight weight)
{
	int position = reducer->npairs++;

	reducer->matcher->candidates.streamed[position] = streamed;
	reducer->matcher->candidates.held[position] = held;
	reducer->weights.rows[position] = weight.rows;
	reducer->weights.masks[position] = weight.mask;
}

/* Give the pairs so far to the matcher; false if there are none. */
static bool
publish(Reducer *reducer, const Batch *batch)
{
	Matcher *matcher = reducer->matcher;

	matcher->pairs = (Pairs){reducer->npairs, batch, matcher->candidates.streamed,
							 matcher->candidates.held};
	matcher->arrays.is_weighed = reducer->npairs > 0;
	reducer->join->counts.spared -= reducer->npairs;
	reducer->npairs = 0;
	return matcher->pairs.npairs > 0;
}

/* Pair the cursor's class with as many more held rows as there is room for. */
static void
flush_class(Reducer *reducer, const RowClass *class, RowIndex position)
{
	const JoinCommon *join = reducer->join;
	FlushCursor *cursor = &reducer->flush;
	const Run *rows = &cursor->group->rows;
	Weight weight = packed_row_weight(join, STREAMED, class->row);

	weight.rows = class->weight;
	weight.mask &= reducer->table.methods[cursor->method].foldings[STREAMED].mask;
	while (cursor->member < rows->nrows && reducer->npairs < join->capacity)
	{
		char *held = run_row(rows, &join->layouts[HELD], cursor->member++);

		emit(reducer, position, held, weight_product(weight, packed_row_weight(join, HELD, held)));
	}
	if (cursor->member == rows->nrows)
		*cursor = (FlushCursor){cursor->group, cursor->method, cursor->class + 1, 0};
}

/* The class at or after the cursor, or NULL. */
static const RowClass *
seek_class(Reducer *reducer)
{
	FlushCursor *cursor = &reducer->flush;

	while (cursor->group)
	{
		const ClassSet *set = &cursor->group->classes[cursor->method][STREAMED];

		CHECK_FOR_INTERRUPTS();
		if (cursor->class < set->count)
			return &set->classes[cursor->class];
		if (cursor->method + 1 < reducer->table.nmethods)
			*cursor = (FlushCursor){.group = cursor->group, .method = cursor->method + 1};
		else
			*cursor = (FlushCursor){.group = cursor->group->next};
	}
	return NULL;
}

/* Put more of the rows that are owed in the matcher.  Once that fails, the reducer is empty. */
bool
reducer_flush(Reducer *reducer)
{
	const RowClass *class;
	int nclasses = 0;

	if (reducer == NULL || reducer->table.groups == NULL)
		return false;
	if (!reducer->is_flushing)
		reducer->flush = (FlushCursor){.group = reducer->table.groups};
	reducer->is_flushing = true;

	while (reducer->npairs < reducer->join->capacity && nclasses < reducer->class_batch->capacity &&
		   (class = seek_class(reducer)) != NULL)
	{
		reducer->class_rows[nclasses] = class->row;
		flush_class(reducer, class, nclasses++);
	}
	rows_unpack(&reducer->join->layouts[STREAMED], reducer->class_rows, nclasses,
				reducer->class_batch);
	if (publish(reducer, reducer->class_batch))
		return true;
	group_table_clear(&reducer->table);
	reducer->is_flushing = false;
	return false;
}

static void
pair_with_classes(Reducer *reducer)
{
	const JoinCommon *join = reducer->join;
	Weight weight = batch_row_weight(join, reducer->matcher->batch, reducer->row);

	weight.mask &= reducer->mask;
	for (; reducer->nclasses_left > 0 && reducer->npairs < join->capacity; reducer->nclasses_left--)
	{
		const RowClass *class = reducer->next_class++;
		Weight held = {class->weight, packed_row_weight(join, HELD, class->row).mask};

		emit(reducer, reducer->row, class->row, weight_product(weight, held));
	}
}

/* Try to take over one of the matcher's hits. */
static bool
take_hit(Reducer *reducer, int hit)
{
	Matcher *matcher = reducer->matcher;
	RowIndex row = matcher->hits.rows[hit];
	ReducedGroup *group = group_table_find(&reducer->table, matcher, hit);

	if (group == NULL || !group_add_streamed(&reducer->table, group, matcher->batch, row))
		return false;
	matcher_settle(matcher, (Selection){1, &row});
	reducer->join->counts.spared += group->rows.nrows;

	reducer->row = row;
	reducer->next_class = group->classes[group->method][HELD].classes;
	reducer->nclasses_left = group->classes[group->method][HELD].count;
	reducer->mask = reducer->table.methods[group->method].foldings[HELD].mask;
	pair_with_classes(reducer);
	return true;
}

/* Go through the matcher's hits until they end, the result is full, or a flush is due. */
static void
take_hits(Reducer *reducer)
{
	Hits *hits = &reducer->matcher->hits;

	while (reducer->next_hit < reducer->nhits && reducer->npairs < reducer->join->capacity)
	{
		int hit = reducer->next_hit;
		bool is_large = hits->counts[hit] >= MIN_REDUCED_GROUP;

		if (is_large && group_table_is_stale(&reducer->table))
			return;
		reducer->next_hit++;
		if (!is_large || !take_hit(reducer, hit))
			hits_move(hits, hits->nhits++, hit);
	}
}

/* Start on the matcher's new hits, whose keys have been compared. */
void
reducer_begin(Reducer *reducer)
{
	Hits *hits;
	uint32 largest = 0;

	if (reducer == NULL || !rule_multiplies(reducer->matcher->rule))
		return;
	hits = &reducer->matcher->hits;
	for (int h = 0; h < hits->nhits; h++)
		largest = Max(largest, hits->counts[h]);
	if (largest < MIN_REDUCED_GROUP)
		return;

	if (reducer->class_batch == NULL)
		prepare(reducer);
	reducer->next_hit = 0;
	reducer->nhits = hits->nhits;
	hits->nhits = 0;
}

/* Put weighted pairs in the matcher.  Once that fails, it has back the hits that were not taken. */
bool
reducer_next(Reducer *reducer)
{
	while (reducer && (reducer->nclasses_left > 0 || reducer->next_hit < reducer->nhits))
	{
		if (reducer->nclasses_left > 0)
			pair_with_classes(reducer);
		else if (group_table_is_stale(&reducer->table) && reducer_flush(reducer))
			return true;
		take_hits(reducer);
		if (publish(reducer, reducer->matcher->batch))
			return true;
	}
	return false;
}

/* Forget the rows that are owed. */
void
reducer_reset(Reducer *reducer)
{
	if (reducer == NULL)
		return;
	group_table_clear(&reducer->table);
	reducer->is_flushing = false;
	reducer->nclasses_left = 0;
	reducer->next_hit = reducer->nhits = 0;
}
