/*
 * segment.c
 *	  The shared memory segments that hold a parallel join's runs or Bloom filter.
 *
 * The server blocks signals while it reserves a segment, so a large one delays
 * a cancel.  A DSA area would choose the sizes itself, and keeps doubling them.
 *
 * A member may arrive after the one that made the segments has gone.  So they
 * are pinned until cleared, at the latest when the last process detaches from
 * the segment that holds the set.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "store/segment.h"

void
segments_init(SegmentSet *set)
{
	SpinLockInit(&set->lock);
	set->nusers = set->nsegments = 0;
}

/* Each segment goes once no process has it mapped. */
void
segments_clear(SegmentSet *set)
{
	SegmentSet old;

	SpinLockAcquire(&set->lock);
	old = *set;
	set->nsegments = 0;
	SpinLockRelease(&set->lock);
	for (int number = 0; number < old.nsegments; number++)
		dsm_unpin_segment(old.handles[number]);
}

static void
detach(dsm_segment *home, Datum arg)
{
	SegmentSet *set = (SegmentSet *) DatumGetPointer(arg);
	bool last;

	SpinLockAcquire(&set->lock);
	last = --set->nusers == 0;
	SpinLockRelease(&set->lock);
	if (last)
		segments_clear(set);
}

/* Use the set, which lies in "home", until this process detaches from that. */
void
segments_attach(SegmentSet *set, dsm_segment *home)
{
	on_dsm_detach(home, detach, PointerGetDatum(set));
	SpinLockAcquire(&set->lock);
	set->nusers++;
	SpinLockRelease(&set->lock);
}

/* Returns false if the server has no slot left.  The new segment's contents are undefined. */
bool
segments_add(SegmentSet *set, Size size)
{
	dsm_segment *segment;
	dsm_handle handle;

	Assert(set->nsegments < MAX_SEGMENTS && size <= MAX_SEGMENT_SIZE);
	CHECK_FOR_INTERRUPTS();
	segment = dsm_create(size, DSM_CREATE_NULL_IF_MAXSEGMENTS);
	if (segment == NULL)
		return false;
	handle = dsm_segment_handle(segment);
	dsm_pin_segment(segment);

	SpinLockAcquire(&set->lock);
	set->handles[set->nsegments++] = handle;
	SpinLockRelease(&set->lock);
	return true;
}

/* The address holds until segments_unmap(), or an error. */
char *
segments_map(const SegmentSet *set, int number)
{
	dsm_segment *segment = dsm_find_mapping(set->handles[number]);

	if (segment == NULL && (segment = dsm_attach(set->handles[number])) == NULL)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("could not map dynamic shared memory segment"));
	return dsm_segment_address(segment);
}

/* No other process may be adding segments. */
void
segments_unmap(const SegmentSet *set)
{
	for (int number = 0; number < set->nsegments; number++)
	{
		dsm_segment *segment = dsm_find_mapping(set->handles[number]);

		CHECK_FOR_INTERRUPTS();
		if (segment)
			dsm_detach(segment);
	}
}
