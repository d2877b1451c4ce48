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
fold_for(const JoinCommon *join, Widener *const *wideners, Side side, uint32 mask)
{
	const SideSpec *spec = &join->spec.sides[side];
	Bitmapset *columns = bms_copy(spec->measures->grouping);
	const RowLayout *layout = wideners[side] ? &wideners[side]->layout : &join->layouts[side];

	if (wideners[side])
		columns = bms_add_members(bms_del_members(columns, spec->computed->hidden),
								  wideners[side]->computed);
	for (int m = 0; m < spec->measures->count; m++)
		if (mask & ((uint32) 1 << m))
			columns = bms_add_members(columns, spec->measures->columns[m]);

	/* Rows that count for different measures must stay apart. */
	if (spec->weighted)
		columns = bms_add_member(columns, mask_column(spec));
	return (Folding){true, class_columns(layout, columns), mask};
}

/* Fold the streamed rows for these measures, and the held rows for the others. */
static ReduceMethod
fold_both(const JoinCommon *join, Widener *const *wideners, uint32 mask)
{
	return (ReduceMethod){{[HELD] = fold_for(join, wideners, HELD, ~mask),
						   [STREAMED] = fold_for(join, wideners, STREAMED, mask)}};
}

/* Fill in the methods, the most promising first, and return how many there are. */
int
reduce_methods(const JoinCommon *join, Widener *const *wideners, ReduceMethod *methods)
{
	uint32 held = measures_reading(join->spec.sides[HELD].measures);
	uint32 streamed = measures_reading(join->spec.sides[STREAMED].measures);
	ReduceMethod only_held = {{[HELD] = fold_for(join, wideners, HELD, ALL_MEASURES)}};
	ReduceMethod only_streamed = {{[STREAMED] = fold_for(join, wideners, STREAMED, ALL_MEASURES)}};
	bool held_first = (held & ~streamed) == 0 && only_streamed.foldings[STREAMED].columns.count > 0;
	int count = 0;

	/* Folding both sides pays only if each is spared some measure's columns by it. */
	if (streamed != 0 && (held & ~streamed) != 0)
		methods[count++] = fold_both(join, wideners, held & ~streamed);
	if ((held & streamed) != 0 && (streamed & ~held) != 0)
		methods[count++] = fold_both(join, wideners, held);
	methods[count++] = held_first ? only_held : only_streamed;
	methods[count++] = held_first ? only_streamed : only_held;
	return count;
}
