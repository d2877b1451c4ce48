/*
 * task.c
 *	  Dividing among the team what is left once the streamed input has ended.
 *
 * The last member to leave the stream divides the work: a task per partition,
 * or one for each of several slices if it has far more than its part of the work.
 *
 * By now members have returned rows, so any of them may be stuck behind a full
 * tuple queue, or a leader that wants no more.  A member that leaves the
 * stream early therefore waits for tasks only while the others keep moving.
 * Giving up is always safe: the last one out is there to do them all.
 */
#include "postgres.h"

#include <math.h>

#include "storage/spin.h"
#include "utils/wait_event.h"

#include "join/task.h"

/* The leader has tuple queues to drain, so it is the less patient. */
#define LEADER_PATIENCE_MS 20
#define WORKER_PATIENCE_MS 200

#define SLICES_PER_MEMBER 4
#define MIN_PAIRS_PER_SLICE 8192

/*
 * Returns whether the streamed input may still have rows; if so,
 * tasks_leave_stream() or tasks_abandon_stream() must follow.
 */
bool
tasks_enter_stream(Held *held)
{
	TeamShared *shared = held->join->team->shared;
	bool open;

	SpinLockAcquire(&shared->lock);
	open = !shared->stream.finished &&
		   (held->join->spec.sides[STREAMED].partial || !shared->stream.claimed);
	shared->stream.claimed = true;
	shared->stream.nstreaming += open;
	SpinLockRelease(&shared->lock);
	return open;
}

/* An upper bound on the pairs that the partition's postponed rows make. */
static double
partition_work(const Team *team, int partition)
{
	return (double) pile_total(team_pile(team, STREAMED, partition)).nrows *
		   (double) Max(team->shared->partitions[partition].largest_group, 1);
}

static void
divide_work(Held *held)
{
	Team *team = held->join->team;
	int npartitions = partition_count(held->bits);
	double total = 0;
	double per_slice;

	for (int p = 0; p < npartitions; p++)
		total += partition_work(team, p);
	per_slice = Max(total / (SLICES_PER_MEMBER * team->shared->shape.nmembers),
					MIN_PAIRS_PER_SLICE);

	for (int p = 0; p < npartitions; p++)
	{
		double nrows = (double) pile_total(team_pile(team, STREAMED, p)).nrows;
		double nslices = held->has_large_groups ?
							 Min(ceil(partition_work(team, p) / per_slice), nrows) :
							 1;

		team->shared->partitions[p].nslices = (int) Max(nslices, 1);
	}
}

static bool
may_have_tasks(const Held *held)
{
	return held->spilled || held->has_large_groups || held->join->spec.rule.keep[HELD];
}

void
tasks_leave_stream(Held *held)
{
	TeamShared *shared = held->join->team->shared;
	bool last;

	SpinLockAcquire(&shared->lock);
	last = shared->stream.finished = --shared->stream.nstreaming == 0;
	SpinLockRelease(&shared->lock);
	if (!last || !may_have_tasks(held))
		return;

	divide_work(held);
	SpinLockAcquire(&shared->lock);
	shared->stream.tasks_ready = true;
	SpinLockRelease(&shared->lock);
	if (team_is_parallel(held->join->team))
		ConditionVariableBroadcast(&shared->tasks_ready);
}

/* The query wants no more rows, and will now wait for the other members to end. */
void
tasks_abandon_stream(Team *team)
{
	SpinLockAcquire(&team->shared->lock);
	team->shared->stream.abandoned = true;
	SpinLockRelease(&team->shared->lock);
	ConditionVariableBroadcast(&team->shared->tasks_ready);
}

static StreamProgress
stream_progress(TeamShared *shared)
{
	StreamProgress progress;

	SpinLockAcquire(&shared->lock);
	progress = shared->stream;
	SpinLockRelease(&shared->lock);
	return progress;
}

/* Returns whether this member should go on to claim tasks. */
bool
tasks_await(Held *held)
{
	Team *team = held->join->team;
	TeamShared *shared = team->shared;
	long patience = team->member == 0 ? LEADER_PATIENCE_MS : WORKER_PATIENCE_MS;
	StreamProgress progress;

	if (!may_have_tasks(held))
		return false;
	while (!(progress = stream_progress(shared)).tasks_ready && !progress.abandoned)
	{
		uint64 pulse = pg_atomic_read_u64(&shared->pulse);

		if (ConditionVariableTimedSleep(&shared->tasks_ready, patience, PG_WAIT_EXTENSION) &&
			pg_atomic_read_u64(&shared->pulse) == pulse)
			break;
	}
	ConditionVariableCancelSleep();
	return stream_progress(shared).tasks_ready;
}

bool
tasks_claim(Held *held, Task *task)
{
	TeamShared *shared = held->join->team->shared;
	StreamProgress *progress = &shared->stream;
	JoinRule rule = held->join->spec.rule;
	int nslices = 0;
	int number = 0;

	SpinLockAcquire(&shared->lock);
	task->partition = progress->next_partition;
	if (task->partition < partition_count(held->bits))
	{
		nslices = shared->partitions[task->partition].nslices;
		number = progress->next_task++;
		if (progress->next_task == slice_count(rule, nslices))
		{
			progress->next_partition++;
			progress->next_task = 0;
		}
	}
	SpinLockRelease(&shared->lock);

	task->slice = ALL_ROWS;
	task->rule = rule;
	slice_work(&task->slice, &task->rule, number, nslices);
	return nslices > 0;
}
