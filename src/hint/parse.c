/*
 * parse.c
 *	  The grammar of hints.
 *
 *	  hint	  = "skewjoin" "(" name [ columns [ values ] ] ")"
 *			  | "mapjoin" "(" name, ... ")"
 *			  | "no_skewjoin" "(" [ name, ... ] ")"
 *			  | "query" "(" identifier [ , hint, ... ] ")"
 *	  columns = "(" name, ... ")"
 *	  values  = "(" "(" value, ... ")", ... ")"  |  "(" value, ... ")"
 *
 * Every comma is optional.  spelling.c has the other words for each hint, and
 * anything else in the comment is taken for another product's hint.  Nothing
 * here raises an error, and only query() nests, once: a malformed hint is
 * returned with its problem, and the caller decides how serious that is.
 */
#include "postgres.h"

#include "hint/parser.h"

static bool parse_hint(Parser *parser, const Spelling *spelling, const char *word, int location);

static bool
has_room(const Parser *parser)
{
	return list_length(parser->hints) <= MAX_HINTS;
}

static void
begin_hint(Parser *parser, HintKind kind, int location)
{
	parser->hint = palloc(sizeof(Hint));
	*parser->hint = (Hint){.kind = kind,
						   .query_id = parser->query_id,
						   .location = location,
						   .from_setting = parser->from_setting};
	parser->hints = lappend(parser->hints, parser->hint);
	parser->nvalues = 0;
}

/*
 * Pass a parenthesized list, if one follows, and return the depth at which that
 * ended: 0 unless the list is left open or nests too deeply.  Quotes hide
 * parentheses, unless they are left open.
 */
static int
skip_list(Lexer *lexer)
{
	int depth = 0;

	if (lexer_skip_space(lexer) != '(')
		return 0;
	do
	{
		int c = lexer_skip_space(lexer);
		const char *here = lexer->text + lexer->position;
		const char *closing = NULL;

		if (c == CHAR_END)
			break;
		if ((c == '\'' || c == '"') && *here == c)
			closing = memchr(here + 1, c, lexer->end - lexer->position - 1);
		if (closing)
			lexer->position = (int) (closing - lexer->text);
		lexer_advance(lexer);
		depth += (c == '(') - (c == ')');
	} while (depth > 0 && depth <= MAX_HINT_NESTING);
	return depth;
}

/* Read a hint for each name.  If one cannot be read, only the first stays, with the error. */
static bool
parse_table_names(Parser *parser, const Spelling *spelling)
{
	int count = list_length(parser->hints);
	Hint *first = parser->hint;
	char *name;

	while (parse_table_name(parser, &name))
	{
		if (first->name)
			begin_hint(parser, first->kind, first->location);
		parser->hint->name = name;
		parser->hint = first;
		if (spelling->has_options)
			skip_list(&parser->lexer);
		if (!has_room(parser))
			return true;
		if (parse_list_goes_on(parser))
			continue;
		if (parse_list_end(parser))
			return true;
		break;
	}
	parser->hints = list_truncate(parser->hints, count);
	return false;
}

/* Inside query(), which only the setting has, no hint can be another product's. */
static bool
parse_hint_of_query(Parser *parser)
{
	Lexer *lexer = &parser->lexer;
	int location = lexer->position;
	char *word = lexer_word(lexer, true);
	const Spelling *spelling = word ? spelling_recognize(lexer, &word) : NULL;

	if (spelling && spelling->kind != HINT_QUERY)
		return parse_hint(parser, spelling, word, location);
	lexer->position = location;
	return parse_error(parser, hint_usage(HINT_QUERY),
					   "query() may hold only skewjoin, mapjoin and no_skewjoin hints");
}

