/*
 * print.c
 *	  Writing a hint so that it parses back to itself inside an SQL comment.
 */
#include "postgres.h"

#include "lib/stringinfo.h"
#include "utils/builtins.h"

#include "hint/spelling.h"

/*
 * Text that would open or close a comment gets the E form, with a backslash
 * between the two characters.
 */
static void
append_quoted(StringInfo out, const char *text, char quote)
{
	bool escapes = strstr(text, "/*") || strstr(text, "*/");

	appendStringInfo(out, "%s%c", escapes ? "E" : "", quote);
	for (const char *c = text; *c; c++)
	{
		if (*c == quote)
			appendStringInfoChar(out, quote);
		else if (escapes && (*c == '\\' || *c == '/' || *c == '*'))
			appendStringInfoChar(out, '\\');
		appendStringInfoChar(out, *c);
	}
	appendStringInfoChar(out, quote);
}

static void
append_name(StringInfo out, const char *name)
{
	if (quote_identifier(name) == name)
		appendStringInfoString(out, name);
	else
		append_quoted(out, name, '"');
}

static void
append_value(StringInfo out, const char *value)
{
	const char *digits = value && value[0] == '-' ? value + 1 : value;

	if (value == NULL)
		appendStringInfoString(out, "NULL");
	else if (digits[0] != '\0' && digits[strspn(digits, "0123456789")] == '\0')
		appendStringInfoString(out, value);
	else
		append_quoted(out, value, '\'');
}

static void
append_list(StringInfo out, List *items, void (*append_item)(StringInfo, const char *))
{
	ListCell *cell;

	appendStringInfoChar(out, '(');
	foreach(cell, items)
	{
		appendStringInfoString(out, foreach_current_index(cell) > 0 ? ", " : "");
		append_item(out, lfirst(cell));
	}
	appendStringInfoChar(out, ')');
}

static void
append_hint(StringInfo out, const Hint *hint)
{
	ListCell *cell;

	appendStringInfo(out, "%s(", hint_keyword(hint->kind));
	if (hint->name)
		append_name(out, hint->name);
	if (hint->columns)
		append_list(out, hint->columns, append_name);
	foreach(cell, hint->values)
	{
		appendStringInfoString(out, foreach_current_index(cell) > 0 ? ", " : "(");
		append_list(out, lfirst(cell), append_value);
	}
	appendStringInfoString(out, hint->values ? "))" : ")");
}

/* The hint as a complete comment. */
char *
hint_print(const Hint *hint)
{
	StringInfoData out;

	initStringInfo(&out);
	appendStringInfoString(&out, "/*+ ");
	if (hint->query_id != 0)
		appendStringInfo(&out, "query(" INT64_FORMAT "%s", hint->query_id,
						 hint->kind == HINT_QUERY ? "" : ", ");
	if (hint->kind != HINT_QUERY)
		append_hint(&out, hint);
	appendStringInfoString(&out, hint->query_id != 0 ? ") */" : " */");
	return out.data;
}
