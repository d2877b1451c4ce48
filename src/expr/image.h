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

/* Returns false if the value is toasted.  A numeric must not be an inline decimal. */
static pg_attribute_always_inline bool
read_image(ValueType type, Datum value, KeyImage *image)
{
	const char *stored = DatumGetPointer(value);

	if (type == VALUE_UUID)
	{
		*image = (KeyImage){stored, UUID_LEN, 0};
		return true;
	}
	if (unlikely(VARATT_IS_EXTERNAL(stored) || VARATT_IS_COMPRESSED(stored)))
		return false;
	*image = (KeyImage){VARDATA_ANY(stored), VARSIZE_ANY_EXHDR(stored), 0};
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
