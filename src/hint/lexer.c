/*
 * lexer.c
 *	  The tokens of a hint comment.
 *
 * Hints get pasted from web pages and typed with input methods, so in a UTF8
 * database the look-alikes of ASCII spaces and punctuation stand for them,
 * except inside quotes.
 */
#include "postgres.h"

#include "lib/stringinfo.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "parser/scansup.h"

#include "hint/lexer.h"

#define FULL_WIDTH_OFFSET 0xFEE0

static int
character_length(const Lexer *lexer)
{
	int length = pg_encoding_mblen(GetDatabaseEncoding(), lexer->text + lexer->position);

	return Min(length, lexer->end - lexer->position);
}

static int
look_alike(pg_wchar code)
{
	if (code == 0x85 || code == 0xA0 || (code >= 0x2000 && code <= 0x200F) || code == 0x2028 ||
		code == 0x2029 || code == 0x202F || code == 0x205F || code == 0x2060 || code == 0x3000 ||
		code == 0xFEFF)
		return ' ';
	if (code == 0x2018 || code == 0x2019)
		return '\'';
	if (code == 0x201C || code == 0x201D)
		return '"';
	if (code == 0x2013 || code == 0x2212)
		return '-';
	if (code == 0x3001)
		return ',';
	if (code > FULL_WIDTH_OFFSET + ' ' && code < FULL_WIDTH_OFFSET + 0x7F &&
		strchr("(),.;'\"`+-", (int) code - FULL_WIDTH_OFFSET))
		return (int) code - FULL_WIDTH_OFFSET;
	return CHAR_LETTER;
}

int
lexer_peek(const Lexer *lexer)
{
	const unsigned char *character = (const unsigned char *) lexer->text + lexer->position;

	if (lexer->position >= lexer->end)
		return CHAR_END;
	if (!IS_HIGHBIT_SET(*character))
		return *character;
	if (GetDatabaseEncoding() != PG_UTF8 || pg_utf_mblen(character) > lexer->end - lexer->position)
		return CHAR_LETTER;
	return look_alike(utf8_to_unicode(character));
}

void
lexer_advance(Lexer *lexer)
{
	CHECK_FOR_INTERRUPTS();
	lexer->position += IS_HIGHBIT_SET(lexer->text[lexer->position]) ? character_length(lexer) : 1;
}

/* The position after the SQL comment that starts at "position", or the same if none does. */
int
skip_sql_comment(const char *text, int position, int end)
{
	int depth = 0;

	if (position + 1 < end && text[position] == '-' && text[position + 1] == '-')
	{
		while (position < end && text[position] != '\n' && text[position] != '\r')
		{
			CHECK_FOR_INTERRUPTS();
			position++;
		}
		return position;
	}
	while (position + 1 < end)
	{
		int step = text[position] == '/' && text[position + 1] == '*' ? 1 : 0;

		CHECK_FOR_INTERRUPTS();
		if (depth > 0 && text[position] == '*' && text[position + 1] == '/')
			step = -1;
		depth += step;
		position += step != 0 ? 2 : depth > 0;
		if (depth == 0)
			return position;
	}
	return depth > 0 ? end : position;
}

/* Pass white space and comments, and return what follows. */
int
lexer_skip_space(Lexer *lexer)
{
	for (;;)
	{
		int c = lexer_peek(lexer);
		int after_comment = skip_sql_comment(lexer->text, lexer->position, lexer->end);

		if (after_comment > lexer->position)
			lexer->position = after_comment;
		else if (c != CHAR_END && (c == '\v' || scanner_isspace((char) c)))
			lexer_advance(lexer);
		else
			return c;
	}
}

bool
lexer_accept(Lexer *lexer, char c)
{
	if (lexer_skip_space(lexer) != c)
		return false;
	lexer_advance(lexer);
	return true;
}

static bool
is_digit(int c)
{
	return c >= '0' && c <= '9';
}

static bool
is_letter(int c, bool ascii_only)
{
	return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' ||
		   (c == CHAR_LETTER && !ascii_only);
}

