/*
 * kernel.h
 *	  How one kind of aggregate keeps and advances its state.
 *
 * Every state has a fixed size and starts as zeros.  What does not fit in that
 * size is kept by reference.  A state leaves memory, for a temporary file or a
 * parallel leader, as its own bytes and an "extra" that stands for any such part,
 * and comes back by being merged into another.
 */
#ifndef SKEWJOIN_AGGREGATE_KERNEL_H
#define SKEWJOIN_AGGREGATE_KERNEL_H

#include "common/int.h"

#include "batch/key.h"
#include "expr/expr.h"

#define MAX_AGGREGATE_ARGS 2
#define MAX_STATE_SIZE 32

typedef struct AggKernel AggKernel;

/* Where states keep what they have by reference. */
typedef struct StateMemory
{
	MemoryContext values;  /* lasts as long as the groups */
	MemoryContext scratch; /* current in every call of add() or merge(), and reset at will */
	Node *call_context;	   /* makes AggCheckCallContext() return "values" */
	bool in_use;		   /* some state refers to "values" */
} StateMemory;

/* One state of every group. */
typedef struct Accumulator
{
	const AggKernel *kernel;
	StateMemory *memory;
	int offset;						/* from the group's address */
	int16 arg_length;				/* of its first argument's type */
	struct AggFunctions *functions; /* of the generic kernel */
} Accumulator;

/* Some rows for an accumulator.  None has a NULL argument, or a weight that has overflowed. */
typedef struct AggRows
{
	Selection rows;
	char *const *groups; /* by row; NULL if all belong to "only_group" */
	char *only_group;
	const Datum *args[MAX_AGGREGATE_ARGS];
	const int64 *weights; /* NULL if each row counts once */
} AggRows;

/* The result may be allocated in the current context, or point into the state. */
typedef Datum (*FinishState)(const Accumulator *accumulator, void *state, bool *isnull);

struct AggKernel
{
	int state_size;
	ResultForm form; /* in which it takes its argument */
	void (*add)(const Accumulator *accumulator, const AggRows *input);

	/* "other" is not aligned, and any pointer in it is stale; "extra" is what save() returned. */
	void (*merge)(const Accumulator *accumulator, void *state, const void *other, bytea *extra);

	/* Optional.  The state's extra, or NULL. */
	bytea *(*save)(const Accumulator *accumulator, void *state);

	FinishState finish;
	FinishState finish_average; /* if avg() can use the same state */
};

#define LOAD_STATE(type, address) (*(type *) memcpy(&(type){0}, address, sizeof(type)))

/* sum.c */
extern const AggKernel count_kernel;
extern const AggKernel integer_sum_kernel;
extern const AggKernel bigint_sum_kernel;
extern const AggKernel float_sum_kernel;
extern const AggKernel float_average_kernel;

/* numeric_sum.c */
extern const AggKernel numeric_sum_kernel;

/* extreme.c */
extern const AggKernel integer_min_kernel;
extern const AggKernel integer_max_kernel;
extern const AggKernel float_min_kernel;
extern const AggKernel float_max_kernel;
extern const AggKernel numeric_min_kernel;
extern const AggKernel numeric_max_kernel;

/* generic.c */
extern const AggKernel generic_kernel;
extern struct AggFunctions *generic_functions(const Aggref *aggref);

static inline void *
state_of_row(const Accumulator *accumulator, const AggRows *input, int row)
{
	return (input->groups ? input->groups[row] : input->only_group) + accumulator->offset;
}

static inline void
count_overflow_error(void)
{
	ereport(ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE), errmsg("bigint out of range"));
}

static inline void
add_to_count(int64 *count, int64 rows)
{
	if (unlikely(pg_add_s64_overflow(*count, rows, count)))
		count_overflow_error();
}

static inline float8
float_argument(const Accumulator *accumulator, Datum value)
{
	return accumulator->arg_length == sizeof(float4) ? DatumGetFloat4(value) :
													   DatumGetFloat8(value);
}

typedef void (*AddValue)(const Accumulator *accumulator, void *state, Datum value, int64 weight);

/* The loop of every kernel that has one argument.  Local copies can stay in registers. */
static pg_attribute_always_inline void
add_values(const Accumulator *shared, const AggRows *input, AddValue add, Size state_size)
{
	const Accumulator accumulator = *shared;
	const Selection rows = input->rows;
	const Datum *values = input->args[0];
	char *const *groups = input->groups;

	if (input->weights)
		for (int i = 0; i < rows.nrows; i++)
			add(&accumulator, state_of_row(shared, input, rows.rows[i]), values[rows.rows[i]],
				input->weights[rows.rows[i]]);
	else if (groups)
	{
		const int offset = accumulator.offset;

		for (int i = 0; i < rows.nrows; i++)
			add(&accumulator, groups[rows.rows[i]] + offset, values[rows.rows[i]], 1);
	}
	else
	{
		uint64 state[MAX_STATE_SIZE / sizeof(uint64)];

		memcpy(state, input->only_group + accumulator.offset, state_size);
		for (int i = 0; i < rows.nrows; i++)
			add(&accumulator, state, values[rows.rows[i]], 1);
		memcpy(input->only_group + accumulator.offset, state, state_size);
	}
}

#endif /* SKEWJOIN_AGGREGATE_KERNEL_H */
