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
 * cursors walk forwards together (walk.c), never back: a column that may be
 * needed later is loaded as they pass it.
 */
#include "postgres.h"

#include "port/pg_bitutils.h"

#include "batch/prefetch.h"
#include "scan/sources.h"
#include "scan/walk.h"

/* Two cache lines of a tuple are prefetched, which leave no gap up to this distance. */
#define MAX_REACH ((int) offsetof(HeapTupleHeaderData, t_infomask2) + CACHE_LINE_BYTES)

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

/* Learn the layout of some more rows from their headers, and call up the next chunk. */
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
		prefetch_for_read(&tuples[i + ahead]->t_infomask2);
		prefetch_for_read((char *) tuples[i + ahead] + reach);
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

int
deformer_reach(const Deformer *deformer)
{
	return deformer->reach;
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
