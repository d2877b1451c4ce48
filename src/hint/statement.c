/*
 * statement.c
 *	  Finding a statement's hint comments, and its query blocks, in SQL text.
 *
 * The server's own scanner splits the text, so quoting is understood exactly as
 * it was when the statement was parsed.  Comments are in the gaps between its
 * tokens.
 */
#include "postgres.h"

#include "common/keywords.h"
#include "miscadmin.h"
#include "parser/scanner.h"

#include "hint/lexer.h"
#include "hint/statement.h"

/* The statement, or a pair of parentheses in it. */
typedef struct Level
{
	bool is_statement; /* it starts a query, though perhaps not yet its block */
	bool has_with;
	bool is_cte;
	List *ahead; /* hints that wait for its main block */
} Level;

typedef struct Scanner
{
	const char *text;
	int start;
	int end;
	int inside;	  /* a place in the wanted statement, or -1 to take them all as one */
	bool bounded; /* it runs to the end, though it may hold semicolons */
	Statement statement;
	List *levels;  /* innermost last */
	List *open;	   /* numbers of the blocks that have not ended, innermost last */
	List *pending; /* the hints just before the current token */
} Scanner;

typedef enum Keyword
{
	KEYWORD_SELECT,
	KEYWORD_UPDATE,
	KEYWORD_DELETE,
	KEYWORD_MERGE,
	KEYWORD_INSERT,
	KEYWORD_WITH,
	KEYWORD_AS,
	KEYWORD_MATERIALIZED,
	KEYWORD_DO,
	KEYWORD_FOR,
	KEYWORD_KEY,
	KEYWORD_OTHER
} Keyword;

/* The token numbers are in a header that servers from 16 on do not install. */
static Keyword
keyword_of(int token)
{
	static const char *const names[] = {"select", "update", "delete", "merge",
										"insert", "with",	"as",	  "materialized",
										"do",	  "for",	"key"};
	static int tokens[KEYWORD_OTHER];

	for (Keyword keyword = 0; keyword < KEYWORD_OTHER; keyword++)
	{
		if (tokens[keyword] == 0)
			tokens[keyword] = ScanKeywordTokens[ScanKeywordLookup(names[keyword], &ScanKeywords)];
		if (tokens[keyword] == token)
			return keyword;
	}
	return KEYWORD_OTHER;
}

static int
depth(const Scanner *scanner)
{
	return list_length(scanner->levels) - 1;
}

static void
push_level(Scanner *scanner, bool is_cte)
{
	Level *level = palloc(sizeof(Level));

	*level = (Level){.is_statement = scanner->levels == NIL, .is_cte = is_cte};
	scanner->levels = lappend(scanner->levels, level);
}

static void
start_statement(Scanner *scanner, int start)
{
	scanner->statement = (Statement){.outermost = NO_BLOCK, .start = start, .end = scanner->end};
	scanner->levels = scanner->open = NIL;
	push_level(scanner, false);
}

static int
innermost_number(const Scanner *scanner)
{
	return scanner->open ? llast_int(scanner->open) : NO_BLOCK;
}

static QueryBlock *
innermost_block(const Scanner *scanner)
{
	return scanner->open ? list_nth(scanner->statement.blocks, llast_int(scanner->open)) : NULL;
}

static bool
block_is_open_here(const Scanner *scanner)
{
	return scanner->open && innermost_block(scanner)->depth == depth(scanner);
}

static void
end_block(Scanner *scanner, int location)
{
	if (!block_is_open_here(scanner))
		return;
	innermost_block(scanner)->end = location;
	scanner->open = list_delete_last(scanner->open);
}

static void
assign_block(List *hints, int number)
{
	ListCell *cell;

	foreach(cell, hints)
		((Hint *) lfirst(cell))->block = number;
}

