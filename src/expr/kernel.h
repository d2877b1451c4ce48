/*
 * kernel.h
 *	  Loops that stand in for the server's built-in functions.
 *
 * A kernel sees only rows in which no argument is NULL, and handles only the
 * ordinary cases.  It raises no error and knows no limit but its own: any row
 * that overflows, is infinite, is toasted or is otherwise awkward goes to the
 * server's function, which computes the result or raises the error.
 */
#ifndef SKEWJOIN_KERNEL_H
#define SKEWJOIN_KERNEL_H

#include "miscadmin.h"
#include "utils/fmgroids.h"

#include "expr/step.h"

/* How to read or write a Datum.  A date or an enum that is only compared is an integer. */
typedef enum ValueType
{
	VALUE_NONE,
	VALUE_INT2,
	VALUE_INT4,
	VALUE_INT8,
	VALUE_FLOAT4,
	VALUE_FLOAT8,
	VALUE_NUMERIC, /* perhaps an inline decimal */
	VALUE_TEXT,
	VALUE_BPCHAR, /* trailing spaces do not count */
	VALUE_UUID,
	VALUE_DATE,
	VALUE_TIMESTAMP,
	VALUE_TIMESTAMPTZ,
	VALUE_INTERVAL
} ValueType;

/* A comparison's variant is the set of outcomes for which it is true. */
#define WHEN_LESS 1
#define WHEN_EQUAL 2
#define WHEN_GREATER 4
#define WHEN_UNEQUAL (WHEN_LESS | WHEN_GREATER)

/* The variants of arithmetic. */
typedef enum Arithmetic
{
	ARITHMETIC_ADD,
	ARITHMETIC_SUBTRACT,
	ARITHMETIC_MULTIPLY,
	ARITHMETIC_DIVIDE,
	ARITHMETIC_MODULO,
	ARITHMETIC_NEGATE,
	ARITHMETIC_ABS,
	ARITHMETIC_CAST
} Arithmetic;

typedef struct ExprCall ExprCall;

typedef struct KernelMethods
{
	/* Optional.  Look at the constants and the collation; false if the kernel does not apply. */
	bool (*prepare)(ExprCall *call);

	/*
	 * One of these two.  compute() adds the rows that it leaves to the server to
	 * "declined", and may stop once the arena is full.  test() keeps the rows in
	 * which the function is true, and asks call_is_true() about awkward ones.
	 */
	void (*compute)(ExprCall *call, Selection rows, Selection *declined);
	void (*test)(ExprCall *call, Selection *rows);
} KernelMethods;

typedef struct Kernel
{
	Oid function; /* a table ends with InvalidOid */
	const KernelMethods *methods;
	uint8 variant; /* its meaning is up to the methods */
	ValueType left;
	ValueType right;
	ValueType result;
} Kernel;

/* The state of a step that calls a function. */
struct ExprCall
{
	Step *step;
	Oid function;
	Oid collation;
	const Kernel *kernel;	 /* or NULL */
	void *prepared;			 /* by the kernel */
	FunctionCallInfo fcinfo; /* made on first use */
};