/* Read an unquoted word, folded as SQL folds names; NULL if none starts here. */
char *
lexer_word(Lexer *lexer, bool ascii_only)
{
	int start = lexer->position;
	int c;

	if (!is_letter(lexer_peek(lexer), ascii_only))
		return NULL;
	while (c = lexer_peek(lexer), is_letter(c, ascii_only) || is_digit(c) || c == '$')
		lexer_advance(lexer);
	return downcase_truncate_identifier(lexer->text + start, lexer->position - start, false);
}

/* Read what starts like a number.  The key's type will judge the rest. */
char *
lexer_number(Lexer *lexer)
{
	bool negative = lexer_accept(lexer, '-');
	int start;
	int c;

	if (!negative)
		lexer_accept(lexer, '+');
	c = lexer_skip_space(lexer);
	if (!is_digit(c) && c != '.')
		return NULL;
	for (start = lexer->position;
		 is_digit(c) || is_letter(c, true) || c == '.' || c == '+' || c == '-';
		 c = lexer_peek(lexer))
		lexer_advance(lexer);
	return psprintf("%s%s", negative ? "-" : "",
					pnstrdup(lexer->text + start, lexer->position - start));
}

/* The kind of quote that opens here, perhaps after an E, or 0. */
int
lexer_opening_quote(const Lexer *lexer)
{
	Lexer ahead = *lexer;
	int c = lexer_peek(&ahead);

	if (c == 'E' || c == 'e')
	{
		lexer_advance(&ahead);
		c = lexer_peek(&ahead);
	}
	return c == '\'' || c == '"' || c == '`' ? c : 0;
}

/*
 * Read a quoted string or name; NULL if it does not end.  A doubled quote is one
 * quote.  After an E, a backslash makes the next character stand for itself.
 */
char *
lexer_quoted(Lexer *lexer)
{
	int quote = lexer_opening_quote(lexer);
	bool escapes = lexer_peek(lexer) != quote;
	bool typographic;
	StringInfoData value = {palloc(16), 0, 16, 0};

	resetStringInfo(&value);
	if (escapes)
		lexer_advance(lexer);
	typographic = lexer->text[lexer->position] != quote;
	lexer_advance(lexer);

	while (lexer->position < lexer->end)
	{
		if (lexer->text[lexer->position] == quote || (typographic && lexer_peek(lexer) == quote))
		{
			lexer_advance(lexer);
			if (lexer->position == lexer->end || lexer->text[lexer->position] != quote)
				return value.data;
		}
		else if (escapes && lexer->text[lexer->position] == '\\' &&
				 lexer->position + 1 < lexer->end)
			lexer_advance(lexer);
		appendBinaryStringInfo(&value, lexer->text + lexer->position, character_length(lexer));
		lexer_advance(lexer);
	}
	return NULL;
}

/* Name a character for a message, with its code if it may be hard to see. */
char *
describe_character(const char *character)
{
	const unsigned char *bytes = (const unsigned char *) character;
	int length = pg_encoding_mblen_bounded(GetDatabaseEncoding(), character);
	StringInfoData name;

	initStringInfo(&name);
	appendStringInfo(&name, "\"%s\"", pnstrdup(character, length));
	if (*bytes >= ' ' && *bytes < 0x7F)
		return name.data;
	if (GetDatabaseEncoding() == PG_UTF8 && length == pg_utf_mblen(bytes))
		return psprintf("%s (U+%04X)", name.data, utf8_to_unicode(bytes));
	appendStringInfoString(&name, " (0x");
	for (int i = 0; i < length; i++)
		appendStringInfo(&name, "%02X", bytes[i]);
	appendStringInfoChar(&name, ')');
	return name.data;
}

/*
 * Quote a name that was not found.  Outside UTF8, pasted punctuation ends up in
 * names, so point at any.
 */
char *
describe_name(const char *name)
{
	const char *c = name;

	while (*c != '\0' && !IS_HIGHBIT_SET(*c))
		c++;
	if (*c == '\0')
		return psprintf("\"%s\"", name);
	return psprintf("\"%s\", with the character %s,", name, describe_character(c));
}
