/*
 * strings.c
 *	  Kernels for text, varchar, char(n) and uuid.
 *
 * Under a deterministic collation, strings are equal when their bytes are.  Their
 * order is the collation's business, so it has no kernel.  Characters are counted
 * here only where each is a byte: in a single-byte encoding, or in ASCII text.
 */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "utils/builtins.h"

#include "expr/image.h"

/* The variants of length. */
#define COUNT_BYTES 0
#define COUNT_CHARACTERS 1

static bool
prepare_equality(ExprCall *call)
{
	return collation_compares_bytes(call->collation);
}

/* Most comparisons are with a constant, whose image is then read only once. */
static pg_attribute_always_inline void
keep_equal(ExprCall *call, Selection *rows, ValueType type)
{
	const ExprOperand a = step_operand(call->step->args[0]);
	const ExprOperand b = step_operand(call->step->args[1]);
	const bool wants_equal = call->kernel->variant == WHEN_EQUAL;
	KeyImage left;
	KeyImage right;

	if (b.mask == 0 && read_image(type, b.values[0], &right))
		SELECTION_KEEP(rows, row,
					   read_image(type, operand_value(a, row), &left) ?
						   images_equal(left, right) == wants_equal :
						   call_is_true(call, row));
	else
		SELECTION_KEEP(rows, row,
					   read_image(type, operand_value(a, row), &left) &&
							   read_image(type, operand_value(b, row), &right) ?
						   images_equal(left, right) == wants_equal :
						   call_is_true(call, row));
}

static void
test_equality(ExprCall *call, Selection *rows)
{
	if (call->kernel->left == VALUE_TEXT)
		keep_equal(call, rows, VALUE_TEXT);
	else
		keep_equal(call, rows, VALUE_BPCHAR);
}

static const KernelMethods equality = {.prepare = prepare_equality, .test = test_equality};

static pg_attribute_always_inline bool
compare_uuid_row(const Kernel *kernel, const void *prepared, Datum a, Datum b, Datum *result)
{
	int order = memcmp(DatumGetPointer(a), DatumGetPointer(b), UUID_LEN);

	*result = COMPARISON_HOLDS(kernel->variant, order, 0);
	return true;
}

static inline bool
characters_are_bytes(const char *data, Size length)
{
	char all = 0;

	for (Size i = 0; i < length; i++)
		all = (char) (all | data[i]);
	return !IS_HIGHBIT_SET(all) || pg_database_encoding_max_length() == 1;
}

static pg_attribute_always_inline bool
length_row(const Kernel *kernel, const void *prepared, Datum a, Datum b, Datum *result)
{
	KeyImage string;

	if (!read_image(kernel->left, a, &string))
		return false;
	*result = Int32GetDatum((int32) string.length);
	return kernel->variant == COUNT_BYTES || characters_are_bytes(string.data, string.length);
}

/* Allocates in the current context. */
static inline bool
slice(Datum value, int64 skipped, int64 count, Datum *result)
{
	KeyImage string;
	int64 end;

	if (skipped < 0 || count < 0 || !read_varlena(value, &string))
		return false;
	end = Min(skipped + count, (int64) string.length);
	skipped = Min(skipped, end);
	if (!characters_are_bytes(string.data, end))
		return false;
	*result = PointerGetDatum(
		cstring_to_text_with_len(string.data + skipped, (int) (end - skipped)));
	return true;
}

/* The count is one argument too many for a RowKernel, so it must be the same in all rows. */
static bool
prepare_substring(ExprCall *call)
{
	call->prepared = call->step->nargs > 2 ? call->step->args[2] : NULL;
	return call->prepared == NULL || step_is_uniform(call->prepared);
}

static pg_attribute_always_inline bool
substring_row(const Kernel *kernel, const void *prepared, Datum a, Datum b, Datum *result)
{
	int32 count = prepared ? DatumGetInt32(step_value(prepared, 0)) : PG_INT32_MAX;

	return slice(a, (int64) DatumGetInt32(b) - 1, count, result);
}

static pg_attribute_always_inline bool
left_row(const Kernel *kernel, const void *prepared, Datum a, Datum b, Datum *result)
{
	return slice(a, 0, DatumGetInt32(b), result);
}

/* The cast of char(n) to text. */
static pg_attribute_always_inline bool
trim_row(const Kernel *kernel, const void *prepared, Datum a, Datum b, Datum *result)
{
	KeyImage string;

	if (!read_image(VALUE_BPCHAR, a, &string))
		return false;
	*result = PointerGetDatum(cstring_to_text_with_len(string.data, (int) string.length));
	return true;
}

TEST_METHODS(uuid_comparison, NULL, compare_uuid_row);
COMPUTE_METHODS(length, NULL, length_row);
ALLOCATING_METHODS(substring, prepare_substring, substring_row);
ALLOCATING_METHODS(left_part, NULL, left_row);
ALLOCATING_METHODS(trim, NULL, trim_row);

const Kernel text_kernels[] = {
	EQUALITY_KERNELS(F_TEXT, , &equality, VALUE_TEXT, VALUE_TEXT),
	EQUALITY_KERNELS(F_BPCHAR, , &equality, VALUE_BPCHAR, VALUE_BPCHAR),
	COMPARISON_KERNELS(F_UUID_, , &uuid_comparison, VALUE_UUID, VALUE_UUID),

	{F_LENGTH_TEXT, &length, COUNT_CHARACTERS, VALUE_TEXT, VALUE_NONE, VALUE_INT4},
	{F_LENGTH_BPCHAR, &length, COUNT_CHARACTERS, VALUE_BPCHAR, VALUE_NONE, VALUE_INT4},
	{F_CHAR_LENGTH_TEXT, &length, COUNT_CHARACTERS, VALUE_TEXT, VALUE_NONE, VALUE_INT4},
	{F_CHAR_LENGTH_BPCHAR, &length, COUNT_CHARACTERS, VALUE_BPCHAR, VALUE_NONE, VALUE_INT4},
	{F_OCTET_LENGTH_TEXT, &length, COUNT_BYTES, VALUE_TEXT, VALUE_NONE, VALUE_INT4},
	{F_OCTET_LENGTH_BPCHAR, &length, COUNT_BYTES, VALUE_TEXT, VALUE_NONE, VALUE_INT4},
	{F_OCTET_LENGTH_BYTEA, &length, COUNT_BYTES, VALUE_TEXT, VALUE_NONE, VALUE_INT4},
	{F_LENGTH_BYTEA, &length, COUNT_BYTES, VALUE_TEXT, VALUE_NONE, VALUE_INT4},

	{F_SUBSTRING_TEXT_INT4_INT4, &substring, 0, VALUE_TEXT, VALUE_INT4, VALUE_TEXT},
	{F_SUBSTRING_TEXT_INT4, &substring, 0, VALUE_TEXT, VALUE_INT4, VALUE_TEXT},
	{F_SUBSTR_TEXT_INT4_INT4, &substring, 0, VALUE_TEXT, VALUE_INT4, VALUE_TEXT},
	{F_SUBSTR_TEXT_INT4, &substring, 0, VALUE_TEXT, VALUE_INT4, VALUE_TEXT},
	{F_LEFT, &left_part, 0, VALUE_TEXT, VALUE_INT4, VALUE_TEXT},
	{F_TEXT_BPCHAR, &trim, 0, VALUE_BPCHAR, VALUE_NONE, VALUE_TEXT},
	{0},
};
