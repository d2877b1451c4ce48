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
	HINT_NO_SKEWJOIN,
	HINT_QUERY /* query(ID) with no hints in it */
} HintKind;

/* A hint meets many joins.  Of its problems, the one latest in this list is reported. */
typedef enum ProblemKind
{
	PROBLEM_NONE,
	PROBLEM_NO_JOIN,
	PROBLEM_NO_EQUALITY,
	PROBLEM_NOT_A_KEY,
	PROBLEM_SUBQUERY,
	PROBLEM_CONSTANT_KEY,
	PROBLEM_UNDER_OR,
	PROBLEM_UNHASHABLE_KEY,
	PROBLEM_VOLATILE_KEY,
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

/* mapjoin(c, d) is two of these, and so is query(1, skewjoin(a), mapjoin(b)). */
typedef struct Hint
{
	HintKind kind;
	char *name;		/* NULL in no_skewjoin() and query() */
	List *columns;	/* of C strings */
	List *values;	/* for each hot key, a list of C strings; NULL is NULL */
	int64 query_id; /* of the query() around it, or 0 */
	int location;	/* byte offset in the text, of the hint or of its syntax error */
	int block;		/* in which it stands */
	bool from_setting;
	bool satisfied; /* the plan has a node for it */
	bool excused;	/* it has none, for a reason that calls for no warning */
	Problem problem;
} Hint;

/* parse.c */
extern List *hints_parse(List *hints, const char *text, int start, int end, bool from_setting);

/* print.c */
extern char *hint_print(const Hint *hint);

/* Does the hint ask for a node, rather than say how the statement is planned? */
static inline bool
hint_wants_node(const Hint *hint)
{
	return hint->kind == HINT_SKEWJOIN || hint->kind == HINT_MAPJOIN;
}

static inline bool
hint_is_unused(const Hint *hint)
{
	return !hint->satisfied && !hint->excused;
}

/* feedback.c */
extern void hint_set_problem(Hint *hint, ProblemKind kind, const char *remedy, const char *cause,
							 ...) pg_attribute_printf(4, 5);
extern void hints_report(List *hints, const char *text, int start, int end);
extern const char *hint_public_cause(const Hint *hint);

#endif /* SKEWJOIN_HINT_H */
