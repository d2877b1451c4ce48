/*
 * hint.h
 *	  A hint as written, and what became of it.
 */
#ifndef SKEWJOIN_HINT_H
#define SKEWJOIN_HINT_H

#include "nodes/pg_list.h"

#define MAX_HINT_BYTES (16 * 1024 * 1024)
#define MAX_HINT_NESTING 32
#define MAX_HINT_COLUMNS 32
#define MAX_HINT_VALUES 100000
#define MAX_HINTS 1000

typedef enum HintKind
{
	HINT_SKEWJOIN,
	HINT_MAPJOIN,
	HINT_NO_SKEWJOIN
} HintKind;

/* A hint meets many joins.  Of its problems, the one latest in this list is reported. */
typedef enum ProblemKind
{
	PROBLEM_NONE,
	PROBLEM_NO_JOIN,
	PROBLEM_NO_EQUALITY,
	PROBLEM_NOT_A_KEY,
	PROBLEM_NOT_CHOSEN,
	PROBLEM_CANNOT_RUN,
	PROBLEM_TAKEN,
	PROBLEM_BAD_VALUE,
	PROBLEM_BAD_NAME,
	PROBLEM_SYNTAX
} ProblemKind;

typedef struct Problem
{
	ProblemKind kind;
	const char *cause;
	const char *remedy;
} Problem;

/* mapjoin(c, d) is two of these. */
typedef struct Hint
{
	HintKind kind;
	char *name;
	List *columns; /* of C strings */
	List *values;  /* for each hot key, a list of C strings; NULL is NULL */
	int location;  /* byte offset in the text, of the hint or of its syntax error */
	int block;	   /* in which it stands */
	bool from_setting;
	bool satisfied;
	Problem problem;
} Hint;

/* parse.c */
extern List *hints_parse(List *hints, const char *text, int start, int end);

/* print.c */
extern char *hint_print(const Hint *hint);

/* feedback.c */
extern void hint_set_problem(Hint *hint, ProblemKind kind, const char *remedy, const char *cause,
							 ...) pg_attribute_printf(4, 5);
extern void hints_report(List *hints, const char *text);

#endif /* SKEWJOIN_HINT_H */
