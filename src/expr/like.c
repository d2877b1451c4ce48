/*
 * like.c
 *	  The kernel for LIKE with a constant pattern that has no "_".
 *
 * Such a pattern is some literals with "%" between them.  The first must start
 * the string and the last must end it; each of the others is taken where it first
 * occurs, which leaves the most room for the rest.  Bytes can be searched for
 * characters only if no character is part of another, as in UTF-8.
 */
#include "postgres.h"

#include "mb/pg_wchar.h"

#include "expr/image.h"

/* Longer strings go to the server, which checks for interrupts. */
#define MAX_STRING_BYTES ((Size) 16 * 1024)

/* The variants, which must not be taken for equality by an IN list. */
#define LIKE_MATCHES 8
#define LIKE_DIFFERS 16

typedef struct Pattern
{
	int nliterals; /* one more than there are "%" */
	KeyImage literals[FLEXIBLE_ARRAY_MEMBER];
} Pattern;

/* Returns NULL if it has a "_", or ends in an escape character. */
static Pattern *
parse_pattern(KeyImage source)
{
	char *unescaped = palloc(source.length);
	int nwildcards = 0;
	Pattern *pattern;
	KeyImage *literal;

	for (Size i = 0; i < source.length; i++)
		nwildcards += source.data[i] == '%';
	pattern = palloc(offsetof(Pattern, literals) + (nwildcards + 1) * sizeof(KeyImage));
	literal = pattern->literals;
	*literal = (KeyImage){.data = unescaped};
	for (Size i = 0; i < source.length; i++)
	{
		if (source.data[i] == '%')
			*++literal = (KeyImage){.data = unescaped};
		else if (source.data[i] == '_' || (source.data[i] == '\\' && ++i == source.length))
			return NULL;
		else
		{
			*unescaped++ = source.data[i];
			literal->length++;
		}
	}
	pattern->nliterals = (int) (literal - pattern->literals) + 1;
	return pattern;
}

static bool
prepare_like(ExprCall *call)
{
	const Step *pattern = call->step->args[1];
	KeyImage source;

	if (!step_is_constant(pattern) || step_is_null(pattern, 0) ||
		!read_varlena(step_value(pattern, 0), &source) || source.length > MAX_STRING_BYTES ||
		!collation_compares_bytes(call->collation) ||
		(GetDatabaseEncoding() != PG_UTF8 && pg_database_encoding_max_length() > 1))
		return false;
	call->prepared = parse_pattern(source);
	return call->prepared != NULL;
}

static pg_attribute_always_inline bool
has_at(const char *position, KeyImage literal)
{
	return literal.length == 0 || images_equal((KeyImage){position, literal.length, 0}, literal);
}

static pg_attribute_always_inline bool
matches(const Pattern *pattern, KeyImage string)
{
	const KeyImage *first = &pattern->literals[0];
	const KeyImage *last = &pattern->literals[pattern->nliterals - 1];
	const char *position;
	const char *end;

	if (first == last)
		return images_equal(string, *first);
	if (string.length < first->length + last->length)
		return false;
	position = string.data + first->length;
	end = string.data + string.length - last->length;
	if (!has_at(string.data, *first) || !has_at(end, *last))
		return false;
	for (const KeyImage *literal = first + 1; literal < last; literal++)
	{
		position = memmem(position, end - position, literal->data, literal->length);
		if (position == NULL)
			return false;
		position += literal->length;
	}
	return true;
}

static pg_attribute_always_inline bool
like_row(const Kernel *kernel, const void *prepared, Datum a, Datum b, Datum *result)
{
	KeyImage string;

	if (!read_varlena(a, &string) || string.length > MAX_STRING_BYTES)
		return false;
	*result = matches(prepared, string) == (kernel->variant == LIKE_MATCHES);
	return true;
}

TEST_METHODS(like, prepare_like, like_row);

/* To LIKE, the padding of a char(n) is part of the string. */
const Kernel like_kernels[] = {
	{F_TEXTLIKE, &like, LIKE_MATCHES, VALUE_TEXT, VALUE_TEXT, VALUE_NONE},
	{F_TEXTNLIKE, &like, LIKE_DIFFERS, VALUE_TEXT, VALUE_TEXT, VALUE_NONE},
	{F_BPCHARLIKE, &like, LIKE_MATCHES, VALUE_TEXT, VALUE_TEXT, VALUE_NONE},
	{F_BPCHARNLIKE, &like, LIKE_DIFFERS, VALUE_TEXT, VALUE_TEXT, VALUE_NONE},
	{0},
};
