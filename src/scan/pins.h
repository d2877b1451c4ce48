/*
 * pins.h
 *	  Extra buffer pins, so that a batch can point into several pages.
 */
#ifndef SKEWJOIN_PINS_H
#define SKEWJOIN_PINS_H

#include "storage/buf.h"

#define MAX_EXTRA_PINS 31

typedef struct PinSet
{
	int count;
	Buffer buffers[MAX_EXTRA_PINS];
	MemoryContextCallback on_reset;
} PinSet;

/* The set must lie in the current memory context. */
extern void pins_init(PinSet *pins);

/* Pin once more a buffer that the caller has pinned; false if no more pins can be spared. */
extern bool pins_add(PinSet *pins, Buffer buffer);
extern void pins_release(PinSet *pins);

#endif /* SKEWJOIN_PINS_H */
