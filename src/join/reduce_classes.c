/*
 * reduce_classes.c
 *	  Sets of classes: rows that are identical in some columns, counted as one.
 *
 * Values are compared as they are stored.  Nothing above the join can then tell
 * the rows of a class apart, whatever their types' idea of equality; and equal
 * values that are stored differently merely make two classes.
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "miscadmin.h"

#include "batch/key.h"
#include "join/reduce_classes.h"

#define FIRST_CAPACITY 2
#define BYTES_PER_CLASS (sizeof(RowClass) + sizeof(uint32))

/* A packed row or, if that is NULL, a row of a batch. */
typedef struct AnyRow
{
	const char *packed;
	const Batch *batch;
	int index;
} AnyRow;

ClassColumns
class_columns(const RowLayout *layout, const Bitmapset *columns)
{
	ClassColumns result = {0, palloc(bms_num_members(columns) * sizeof(Field *))};

	for (int c = -1; (c = bms_next_member(columns, c)) >= 0;)
	{
		Assert(layout->field_of_column[c] != NULL);
		result.fields[result.count++] = layout->field_of_column[c];
	}
	return result;
}

/* False for NULL.  A value by value loses the bits that its type does not define. */
static pg_attribute_always_inline bool
fetch_value(const Field *field, AnyRow row, bool packed, Datum *value)
{
	if (packed ? row_is_null(field, row.packed) :
				 row.batch->columns[field->column].nulls[row.index])
		return false;
	*value = packed ? row_value(field, row.packed) :
					  row.batch->columns[field->column].values[row.index];
	if (field->byval)
		*value <<= BITS_PER_BYTE * (sizeof(Datum) - field->length);
	return true;
}

static inline Size
stored_size(const Field *field, Datum value)
{
	return att_addlength_datum(0, field->length, value);
}

static pg_attribute_always_inline uint32
hash_row(ClassColumns columns, AnyRow row, bool packed)
{
	uint64 hash = 0;

	for (int c = 0; c < columns.count; c++)
	{
		const Field *field = columns.fields[c];
		Datum value;

		if (!fetch_value(field, row, packed, &value))
			value = SILVER;
		else if (!field->byval)
			value = hash_bytes((unsigned char *) DatumGetPointer(value),
							   (int) stored_size(field, value));
		hash = (hash ^ value ^ (value >> 32)) * GOLDEN;
		hash ^= hash >> 32;
	}
	return (uint32) ((hash * GOLDEN) >> 32);
}

static pg_attribute_always_inline bool
is_in_class(ClassColumns columns, AnyRow row, bool packed, const RowClass *class)
{
	for (int c = 0; c < columns.count; c++)
	{
		const Field *field = columns.fields[c];
		Datum a = 0;
		Datum b = 0;
		bool has_value = fetch_value(field, row, packed, &a);

		if (has_value != fetch_value(field, (AnyRow){.packed = class->model}, true, &b))
			return false;
		if (a != b && (field->byval || stored_size(field, a) != stored_size(field, b) ||
					   !bytes_equal(DatumGetPointer(a), DatumGetPointer(b), stored_size(field, a))))
			return false;
	}
	return true;
}

static inline uint32 *
bucket_of(const ClassSet *set, uint32 hash)
{
	return (uint32 *) (set->classes + set->capacity) + (hash & (set->capacity - 1));
}

static pg_attribute_always_inline RowClass *
find_class(const ClassSet *set, ClassColumns columns, AnyRow row, bool packed, uint32 *hash)
{
	*hash = hash_row(columns, row, packed);
	for (uint32 k = set->count > 0 ? *bucket_of(set, *hash) : 0; k != 0;)
	{
		RowClass *class = &set->classes[k - 1];

		if (class->hash == *hash && is_in_class(columns, row, packed, class))
			return class;
		k = class->next;
	}
	return NULL;
}

/* Return the row's class, or NULL and the hash to add one with. */
RowClass *
class_of_packed_row(const ClassSet *set, ClassColumns columns, const char *row, uint32 *hash)
{
	return find_class(set, columns, (AnyRow){.packed = row}, true, hash);
}

RowClass *
class_of_batch_row(const ClassSet *set, ClassColumns columns, const Batch *batch, int row,
				   uint32 *hash)
{
	return find_class(set, columns, (AnyRow){.batch = batch, .index = row}, false, hash);
}

static uint32
next_capacity(const ClassSet *set)
{
	return Max(2 * set->capacity, FIRST_CAPACITY);
}

/* The bytes that adding a class would allocate. */
Size
class_set_growth(const ClassSet *set)
{
	return set->count < set->capacity ? 0 : next_capacity(set) * BYTES_PER_CLASS;
}

static void
link_class(ClassSet *set, uint32 index)
{
	uint32 *bucket = bucket_of(set, set->classes[index].hash);

	set->classes[index].next = *bucket;
	*bucket = index + 1;
}

static void
grow(ClassSet *set, MemoryContext context)
{
	ClassSet larger = {MemoryContextAllocZero(context, class_set_growth(set)), set->count,
					   next_capacity(set)};

	for (uint32 i = 0; i < set->count; i++)
	{
		CHECK_FOR_INTERRUPTS();
		larger.classes[i] = set->classes[i];
		link_class(&larger, i);
	}
	class_set_clear(set);
	*set = larger;
}

/* Add a class of no weight.  The rows must last as long as the set. */
RowClass *
class_set_add(ClassSet *set, MemoryContext context, char *row, char *model, uint32 hash)
{
	if (set->count == set->capacity)
		grow(set, context);
	set->classes[set->count] = (RowClass){.row = row, .model = model, .hash = hash};
	link_class(set, set->count);
	return &set->classes[set->count++];
}

void
class_set_clear(ClassSet *set)
{
	if (set->classes)
		pfree(set->classes);
	*set = (ClassSet){0};
}
