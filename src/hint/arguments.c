/*
 * arguments.c
 *	  Reading the names, columns and values inside a hint.  parse.c has the
 *	  grammar.
 */
#include "postgres.h"

#include "parser/scansup.h"
#include "utils/varlena.h"

#include "hint/parser.h"

bool
parse_expected(Parser *parser, const char *what)
{
	Lexer *lexer = &parser->lexer;
	const char *found = lexer_skip_space(lexer) == CHAR_END ?
							"the end of the hint" :
							describe_character(lexer->text + lexer->position);

	return parse_error(parser, hint_usage(parser->hint->kind), "expected %s but found %s", what,
					   found);
}

/* After a list's item: is there another?  A comma may be left out, and may end the list. */
bool
parse_list_goes_on(Parser *parser)
{
	int next;

	lexer_accept(&parser->lexer, ',');
	next = lexer_skip_space(&parser->lexer);
	return next != ')' && next != CHAR_END;
}

bool
parse_list_end(Parser *parser)
{
	return lexer_accept(&parser->lexer, ')') || parse_expected(parser, "\")\"");
}

static bool
parse_quoted(Parser *parser, char **result)
{
	int start = parser->lexer.position;

	*result = lexer_quoted(&parser->lexer);
	if (*result)
		return true;
	parser->lexer.position = start;
	return parse_error(parser, "Close the quote; to put one inside, double it.",
					   "unterminated quoted string");
}

/* A string holds a name as it would for regclass.  If it cannot be read so, it is the name. */
static char *
name_in_string(char *string)
{
	List *parts;

	return SplitIdentifierString(pstrdup(string), '.', &parts) && parts ? llast(parts) : string;
}

/* Qualifiers are passed over: a(a.k) and public.t mean what they seem to. */
static bool
parse_name(Parser *parser, const char *what, char **name)
{
	do
	{
		int quote;

		lexer_skip_space(&parser->lexer);
		quote = lexer_opening_quote(&parser->lexer);
		if (quote == 0 && (*name = lexer_word(&parser->lexer, false)) == NULL)
			return parse_expected(parser, what);
		if (quote != 0 && !parse_quoted(parser, name))
			return false;
		if (quote == '\'')
			*name = name_in_string(*name);
		truncate_identifier(*name, (int) strlen(*name), false);
	} while (lexer_accept(&parser->lexer, '.'));
	return true;
}

bool
parse_table_name(Parser *parser, char **name)
{
	return parse_name(parser, "a table name or alias", name);
}

static bool
parse_column(Parser *parser)
{
	Hint *hint = parser->hint;
	char *column;

	if (list_length(hint->columns) == MAX_HINT_COLUMNS)
		return parse_error(parser, "Name only some of the keys.",
						   "a hint may have at most %d columns", MAX_HINT_COLUMNS);
	if (!parse_name(parser, "a column name", &column))
		return false;
	hint->columns = lappend(hint->columns, column);
	return true;
}

static bool
parse_columns(Parser *parser)
{
	if (!lexer_accept(&parser->lexer, '('))
		return parse_column(parser);
	do
	{
		if (!parse_column(parser))
			return false;
	} while (parse_list_goes_on(parser));
	return parse_list_end(parser);
}

/* A number, a string or a word, as text; NULL for NULL. */
static bool
parse_literal(Parser *parser, const char *what, char **value)
{
	Lexer *lexer = &parser->lexer;
	int start;

	lexer_skip_space(lexer);
	start = lexer->position;
	if (lexer_opening_quote(lexer))
		return parse_quoted(parser, value);
	if ((*value = lexer_word(lexer, true)) == NULL)
		return (*value = lexer_number(lexer)) != NULL || parse_expected(parser, what);
	if (strcmp(*value, "null") == 0)
		*value = NULL;
	else if (strcmp(*value, "true") != 0 && strcmp(*value, "false") != 0)
	{
		lexer->position = start;
		return parse_error(parser, "Put the value in quotes.",
						   "%s is not a number, NULL, true, false or a string", *value);
	}
	return true;
}

