/*
 * key.c
 *	  Keys of joins and groups: from key columns to sort words, and equality.
 */
#include "postgres.h"

#include "access/detoast.h"
#include "miscadmin.h"
#include "port/pg_bitutils.h"
#include "port/pg_bswap.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "batch/key.h"
#include "batch/numeric.h"

#define SALT_1 UINT64CONST(0xC2B2AE3D27D4EB4F)
#define SALT_2 UINT64CONST(0xD6E8FEB86659FD93)
#define SPACES UINT64CONST(0x2020202020202020)

/* All of a word but WORD_AMBIGUOUS. */
#define SHARED_BITS 63

#define LENGTH_SAMPLE_ROWS 24

#ifdef WORDS_BIGENDIAN
#define little_endian_32(x) pg_bswap32(x)
#define little_endian_64(x) pg_bswap64(x)
#else
#define little_endian_32(x) (x)
#define little_endian_64(x) (x)
#endif

/* Recognize the equality functions that need no function call. */
static KeyKind
classify(Oid function, Oid collation)
{
	switch (function)
	{
		case F_INT2EQ:
		case F_INT24EQ:
		case F_INT28EQ:
		case F_INT42EQ:
		case F_INT4EQ:
		case F_INT48EQ:
		case F_INT82EQ:
		case F_INT84EQ:
		case F_INT8EQ:
		case F_BOOLEQ:
		case F_CHAREQ:
		case F_OIDEQ:
		case F_ENUM_EQ:
		case F_DATE_EQ:
		case F_TIME_EQ:
		case F_TIMESTAMP_EQ:
		case F_TIMESTAMPTZ_EQ:
			return KEY_INTEGER;
		case F_UUID_EQ:
			return KEY_FIXED;
		case F_NUMERIC_EQ:
			return KEY_NUMERIC;
		case F_BYTEAEQ:
			return KEY_BYTES;
		case F_TEXTEQ:
		case F_BPCHAREQ:
			/* With no collation, the function is left to raise its error. */
			if (!OidIsValid(collation) || !get_collation_isdeterministic(collation))
				return KEY_GENERIC;
			return function == F_TEXTEQ ? KEY_BYTES : KEY_PADDED;
		default:
			return KEY_GENERIC;
	}
}

static FunctionCallInfo
prepare_call(Oid function, int nargs, Oid collation)
{
	FmgrInfo *info = palloc(sizeof(FmgrInfo));
	FunctionCallInfo call = palloc0(SizeForFunctionCallInfo(nargs));

	fmgr_info(function, info);
	InitFunctionCallInfoData(*call, info, nargs, collation, NULL, NULL);
	return call;
}

static void
key_init(Key *key)
{
	Oid function = get_opcode(key->opno);
	Oid left;
	Oid right;

	key->kind = classify(function, key->collation);
	if (key->kind == KEY_INTEGER)
	{
		op_input_types(key->opno, &left, &right);
		key->bits = BITS_PER_BYTE * Max(get_typlen(left), get_typlen(right));
	}
	else if (key->kind == KEY_GENERIC)
	{
		if (!get_op_hash_functions(key->opno, &left, &right))
			elog(ERROR, "could not find hash function for hash operator %u", key->opno);
		key->hash[key->left] = prepare_call(left, 1, key->collation);
		key->hash[!key->left] = prepare_call(right, 1, key->collation);
		key->equal = prepare_call(function, 2, key->collation);
		fmgr_info_set_expr(key->call, key->equal->flinfo);
	}
}

/* The bits that all the key's values would take, or as many as a word can spare. */
static int
share_wanted(const Key *key)
{
	if (key->kind == KEY_INTEGER)
		return key->bits + 1;
	return key->kind == KEY_BYTES || key->kind == KEY_PADDED ? SHARED_BITS : 0;
}

/* Narrow keys get what they want, and the others equal parts of the rest. */
static void
share_out_bits(Key *keys, int nkeys)
{
	int fair = SHARED_BITS / Max(nkeys, 1);
	int rest = SHARED_BITS;
	int nwide = nkeys;
	int shift = 1;

	for (int k = 0; k < nkeys; k++)
		if (share_wanted(&keys[k]) <= fair)
		{
			rest -= share_wanted(&keys[k]);
			nwide--;
		}
	for (int k = nkeys - 1; k >= 0; k--)
	{
		int wanted = share_wanted(&keys[k]);

		keys[k].share = wanted <= fair ? wanted : rest / nwide;
		keys[k].shift = keys[k].share > 0 ? shift : 0;
		shift += keys[k].share;
	}
}