static void
start_block(Scanner *scanner, int location)
{
	Statement *statement = &scanner->statement;
	QueryBlock *block = palloc(sizeof(QueryBlock));
	int number = list_length(statement->blocks);

	end_block(scanner, location);
	assign_block(scanner->pending, number);

	/*
	 * It is the main block of the levels around it, as far as a CTE's
	 * parentheses or another block.
	 */
	for (int d = depth(scanner); d > (scanner->open ? innermost_block(scanner)->depth : -1); d--)
	{
		Level *level = list_nth(scanner->levels, d);

		assign_block(level->ahead, number);
		level->ahead = NIL;
		if (d == 0 && statement->outermost == NO_BLOCK)
			statement->outermost = number;
		if (level->is_cte)
			break;
	}

	*block = (QueryBlock){location, scanner->end, depth(scanner), innermost_number(scanner)};
	statement->blocks = lappend(statement->blocks, block);
	scanner->open = lappend_int(scanner->open, number);
}

/*
 * Read the hints between two tokens.  Those that follow an opening parenthesis
 * or a set operator belong to a SELECT that comes right after them.
 */
static void
scan_gap(Scanner *scanner, int position, int end)
{
	Statement *statement = &scanner->statement;
	int first = list_length(statement->hints);
	ListCell *cell;

	while (position < end)
	{
		int after = skip_sql_comment(scanner->text, position, end);

		if (after - position >= 5 && strncmp(scanner->text + position, "/*+", 3) == 0)
			statement->hints = hints_parse(statement->hints, scanner->text, position + 3, after - 2,
										   false);
		position = Max(after, position + 1);
	}

	scanner->pending = NIL;
	for_each_from(cell, statement->hints, first)
	{
		((Hint *) lfirst(cell))->block = innermost_number(scanner);
		scanner->pending = lappend(scanner->pending, lfirst(cell));
	}
}

static bool
starts_block(const Scanner *scanner, int token, int previous)
{
	Keyword keyword = keyword_of(token);
	Keyword before = keyword_of(previous);

	if (keyword > KEYWORD_MERGE || previous == '.')
		return false;
	if (keyword == KEYWORD_SELECT)
		return before != KEYWORD_AS || !block_is_open_here(scanner);
	return !block_is_open_here(scanner) && before != KEYWORD_DO && before != KEYWORD_FOR &&
		   before != KEYWORD_KEY;
}

/* Follow the statement's structure over one token. */
static void
take_token(Scanner *scanner, int token, int previous, int location)
{
	Level *level = llast(scanner->levels);
	bool in_block = block_is_open_here(scanner);

	if (!in_block)
	{
		level->has_with |= keyword_of(token) == KEYWORD_WITH;
		level->is_statement |= level->has_with || keyword_of(token) == KEYWORD_INSERT;
		if (level->is_statement)
			level->ahead = list_concat(level->ahead, scanner->pending);
	}

	if (token == '(')
		push_level(scanner, !in_block && level->has_with &&
								(keyword_of(previous) == KEYWORD_AS ||
								 keyword_of(previous) == KEYWORD_MATERIALIZED));
	else if (token == ')' && depth(scanner) > 0)
	{
		end_block(scanner, location);
		scanner->levels = list_delete_last(scanner->levels);
	}
	else if (starts_block(scanner, token, previous))
		start_block(scanner, location);
}

/*
 * Once the wanted statement's main block is open, only a hint or a SELECT can add to
 * what is known.  Returns the last place that may be either, in quotes or not.
 */
static int
last_place_of_interest(const Scanner *scanner)
{
	int position = scanner->end - 1;

	for (; position > Max(scanner->start, scanner->inside); position--)
	{
		const char *here = scanner->text + position;

		if ((*here == '+' && here[-1] == '*') ||
			((*here == 's' || *here == 'S') && (here[1] == 'e' || here[1] == 'E') &&
			 pg_strncasecmp(here, "select", strlen("select")) == 0))
			break;
	}
	return position;
}

