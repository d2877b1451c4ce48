/*
 * budget.h
 *	  The accounting point for a node's memory.
 *
 * The node keeps to its limit by sizing what it allocates.  The budget measures
 * what that comes to.
 */
#ifndef SKEWJOIN_BUDGET_H
#define SKEWJOIN_BUDGET_H

/* Taken off the limit for what does not shrink with it: contexts, layouts, bookkeeping. */
#define FIXED_OVERHEAD ((Size) 16 * 1024)

#define HUGE_PAGE_SIZE ((Size) 2 * 1024 * 1024)

/* From this size on, an allocation asks for huge pages. */
#define MIN_HUGE_ALLOCATION (2 * HUGE_PAGE_SIZE)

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

#endif /* SKEWJOIN_BUDGET_H */
