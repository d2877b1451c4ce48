/*
 * deform.c
 *	  Extracting columns from many heap tuples at once, as they come to be needed.
 *
 * Going attribute by attribute takes every test of type, length and alignment
 * out of the loop over rows.
 *
 * The prefix of a batch is its leading attributes that have a fixed length and
 * are present in all of its tuples.  They lie at known offsets, so each is read
 * only when it is asked for.  Past the prefix each tuple has a cursor, and the
 * cursors walk forwards together, never back: a column that may be needed later
 * is loaded as they pass it.
 */
#include "postgres.h"

#include "access/tupmacs.h"
#include "port/pg_bitutils.h"

#include "compat.h"
#include "scan/deform.h"
#include "scan/sources.h"

/* Each attribute is one more pass, so we take as many rows as stay in the first-level cache. */
#define CHUNK_ROWS 64

/* Two cache lines of a tuple are prefetched, which leave no gap up to this distance. */
#define MAX_REACH ((int) offsetof(HeapTupleHeaderData, t_infomask2) + 64)

typedef struct AttributeLayout
{
	Column *column; /* NULL if it is never needed */
	int offset;		/* from the start of the data, if it is in the prefix */
	int16 length;
	uint8 alignment; /* in bytes */
	bool loaded;	 /* in this batch */
} AttributeLayout;

struct Deformer
{
	TupleDesc desc;
	Batch *batch;
	HeapTupleHeader *tuples;
	char **cursors; /* valid if nwalked > nprefix */
	int nattributes;
	int nfixed; /* leading attributes of fixed length */
	int reach;	/* how far into a tuple the columns are likely to extend */

	/* Of this batch. */
	bool surveyed;
	int nprefix;
	int nwalked; /* attributes that the cursors have passed */
	bool some_have_nulls;
	bool some_are_short; /* written before a column that we need was added */

	AttributeLayout attributes[FLEXIBLE_ARRAY_MEMBER];
};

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

/* Which of eight attributes the tuple has, as in a NULL bitmap. */
static pg_attribute_always_inline uint8
presence_in_tuple(HeapTupleHeader tuple, int byte, bool may_be_short)
{
	int stored = may_be_short ? Min((int) HeapTupleHeaderGetNatts(tuple) - 8 * byte, 8) : 8;
	int has_bitmap = (tuple->t_infomask & HEAP_HASNULL) && stored > 0;
	uint8 present = tuple->t_bits[has_bitmap * byte] | (has_bitmap - 1);

	return present & ((1 << Max(stored, 0)) - 1);
}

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

/* Where an attribute's values lie: at an offset from each cursor, or if none, from the data. */
static pg_attribute_always_inline void
read_values(const HeapTupleHeader *tuples, char *const *cursors, int count, Size offset,
			Datum *restrict values, bool byval, int length)
{
	for (int i = 0; i < count; i++)
		values[i] = fetch_att((tuples ? (char *) tuples[i] + tuples[i]->t_hoff : cursors[i]) +
								  offset,
							  byval, length);
}

