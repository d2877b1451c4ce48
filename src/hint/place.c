/*
 * place.c
 *	  Where to start looking for a statement's hints in a text that may hold many.
 *
 * This runs for every statement, so its time must follow the statement's length
 * and not the text's.  From PostgreSQL 18 that takes some memory: a statement's
 * location leaves out the comments ahead of it, and SQL can only be scanned
 * forwards.  Statements come in order, so we remember where the last ones ended.
 */
#include "postgres.h"

#include "common/hashfn.h"

#include "compat.h"
#include "hint/place.h"

#define SHORT_TEXT 1024 /* that may be read again for each statement */
#define FINGERPRINT_BYTES 64
#define NESTED_TEXTS 4

/* The end of a statement. */
typedef struct Boundary
{
	int offset;			/* 0 if unused */
	uint32 fingerprint; /* of what precedes it, as another text may get the same address */
} Boundary;

/* A statement may be looked at twice, so the end of the one before is kept too. */
typedef struct KnownText
{
	const char *text;
	Boundary previous;
	Boundary last;
} KnownText;

static KnownText known_texts[NESTED_TEXTS];

static Boundary
boundary_at(const char *text, int offset)
{
	const char *before = text + offset - FINGERPRINT_BYTES;

	Assert(offset >= FINGERPRINT_BYTES);
	return (Boundary){offset, hash_bytes((const unsigned char *) before, FINGERPRINT_BYTES)};
}

static bool
boundary_precedes(Boundary boundary, const char *text, int location)
{
	return boundary.offset > 0 && boundary.offset <= location &&
		   boundary_at(text, boundary.offset).fingerprint == boundary.fingerprint;
}

static KnownText *
find_known_text(const char *text)
{
	static int victim;

	for (int i = 0; i < NESTED_TEXTS; i++)
		if (known_texts[i].text == text)
			return &known_texts[i];
	victim = (victim + 1) % NESTED_TEXTS;
	known_texts[victim] = (KnownText){.text = text};
	return &known_texts[victim];
}

/* The end of some statement before this one, the later the better; or 0. */
static int
earlier_boundary(const char *text, StatementPlace place)
{
	KnownText *known;

	if (place.location < SHORT_TEXT)
		return 0;
	known = find_known_text(text);
	if (boundary_precedes(known->last, text, place.location))
		known->previous = known->last;
	else if (!boundary_precedes(known->previous, text, place.location))
		known->previous.offset = 0;
	known->last = place.length > 0 ? boundary_at(text, place.location + place.length) :
									 known->previous;
	return known->previous.offset;
}

/*
 * Like pg_stat_statements, we rely on a query's bounds being in the text that
 * comes with it.  But some extensions pass a few words in the text's place.
 */
static bool
is_stand_in(const char *text, StatementPlace place)
{
	Size least = Min(place.location + place.length, SHORT_TEXT);

	return strnlen(text, least) < least;
}

/* On a short statement, memmem() would spend ten times as long in setting up. */
static bool
has_hint_mark(const char *start, const char *end)
{
	for (const char *c = start; (c = memchr(c, '+', end - c)) != NULL; c++)
		if (c - start >= 2 && c[-2] == '/' && c[-1] == '*')
			return true;
	return false;
}

/*
 * A place between two tokens, from which a scan finds all the statement's
 * comments.  Returns -1 if it has no hint comment, as nearly all have not.
 */
int
place_scan_start(const char *text, StatementPlace place)
{
	int start;
	int end;

	if (text == NULL || place.location < 0 || is_stand_in(text, place))
		return -1;
	start = STATEMENT_OMITS_LEADING_COMMENTS ? earlier_boundary(text, place) : place.location;
	end = place.length > 0 ? place.location + place.length : start + (int) strlen(text + start);
	return has_hint_mark(text + start, text + end) ? start : -1;
}
