/*
 * deform.c
 *	  Extracting columns from many heap tuples at once.
 *
 * Going attribute by attribute takes every test of type, length and alignment
 * out of the loop over rows.  Until some tuple has a NULL or a variable-length
 * value, one offset serves them all; from there on each has its own cursor.
 */
#include "postgres.h"

#include "access/tupmacs.h"

#include "compat.h"
#include "scan/old_deform.h"

typedef struct Tuples
{
	int count;
	const HeapTupleHeader *headers;
	char *cursors[MaxHeapTuplesPerPage];
	uint8 present[MaxHeapTuplesPerPage]; /* the current byte of each NULL bitmap */
} Tuples;

/* Load the bitmap byte for eight attributes, and return those that all the tuples have. */
static uint8
load_presence(Tuples *tuples, int first_attribute, bool some_are_short)
{
	uint8 in_all = 0xFF;

	for (int i = 0; i < tuples->count; i++)
	{
		HeapTupleHeader header = tuples->headers[i];
		int stored = some_are_short ?
						 Min((int) HeapTupleHeaderGetNatts(header) - first_attribute, 8) :
						 8;
		int has_bitmap = (header->t_infomask & HEAP_HASNULL) && stored > 0;
		uint8 present = header->t_bits[has_bitmap * first_attribute / 8] | (has_bitmap - 1);

		present &= (1 << Max(stored, 0)) - 1;
		tuples->present[i] = present;
		in_all &= present;
	}
	return in_all;
}

static pg_attribute_always_inline void
read_at_offset(const Tuples *tuples, Size offset, Datum *values, bool byval, int length)
{
	int count = tuples->count;

	for (int i = 0; i < count; i++)
		values[i] = fetch_att(tuples->cursors[i] + offset, byval, length);
}

/* Step each cursor over a fixed-length attribute, without branching on NULLs. */
static pg_attribute_always_inline void
walk_fixed(Tuples *tuples, uint8 bit, Size alignment, Datum *values, bool byval, int length)
{
	static const Datum zero = 0;
	int count = tuples->count;

	for (int i = 0; i < count; i++)
	{
		uintptr_t cursor = (uintptr_t) tuples->cursors[i];
		uintptr_t start = TYPEALIGN(alignment, cursor);
		uintptr_t absent = (uintptr_t) ((tuples->present[i] & bit) != 0) - 1;

		if (values && byval)
			values[i] = fetch_att((char *) ((start & ~absent) | ((uintptr_t) &zero & absent)), true,
								  length);
		else if (values)
			values[i] = start & ~absent;
		tuples->cursors[i] += (start + length - cursor) & ~absent;
	}
}

static void
walk_variable(Tuples *tuples, uint8 bit, char align, int length, Datum *values)
{
	int count = tuples->count;

	for (int i = 0; i < count; i++)
	{
		char *value = NULL;

		if (tuples->present[i] & bit)
		{
			value = tuples->cursors[i];
			if (likely(length == -1 && VARATT_IS_1B(value) && !VARATT_IS_1B_E(value)))
				tuples->cursors[i] = value + VARSIZE_1B(value);
			else
			{
				value = (char *) att_align_pointer(value, align, length, value);
				tuples->cursors[i] = att_addlength_pointer(value, length, value);
			}
		}
		if (values)
			values[i] = PointerGetDatum(value);
	}
}

static void
walk(Tuples *tuples, Form_pg_attribute attribute, uint8 bit, Datum *values)
{
	Size alignment = att_align_nominal(1, attribute->attalign);

	if (attribute->attlen < 0)
		walk_variable(tuples, bit, attribute->attalign, attribute->attlen, values);
	else if (values == NULL)
		walk_fixed(tuples, bit, alignment, NULL, false, attribute->attlen);
	else if (attribute->attbyval && attribute->attlen == 8)
		walk_fixed(tuples, bit, alignment, values, true, 8);
	else if (attribute->attbyval && attribute->attlen == 4)
		walk_fixed(tuples, bit, alignment, values, true, 4);
	else
		walk_fixed(tuples, bit, alignment, values, attribute->attbyval, attribute->attlen);
}

/* Tuples written before a column was added take its stored default. */
static void
fill_absent(const Tuples *tuples, TupleDesc desc, int attno, Column *column, int first_row)
{
	uint8 bit = 1 << (attno % 8);
	bool *nulls = column->nulls + first_row;
	int count = tuples->count;
	bool isnull;
	Datum missing = getmissingattr(desc, attno + 1, &isnull);

	column->has_nulls = true;
	for (int i = 0; i < count; i++)
		nulls[i] = (tuples->present[i] & bit) == 0;
	for (int i = 0; !isnull && i < count; i++)
		if ((int) HeapTupleHeaderGetNatts(tuples->headers[i]) <= attno)
			column_set(column, first_row + i, missing, false);
}

/*
 * Store the tuples' first "natts" attributes in "targets", from "first_row" on,
 * where no NULL is recorded yet.  A NULL target skips its attribute.
 */
void
deform_tuples(TupleDesc desc, Column *const *targets, int natts, const HeapTupleHeader *headers,
			  int ntuples, int first_row)
{
	Tuples tuples;
	bool some_are_short = false;
	uint16 flags = 0;
	uint8 in_all = 0xFF;
	bool in_step = true;
	Size offset = 0;

	tuples.count = ntuples;
	tuples.headers = headers;
	for (int i = 0; i < ntuples; i++)
	{
		tuples.cursors[i] = (char *) headers[i] + headers[i]->t_hoff;
		flags |= headers[i]->t_infomask;
		some_are_short |= (int) HeapTupleHeaderGetNatts(headers[i]) < natts;
	}
	memset(tuples.present, 0xFF, ntuples);

	for (int attno = 0; attno < natts; attno++)
	{
		Form_pg_attribute attribute = TupleDescAttr(desc, attno);
		Datum *values = targets[attno] ? targets[attno]->values + first_row : NULL;
		uint8 bit = 1 << (attno % 8);

		if (bit == 1 && some_are_short)
			in_all = load_presence(&tuples, attno, true);
		else if (bit == 1 && (flags & HEAP_HASNULL))
			in_all = load_presence(&tuples, attno, false);

		if (in_step && (in_all & bit) && attribute->attlen > 0)
		{
			offset = att_align_nominal(offset, attribute->attalign);
			if (values && attribute->attbyval && attribute->attlen == 8)
				read_at_offset(&tuples, offset, values, true, 8);
			else if (values && attribute->attbyval && attribute->attlen == 4)
				read_at_offset(&tuples, offset, values, true, 4);
			else if (values)
				read_at_offset(&tuples, offset, values, attribute->attbyval, attribute->attlen);
			offset += attribute->attlen;
			continue;
		}

		for (int i = 0; in_step && i < ntuples; i++)
			tuples.cursors[i] += offset;
		in_step = false;
		walk(&tuples, attribute, bit, values);
		if (values && !(in_all & bit))
			fill_absent(&tuples, desc, attno, targets[attno], first_row);
	}
}
