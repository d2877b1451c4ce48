/*
 * calls.h
 *	  A node's aggregate calls, with what they have in common done once.
 *
 * Calls with the same arguments and FILTER share an Arguments, and those that also
 * have the same kernel, as sum(x) and avg(x) do, share an Accumulator.
 */
#ifndef SKEWJOIN_AGGREGATE_CALLS_H
#define SKEWJOIN_AGGREGATE_CALLS_H

#include "aggregate/method.h"
#include "aggregate/states.h"
#include "batch/source.h"

typedef struct Arguments
{
	List *expressions;
	Expr *filter;
	ResultForm form;
	Oid distinct_operator; /* if the accumulators get each value once in each group */
	List *accumulators;
	Bitmapset *weighted; /* the positions in that list of those that multiply by weights */
	bool is_kept;		 /* a state may keep a copy of a value, which can be of any length */
	int measure;

	/* Set by calls_compile(). */
	const Column *columns[MAX_AGGREGATE_ARGS];
	const Column *guard;
} Arguments;

typedef struct Call
{
	const Accumulator *accumulator;
	FinishState finish;
} Call;

typedef struct Calls
{
	int ncalls;
	Call *calls;
	List *arguments;
	StateRange states;
	StateMemory memory;
	bool merges; /* each call's one argument is an image of its state */
	Projection *projection;
} Calls;

extern void calls_init(Calls *calls, const List *aggrefs);
extern Bitmapset *calls_columns(const Calls *calls);
extern Measures *calls_measures(Calls *calls, Bitmapset *grouping);
extern Size calls_bytes_per_row(const Calls *calls);
extern void calls_compile(Calls *calls, const ExprScope *scope);
extern int calls_evaluate(const Calls *calls, Selection rows, Size allowance);
extern Selection arguments_select(const Arguments *arguments, const Batch *input, Selection rows,
								  RowIndex *buffer);
extern void arguments_accumulate(const Calls *calls, const Arguments *arguments,
								 const Column *const *columns, AggRows input);

static inline bool
arguments_are_distinct(const Arguments *arguments)
{
	return OidIsValid(arguments->distinct_operator);
}

#endif /* SKEWJOIN_AGGREGATE_CALLS_H */
