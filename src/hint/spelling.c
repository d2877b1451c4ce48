/*
 * spelling.c
 *	  The words that begin a hint: ours, other engines' for the same wish, and
 *	  near misses of ours.
 */
#include "postgres.h"

#include "utils/varlena.h"

#include "hint/spelling.h"

#define MAX_TYPOS 2

/* The first of each kind is indexed by it. */
static const Spelling spellings[] = {
	[HINT_SKEWJOIN] = {"skewjoin", HINT_SKEWJOIN, .is_own = true},
	[HINT_MAPJOIN] = {"mapjoin", HINT_MAPJOIN, .is_own = true},
	[HINT_NO_SKEWJOIN] = {"no_skewjoin", HINT_NO_SKEWJOIN, .is_own = true},
	[HINT_QUERY] = {"query", HINT_QUERY, .is_own = false},
	{"skew", HINT_SKEWJOIN, .bare_columns = true},		/* Databricks, GaussDB */
	{"broadcast", HINT_MAPJOIN, .is_own = false},		/* Spark */
	{"broadcastjoin", HINT_MAPJOIN, .is_own = false},	/* Spark */
	{"distmapjoin", HINT_MAPJOIN, .has_options = true}, /* MaxCompute */
};

static const char *const usages[] = {
	[HINT_SKEWJOIN] =
		"Write skewjoin(t), skewjoin(t(c1, c2)) or skewjoin(t(c1, c2)((1, 'x'), (2, 'y'))).",
	[HINT_MAPJOIN] = "Write mapjoin(t) or mapjoin(t1, t2).",
	[HINT_NO_SKEWJOIN] = "Write no_skewjoin(t), or no_skewjoin() for the whole statement.",
	[HINT_QUERY] = "Write query(ID) or query(ID, skewjoin(t)), with the statement's queryid.",
};

const char *
hint_keyword(HintKind kind)
{
	return spellings[kind].word;
}

const char *
hint_usage(HintKind kind)
{
	return usages[kind];
}

/*
 * Take "skew join" and "map-join" as one word.  So too "no" and what follows:
 * GaussDB's "no broadcast(t)" must not be read as its opposite.
 */
static char *
whole_word(Lexer *lexer, char *first)
{
	bool negates = strcmp(first, "no") == 0;
	Lexer ahead = *lexer;
	char separator;
	char *second;

	if (!negates && strcmp(first, "skew") != 0 && strcmp(first, "map") != 0)
		return first;
	separator = lexer_accept(&ahead, '-') ? '-' : ' ';
	second = lexer_word(&ahead, true);
	if (second == NULL || (!negates && strcmp(second, "join") != 0))
		return first;
	*lexer = ahead;
	return psprintf("%s%c%s", first, separator, second);
}

static const Spelling *
nearest_spelling(const char *word)
{
	const Spelling *nearest = NULL;
	int fewest = MAX_TYPOS + 1;

	for (const Spelling *s = spellings; s->is_own; s++)
	{
		int typos = varstr_levenshtein_less_equal(word, (int) strlen(word), s->word,
												  (int) strlen(s->word), 1, 1, 1, MAX_TYPOS, true);

		if (typos < fewest)
		{
			nearest = s;
			fewest = typos;
		}
	}
	return nearest;
}

/*
 * The spelling that the word just read is, or nearly is; NULL if it is not for
 * us.  The word may be extended by the next.
 */
const Spelling *
spelling_recognize(Lexer *lexer, char **word)
{
	*word = whole_word(lexer, *word);
	for (const Spelling *s = spellings; s < spellings + lengthof(spellings); s++)
		if (strcmp(*word, s->word) == 0)
			return s->is_own || lexer_skip_space(lexer) == '(' ? s : NULL;
	return nearest_spelling(*word);
}
