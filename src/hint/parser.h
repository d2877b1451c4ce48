/*
 * parser.h
 *	  What parse.c and arguments.c share.
 *
 * A parse_ function returns false once it has recorded a syntax error in the
 * hint that is being read.
 */
#ifndef SKEWJOIN_PARSER_H
#define SKEWJOIN_PARSER_H

#include "hint/spelling.h"

typedef struct Parser
{
	Lexer lexer;
	bool from_setting;
	int64 query_id; /* inside a query(), its identifier */
	List *hints;
	Hint *hint; /* being read */
	int nvalues;
} Parser;

/* Record a syntax error at the current position, and yield false. */
#define parse_error(parser, remedy, ...)                                                           \
	((parser)->hint->location = (parser)->lexer.position,                                          \
	 hint_set_problem((parser)->hint, PROBLEM_SYNTAX, remedy, __VA_ARGS__), false)

/* arguments.c */
extern bool parse_expected(Parser *parser, const char *what);
extern bool parse_list_goes_on(Parser *parser);
extern bool parse_list_end(Parser *parser);
extern bool parse_table_name(Parser *parser, char **name);
extern bool parse_query_id(Parser *parser, int64 *query_id);
extern bool parse_skewjoin_arguments(Parser *parser, bool bare_columns);

#endif /* SKEWJOIN_PARSER_H */
