/*
 * team.c
 *	  What the processes of one join share.
 */
#include "postgres.h"

#include "storage/spin.h"
#include "utils/wait_event.h"

#include "store/partition.h"
#include "join/team.h"

static Chain *
side_chains(const TeamShared *shared, Side side)
{
	int npartitions = partition_count(shared->shape.bits);

	return (Chain *) (shared->partitions + npartitions) +
		   (Size) side * npartitions * shared->shape.nmembers;
}

static Size
room_offset(TeamShape shape)
{
	Size per_partition = sizeof(PartitionTotals) + sizeof(Chain) * NUM_SIDES * shape.nmembers;

	return MAXALIGN(offsetof(TeamShared, partitions) + partition_count(shape.bits) * per_partition);
}

Size
team_size(TeamShape shape)
{
	return room_offset(shape) + shape.room;
}

char *
team_room(TeamShared *shared)
{
	return (char *) shared + room_offset(shared->shape);
}

static void
clear_progress(TeamShared *shared)
{
	Size start = offsetof(TeamShared, attendance);

	memset((char *) shared + start, 0, room_offset(shared->shape) - start);
	BarrierInit(&shared->barrier, 0);
}

/* Initialize team_size() bytes, which for more than one member are in "home". */
void
team_create(TeamShared *shared, TeamShape shape, dsm_segment *home)
{
	shared->shape = shape;
	ConditionVariableInit(&shared->tasks_ready);
	pg_atomic_init_u64(&shared->pulse, 0);
	SpinLockInit(&shared->lock);
	segments_init(&shared->segments);
	clear_progress(shared);
	if (shape.nmembers == 1)
		return;
	shared->home = dsm_segment_handle(home);
	SharedFileSetInit(&shared->fileset, home);
}

void
team_attach(Team *team, TeamShared *shared, int member, MemoryContext context)
{
	int nfiles = NUM_SIDES * shared->shape.nmembers;
	SpillFile *files = MemoryContextAllocZero(context, nfiles * sizeof(SpillFile));

	*team = (Team){shared, member, {files, files + shared->shape.nmembers}};
	if (!team_is_parallel(team))
		return;

	/* The files and segments go when the last process that may make one has gone. */
	if (member > 0)
		SharedFileSetAttach(&shared->fileset, dsm_find_mapping(shared->home));
	segments_attach(&shared->segments, dsm_find_mapping(shared->home));
	for (int f = 0; f < nfiles; f++)
	{
		files[f].fileset = &shared->fileset.fs;
		files[f].number = f;
	}
}

/* Whatever this member had open must have been released. */
void
team_detach(Team *team)
{
	pfree(team->files[0]);
	*team = (Team){0};
}

/* Close this member's files, and unmap its segments. */
void
team_release(Team *team)
{
	for (int f = 0; f < NUM_SIDES * team->shared->shape.nmembers; f++)
		spill_close(&team->files[0][f]);
	segments_unmap(&team->shared->segments);
}

static void
delete_shared_data(TeamShared *shared)
{
	SharedFileSetDeleteAll(&shared->fileset);
	segments_clear(&shared->segments);
}

/* Take part in a parallel execution; false if the others have done it all. */
bool
team_enter(Team *team)
{
	Attendance *attendance = &team->shared->attendance;
	bool open;

	SpinLockAcquire(&team->shared->lock);
	open = !attendance->over;
	attendance->npresent += open;
	SpinLockRelease(&team->shared->lock);
	return open;
}

/*
 * This member has no more rows to return.  The last to say so frees what they
 * shared, since the query may have hundreds more joins to do, one per partition.
 */
void
team_leave(Team *team)
{
	Attendance *attendance = &team->shared->attendance;
	bool last;

	team_release(team);
	SpinLockAcquire(&team->shared->lock);
	last = attendance->over = --attendance->npresent == 0;
	SpinLockRelease(&team->shared->lock);
	if (last)
		delete_shared_data(team->shared);
}

/* Prepare a parallel team for another execution.  No other member may be running. */
void
team_reset(Team *team)
{
	delete_shared_data(team->shared);
	clear_progress(team->shared);
}

/* Prepare a serial team to stream again past the same held side. */
void
team_reset_stream(Team *team)
{
	TeamShared *shared = team->shared;

	shared->stream = (StreamProgress){0};
	memset(side_chains(shared, STREAMED), 0, partition_count(shared->shape.bits) * sizeof(Chain));
	team_own_file(team, STREAMED)->end = 0;
}

/* Join a parallel build in whatever phase it has reached. */
BuildPhase
team_enter_build(Team *team)
{
	return BarrierAttach(&team->shared->barrier);
}

/* Wait for the phase to end; true in one member. */
bool
team_synchronize(Team *team)
{
	return BarrierArriveAndWait(&team->shared->barrier, PG_WAIT_EXTENSION);
}

void
team_leave_build(Team *team)
{
	BarrierDetach(&team->shared->barrier);
}

/* True for the first member to ask. */
bool
team_claim(Team *team, bool *claimed)
{
	bool first;

	SpinLockAcquire(&team->shared->lock);
	first = !*claimed;
	*claimed = true;
	SpinLockRelease(&team->shared->lock);
	return first;
}

Pile
team_pile(const Team *team, Side side, int partition)
{
	int nmembers = team->shared->shape.nmembers;

	return (Pile){nmembers, team->files[side],
				  side_chains(team->shared, side) + (Size) partition * nmembers};
}
