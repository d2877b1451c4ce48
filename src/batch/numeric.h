/*
 * numeric.h
 *	  What decides a numeric's equality, read from its stored form.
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

static inline uint16
load_uint16(const char *address)
{
	return (uint16) DatumGetInt16(load_datum(address, sizeof(int16)));
}

/* Reduce a varlena's contents to the significant digits, tagged with their sign and weight. */
static inline KeyImage
numeric_image(KeyImage stored)
{
	const char *digits = stored.data + sizeof(uint16);
	const char *end = stored.data + stored.length;
	uint16 header = load_uint16(stored.data);
	bool negative;
	int weight;

	if (header >> 14 == 3)
		return (KeyImage){end, 0, header};
	if (header >> 14 == 2)
	{
		negative = header & 0x2000;
		weight = (header & 0x3F) - (header & 0x40);
	}
	else
	{
		negative = header & 0x4000;
		weight = load_uint16(digits);
		digits += sizeof(uint16);
	}

	for (; digits < end && load_uint16(digits) == 0; digits += sizeof(uint16))
		weight--;
	while (digits < end && load_uint16(end - sizeof(uint16)) == 0)
		end -= sizeof(uint16);
	return (KeyImage){digits, end - digits, digits < end ? (uint16) weight << 1 | negative : 0};
}

#endif /* SKEWJOIN_NUMERIC_H */
