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

/* Finds which held rows have no match, and nothing else. */
#define RULE_UNMATCHED_HELD ((JoinRule){.once[HELD] = true, .keep[HELD] = true})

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
