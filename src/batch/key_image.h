/*
 * key_image.h
 *	  Reading a key's value, in the same way for hashing as for comparing.
 */
#ifndef SKEWJOIN_KEY_IMAGE_H
#define SKEWJOIN_KEY_IMAGE_H

#include "port/pg_bitutils.h"
#include "port/pg_bswap.h"
#include "utils/memutils.h"

#include "batch/key.h"
#include "batch/numeric.h"

#define EIGHT_SPACES UINT64CONST(0x2020202020202020)

#ifdef WORDS_BIGENDIAN
#define little_endian_32(x) pg_bswap32(x)
#define little_endian_64(x) pg_bswap64(x)
#else
#define little_endian_32(x) (x)
#define little_endian_64(x) (x)
#endif

/* Both allocate in the keys' scratch context. */
extern struct varlena *key_detoast(const Keys *keys, struct varlena *value);
extern Datum key_invoke(const Keys *keys, FunctionCallInfo call);

static inline void
release_scratch(const Keys *keys)
{
	if (unlikely(!keys->scratch->isReset))
		MemoryContextReset(keys->scratch);
}

/* The length without trailing spaces, of which a char(n) often has many. */
static inline Size
unpadded_length(const char *data, Size length)
{
	for (; length >= 8; length -= 8)
	{
		uint64 other = little_endian_64(load_uint64(data + length - 8)) ^ EIGHT_SPACES;

		if (other != 0)
			return length - 7 + pg_leftmost_one_pos64(other) / BITS_PER_BYTE;
	}
	while (length > 0 && data[length - 1] == ' ')
		length--;
	return length;
}

/* The bytes that decide a value's equality. */
static pg_attribute_always_inline KeyImage
key_image(const Keys *keys, KeyKind kind, Datum value, int length)
{
	struct varlena *varlena = (struct varlena *) DatumGetPointer(value);
	KeyImage image;

	if (kind == KEY_FIXED)
		return (KeyImage){DatumGetPointer(value), length, 0};
	if (likely(VARATT_IS_SHORT(varlena) && !VARATT_IS_EXTERNAL(varlena)))
		image = (KeyImage){VARDATA_SHORT(varlena), VARSIZE_SHORT(varlena) - VARHDRSZ_SHORT, 0};
	else
	{
		if (VARATT_IS_EXTENDED(varlena))
			varlena = key_detoast(keys, varlena);
		image = (KeyImage){VARDATA(varlena), VARSIZE(varlena) - VARHDRSZ, 0};
	}
	if (kind == KEY_PADDED)
		image.length = unpadded_length(image.data, image.length);
	return kind == KEY_NUMERIC ? numeric_image(image) : image;
}

/* Two integers that cover a string of 4 to 16 bytes, with no branch on its length. */
static inline void
cover_short(const char *data, Size length, uint64 *head, uint64 *tail)
{
	const char *last = data + length - 4;
	Size step = length / 8 * 4;

	*head = load_uint32(data) | (uint64) load_uint32(data + step) << 32;
	*tail = load_uint32(last) | (uint64) load_uint32(last - step) << 32;
}

#endif /* SKEWJOIN_KEY_IMAGE_H */
