/*
 * segment.h
 *	  The shared memory segments that hold a parallel join's runs or Bloom filter.
 */
#ifndef SKEWJOIN_SEGMENT_H
#define SKEWJOIN_SEGMENT_H

#include "storage/dsm.h"
#include "storage/spin.h"

/* The whole server has room for only some hundreds. */
#define MAX_SEGMENTS 64

/* The kernel takes about 20 ms to reserve this much. */
#define MAX_SEGMENT_SIZE ((Size) 64 * 1024 * 1024)

typedef struct SegmentSet
{
	slock_t lock;
	int nusers;
	int nsegments;
	dsm_handle handles[MAX_SEGMENTS];
} SegmentSet;

extern void segments_init(SegmentSet *set);
extern void segments_attach(SegmentSet *set, dsm_segment *home);
extern bool segments_add(SegmentSet *set, Size size);
extern char *segments_map(const SegmentSet *set, int number);
extern void segments_unmap(const SegmentSet *set);
extern void segments_clear(SegmentSet *set);

/* Most joins need only the first few, which are the quickest to make. */
static inline Size
segment_usual_size(int number)
{
	return MAX_SEGMENT_SIZE / 4 * (1 + number * 4 / MAX_SEGMENTS);
}

#endif /* SKEWJOIN_SEGMENT_H */