/* The query() itself stays in the list only if it is empty or malformed. */
static bool
parse_query(Parser *parser)
{
	int place = list_length(parser->hints) - 1;
	Hint *query = parser->hint;
	bool valid = true;

	if (!parser->from_setting)
		return parse_error(parser, "Leave it out: a comment's hints are for its own statement.",
						   "query() is only for skewjoin.hints");
	lexer_skip_space(&parser->lexer);
	if (!parse_query_id(parser, &query->query_id))
		return false;

	parser->query_id = query->query_id;
	while (valid && has_room(parser) && parse_list_goes_on(parser))
	{
		valid = parse_hint_of_query(parser);
		parser->hint = query;
	}
	parser->query_id = 0;
	if (!valid || !has_room(parser) || !parse_list_end(parser))
		return false;
	if (llast(parser->hints) != query)
		parser->hints = list_delete_nth_cell(parser->hints, place);
	return true;
}

static bool
parse_hint(Parser *parser, const Spelling *spelling, const char *word, int location)
{
	begin_hint(parser, spelling->kind, location);
	if (strcmp(word, spelling->word) != 0)
	{
		hint_set_problem(parser->hint, PROBLEM_SYNTAX, hint_usage(spelling->kind),
						 "\"%s\" is not a hint, but \"%s\" is", word, spelling->word);
		return false;
	}
	if (!lexer_accept(&parser->lexer, '('))
		return parse_expected(parser, "\"(\"");

	switch (spelling->kind)
	{
		case HINT_SKEWJOIN:
			return parse_skewjoin_arguments(parser, spelling->bare_columns);
		case HINT_MAPJOIN:
			return parse_table_names(parser, spelling);
		case HINT_NO_SKEWJOIN:
			return lexer_accept(&parser->lexer, ')') || parse_table_names(parser, spelling);
		case HINT_QUERY:
			return parse_query(parser);
	}
	pg_unreachable();
}

/* Pass the arguments of a hint that was not read; false, without moving, if they never end. */
static bool
skip_arguments(Parser *parser)
{
	Lexer *lexer = &parser->lexer;
	int start = lexer->position;
	int depth = skip_list(lexer);

	if (depth > MAX_HINT_NESTING)
	{
		begin_hint(parser, HINT_SKEWJOIN, lexer->position);
		(void) parse_error(parser, "Remove the extra parentheses.",
						   "parentheses in a hint may nest at most %d deep", MAX_HINT_NESTING);
		lexer->position = lexer->end;
	}
	else if (depth > 0)
		lexer->position = start;
	return depth == 0;
}

static void
parse_hints(Parser *parser)
{
	Lexer *lexer = &parser->lexer;
	bool balanced = true;

	while (lexer_skip_space(lexer) != CHAR_END && has_room(parser))
	{
		int location = lexer->position;
		char *word = lexer_word(lexer, true);
		const Spelling *spelling = word ? spelling_recognize(lexer, &word) : NULL;
		int arguments = lexer->position;

		if (word == NULL)
			lexer_advance(lexer);
		else if (spelling == NULL || !parse_hint(parser, spelling, word, location))
		{
			/* An endless list must not hide the hints after it, nor be searched again and again. */
			lexer->position = arguments;
			balanced = balanced && skip_arguments(parser);
		}
	}
}

/*
 * Append the hints in text[start, end) to the list, which may end with a note
 * that it is too long.
 */
List *
hints_parse(List *hints, const char *text, int start, int end, bool from_setting)
{
	Parser parser = {.lexer = {text, start, end}, .from_setting = from_setting, .hints = hints};

	if (!has_room(&parser))
		return hints;
	if (end - start > MAX_HINT_BYTES)
	{
		begin_hint(&parser, HINT_SKEWJOIN, start);
		(void) parse_error(&parser, "List fewer values.",
						   "a hint comment may be at most %d bytes long", MAX_HINT_BYTES);
		return parser.hints;
	}

	parse_hints(&parser);
	if (!has_room(&parser))
		hint_set_problem(llast(parser.hints), PROBLEM_SYNTAX,
						 "Use fewer hints; this one and the rest are left out.",
						 "a statement may have at most %d hints", MAX_HINTS);
	return parser.hints;
}
