/*
 * key_hash.c
 *	  From key columns to words, a column at a time.
 *
 * A word starts as zero.  A value that fits in its key's share is added there as
 * a code that is never zero, and a NULL adds nothing.  Any other value is hashed
 * together with the word so far, which makes the word ambiguous.  Last, a bijection
 * spreads the bits.
 */
#include "postgres.h"

#include "batch/key_image.h"

#define SALT_1 UINT64CONST(0xC2B2AE3D27D4EB4F)
#define SALT_2 UINT64CONST(0xD6E8FEB86659FD93)

#define LENGTH_SAMPLE_ROWS 24

/* A bijection whose leading and trailing bits depend on all the input.  It may keep the last. */
static inline uint64
mix(uint64 value, uint64 kept)
{
	value *= GOLDEN;
	return value ^ ((value >> 32) & ~kept);
}

static inline uint64
fold(uint64 a, uint64 b)
{
	uint128 product = (uint128) a * b;

	return (uint64) product ^ (uint64) (product >> 64);
}

/* A string of under 8 bytes as an integer, with a one ahead of it that tells the length. */
static inline uint64
string_code(const char *data, Size length)
{
	const uint8 *bytes = (const uint8 *) data;
	uint64 code = UINT64CONST(1) << (8 * length % 64);

	if (length >= 4)
		return code | little_endian_32(load_uint32(data)) |
			   (uint64) little_endian_32(load_uint32(data + length - 4)) << (8 * (length - 4) % 64);
	if (length > 0)
		return code | bytes[0] | bytes[length / 2] << (8 * (length / 2)) |
			   bytes[length - 1] << (8 * (length - 1));
	return code;
}

/*
 * Sixteen bytes per multiplication, where hash_bytes_extended() takes twelve
 * per round of 18 steps.
 */
static pg_attribute_always_inline uint64
hash_image(KeyImage image, uint64 seed)
{
	const char *data = image.data;
	const char *end = data + image.length;
	uint64 state = (seed ^ SALT_2) + (image.length + ((uint64) image.tag << 32)) * GOLDEN;
	uint64 a;
	uint64 b = 0;

	if (image.length < 4)
		a = string_code(data, image.length);
	else if (image.length <= 16)
		cover_short(data, image.length, &a, &b);
	else
	{
		for (; end - data > 16; data += 16)
			state += fold(load_uint64(data) ^ SALT_1, load_uint64(data + 8) ^ state);
		a = load_uint64(end - 16);
		b = load_uint64(end - 8);
	}
	return state + fold(a ^ SALT_1, b ^ state);
}

static inline bool
is_tiny_string(Datum value)
{
	const char *stored = DatumGetPointer(value);

	return VARATT_IS_SHORT(stored) & (VARSIZE_SHORT(stored) < VARHDRSZ_SHORT + 4);
}

/* Judging by the first rows, are some strings under 4 bytes long and others not? */
static bool
has_mixed_lengths(Column column, Selection rows)
{
	int nsampled = Min(rows.nrows, LENGTH_SAMPLE_ROWS);
	int ntiny = 0;

	for (int i = 0; i < nsampled; i++)
		ntiny += is_tiny_string(column.values[rows.rows[i]]);
	return ntiny > 0 && ntiny < nsampled;
}

/* In any other order, the branch between the two kinds could not be predicted. */
static Selection
tiny_strings_first(Column column, Selection rows, RowIndex *buffer)
{
	int front = 0;
	int back = rows.nrows;

	for (int i = 0; i < rows.nrows; i++)
	{
		RowIndex row = rows.rows[i];
		bool is_tiny = is_tiny_string(column.values[row]);

		buffer[front] = buffer[back - 1] = row;
		front += is_tiny;
		back -= !is_tiny;
	}
	return (Selection){rows.nrows, buffer};
}

static pg_attribute_always_inline void
hash_images(const Keys *keys, const Key *key, KeyKind kind, Column column, Selection keyed,
			uint64 *words)
{
	const Size too_long = (key->share + 7) / 8;
	const int shift = key->shift;
	RowIndex present[MAX_BATCH_ROWS];
	RowIndex ordered[MAX_BATCH_ROWS];

	if (key->nulls_match && column.has_nulls)
		keyed = selection_without_nulls(keyed, column.nulls, present);
	if (kind == KEY_BYTES && has_mixed_lengths(column, keyed))
		keyed = tiny_strings_first(column, keyed, ordered);

	for (int i = 0; i < keyed.nrows; i++)
	{
		RowIndex row = keyed.rows[i];
		uint64 word = words[row];
		KeyImage image = key_image(keys, kind, column.values[row], column.length);

		if (image.length < 4 && image.length < too_long)
			words[row] = word + (string_code(image.data, image.length) << shift);
		else if (too_long <= 4 || image.length > 16)
			words[row] = hash_image(image, word) | WORD_AMBIGUOUS;
		else
		{
			uint64 hashed = hash_image(image, word) | WORD_AMBIGUOUS;
			uint64 coded = word + (string_code(image.data, image.length) << shift);
			uint64 fits = -(uint64) (image.length < too_long);

			/* Lengths vary at random, so a branch would cost more than doing both. */
			words[row] = (coded & fits) | (hashed & ~fits);
		}
		release_scratch(keys);
	}
}