/* Six comparisons, whose names differ as in F_INT4EQ and F_INT4LT. */
/* clang-format off */
#define EQUALITY_KERNELS(prefix, suffix, methods, left, right) \
	{prefix##EQ##suffix, methods, WHEN_EQUAL, left, right, VALUE_NONE}, \
	{prefix##NE##suffix, methods, WHEN_UNEQUAL, left, right, VALUE_NONE}
#define COMPARISON_KERNELS(prefix, suffix, methods, left, right) \
	EQUALITY_KERNELS(prefix, suffix, methods, left, right), \
	{prefix##LT##suffix, methods, WHEN_LESS, left, right, VALUE_NONE}, \
	{prefix##LE##suffix, methods, WHEN_LESS | WHEN_EQUAL, left, right, VALUE_NONE}, \
	{prefix##GT##suffix, methods, WHEN_GREATER, left, right, VALUE_NONE}, \
	{prefix##GE##suffix, methods, WHEN_GREATER | WHEN_EQUAL, left, right, VALUE_NONE}

/* The four operators, named as in F_INT4PL. */
#define ARITHMETIC_KERNELS(prefix, methods, left, right, result) \
	{prefix##PL, methods, ARITHMETIC_ADD, left, right, result}, \
	{prefix##MI, methods, ARITHMETIC_SUBTRACT, left, right, result}, \
	{prefix##MUL, methods, ARITHMETIC_MULTIPLY, left, right, result}, \
	{prefix##DIV, methods, ARITHMETIC_DIVIDE, left, right, result}
/* clang-format on */

/* 1 if a comparison with this variant holds for two numbers, else 0. */
#define COMPARISON_HOLDS(variant, a, b) ((variant) >> (((a) > (b)) + ((a) >= (b))) & 1)

extern const Kernel *kernel_find(Oid function);

extern const Kernel integer_kernels[];
extern const Kernel float_kernels[];
extern const Kernel numeric_kernels[];
extern const Kernel text_kernels[];
extern const Kernel like_kernels[];
extern const Kernel timestamp_kernels[];
extern const Kernel calendar_kernels[];

/* A narrow integer's Datum may have been extended with zeros or with its sign. */
static pg_attribute_always_inline int64
read_integer(ValueType type, Datum value)
{
	int spare_bits = type == VALUE_INT2 ? 48 : type == VALUE_INT4 ? 32 : 0;

	return (int64) (value << spare_bits) >> spare_bits;
}

static inline bool
integer_fits(ValueType type, int64 value)
{
	return read_integer(type, (Datum) value) == value;
}

/* Computes one row, or returns false to decline it.  Unary functions get "a" twice. */
typedef bool (*RowKernel)(const Kernel *kernel, const void *prepared, Datum a, Datum b,
						  Datum *result);

/* The loop of compute().  A RowKernel that allocates does so in the current context, the arena. */
static pg_attribute_always_inline void
kernel_compute(ExprCall *call, Selection rows, Selection *declined, RowKernel compute_row,
			   bool allocates)
{
	const Step *step = call->step;
	const Kernel kernel = *call->kernel;
	const void *prepared = call->prepared;
	const ExprOperand a = step_operand(step->args[0]);
	const ExprOperand b = step_operand(step->args[step->nargs > 1]);
	Datum *values = step->own.values;
	MemoryContext caller = CurrentMemoryContext;

	if (allocates)
		MemoryContextSwitchTo(evaluator_arena(step->evaluator));
	for (int i = 0; i < rows.nrows && (!allocates || evaluator_has_room(step->evaluator)); i++)
	{
		RowIndex row = rows.rows[i];
		Datum result;

		if (likely(compute_row(&kernel, prepared, operand_value(a, row), operand_value(b, row),
							   &result)))
			values[row] = result;
		else
			declined->rows[declined->nrows++] = row;
		if (allocates)
			CHECK_FOR_INTERRUPTS();
	}
	MemoryContextSwitchTo(caller);
}

extern bool call_is_true(ExprCall *call, int row);

/* The loop of test(), likewise.  The RowKernel's result is 0 or 1. */
static pg_attribute_always_inline void
kernel_test(ExprCall *call, Selection *rows, RowKernel test_row)
{
	const Kernel kernel = *call->kernel;
	const void *prepared = call->prepared;
	const ExprOperand a = step_operand(call->step->args[0]);
	const ExprOperand b = step_operand(call->step->args[1]);
	Datum holds;

	SELECTION_KEEP(rows, row,
				   likely(test_row(&kernel, prepared, operand_value(a, row), operand_value(b, row),
								   &holds)) ?
					   (int) holds :
					   call_is_true(call, row));
}

/* Define the KernelMethods "name", whose loop has the RowKernel inlined. */
/* clang-format off */
#define TEST_METHODS(name, prepare_call, test_row) \
	static void name##_loop(ExprCall *call, Selection *rows) \
	{ \
		kernel_test(call, rows, test_row); \
	} \
	static const KernelMethods name = {.prepare = (prepare_call), .test = name##_loop}
#define VALUE_METHODS(name, prepare_call, compute_row, allocates) \
	static void name##_loop(ExprCall *call, Selection rows, Selection *declined) \
	{ \
		kernel_compute(call, rows, declined, compute_row, allocates); \
	} \
	static const KernelMethods name = {.prepare = (prepare_call), .compute = name##_loop}
#define COMPUTE_METHODS(name, prepare, row) VALUE_METHODS(name, prepare, row, false)
#define ALLOCATING_METHODS(name, prepare, row) VALUE_METHODS(name, prepare, row, true)
/* clang-format on */

#endif /* SKEWJOIN_KERNEL_H */
