/*
 * spelling.h
 *	  The words that begin a hint.
 */
#ifndef SKEWJOIN_SPELLING_H
#define SKEWJOIN_SPELLING_H

#include "hint/hint.h"
#include "hint/lexer.h"

typedef struct Spelling
{
	const char *word;
	HintKind kind;
	bool is_own;	   /* not borrowed from another engine, so a near miss is meant for us */
	bool bare_columns; /* a column, and a value, needs no parentheses */
	bool has_options;  /* in parentheses after each name; they mean nothing here */
} Spelling;

extern const Spelling *spelling_recognize(Lexer *lexer, char **word);
extern const char *hint_keyword(HintKind kind);
extern const char *hint_usage(HintKind kind);

#endif /* SKEWJOIN_SPELLING_H */