static bool
parse_value(Parser *parser, List **values)
{
	char *value;

	if (++parser->nvalues > MAX_HINT_VALUES)
		return parse_error(parser, "List fewer values, or none to have them found by sampling.",
						   "a hint may have at most %d values", MAX_HINT_VALUES);
	if (!parse_literal(parser, "a value", &value))
		return false;
	*values = lappend(*values, value);
	return true;
}

/* Cut values that began at "start" into hot keys, of which there must be one if "single". */
static bool
add_hot_keys(Parser *parser, List *values, int start, bool single)
{
	Hint *hint = parser->hint;
	int width = list_length(hint->columns);
	ListCell *cell;

	Assert(width > 0);
	if (single ? list_length(values) != width : list_length(values) % width != 0)
	{
		parser->lexer.position = start;
		return parse_error(
			parser, "Give each hot key in parentheses, with one value for each column.",
			"the number of values in a hot key (%d) differs from the number of columns (%d)",
			list_length(values), width);
	}
	foreach(cell, values)
	{
		if (foreach_current_index(cell) % width == 0)
			hint->values = lappend(hint->values, NIL);
		llast(hint->values) = lappend(llast(hint->values), lfirst(cell));
	}
	return true;
}

/* Read values up to a closing parenthesis. */
static bool
parse_value_list(Parser *parser, bool single)
{
	int start = parser->lexer.position;
	List *values = NIL;

	do
	{
		if (!parse_value(parser, &values))
			return false;
	} while (parse_list_goes_on(parser));
	return parse_list_end(parser) && add_hot_keys(parser, values, start, single);
}

static bool
parse_hot_keys(Parser *parser)
{
	Lexer *lexer = &parser->lexer;
	int start = lexer->position;
	List *values = NIL;

	if (!lexer_accept(lexer, '('))
		return parse_value(parser, &values) && add_hot_keys(parser, values, start, true);
	if (lexer_skip_space(lexer) != '(')
		return parse_value_list(parser, false);
	do
	{
		if (!lexer_accept(lexer, '('))
			return parse_expected(parser, "\"(\"");
		if (!parse_value_list(parser, true))
			return false;
	} while (parse_list_goes_on(parser));
	return parse_list_end(parser);
}

/* Read from the table's name to the hint's closing parenthesis. */
bool
parse_skewjoin_arguments(Parser *parser, bool bare_columns)
{
	Lexer *lexer = &parser->lexer;

	if (!parse_table_name(parser, &parser->hint->name))
		return false;
	if (parse_list_goes_on(parser) && (bare_columns || lexer_peek(lexer) == '('))
	{
		if (!parse_columns(parser))
			return false;
		if (parse_list_goes_on(parser) && (bare_columns || lexer_peek(lexer) == '(') &&
			!parse_hot_keys(parser))
			return false;
	}
	if (parse_list_goes_on(parser) && !bare_columns && parser->hint->values == NIL)
		return parse_error(parser, "Write a hint for each: skewjoin(a), skewjoin(b).",
						   "a skewjoin hint names one table");
	return parse_list_end(parser);
}

/* The server shows identifiers as signed numbers, and some tools as unsigned ones. */
bool
parse_query_id(Parser *parser, int64 *query_id)
{
	Lexer *lexer = &parser->lexer;
	int start = lexer->position;
	char *text = lexer_opening_quote(lexer) ? lexer_quoted(lexer) : lexer_number(lexer);
	char *rest;

	if (text)
	{
		errno = 0;
		*query_id = text[0] == '-' ? strtoi64(text, &rest, 10) : (int64) strtou64(text, &rest, 10);
		if (errno == 0 && *rest == '\0' && *query_id != 0)
			return true;
	}
	lexer->position = start;
	return parse_error(parser, hint_usage(HINT_QUERY),
					   "a query identifier is a 64-bit integer other than 0");
}
