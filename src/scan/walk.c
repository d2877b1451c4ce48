/*
 * walk.c
 *	  Finding the attributes that lie at no fixed offset, in a chunk of tuples.
 *
 * Each tuple has a cursor, and each attribute is one pass over the cursors.  A
 * fixed-length attribute that all the tuples have only adds to an offset that
 * they share, which the next pass that moves them takes up.
 */
#include "postgres.h"

#include "compat.h"
#include "scan/walk.h"

/* Some adjacent rows on their way through the attributes. */
typedef struct Walk
{
	int first;
	int count;
	const HeapTupleHeader *tuples;
	char **cursors;
	Size offset;	/* yet to be added to every cursor */
	Size alignment; /* that every cursor is known to have */

	/* Which of the current eight attributes each tuple has, and which they all have. */
	uint8 present[CHUNK_ROWS];
	uint8 in_all;
} Walk;

static void
load_presence(const Deformer *deformer, Walk *walk, int byte)
{
	const HeapTupleHeader *tuples = walk->tuples;
	int count = walk->count;
	uint8 in_all = 0xFF;

	if (deformer->some_are_short)
		for (int i = 0; i < count; i++)
			in_all &= walk->present[i] = presence_in_tuple(tuples[i], byte, true);
	else if (deformer->some_have_nulls)
		for (int i = 0; i < count; i++)
			in_all &= walk->present[i] = presence_in_tuple(tuples[i], byte, false);
	walk->in_all = in_all;
}

/* Add the pending offset to the cursors, and align them. */
static void
settle_cursors(Walk *walk, Size alignment)
{
	char **cursors = walk->cursors;
	Size offset = walk->offset;
	int count = walk->count;

	for (int i = 0; i < count; i++)
		cursors[i] = (char *) TYPEALIGN(alignment, cursors[i] + offset);
	walk->offset = 0;
	walk->alignment = alignment;
}

/* A fixed-length attribute that all the tuples have moves no cursor, if they are aligned for it. */
static void
pass_fixed(Walk *walk, const AttributeLayout *attribute)
{
	if (attribute->alignment > walk->alignment)
		settle_cursors(walk, attribute->alignment);
	walk->offset = TYPEALIGN(attribute->alignment, walk->offset);
	if (attribute->column)
		read_fixed(NULL, walk->cursors, walk->count, walk->offset, attribute->column, walk->first);
	walk->offset += attribute->length;
}

/* NULLs come at random, so this does not branch on them. */
static pg_attribute_always_inline void
step_over_nullable(Walk *walk, uint8 bit, Size alignment, Datum *values, bool byval, int length)
{
	static const Datum zero = 0;
	char **cursors = walk->cursors;
	Size offset = walk->offset;
	int count = walk->count;

	for (int i = 0; i < count; i++)
	{
		uintptr_t cursor = (uintptr_t) cursors[i] + offset;
		uintptr_t start = TYPEALIGN(alignment, cursor);
		/* NOLINTNEXTLINE(clang-analyzer-core.Undefined*): loaded if in_all lacks a bit */
		uintptr_t absent = (uintptr_t) ((walk->present[i] & bit) != 0) - 1;

		if (values && byval)
			values[i] = fetch_att((char *) ((start & ~absent) | ((uintptr_t) &zero & absent)), true,
								  length);
		else if (values)
			values[i] = start & ~absent;
		cursors[i] = (char *) (cursor + ((start + length - cursor) & ~absent));
	}
}

static void
pass_nullable(Walk *walk, const AttributeLayout *attribute, uint8 bit)
{
	const Column *column = attribute->column;
	Datum *values = column ? column->values + walk->first : NULL;

	if (values == NULL)
		step_over_nullable(walk, bit, attribute->alignment, NULL, false, attribute->length);
	else if (column->byval && attribute->length == 8)
		step_over_nullable(walk, bit, attribute->alignment, values, true, 8);
	else if (column->byval && attribute->length == 4)
		step_over_nullable(walk, bit, attribute->alignment, values, true, 4);
	else
		step_over_nullable(walk, bit, attribute->alignment, values, column->byval,
						   attribute->length);
	walk->offset = 0;
	walk->alignment = 1;
}

