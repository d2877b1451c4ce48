/*
 * budget.h
 *	  How one join divides its memory limit, and what it has used of it.
 *
 * Each structure gets a fixed share of the limit and sizes itself to it.
 * Besides those that it always has, up to the hot table, a join holds one of:
 *
 *	  resident	the held rows and their runs; in parallel, deferral buffers
 *	  spilled	the Bloom filter, the hot rows, and partition buffers or one run
 */
#ifndef SKEWJOIN_BUDGET_H
#define SKEWJOIN_BUDGET_H

/* Taken off the limit for what does not shrink with it: contexts, layouts, bookkeeping. */
#define FIXED_OVERHEAD ((Size) 16 * 1024)

#define HUGE_PAGE_SIZE ((Size) 2 * 1024 * 1024)

/* From this size on, an allocation asks for huge pages. */
#define MIN_HUGE_ALLOCATION (2 * HUGE_PAGE_SIZE)

/* In 32nds of the rest. */
typedef enum Share
{
	SHARE_BATCHES = 2,
	SHARE_SOURCE = 1, /* for the arrays of each of two, and as much again for its values */
	SHARE_SKETCH = 2,
	SHARE_HOT_TABLE = 2,
	SHARE_REDUCE = 2, /* if needed, half of each of the two above */
	SHARE_RESIDENT = 22,
	SHARE_DEFERRED = 2,
	SHARE_BLOOM = 4,
	SHARE_HOT_ROWS = 4,
	SHARE_WORKSPACE = 14
} Share;

typedef struct Budget
{
	MemoryContext context; /* ancestor of all the join's private memory */
	Size limit;
	Size shared; /* shared memory, charged in full to every process */
	Size peak;
} Budget;

extern void budget_init(Budget *budget, Size limit);
extern MemoryContext budget_context(MemoryContext parent, const char *purpose);
extern void *budget_alloc(Budget *budget, MemoryContext context, Size size);
extern void budget_measure(Budget *budget);
extern void zero_interruptibly(void *memory, Size size);

static inline Size
budget_share(Size limit, Share share)
{
	return (limit - FIXED_OVERHEAD) / 32 * share;
}

#endif /* SKEWJOIN_BUDGET_H */
