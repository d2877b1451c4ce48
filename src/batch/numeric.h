/*
 * numeric.h
 *	  A numeric's stored form.
 *
 * The server's own functions copy each value that has a short varlena header,
 * which is most of their time.  The format is private to its numeric.c, but is
 * kept on disk and so cannot change.  It starts with 16 bits:
 *
 *	  0s dddddddddddddd		then 16 bits of weight; s is the sign, d the scale
 *	  10 s dddddd wwwwwww	with the weight in w
 *	  11 ...				NaN or an infinity
 *
 * Digits in base 10000 follow, of which the first counts 10000^weight.
 */
#ifndef SKEWJOIN_NUMERIC_H
#define SKEWJOIN_NUMERIC_H

#include "batch/row.h"

/* Equal keys have equal bytes and tags. */
typedef struct KeyImage
{
	const char *data;
	Size length;
	uint32 tag;
} KeyImage;

#define NUMERIC_BASE 10000
#define NUMERIC_BASE_DIGITS 4

/* A finite numeric. */
typedef struct NumericParts
{
	const char *digits; /* not aligned */
	int ndigits;
	int weight;
	int scale;
	bool negative;
} NumericParts;

static inline uint16
load_uint16(const char *address)
{
	return (uint16) DatumGetInt16(load_datum(address, sizeof(int16)));
}

static inline uint16
numeric_digit(const NumericParts *parts, int position)
{
	return load_uint16(parts->digits + position * sizeof(uint16));
}

/* Read a varlena's contents.  Returns false for NaN and the infinities. */
static pg_attribute_always_inline bool
numeric_take_apart(const char *data, Size length, NumericParts *parts)
{
	uint16 header = load_uint16(data);
	int nwords = (int) (length / sizeof(uint16));

	if (likely(header >> 14 == 2))
		*parts = (NumericParts){.digits = data + sizeof(uint16),
								.ndigits = nwords - 1,
								.weight = (header & 0x3F) - (header & 0x40),
								.scale = header >> 7 & 0x3F,
								.negative = header & 0x2000};
	else if (header >> 14 == 3)
		return false;
	else
		*parts = (NumericParts){.digits = data + 2 * sizeof(uint16),
								.ndigits = nwords - 2,
								.weight = (int16) load_uint16(data + sizeof(uint16)),
								.scale = header & 0x3FFF,
								.negative = header & 0x4000};
	return true;
}

/* Allocate a numeric whose scale and weight fit the shorter header. */
static inline Datum
numeric_assemble(NumericParts parts)
{
	Size size = VARHDRSZ + (1 + parts.ndigits) * sizeof(uint16);
	char *numeric = palloc(size);
	uint16 header = 0x8000 | parts.negative << 13 | parts.scale << 7 | (parts.weight & 0x7F);

	Assert(parts.scale >= 0 && parts.scale <= 0x3F && parts.weight >= -0x40 &&
		   parts.weight <= 0x3F);
	SET_VARSIZE(numeric, size);
	memcpy(VARDATA(numeric), &header, sizeof(header));
	memcpy(VARDATA(numeric) + sizeof(header), parts.digits, parts.ndigits * sizeof(uint16));
	return PointerGetDatum(numeric);
}

/* Reduce a varlena's contents to the significant digits, tagged with their sign and weight. */
static inline KeyImage
numeric_image(KeyImage stored)
{
	NumericParts parts;

	if (!numeric_take_apart(stored.data, stored.length, &parts))
		return (KeyImage){stored.data, 0, load_uint16(stored.data)};

	for (; parts.ndigits > 0 && numeric_digit(&parts, 0) == 0; parts.ndigits--, parts.weight--)
		parts.digits += sizeof(uint16);
	while (parts.ndigits > 0 && numeric_digit(&parts, parts.ndigits - 1) == 0)
		parts.ndigits--;
	return (KeyImage){parts.digits, parts.ndigits * sizeof(uint16),
					  parts.ndigits > 0 ? (uint16) parts.weight << 1 | parts.negative : 0};
}

#endif /* SKEWJOIN_NUMERIC_H */