/* Integers are done for all rows, as that is cheaper than choosing. */
static void
hash_integers(const Key *key, Column column, int nrows, uint64 *words)
{
	const uint64 ncodes = UINT64CONST(1) << key->share;
	const int shift = key->shift;

	for (int i = 0; i < nrows; i++)
	{
		uint64 value = integer_value(column.values[i], column.length);
		uint64 code = value + ncodes / 2;

		if (column.has_nulls && column.nulls[i])
			continue;
		if (code - 1 < ncodes - 1)
			words[i] += code << shift;
		else
			words[i] = (fold(words[i] ^ SALT_2, SALT_1) + fold(value, GOLDEN)) | WORD_AMBIGUOUS;
	}
}

static void
hash_by_function(const Keys *keys, FunctionCallInfo call, Column column, Selection keyed,
				 uint64 *words)
{
	for (int i = 0; i < keyed.nrows; i++)
	{
		RowIndex row = keyed.rows[i];

		if (column.nulls[row])
			continue;
		call->args[0].value = column.values[row];
		words[row] = (fold(words[row] ^ SALT_2, SALT_1) +
					  ((uint64) DatumGetUInt32(key_invoke(keys, call)) << 1)) |
					 WORD_AMBIGUOUS;
		release_scratch(keys);
	}
}

/* Fold one key column into the words. */
static void
hash_column(const Keys *keys, const Key *key, Side side, const Batch *batch, Selection keyed,
			uint64 *words)
{
	const Column column = batch->columns[key->column[side]];
	int nrows = batch->nrows;
	int bits = key->bits;

	switch (key->kind)
	{
		case KEY_INTEGER:
			if (keys->exact)
				for (int i = 0; i < nrows; i++)
					words[i] = words[i] << (bits - 1) << 1 |
							   (integer_value(column.values[i], column.length) &
								PG_UINT64_MAX >> (64 - bits));
			else
				hash_integers(key, column, nrows, words);
			break;
		case KEY_BYTES:
			hash_images(keys, key, KEY_BYTES, column, keyed, words);
			break;
		case KEY_PADDED:
			hash_images(keys, key, KEY_PADDED, column, keyed, words);
			break;
		case KEY_FIXED:
		case KEY_NUMERIC:
			hash_images(keys, key, key->kind, column, keyed, words);
			break;
		case KEY_GENERIC:
			hash_by_function(keys, key->hash[side], column, keyed, words);
			break;
	}
}

/* Move the rows in which the column is NULL from one selection to the other. */
static void
separate_nulls(const bool *nulls, Selection *keyed, Selection *null_keyed)
{
	Selection from = *keyed;
	Selection to = *null_keyed;
	int kept = 0;

	for (int i = 0; i < from.nrows; i++)
	{
		RowIndex row = from.rows[i];
		bool isnull = nulls[row];

		from.rows[kept] = row;
		to.rows[to.nrows] = row;
		kept += !isnull;
		to.nrows += isnull;
	}
	keyed->nrows = kept;
	*null_keyed = to;
}

/* Compute the words of the selected rows, which may have NULL only in keys with nulls_match. */
void
keys_hash_rows(const Keys *keys, Side side, const Batch *batch, Selection rows, uint64 *words)
{
	const uint64 kept = keys->exact ? 0 : WORD_AMBIGUOUS;
	int nrows = batch->nrows;

	if (keys->exact && keys->nkeys == 1)
	{
		const Column column = batch->columns[keys->keys[0].column[side]];

		for (int i = 0; i < nrows; i++)
			words[i] = mix(integer_value(column.values[i], column.length), 0);
		return;
	}

	memset(words, 0, nrows * sizeof(uint64));
	for (int k = 0; k < keys->nkeys; k++)
		hash_column(keys, &keys->keys[k], side, batch, rows, words);
	for (int i = 0; i < nrows; i++)
		words[i] = mix(words[i], kept);
}

/*
 * Compute the word of each row, and separate the rows that match nothing: those
 * with a NULL in a key that lacks nulls_match.  Their word is zero.
 */
void
keys_hash(const Keys *keys, Side side, const Batch *batch, uint64 *words, Selection *keyed,
		  Selection *null_keyed)
{
	selection_of_all(keyed, batch->nrows);
	null_keyed->nrows = 0;
	for (int k = 0; k < keys->nkeys; k++)
	{
		const Column *column = &batch->columns[keys->keys[k].column[side]];

		if (column->has_nulls && !keys->keys[k].nulls_match)
			separate_nulls(column->nulls, keyed, null_keyed);
	}
	keys_hash_rows(keys, side, batch, *keyed, words);
	for (int i = 0; i < null_keyed->nrows; i++)
		words[null_keyed->rows[i]] = 0;
}

/* Fill the key columns, which must have no NULLs, from the batch's exact words. */
void
keys_restore(const Keys *keys, Side side, Batch *batch)
{
	int shift = 0;

	Assert(keys->exact);
	for (int k = keys->nkeys - 1; k >= 0; shift += keys->keys[k--].bits)
	{
		const Column column = batch->columns[keys->keys[k].column[side]];

		column_clear(&batch->columns[keys->keys[k].column[side]], batch->capacity);
		for (int i = 0; i < batch->nrows; i++)
			column.values[i] = (Datum) integer_value(exact_word_value(batch->words[i]) >> shift,
													 column.length);
	}
}
