/*
 * row.c
 *	  Conversion between batches and packed rows, a column at a time.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "batch/row.h"

void
layout_init(RowLayout *layout, const Batch *batch, const Bitmapset *columns, int reserved_bits)
{
	int nfields = bms_num_members(columns);
	int bit = reserved_bits;
	int column = -1;
	int offset;

	*layout = (RowLayout){
		.nfields = nfields,
		.fields = palloc0(nfields * sizeof(Field)),
		.field_of_column = palloc0(batch->ncolumns * sizeof(Field *)),
		.flag_bytes = (bit + nfields + 7) / 8,
		.alignment = 1,
	};
	offset = (int) ROW_FLAGS_OFFSET + layout->flag_bytes;

	for (Field *field = layout->fields; (column = bms_next_member(columns, column)) >= 0;
		 field++, bit++)
	{
		const Column *type = &batch->columns[column];

		layout->field_of_column[column] = field;
		field->column = column;
		field->null_offset = (int) ROW_FLAGS_OFFSET + bit / 8;
		field->null_mask = 1 << (bit % 8);
		field->byval = type->byval;
		field->align = type->align;
		field->length = type->length;

		if (!type->byval)
			layout->alignment = Max(layout->alignment, (int) att_align_nominal(1, type->align));
		if (!type->byval && type->length > 0)
			offset = (int) att_align_nominal(offset, type->align);
		field->offset = offset;
		if (type->length < 0)
		{
			field->start_offset = layout->end_offset;
			layout->end_offset = offset;
		}
		offset += type->length < 0 ? (int) sizeof(uint32) : type->length;
	}

	for (int f = 0; f < nfields; f++)
		layout->fields[f].first_start = offset;
	layout->fixed_size = layout_is_variable(layout) ? offset :
													  (int) TYPEALIGN(layout->alignment, offset);
}

/* Where a variable-length value goes if the previous one ends at "end". */
static inline Size
value_start(const Field *field, Size end, Datum value)
{
	return att_align_datum(end, field->align, field->length, value);
}

static inline Size
value_size(const Field *field, Datum value)
{
	return att_addlength_datum(0, field->length, value);
}

/* Compute the packed size of each selected row, for a variable layout. */
void
rows_measure(const RowLayout *layout, const Batch *batch, Selection selection, uint32 *sizes)
{
	for (int i = 0; i < selection.nrows; i++)
		sizes[i] = layout->fixed_size;

	for (int f = 0; f < layout->nfields; f++)
	{
		const Field field = layout->fields[f];
		const Column column = batch->columns[field.column];

		if (field.length > 0)
			continue;
		for (int i = 0; i < selection.nrows; i++)
		{
			Datum value = column.values[selection.rows[i]];
			Size end;

			if (column.nulls[selection.rows[i]])
				continue;
			end = value_start(&field, sizes[i], value) + value_size(&field, value);
			if (unlikely(end > MaxAllocSize))
				ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED), errmsg("row is too large"),
						errdetail("A row that is joined or grouped may take at most %zu bytes.",
								  MaxAllocSize));
			sizes[i] = end;
		}
	}

	for (int i = 0; i < selection.nrows; i++)
		sizes[i] = TYPEALIGN(layout->alignment, sizes[i]);
}

static pg_attribute_always_inline void
pack_by_value(const Datum *values, Selection selection, char *const *rows, int offset, int length)
{
	for (int i = 0; i < selection.nrows; i++)
	{
		Datum stored;

		store_att_byval(&stored, values[selection.rows[i]], length);
		memcpy(rows[i] + offset, &stored, length);
	}
}

static void
pack_by_reference(Field field, Column column, Selection selection, char *const *rows)
{
	for (int i = 0; i < selection.nrows; i++)
	{
		RowIndex row = selection.rows[i];

		if (column.nulls[row])
			memset(rows[i] + field.offset, 0, field.length);
		else
			memcpy(rows[i] + field.offset, DatumGetPointer(column.values[row]), field.length);
	}
}

static void
pack_variable(Field field, Column column, Selection selection, char *const *rows)
{
	for (int i = 0; i < selection.nrows; i++)
	{
		char *row = rows[i];
		uint32 end = row_value_start(&field, row);

		if (!column.nulls[selection.rows[i]])
		{
			Datum value = column.values[selection.rows[i]];
			Size start = value_start(&field, end, value);
			Size size = value_size(&field, value);

			/* A zero tells the reader that this is padding, not a short header. */
			row[end] = 0;
			memcpy(row + start, DatumGetPointer(value), size);
			end = start + size;
		}
		memcpy(row + field.offset, &end, sizeof(end));
	}
}