void
keys_init(Keys *keys, Key *array, int nkeys, MemoryContext scratch)
{
	int bits = 0;

	*keys = (Keys){.nkeys = nkeys,
				   .keys = array,
				   .exact = true,
				   .multiplier = GOLDEN,
				   .scratch = scratch};
	for (int k = 0; k < nkeys; k++)
	{
		if (OidIsValid(array[k].opno))
			key_init(&array[k]);
		bits += array[k].bits;
		if (array[k].kind != KEY_INTEGER || array[k].nulls_match || bits > 64)
			keys->exact = false;
	}
	share_out_bits(array, nkeys);
}

static inline void
release_scratch(const Keys *keys)
{
	if (unlikely(!keys->scratch->isReset))
		MemoryContextReset(keys->scratch);
}

static pg_noinline struct varlena *
detoast(const Keys *keys, struct varlena *value)
{
	MemoryContext caller = MemoryContextSwitchTo(keys->scratch);

	CHECK_FOR_INTERRUPTS();
	value = detoast_attr(value);
	MemoryContextSwitchTo(caller);
	return value;
}

/* The length without trailing spaces, of which a char(n) often has many. */
static inline Size
unpadded_length(const char *data, Size length)
{
	for (; length >= 8; length -= 8)
	{
		uint64 other = little_endian_64(load_uint64(data + length - 8)) ^ SPACES;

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
			varlena = detoast(keys, varlena);
		image = (KeyImage){VARDATA(varlena), VARSIZE(varlena) - VARHDRSZ, 0};
	}
	if (kind == KEY_PADDED)
		image.length = unpadded_length(image.data, image.length);
	return kind == KEY_NUMERIC ? numeric_image(image) : image;
}

static Datum
invoke(const Keys *keys, FunctionCallInfo call)
{
	MemoryContext caller = MemoryContextSwitchTo(keys->scratch);
	Datum result;

	CHECK_FOR_INTERRUPTS();
	call->isnull = false;
	result = FunctionCallInvoke(call);
	MemoryContextSwitchTo(caller);
	return call->isnull ? (Datum) 0 : result;
}

/* A bijection whose leading and trailing bits depend on all the input.  It may keep the last. */
static inline uint64
mix(uint64 value, uint64 multiplier, uint64 kept)
{
	value *= multiplier;
	return value ^ ((value >> 32) & ~kept);
}

static inline uint64
fold(uint64 a, uint64 b)
{
	uint128 product = (uint128) a * b;

	return (uint64) product ^ (uint64) (product >> 64);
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

/* In the loops below, a NULL leaves the word as it is.  No value that fits has the code zero. */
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
					  ((uint64) DatumGetUInt32(invoke(keys, call)) << 1)) |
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
	const uint64 multiplier = keys->multiplier;
	const uint64 kept = keys->exact ? 0 : WORD_AMBIGUOUS;
	int nrows = batch->nrows;

	if (keys->exact && keys->nkeys == 1)
	{
		const Column column = batch->columns[keys->keys[0].column[side]];

		for (int i = 0; i < nrows; i++)
			words[i] = mix(integer_value(column.values[i], column.length), multiplier, 0);
		return;
	}

	memset(words, 0, nrows * sizeof(uint64));
	for (int k = 0; k < keys->nkeys; k++)
		hash_column(keys, &keys->keys[k], side, batch, rows, words);
	for (int i = 0; i < nrows; i++)
		words[i] = mix(words[i], multiplier, kept);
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

	Assert(keys->exact && keys->multiplier == GOLDEN);
	for (int k = keys->nkeys - 1; k >= 0; shift += keys->keys[k--].bits)
	{
		const Column column = batch->columns[keys->keys[k].column[side]];

		column_clear(&batch->columns[keys->keys[k].column[side]], batch->capacity);
		for (int i = 0; i < batch->nrows; i++)
			column.values[i] = (Datum) integer_value(exact_word_value(batch->words[i]) >> shift,
													 column.length);
	}
}

static inline bool
images_equal(KeyImage a, KeyImage b)
{
	return a.length == b.length && a.tag == b.tag && bytes_equal(a.data, b.data, a.length);
}

/* Compare one key of a streamed row and a held one. */
static bool
key_equal(const Keys *keys, const Key *key, const Column *column, int row, const Field *field,
		  const char *held)
{
	KeyKind kind = key->kind;
	Datum value = column->values[row];
	bool equal;

	if (unlikely(column->nulls[row] | row_is_null(field, held)))
		return column->nulls[row] && row_is_null(field, held);
	if (kind == KEY_INTEGER)
		return integer_value(value, column->length) ==
			   integer_value(row_value(field, held), field->length);

	if (kind == KEY_GENERIC)
	{
		key->equal->args[key->left != STREAMED].value = value;
		key->equal->args[key->left != HELD].value = row_value(field, held);
		equal = DatumGetBool(invoke(keys, key->equal));
	}
	else
		equal = images_equal(key_image(keys, kind, value, column->length),
							 key_image(keys, kind, row_value(field, held), field->length));
	release_scratch(keys);
	return equal;
}

