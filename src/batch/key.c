/*
 * key.c
 *	  Setting up keys, and comparing them.  key_hash.c makes their words.
 */
#include "postgres.h"

#include "access/detoast.h"
#include "miscadmin.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "batch/key_image.h"

/* All of a word but WORD_AMBIGUOUS. */
#define SHARED_BITS 63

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

	*keys = (Keys){.nkeys = nkeys, .keys = array, .exact = true, .scratch = scratch};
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

struct varlena *
key_detoast(const Keys *keys, struct varlena *value)
{
	MemoryContext caller = MemoryContextSwitchTo(keys->scratch);

	CHECK_FOR_INTERRUPTS();
	value = detoast_attr(value);
	MemoryContextSwitchTo(caller);
	return value;
}

Datum
key_invoke(const Keys *keys, FunctionCallInfo call)
{
	MemoryContext caller = MemoryContextSwitchTo(keys->scratch);
	Datum result;

	CHECK_FOR_INTERRUPTS();
	call->isnull = false;
	result = FunctionCallInvoke(call);
	MemoryContextSwitchTo(caller);
	return call->isnull ? (Datum) 0 : result;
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
		equal = DatumGetBool(key_invoke(keys, key->equal));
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