/* Write each selected row to the space that "rows" gives for it. */
void
rows_pack(const RowLayout *layout, const Batch *batch, Selection selection, char *const *rows)
{
	const uint64 *words = batch->words;
	const int zeros_offset = Min(layout->fixed_size - (int) sizeof(uint64), (int) ROW_FLAGS_OFFSET);

	/* One store clears up to eight bytes of flags; in a short row it overlaps the word. */
	for (int i = 0; i < selection.nrows; i++)
	{
		char *row = rows[i];
		uint64 word = words[selection.rows[i]];

		memset(row + zeros_offset, 0, sizeof(uint64));
		memcpy(row, &word, sizeof(uint64));
	}
	for (int byte = sizeof(uint64); byte < layout->flag_bytes; byte++)
		for (int i = 0; i < selection.nrows; i++)
			rows[i][ROW_FLAGS_OFFSET + byte] = 0;

	for (int f = 0; f < layout->nfields; f++)
	{
		const Field field = layout->fields[f];
		const Column column = batch->columns[field.column];

		if (column.has_nulls)
			for (int i = 0; i < selection.nrows; i++)
				((uint8 *) rows[i])[field.null_offset] |= column.nulls[selection.rows[i]] *
														  field.null_mask;

		if (field.length < 0)
			pack_variable(field, column, selection, rows);
		else if (!field.byval)
			pack_by_reference(field, column, selection, rows);
		else if (field.length == 8)
			pack_by_value(column.values, selection, rows, field.offset, 8);
		else if (field.length == 4)
			pack_by_value(column.values, selection, rows, field.offset, 4);
		else
			pack_by_value(column.values, selection, rows, field.offset, field.length);
	}
}

static bool
values_are_identical(const Field *field, Datum a, Datum b)
{
	if (field->byval)
		return a == b;
	return value_size(field, a) == value_size(field, b) &&
		   bytes_equal(DatumGetPointer(a), DatumGetPointer(b), value_size(field, a));
}

/* Are these columns stored as the same bytes, or NULL in both rows? */
bool
rows_are_identical(const RowLayout *layout, const Bitmapset *columns, const char *a, const char *b)
{
	for (int column = -1; (column = bms_next_member(columns, column)) >= 0;)
	{
		const Field *field = layout->field_of_column[column];
		bool isnull = row_is_null(field, a);

		if (isnull != row_is_null(field, b) ||
			(!isnull && !values_are_identical(field, row_value(field, a), row_value(field, b))))
			return false;
	}
	return true;
}

/* A row that is good only for reading its fields, which are all NULL. */
char *
row_of_nulls(const RowLayout *layout)
{
	char *row = palloc0(layout->fixed_size);

	memset(row + ROW_FLAGS_OFFSET, 0xFF, layout->flag_bytes);
	return row;
}

/* Returns whether any of the values is NULL. */
static pg_attribute_always_inline bool
gather_values(Field field, char *const *rows, int nrows, Datum *values, int byval_length)
{
	uint8 flags = 0;

	for (int i = 0; i < nrows; i++)
	{
		const char *row = rows[i];

		flags |= row[field.null_offset];

		/* A NULL's by-value field holds zero, so it needs no branch. */
		if (byval_length)
			values[i] = load_datum(row + field.offset, byval_length);
		else
			values[i] = row_is_null(&field, row) ? (Datum) 0 : row_value(&field, row);
	}
	return flags & field.null_mask;
}

/* Read one field of each row into a column with no NULLs.  Values by reference point into them. */
void
rows_gather(const Field *field, char *const *rows, int nrows, Column *column)
{
	const Field from = *field;
	bool *nulls = column->nulls;
	bool has_nulls;

	Assert(!column->has_nulls);
	if (from.byval && from.length == 8)
		has_nulls = gather_values(from, rows, nrows, column->values, 8);
	else if (from.byval && from.length == 4)
		has_nulls = gather_values(from, rows, nrows, column->values, 4);
	else
		has_nulls = gather_values(from, rows, nrows, column->values, 0);

	for (int i = 0; has_nulls && i < nrows; i++)
		nulls[i] = row_is_null(&from, rows[i]);
	column->has_nulls = has_nulls;
}

/* Fill the batch's words and the columns that the layout keeps. */
void
rows_unpack(const RowLayout *layout, char *const *rows, int nrows, Batch *batch)
{
	uint64 *words = batch->words;

	batch_clear(batch);
	batch->nrows = nrows;
	for (int i = 0; i < nrows; i++)
		words[i] = row_word(rows[i]);
	for (const Field *field = layout->fields; field < layout->fields + layout->nfields; field++)
		rows_gather(field, rows, nrows, &batch->columns[field->column]);
}
