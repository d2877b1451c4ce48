/*
 * image.h
 *	  The bytes that decide whether two values by reference are equal.
 */
#ifndef SKEWJOIN_IMAGE_H
#define SKEWJOIN_IMAGE_H

#include "catalog/pg_collation.h"
#include "utils/lsyscache.h"
#include "utils/uuid.h"

#include "batch/numeric.h"
#include "expr/kernel.h"

/* Do strings match in this collation just when their bytes do? */
static inline bool
collation_compares_bytes(Oid collation)
{
	return collation == DEFAULT_COLLATION_OID ||
		   (OidIsValid(collation) && get_collation_isdeterministic(collation));
}

/* A varlena's contents.  Returns false if it is toasted. */
static pg_attribute_always_inline bool
read_varlena(Datum value, KeyImage *contents)
{
	const char *stored = DatumGetPointer(value);

	if (likely(VARATT_IS_SHORT(stored) && !VARATT_IS_EXTERNAL(stored)))
		*contents = (KeyImage){VARDATA_SHORT(stored), VARSIZE_SHORT(stored) - VARHDRSZ_SHORT, 0};
	else if (!VARATT_IS_EXTENDED(stored))
		*contents = (KeyImage){VARDATA(stored), VARSIZE(stored) - VARHDRSZ, 0};
	else
		return false;
	return true;
}

/* Returns false if the value is toasted.  A numeric must not be an inline decimal. */
static pg_attribute_always_inline bool
read_image(ValueType type, Datum value, KeyImage *image)
{
	if (type == VALUE_UUID)
		*image = (KeyImage){DatumGetPointer(value), UUID_LEN, 0};
	else if (!read_varlena(value, image))
		return false;
	if (type == VALUE_NUMERIC)
		*image = numeric_image(*image);
	else if (type == VALUE_BPCHAR)
	{
		while (image->length >= 4 && memcmp(image->data + image->length - 4, "    ", 4) == 0)
			image->length -= 4;
		while (image->length > 0 && image->data[image->length - 1] == ' ')
			image->length--;
	}
	return true;
}

/* Flags and country codes are too short for bytes_equal() to be quick. */
static pg_attribute_always_inline bool
images_equal(KeyImage a, KeyImage b)
{
	if (a.length != b.length || a.tag != b.tag)
		return false;
	if (a.length > 0 && a.length < 4)
		return (a.data[0] == b.data[0]) & (a.data[a.length / 2] == b.data[a.length / 2]) &
			   (a.data[a.length - 1] == b.data[a.length - 1]);
	return bytes_equal(a.data, b.data, a.length);
}

#endif /* SKEWJOIN_IMAGE_H */