static pg_attribute_always_inline void
read_fixed(const HeapTupleHeader *tuples, char *const *cursors, int count, Size offset,
		   const Column *column, int first)
{
	Datum *values = column->values + first;

	if (!column->byval)
		read_values(tuples, cursors, count, offset, values, false, 0);
	else if (column->length == 8)
		read_values(tuples, cursors, count, offset, values, true, 8);
	else if (column->length == 4)
		read_values(tuples, cursors, count, offset, values, true, 4);
	else if (column->length == 2)
		read_values(tuples, cursors, count, offset, values, true, 2);
	else
		read_values(tuples, cursors, count, offset, values, true, 1);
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
static void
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

/* Load these columns in some adjacent rows. */
static void
load_rows(const Deformer *deformer, const Bitmapset *columns, int first, int count)
{
	int end = 0;

	for (int c = -1; (c = bms_next_member(columns, c)) >= 0; end = c + 1)
	{
		const AttributeLayout *attribute = &deformer->attributes[c];

		Assert(c < deformer->nattributes && attribute->column != NULL);
		if (c < deformer->nprefix && !attribute->loaded)
			read_fixed(deformer->tuples + first, NULL, count, attribute->offset, attribute->column,
					   first);
	}
	if (end > deformer->nwalked)
		walk_rows(deformer, first, count, end);
}

static void
mark_loaded(Deformer *deformer, const Bitmapset *columns)
{
	for (int c = -1; (c = bms_next_member(columns, c)) >= 0;)
	{
		deformer->attributes[c].loaded = true;
		while (deformer->nwalked <= c)
			deformer->attributes[deformer->nwalked++].loaded = true;
	}
}

/* The number of leading attributes, up to "limit", that no tuple has a NULL in. */
static int
count_never_null(const HeapTupleHeader *tuples, int ntuples, int limit)
{
	for (int byte = 0; 8 * byte < limit; byte++)
	{
		uint8 in_all = 0xFF;

		for (int i = 0; i < ntuples; i++)
			in_all &= presence_in_tuple(tuples[i], byte, false);
		if (in_all != 0xFF)
			return Min(8 * byte + pg_rightmost_one_pos32(~(uint32) in_all), limit);
	}
	return limit;
}

/*
 * Learn the layout of some more rows from their headers.  This is the first
 * touch of a tuple.  Tuples lie in descending order, which defeats the
 * processor's own prefetching, so we ask for those of the next chunk.
 */
static void
survey_rows(Deformer *deformer, int first, int count)
{
	const HeapTupleHeader *tuples = deformer->tuples + first;
	const int ahead = Min(deformer->batch->nrows - first - count, CHUNK_ROWS);
	const int reach = deformer->reach;
	int fewest = deformer->nattributes;
	uint16 flags = 0;

	for (int i = 0; i < count; i++)
	{
		prefetch_for_later(&tuples[i + ahead]->t_infomask2);
		prefetch_for_later((char *) tuples[i + ahead] + reach);
		flags |= tuples[i]->t_infomask;
		fewest = Min(fewest, (int) HeapTupleHeaderGetNatts(tuples[i]));
	}
	deformer->some_have_nulls |= (flags & HEAP_HASNULL) != 0;
	deformer->some_are_short |= fewest < deformer->nattributes;
	deformer->nprefix = Min(deformer->nprefix, fewest);
	if (flags & HEAP_HASNULL)
		deformer->nprefix = count_never_null(tuples, count, deformer->nprefix);
	deformer->nwalked = deformer->nprefix;
}

/*
 * A batch's first load goes along with its survey, while the tuples are in the
 * cache.  It is in vain, and returns false, if a later chunk shortens the prefix.
 */
static bool
survey_and_load(Deformer *deformer, const Bitmapset *columns)
{
	int nrows = deformer->batch->nrows;
	bool holds = true;

	for (int first = 0; first < nrows; first += CHUNK_ROWS)
	{
		int count = Min(nrows - first, CHUNK_ROWS);
		int nprefix = deformer->nprefix;

		survey_rows(deformer, first, count);
		holds &= first == 0 || deformer->nprefix == nprefix;
		if (holds)
			load_rows(deformer, columns, first, count);
	}
	deformer->surveyed = true;
	return holds;
}

void
deformer_load(Deformer *deformer, const Bitmapset *columns)
{
	int nrows = deformer->batch->nrows;

	if (deformer_has_loaded(deformer, columns))
		return;
	if (deformer->surveyed || !survey_and_load(deformer, columns))
		for (int first = 0; first < nrows; first += CHUNK_ROWS)
			load_rows(deformer, columns, first, Min(nrows - first, CHUNK_ROWS));
	mark_loaded(deformer, columns);
}

bool
deformer_has_loaded(const Deformer *deformer, const Bitmapset *columns)
{
	for (int c = -1; (c = bms_next_member(columns, c)) >= 0;)
		if (!deformer->attributes[c].loaded)
			return false;
	return true;
}

void
deformer_keep(Deformer *deformer, Selection rows, const Bitmapset *columns)
{
	HeapTupleHeader *tuples = deformer->tuples;
	char **cursors = deformer->cursors;

	if (rows.nrows == deformer->batch->nrows)
		return;
	deformer->batch->nrows = rows.nrows;
	for (int c = -1; (c = bms_next_member(columns, c)) >= 0;)
		if (deformer->attributes[c].loaded)
			column_gather(deformer->attributes[c].column, deformer->attributes[c].column, rows);

	if (deformer_has_loaded(deformer, columns))
		return;
	for (int i = 0; i < rows.nrows; i++)
		tuples[i] = tuples[rows.rows[i]];
	if (deformer->nwalked > deformer->nprefix)
		for (int i = 0; i < rows.nrows; i++)
			cursors[i] = cursors[rows.rows[i]];
}

void
deformer_begin(Deformer *deformer, int ntuples)
{
	deformer->batch->nrows = ntuples;
	deformer->surveyed = deformer->some_have_nulls = deformer->some_are_short = false;
	deformer->nprefix = deformer->nwalked = deformer->nfixed;
	for (int attno = 0; attno < deformer->nattributes; attno++)
	{
		AttributeLayout *attribute = &deformer->attributes[attno];

		attribute->loaded = false;
		if (attribute->column)
			column_clear(attribute->column, deformer->batch->capacity);
	}
}

HeapTupleHeader *
deformer_tuples(const Deformer *deformer)
{
	return deformer->tuples;
}

bool
deformer_has_offset(const Deformer *deformer, int column)
{
	return column < deformer->nfixed;
}

Deformer *
deformer_create(TupleDesc desc, Batch *batch, const Bitmapset *columns)
{
	int nattributes = Max(bms_prev_member(columns, -1) + 1, 0);
	Deformer *deformer = palloc0(offsetof(Deformer, attributes) +
								 nattributes * sizeof(AttributeLayout));
	Size offset = 0;

	deformer->desc = desc;
	deformer->batch = batch;
	deformer->tuples = palloc(batch->capacity * sizeof(HeapTupleHeader));
	deformer->cursors = palloc(batch->capacity * sizeof(char *));
	deformer->nattributes = nattributes;
	for (int attno = 0; attno < nattributes; attno++)
	{
		Form_pg_attribute described = TupleDescAttr(desc, attno);
		AttributeLayout *attribute = &deformer->attributes[attno];

		attribute->length = described->attlen;
		attribute->alignment = att_align_nominal(1, described->attalign);
		if (bms_is_member(attno, columns))
		{
			attribute->column = &batch->columns[attno];
			column_init(attribute->column, described, batch->capacity);
		}
		if (deformer->nfixed == attno && attribute->length > 0)
		{
			attribute->offset = (int) TYPEALIGN(attribute->alignment, offset);
			offset = attribute->offset + attribute->length;
			deformer->nfixed++;
		}
	}
	deformer->reach = MAX_REACH;
	if (deformer->nfixed == nattributes)
		deformer->reach = Min((int) (SizeofHeapTupleHeader + offset), MAX_REACH);
	return deformer;
}
