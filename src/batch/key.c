/*
 * key.c
 *	  Join keys: from key columns to sort words, and equality.
 */
#include "postgres.h"

#include "access/detoast.h"
#include "miscadmin.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "batch/key.h"
#include "batch/numeric.h"

#define SALT_1 UINT64CONST(0xC2B2AE3D27D4EB4F)
#define SALT_2 UINT64CONST(0xD6E8FEB86659FD93)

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
		if (array[k].kind != KEY_INTEGER || bits > 64)
			keys->exact = false;
	}
}

static inline void
release_scratch(const Keys *keys)
{
	if (unlikely(!keys->scratch->isReset))
		MemoryContextReset(keys->scratch);
}

/* A Datum's bits beyond its type's length depend on where it came from. */
static inline int64
integer_value(Datum value, int length)
{
	int spare = 64 - BITS_PER_BYTE * length;

	return (int64) ((uint64) value << spare) >> spare;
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
	while (kind == KEY_PADDED && image.length > 0 && image.data[image.length - 1] == ' ')
		image.length--;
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

/* A bijection whose leading bits, and trailing ones, depend on all the input. */
static inline uint64
mix(uint64 value, uint64 multiplier)
{
	value *= multiplier;
	return value ^ (value >> 32);
}

static inline uint64
fold(uint64 a, uint64 b)
{
	uint128 product = (uint128) a * b;

	return (uint64) product ^ (uint64) (product >> 64);
}

/*
 * Sixteen bytes per multiplication, where hash_bytes_extended() takes twelve
 * per round of 18 steps.
 */
static inline uint64
hash_image(KeyImage image, uint64 seed)
{
	const char *data = image.data;
	const char *end = data + image.length;
	uint64 state = (seed ^ SALT_2) + (image.length + ((uint64) image.tag << 32)) * GOLDEN;
	uint64 a = 0;
	uint64 b = 0;

	if (image.length >= 8)
	{
		for (; end - data > 16; data += 16)
			state += fold(load_uint64(data) ^ SALT_1, load_uint64(data + 8) ^ state);
		a = load_uint64(image.length >= 16 ? end - 16 : data);
		b = load_uint64(end - 8);
	}
	else if (image.length >= 4)
	{
		a = load_uint32(data);
		b = load_uint32(end - 4);
	}
	else if (image.length > 0)
		a = (uint8) data[0] | (uint8) data[image.length / 2] << 8 | (uint8) end[-1] << 16;
	return state + fold(a ^ SALT_1, b ^ state);
}

static pg_attribute_always_inline void
hash_images(const Keys *keys, KeyKind kind, Column column, Selection keyed, uint64 *words)
{
	for (int i = 0; i < keyed.nrows; i++)
	{
		RowIndex row = keyed.rows[i];

		words[row] = hash_image(key_image(keys, kind, column.values[row], column.length),
								words[row]);
		release_scratch(keys);
	}
}

/*
 * Fold one key column into the words.  Integers are done for all rows, as that
 * is cheaper than choosing.
 */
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
				for (int i = 0; i < nrows; i++)
					words[i] = fold(words[i] ^ SALT_2, SALT_1) +
							   integer_value(column.values[i], column.length);
			break;
		case KEY_BYTES:
			hash_images(keys, KEY_BYTES, column, keyed, words);
			break;
		case KEY_FIXED:
		case KEY_PADDED:
		case KEY_NUMERIC:
			hash_images(keys, key->kind, column, keyed, words);
			break;
		case KEY_GENERIC:
			for (int i = 0; i < keyed.nrows; i++)
			{
				RowIndex row = keyed.rows[i];

				key->hash[side]->args[0].value = column.values[row];
				words[row] = fold(words[row] ^ SALT_2, SALT_1) +
							 DatumGetUInt32(invoke(keys, key->hash[side]));
				release_scratch(keys);
			}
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

/*
 * Compute the word of each row, and separate the rows that have a NULL key.
 * Those match nothing, since the operators are strict; their word is zero.
 */
void
keys_hash(const Keys *keys, Side side, const Batch *batch, uint64 *words, Selection *keyed,
		  Selection *null_keyed)
{
	const Column *first = &batch->columns[keys->keys[0].column[side]];
	const uint64 multiplier = keys->multiplier;
	int nrows = batch->nrows;

	selection_of_all(keyed, nrows);
	null_keyed->nrows = 0;
	for (int k = 0; k < keys->nkeys; k++)
	{
		const Column *column = &batch->columns[keys->keys[k].column[side]];

		if (column->has_nulls)
			separate_nulls(column->nulls, keyed, null_keyed);
	}

	if (keys->exact && keys->nkeys == 1)
	{
		const Column column = *first;

		for (int i = 0; i < nrows; i++)
			words[i] = mix(integer_value(column.values[i], column.length), multiplier);
	}
	else
	{
		memset(words, 0, nrows * sizeof(uint64));
		for (int k = 0; k < keys->nkeys; k++)
			hash_column(keys, &keys->keys[k], side, batch, *keyed, words);
		for (int i = 0; i < nrows; i++)
			words[i] = mix(words[i], multiplier);
	}

	for (int i = 0; i < null_keyed->nrows; i++)
		words[null_keyed->rows[i]] = 0;
}

/* Compare the keys of a streamed row and a held one, neither of them NULL. */
bool
keys_equal(const Keys *keys, const Batch *streamed, int row, const RowLayout *held_layout,
		   const char *held)
{
	bool equal = true;

	for (const Key *key = keys->keys; equal && key < keys->keys + keys->nkeys; key++)
	{
		const Column *column = &streamed->columns[key->column[STREAMED]];
		const Field *field = held_layout->field_of_column[key->column[HELD]];
		Datum streamed_value = column->values[row];
		Datum held_value = row_value(field, held);

		if (key->kind == KEY_INTEGER)
			equal = integer_value(streamed_value, column->length) ==
					integer_value(held_value, field->length);
		else if (key->kind == KEY_GENERIC)
		{
			key->equal->args[key->left != STREAMED].value = streamed_value;
			key->equal->args[key->left != HELD].value = held_value;
			equal = DatumGetBool(invoke(keys, key->equal));
		}
		else
		{
			KeyImage a = key_image(keys, key->kind, streamed_value, column->length);
			KeyImage b = key_image(keys, key->kind, held_value, field->length);

			equal = a.length == b.length && a.tag == b.tag && bytes_equal(a.data, b.data, a.length);
		}
	}
	release_scratch(keys);
	return equal;
}