static void
scan_tokens(Scanner *scanner)
{
	core_yy_extra_type extra;
	core_yyscan_t lexer = scanner_init(pnstrdup(scanner->text + scanner->start,
												scanner->end - scanner->start),
									   &extra, &ScanKeywords, ScanKeywordTokens);
	int last = last_place_of_interest(scanner);
	int gap = scanner->start;
	int token = 0;

	extra.escape_string_warning = false;
	do
	{
		int previous = token;
		core_YYSTYPE value;
		YYLTYPE offset;
		int location;

		CHECK_FOR_INTERRUPTS();
		token = core_yylex(&value, &offset, lexer);
		location = token ? scanner->start + offset : scanner->end;
		scan_gap(scanner, gap, location);
		/* Flex ends the current token's text with a zero. */
		gap = token ? location + (int) strlen(extra.scanbuf + offset) : location;

		if (token != ';' || depth(scanner) > 0)
			take_token(scanner, token, previous, location);
		else if (location < scanner->inside)
			start_statement(scanner, location + 1);
		else if (scanner->inside >= 0 && !scanner->bounded)
			break;
	} while (token != 0 && (gap <= last || depth(scanner) > 0 || scanner->open == NIL));
	scanner_finish(lexer);
}

/*
 * A cached statement is planned again under today's standard_conforming_strings,
 * and a function's body may never have been checked, so the scanner can fail.
 * It holds nothing that would need cleaning up, and the hints so far stand.
 */
static void
scan_as_far_as_possible(Scanner *scanner)
{
	MemoryContext caller = CurrentMemoryContext;

	PG_TRY();
	{
		scan_tokens(scanner);
	}
	PG_CATCH();
	{
		int category = ERRCODE_TO_CATEGORY(geterrcode());

		if (category != ERRCODE_SYNTAX_ERROR_OR_ACCESS_RULE_VIOLATION &&
			category != ERRCODE_DATA_EXCEPTION && category != ERRCODE_FEATURE_NOT_SUPPORTED)
			PG_RE_THROW();
		MemoryContextSwitchTo(caller);
		FlushErrorState();
	}
	PG_END_TRY();
}

static pg_noinline Statement
scan_statement(const char *text, int start, StatementPlace place)
{
	bool bounded = place.location > 0 || place.length > 0;
	Scanner *scanner = palloc(sizeof(Scanner));
	ListCell *cell;

	*scanner = (Scanner){
		.text = text,
		.start = start,
		.end = place.length > 0 ? place.location + place.length :
								  start + (int) strlen(text + start),
		.inside = bounded ? place.location : place.inside,
		.bounded = bounded,
	};
	start_statement(scanner, start);
	scan_as_far_as_possible(scanner);

	/* CREATE TABLE ... WITH (...) AS (SELECT ...) looks like a CTE. */
	if (scanner->statement.outermost == NO_BLOCK && scanner->statement.blocks)
		scanner->statement.outermost = 0;

	foreach(cell, scanner->statement.hints)
	{
		Hint *hint = lfirst(cell);

		if (hint->block == NO_BLOCK)
			hint->block = scanner->statement.outermost;
	}
	return scanner->statement;
}

Statement
statement_scan(const char *text, StatementPlace place)
{
	int start = place_scan_start(text, place);

	return start < 0 ? NO_STATEMENT : scan_statement(text, start, place);
}

static const QueryBlock *
numbered_block(const Statement *statement, int number)
{
	return list_nth(statement->blocks, number);
}

/* The innermost block around a location.  Outside them all is as good as the outermost. */
int
statement_block_at(const Statement *statement, int location)
{
	int number = NO_BLOCK;
	int after = list_length(statement->blocks);

	/* It is the last one to start before the location, or one around that. */
	while (after - number > 1)
	{
		int middle = number + (after - number) / 2;

		if (numbered_block(statement, middle)->start <= location)
			number = middle;
		else
			after = middle;
	}
	while (number != NO_BLOCK && numbered_block(statement, number)->end <= location)
		number = numbered_block(statement, number)->enclosing;
	return number == NO_BLOCK ? statement->outermost : number;
}

/* Does the hint stand ahead of all the statement's blocks? */
bool
statement_starts_with(const Statement *statement, const Hint *hint)
{
	return hint->block == statement->outermost &&
		   (statement->blocks == NIL || hint->location < numbered_block(statement, 0)->start);
}
