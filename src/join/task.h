/*
 * task.h
 *	  Dividing among the team what is left once the streamed input has ended.
 */
#ifndef SKEWJOIN_TASK_H
#define SKEWJOIN_TASK_H

#include "join/held.h"
#include "store/reload.h"

/* Join a slice of a partition's postponed rows with all its held rows. */
typedef struct Task
{
	int partition;
	Slice slice;
	JoinRule rule;
} Task;

/*
 * Work that is cut into slices of its streamed rows cannot tell which held rows
 * have no match.  If the rule keeps those, one more pass over all the streamed
 * rows finds them, and nothing else.  This is the number of parts in all.
 */
static inline int
slice_count(JoinRule rule, int nslices)
{
	return nslices + (nslices > 1 && rule.keep[HELD]);
}

/* Narrow some work to one of those parts. */
static inline void
slice_work(Slice *slice, JoinRule *rule, int number, int nslices)
{
	if (number == nslices)
		*rule = (JoinRule){.once[HELD] = true, .keep[HELD] = true};
	else
	{
		*slice = (Slice){slice->index + slice->count * number, slice->count * nslices};
		rule->keep[HELD] &= nslices == 1;
	}
}

extern bool tasks_enter_stream(Held *held);
extern void tasks_leave_stream(Held *held);
extern void tasks_abandon_stream(Team *team);
extern bool tasks_await(Held *held);
extern bool tasks_claim(Held *held, Task *task);

/* Tell waiting members that the stream is still moving. */
static inline void
tasks_pulse(Team *team)
{
	if (team_is_parallel(team))
		pg_atomic_write_u64(&team->shared->pulse, pg_atomic_read_u64(&team->shared->pulse) + 1);
}

#endif /* SKEWJOIN_TASK_H */
