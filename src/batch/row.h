/*
 * row.h
 *	  Packed rows: what a node keeps in memory and writes to disk.
 *
 *	  word | flag bits | fixed-size fields | variable-length values
 *
 * The flag bits are any that the layout's user reserves, which start as zeros,
 * then a NULL bit for each field.  A variable-length column's field holds the
 * offset at which its value ends; the value starts where the previous one ended, padded as in
 * a heap tuple.  Only values passed by reference are aligned, since temporary
 * file traffic costs more than unaligned loads.  A row holds no pointer.
 */
#ifndef SKEWJOIN_ROW_H
#define SKEWJOIN_ROW_H

#include "access/tupmacs.h"
#include "nodes/bitmapset.h"

#include "compat.h"
#include "batch/batch.h"

#define ROW_FLAGS_OFFSET sizeof(uint64)

typedef struct Field
{
	int column;
	int offset;
	int null_offset;
	uint8 null_mask;
	bool byval;
	char align;
	int16 length;
	int start_offset; /* variable length: where the previous end is, or 0 */
	int first_start;  /* ... in which case the value starts here */
} Field;

typedef struct RowLayout
{
	int nfields;
	Field *fields;
	Field **field_of_column; /* NULL for a column that is not kept */
	int flag_bytes;
	int fixed_size; /* of the whole row, unless end_offset is set */
	int end_offset; /* where the last variable-length value's end is, or 0 */
	int alignment;
} RowLayout;

extern void layout_init(RowLayout *layout, const Batch *batch, const Bitmapset *columns,
						int reserved_bits);
extern void rows_measure(const RowLayout *layout, const Batch *batch, Selection selection,
						 uint32 *sizes);
extern void rows_pack(const RowLayout *layout, const Batch *batch, Selection selection,
					  char *const *rows);
extern void rows_unpack(const RowLayout *layout, char *const *rows, int nrows, Batch *batch);
extern bool rows_are_identical(const RowLayout *layout, const Bitmapset *columns, const char *a,
							   const char *b);
extern void rows_gather(const Field *field, char *const *rows, int nrows, Column *column);
extern char *row_of_nulls(const RowLayout *layout);

static inline uint64
load_uint64(const char *address)
{
	uint64 value;

	memcpy(&value, address, sizeof(value));
	return value;
}

static inline uint32
load_uint32(const char *address)
{
	uint32 value;

	memcpy(&value, address, sizeof(value));
	return value;
}

/* Most keys are too short for a call of memcmp() to pay. */
static inline bool
bytes_equal(const char *a, const char *b, Size length)
{
	uint64 difference = 0;

	if (length >= 8 && length <= 64)
	{
		for (Size i = 0; i + 8 < length; i += 8)
			difference |= load_uint64(a + i) ^ load_uint64(b + i);
		return (difference | (load_uint64(a + length - 8) ^ load_uint64(b + length - 8))) == 0;
	}
	if (length >= 4 && length < 8)
		return ((load_uint32(a) ^ load_uint32(b)) |
				(load_uint32(a + length - 4) ^ load_uint32(b + length - 4))) == 0;
	return memcmp(a, b, length) == 0;
}

/* Like fetch_att() for a by-value type, but at any alignment. */
static pg_attribute_always_inline Datum
load_datum(const char *address, int length)
{
	int16 half;

	switch (length)
	{
		case 8:
			return (Datum) load_uint64(address);
		case 4:
			return Int32GetDatum((int32) load_uint32(address));
		case 2:
			memcpy(&half, address, sizeof(half));
			return Int16GetDatum(half);
		default:
			return CharGetDatum(*address);
	}
}

static inline uint64
row_word(const char *row)
{
	return load_uint64(row);
}

static inline bool
layout_is_variable(const RowLayout *layout)
{
	return layout->end_offset != 0;
}

static inline Size
row_size(const RowLayout *layout, const char *row)
{
	if (!layout_is_variable(layout))
		return layout->fixed_size;
	return TYPEALIGN(layout->alignment, load_uint32(row + layout->end_offset));
}

static inline bool
row_is_null(const Field *field, const char *row)
{
	return (row[field->null_offset] & field->null_mask) != 0;
}

static inline uint32
row_value_start(const Field *field, const char *row)
{
	return field->start_offset ? load_uint32(row + field->start_offset) :
								 (uint32) field->first_start;
}

/* The value of a field that is not NULL. */
static inline Datum
row_value(const Field *field, const char *row)
{
	uint32 start;

	if (field->byval)
		return load_datum(row + field->offset, field->length);
	if (field->length > 0)
		return PointerGetDatum(row + field->offset);
	start = row_value_start(field, row);
	return PointerGetDatum(row +
						   att_align_pointer(start, field->align, field->length, row + start));
}

/* memcpy() with a variable size is a call; most rows are two overlapping moves. */
static inline void
row_copy(char *to, const char *from, Size size)
{
	if (size <= 16)
	{
		memcpy(to, from, 8);
		memcpy(to + size - 8, from + size - 8, 8);
	}
	else if (size <= 32)
	{
		memcpy(to, from, 16);
		memcpy(to + size - 16, from + size - 16, 16);
	}
	else
		memcpy(to, from, size);
}

#endif /* SKEWJOIN_ROW_H */
