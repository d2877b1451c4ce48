/*
 * budget.c
 *	  The accounting point for a node's memory.
 */
#include "postgres.h"

#include <sys/mman.h>

#include "miscadmin.h"
#include "utils/memutils.h"

#include "store/budget.h"

void
budget_init(Budget *budget, Size limit)
{
	*budget = (Budget){.context = budget_context(CurrentMemoryContext, "node"), .limit = limit};
}

/*
 * With blocks this small, all but tiny chunks are allocated exactly and go
 * back to malloc when freed, so a context holds little more than was asked.
 * A minimum size keeps it off the list of recycled contexts, whose idea of a
 * tiny chunk is that of their first use.
 */
MemoryContext
budget_context(MemoryContext parent, const char *purpose)
{
	MemoryContext context = AllocSetContextCreate(parent, "skewjoin", 1024, 1024, 2048);

	MemoryContextSetIdentifier(context, purpose);
	return context;
}

void *
budget_alloc(Budget *budget, MemoryContext context, Size size)
{
	void *memory = MemoryContextAllocHuge(context, size);

#ifdef MADV_HUGEPAGE
	/* Runs are searched at random; on small pages most lookups would miss the TLB. */
	if (size >= MIN_HUGE_ALLOCATION)
	{
		uintptr_t start = TYPEALIGN(HUGE_PAGE_SIZE, memory);
		uintptr_t end = TYPEALIGN_DOWN(HUGE_PAGE_SIZE, (char *) memory + size);

		(void) madvise((void *) start, end - start, MADV_HUGEPAGE);
	}
#endif
	budget_measure(budget);
	return memory;
}

/* The peak is what the contexts really hold, not a sum of requests. */
void
budget_measure(Budget *budget)
{
	Size used = MemoryContextMemAllocated(budget->context, true) + budget->shared;

	budget->peak = Max(budget->peak, used);
}

/* The first touch of a gigabyte can take a second. */
void
zero_interruptibly(void *memory, Size size)
{
	for (Size done = 0; done < size; done += HUGE_PAGE_SIZE)
	{
		CHECK_FOR_INTERRUPTS();
		memset((char *) memory + done, 0, Min(size - done, HUGE_PAGE_SIZE));
	}
}
