/*
 * reduce_methods.c
 *	  The ways to stand for all the pairs of a key with fewer rows.
 *
 * Take sum(s.x) and sum(h.y), grouped by s.a and h.b.  To sum(s.x), the held rows
 * of a key that agree in b are all alike.  So they can be folded into a class,
 * which is paired with each streamed row and weighted by its size.  Likewise
 * sum(h.y) needs each held row only once for each value of a.  A measure that
 * reads both sides can use classes too, if they also agree in its columns.
 *
 * That takes time in proportion to the rows and the values of a and b.  But if
 * h.b is different in each row, it is better to fold only the streamed rows, by
 * a and x, for all the measures; and the other way round if s.a is.  Which is so
 * depends on the data, and may differ from key to key.
 */
#include "postgres.h"

#include "join/reduce_methods.h"
#include "join/weights.h"

static uint32
measures_reading(const Measures *measures)
{
	uint32 mask = 0;

	for (int m = 0; m < measures->count; m++)
		if (!bms_is_empty(measures->columns[m]))
			mask |= (uint32) 1 << m;
	return mask;
}

static Folding
fold_for(const JoinCommon *join, Side side, uint32 mask)
{
	const SideSpec *spec = &join->spec.sides[side];
	Bitmapset *columns = bms_copy(spec->measures->grouping);

	for (int m = 0; m < spec->measures->count; m++)
		if (mask & ((uint32) 1 << m))
			columns = bms_add_members(columns, spec->measures->columns[m]);

	/* Rows that count for different measures must stay apart. */
	if (spec->weighted)
		columns = bms_add_member(columns, mask_column(spec));
	return (Folding){true, class_columns(&join->layouts[side], columns), mask};
}

/* Fill in the methods, the most promising first, and return how many there are. */
int
reduce_methods(const JoinCommon *join, ReduceMethod *methods)
{
	const SideSpec *sides = join->spec.sides;
	uint32 held_only = measures_reading(sides[HELD].measures) &
					   ~measures_reading(sides[STREAMED].measures);
	Folding all_held = fold_for(join, HELD, ALL_MEASURES);
	Folding all_streamed = fold_for(join, STREAMED, ALL_MEASURES);
	Folding some_streamed = fold_for(join, STREAMED, held_only);
	bool streamed_suffices = all_streamed.columns.count == some_streamed.columns.count;
	int count = 0;

	if (held_only != 0 && !streamed_suffices)
		methods[count++] = (ReduceMethod){
			{[HELD] = fold_for(join, HELD, ~held_only), [STREAMED] = some_streamed}};

	if (held_only == 0 && all_streamed.columns.count > 0)
	{
		methods[count++] = (ReduceMethod){{[HELD] = all_held}};
		methods[count++] = (ReduceMethod){{[STREAMED] = all_streamed}};
	}
	else
	{
		methods[count++] = (ReduceMethod){{[STREAMED] = all_streamed}};
		methods[count++] = (ReduceMethod){{[HELD] = all_held}};
	}
	return count;
}