/* "bit" is zero if all the tuples have the attribute. */
static pg_attribute_always_inline void
step_over_varlena(Walk *walk, uint8 bit, Size alignment, Datum *values)
{
	char **cursors = walk->cursors;
	Size offset = walk->offset;
	int count = walk->count;

	for (int i = 0; i < count; i++)
	{
		char *value = cursors[i] + offset;
		char *end = value;

		/* NOLINTNEXTLINE(clang-analyzer-core.Undefined*): loaded if in_all lacks a bit */
		if (bit != 0 && (walk->present[i] & bit) == 0)
			value = NULL;
		else if (likely(VARATT_IS_1B(value) && !VARATT_IS_1B_E(value)))
			end = value + VARSIZE_1B(value);
		else
		{
			if (!VARATT_NOT_PAD_BYTE(value))
				value = (char *) TYPEALIGN(alignment, value);
			end = value + VARSIZE_ANY(value);
		}
		if (values)
			values[i] = PointerGetDatum(value);
		cursors[i] = end;
	}
}

static void
pass_varlena(Walk *walk, const AttributeLayout *attribute, uint8 bit)
{
	Datum *values = attribute->column ? attribute->column->values + walk->first : NULL;

	/* A cstring cannot be a table's column. */
	Assert(attribute->length == -1);
	if ((walk->in_all & bit) == 0)
		step_over_varlena(walk, bit, attribute->alignment, values);
	else if (values)
		step_over_varlena(walk, 0, attribute->alignment, values);
	else
		step_over_varlena(walk, 0, attribute->alignment, NULL);
	walk->offset = 0;
	walk->alignment = 1;
}

/* Mark the NULLs.  Tuples written before the column was added take its stored default. */
static void
fill_absent(const Deformer *deformer, const Walk *walk, int attno)
{
	Column *column = deformer->attributes[attno].column;
	bool *nulls = column->nulls + walk->first;
	uint8 bit = 1 << (attno % 8);
	int count = walk->count;
	bool isnull;
	Datum missing;

	column->has_nulls = true;
	for (int i = 0; i < count; i++)
		nulls[i] = (walk->present[i] & bit) == 0;
	if (!deformer->some_are_short)
		return;
	missing = getmissingattr(deformer->desc, attno + 1, &isnull);
	for (int i = 0; i < count; i++)
		if ((int) HeapTupleHeaderGetNatts(walk->tuples[i]) <= attno)
			column_set(column, walk->first + i, missing, isnull);
}

/* Take some rows' cursors from where they stand to attribute "end". */
void
walk_rows(const Deformer *deformer, int first, int count, int end)
{
	Walk walk;

	walk.first = first;
	walk.count = count;
	walk.tuples = deformer->tuples + first;
	walk.cursors = deformer->cursors + first;
	walk.offset = 0;
	walk.alignment = 1;
	if (deformer->nwalked == deformer->nprefix)
	{
		const AttributeLayout *last = &deformer->attributes[Max(deformer->nprefix - 1, 0)];

		for (int i = 0; i < walk.count; i++)
			walk.cursors[i] = (char *) walk.tuples[i] + walk.tuples[i]->t_hoff;
		walk.offset = deformer->nprefix > 0 ? last->offset + last->length : 0;
		walk.alignment = MAXIMUM_ALIGNOF;
	}

	load_presence(deformer, &walk, deformer->nwalked / 8);
	for (int attno = deformer->nwalked; attno < end; attno++)
	{
		const AttributeLayout *attribute = &deformer->attributes[attno];
		uint8 bit = 1 << (attno % 8);

		if (bit == 1 && attno > deformer->nwalked)
			load_presence(deformer, &walk, attno / 8);
		if (attribute->length < 0)
			pass_varlena(&walk, attribute, bit);
		else if (walk.in_all & bit)
			pass_fixed(&walk, attribute);
		else
			pass_nullable(&walk, attribute, bit);
		if (attribute->column && (walk.in_all & bit) == 0)
			fill_absent(deformer, &walk, attno);
	}
	if (walk.offset > 0 && end < deformer->nattributes)
		settle_cursors(&walk, 1);
}
