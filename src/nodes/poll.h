/*
 * poll.h
 *	  How the processes of a parallel join give up their lookups together.
 */
#ifndef SKEWJOIN_POLL_H
#define SKEWJOIN_POLL_H

#include "storage/condition_variable.h"

#define NO_CHOICE (-1)

/* In shared memory. */
typedef struct Poll
{
	ConditionVariable changed;
	slock_t lock;	 /* protects the rest */
	int nvoters;	 /* processes that are at their lookups */
	uint64 nwaiting; /* outer rows that they have read ahead */
	bool carried;	 /* one has given up, so all should */
	int choice;		 /* of the input to hold, or NO_CHOICE */
} Poll;

/* A process's part in it. */
typedef struct Voter
{
	Poll *poll; /* NULL in a serial join */
	bool is_counted;
	uint64 nwaiting;
} Voter;

extern void poll_init(Poll *poll);
extern void poll_enter(Voter *voter);
extern uint64 poll_report_waiting(Voter *voter, uint64 nwaiting);
extern void poll_leave(Voter *voter);

/* These are only for a parallel join. */
extern void poll_carry(const Voter *voter);
extern int poll_choose(const Voter *voter, int proposal);
extern void poll_await(const Voter *voter, long patience_ms, bool until_carried);

/* This is asked for each outer row, and an answer that is a little old will do. */
static inline bool
poll_is_carried(const Voter *voter)
{
	return voter->poll && ((const volatile Poll *) voter->poll)->carried;
}

#endif /* SKEWJOIN_POLL_H */
