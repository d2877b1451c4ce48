/*
 * row.c
 *	  Conversion between batches and packed rows, a column at a time.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "batch/row.h"

void
layout_init(RowLayout *layout, const Batch *batch, const Bitmapset *columns, bool flags)
{
	int nfields = bms_num_members(columns);
	int bit = flags ? ROW_FLAG_BITS : 0;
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
				ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
						errmsg("row is too large to join"),
						errdetail("A row of either input may take at most %zu bytes.",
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

	for (int i = 0; i < selection.nrows; i++)
		memcpy(rows[i], &words[selection.rows[i]], sizeof(uint64));
	for (int byte = 0; byte < layout->flag_bytes; byte++)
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

/* Are the key columns all present, and stored as the same bytes? */
bool
rows_have_same_key(const RowLayout *layout, const char *a, const char *b)
{
	int column = -1;

	while ((column = bms_next_member(layout->key_columns, column)) >= 0)
	{
		const Field *field = layout->field_of_column[column];

		if (row_is_null(field, a) || row_is_null(field, b) ||
			!values_are_identical(field, row_value(field, a), row_value(field, b)))
			return false;
	}
	return true;
}

static pg_attribute_always_inline bool
gather(Field field, char *const *rows, int nrows, Datum *values, bool *nulls, Size stride,
	   int byval_length)
{
	bool any_null = false;

	for (int i = 0; i < nrows; i++)
	{
		const char *row = rows[i];
		bool isnull = row_is_null(&field, row);

		/* A NULL's by-value field holds zero, so it needs no branch. */
		if (byval_length)
			values[i * stride] = load_datum(row + field.offset, byval_length);
		else
			values[i * stride] = isnull ? (Datum) 0 : row_value(&field, row);
		nulls[i * stride] = isnull;
		any_null |= isnull;
	}
	return any_null;
}

/*
 * Read one field of each row into every stride'th element of the arrays, and
 * return whether any is NULL.  Values by reference point into the rows.
 */
bool
rows_gather(const Field *field, char *const *rows, int nrows, Datum *values, bool *nulls,
			int stride)
{
	if (field->byval && field->length == 8)
		return gather(*field, rows, nrows, values, nulls, stride, 8);
	if (field->byval && field->length == 4)
		return gather(*field, rows, nrows, values, nulls, stride, 4);
	return gather(*field, rows, nrows, values, nulls, stride, 0);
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
	for (int f = 0; f < layout->nfields; f++)
	{
		Column *column = &batch->columns[layout->fields[f].column];

		column->has_nulls = rows_gather(&layout->fields[f], rows, nrows, column->values,
										column->nulls, 1);
	}
}
