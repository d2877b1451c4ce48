/*
 * kernel.c
 *	  Finding a function's kernel.
 */
#include "postgres.h"

#include "expr/kernel.h"

/* A power of two, and over twice as many as there are kernels. */
#define INDEX_SIZE 1024

static const Kernel *const tables[] = {integer_kernels, float_kernels, numeric_kernels,
									   text_kernels,	like_kernels,  timestamp_kernels,
									   calendar_kernels};

/* Open addressing, filled on first use. */
static const Kernel *kernel_index[INDEX_SIZE];
static bool is_indexed;

static const Kernel **
find_slot(Oid function)
{
	/* Related functions have adjacent OIDs; an odd factor spreads them. */
	uint32 slot = function * 37;

	while (kernel_index[slot % INDEX_SIZE] && kernel_index[slot % INDEX_SIZE]->function != function)
		slot++;
	return &kernel_index[slot % INDEX_SIZE];
}

/* Returns NULL if it has none. */
const Kernel *
kernel_find(Oid function)
{
	if (!is_indexed)
	{
		for (Size t = 0; t < lengthof(tables); t++)
			for (const Kernel *kernel = tables[t]; OidIsValid(kernel->function); kernel++)
				*find_slot(kernel->function) = kernel;
		is_indexed = true;
	}
	return *find_slot(function);
}