/* A quick test that proves most pairs equal: are they stored alike, in the usual way? */
static pg_attribute_always_inline bool
plainly_equal(KeyKind kind, const Column *column, int row, const Field *field, const char *held)
{
	const char *a = DatumGetPointer(column->values[row]);
	const char *b;
	uint64 heads[2];
	uint64 tails[2];
	Size size;

	if (kind == KEY_GENERIC || unlikely(column->nulls[row] | row_is_null(field, held)))
		return false;
	if (kind == KEY_INTEGER)
		return integer_value(column->values[row], column->length) ==
			   integer_value(load_datum(held + field->offset, field->length), field->length);
	if (kind == KEY_FIXED)
		return bytes_equal(a, held + field->offset, field->length);

	b = held + row_value_start(field, held);
	if (unlikely(!VARATT_IS_SHORT(a) || VARATT_IS_EXTERNAL(a) || *a != *b))
		return false;
	size = VARSIZE_SHORT(a);
	if (size < 4 || size > 16)
		return bytes_equal(a, b, size);
	cover_short(a, size, &heads[0], &tails[0]);
	cover_short(b, size, &heads[1], &tails[1]);
	return ((heads[0] ^ heads[1]) | (tails[0] ^ tails[1])) == 0;
}

/* Compare the keys of a streamed row and a held one that have the same word. */
bool
keys_equal(const Keys *keys, const Batch *streamed, int row, const RowLayout *held_layout,
		   const char *held)
{
	if (keys_word_decides(keys, row_word(held)))
		return true;
	for (const Key *key = keys->keys; key < keys->keys + keys->nkeys; key++)
	{
		const Column *column = &streamed->columns[key->column[STREAMED]];
		const Field *field = held_layout->field_of_column[key->column[HELD]];

		if (!plainly_equal(key->kind, column, row, field, held) &&
			!key_equal(keys, key, column, row, field, held))
			return false;
	}
	return true;
}

static pg_attribute_always_inline bool
compare_column(const Keys *keys, const Key *key, KeyKind kind, const Column *column,
			   const RowIndex *rows, const Field *field, char *const *held, Selection pairs,
			   bool *equal)
{
	/* Copies that no call can change stay in registers. */
	const Column own_column = *column;
	const Field own_field = *field;
	bool all_equal = true;

	for (int i = 0; i < pairs.nrows; i++)
	{
		int pair = pairs.rows[i];

		if (unlikely(!plainly_equal(kind, &own_column, rows[pair], &own_field, held[pair])) &&
			!key_equal(keys, key, column, rows[pair], field, held[pair]))
			all_equal = equal[pair] = false;
	}
	return all_equal;
}

/*
 * The same for up to MAX_BATCH_ROWS pairs (rows[i], held[i]), a column at a time.
 * Sets equal[i], and returns whether all are, which is by far the usual case.
 */
bool
keys_compare_pairs(const Keys *keys, const Batch *streamed, const RowIndex *rows,
				   const RowLayout *held_layout, char *const *held, int npairs, bool *equal)
{
	RowIndex ambiguous[MAX_BATCH_ROWS];
	Selection pairs = {0, ambiguous};
	bool all_equal = true;

	Assert(npairs <= MAX_BATCH_ROWS);
	memset(equal, true, npairs);
	for (int i = 0; !keys->exact && i < npairs; i++)
	{
		ambiguous[pairs.nrows] = i;
		pairs.nrows += (int) (row_word(held[i]) & WORD_AMBIGUOUS);
	}

	for (const Key *key = keys->keys; pairs.nrows > 0 && key < keys->keys + keys->nkeys; key++)
	{
		const Column *column = &streamed->columns[key->column[STREAMED]];
		const Field *field = held_layout->field_of_column[key->column[HELD]];

		if (key->kind == KEY_INTEGER)
			all_equal &= compare_column(keys, key, KEY_INTEGER, column, rows, field, held, pairs,
										equal);
		else if (key->kind != KEY_FIXED && key->kind != KEY_GENERIC)
			all_equal &= compare_column(keys, key, KEY_BYTES, column, rows, field, held, pairs,
										equal);
		else
			all_equal &= compare_column(keys, key, key->kind, column, rows, field, held, pairs,
										equal);
	}
	return all_equal;
}
