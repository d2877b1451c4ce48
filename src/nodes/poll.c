/*
 * poll.c
 *	  How the processes of a parallel join give up their lookups together.
 *
 * A whole read costs the same however few outer rows it serves.  So it pays for
 * the rows of all the processes together, and once one has started it the others
 * should bring it theirs, and help.
 *
 * They must all hold the same input, which poll_choose() sees to.  Nothing else here
 * bears on the result.  Any process may be stuck behind a full tuple queue, so none
 * waits for long; see join_source.c for one that comes too late.
 */
#include "postgres.h"

#include "storage/spin.h"
#include "utils/timestamp.h"
#include "utils/wait_event.h"

#include "nodes/poll.h"

void
poll_init(Poll *poll)
{
	*poll = (Poll){.choice = NO_CHOICE};
	ConditionVariableInit(&poll->changed);
	SpinLockInit(&poll->lock);
}

void
poll_enter(Voter *voter)
{
	Assert(!voter->is_counted);
	if (voter->poll == NULL)
		return;
	SpinLockAcquire(&voter->poll->lock);
	voter->poll->nvoters++;
	SpinLockRelease(&voter->poll->lock);
	voter->is_counted = true;
}

/* Returns the rows that wait in all the processes, as of their last reports. */
uint64
poll_report_waiting(Voter *voter, uint64 nwaiting)
{
	uint64 total;

	if (!voter->is_counted)
		return nwaiting;
	SpinLockAcquire(&voter->poll->lock);
	total = voter->poll->nwaiting += nwaiting - voter->nwaiting;
	SpinLockRelease(&voter->poll->lock);
	voter->nwaiting = nwaiting;
	return total;
}

void
poll_carry(const Voter *voter)
{
	SpinLockAcquire(&voter->poll->lock);
	voter->poll->carried = true;
	SpinLockRelease(&voter->poll->lock);
	ConditionVariableBroadcast(&voter->poll->changed);
}

/* The first proposal other than NO_CHOICE is the answer for all. */
int
poll_choose(const Voter *voter, int proposal)
{
	int choice;

	SpinLockAcquire(&voter->poll->lock);
	if (voter->poll->choice == NO_CHOICE)
		voter->poll->choice = proposal;
	choice = voter->poll->choice;
	SpinLockRelease(&voter->poll->lock);
	return choice;
}

void
poll_leave(Voter *voter)
{
	if (!voter->is_counted)
		return;
	poll_report_waiting(voter, 0);
	SpinLockAcquire(&voter->poll->lock);
	voter->poll->nvoters--;
	SpinLockRelease(&voter->poll->lock);
	voter->is_counted = false;
	ConditionVariableBroadcast(&voter->poll->changed);
}

static bool
is_open(Poll *poll, bool until_carried)
{
	bool open;

	SpinLockAcquire(&poll->lock);
	open = poll->nvoters > 0 && !(until_carried && poll->carried);
	SpinLockRelease(&poll->lock);
	return open;
}

/* Wait until the others have left too or, if so asked, one of them has given up. */
void
poll_await(const Voter *voter, long patience_ms, bool until_carried)
{
	TimestampTz deadline = TimestampTzPlusMilliseconds(GetCurrentTimestamp(), patience_ms);

	Assert(voter->poll && !voter->is_counted);
	while (is_open(voter->poll, until_carried))
	{
		long left = TimestampDifferenceMilliseconds(GetCurrentTimestamp(), deadline);

		if (left <= 0 ||
			ConditionVariableTimedSleep(&voter->poll->changed, left, PG_WAIT_EXTENSION))
			break;
	}
	ConditionVariableCancelSleep();
}
