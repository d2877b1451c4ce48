/*
 * pins.c
 *	  Extra buffer pins, so that a batch can point into several pages.
 *
 * A query fails if it finds every buffer pinned.  So all the scans of a process,
 * its cursors' included, together take at most a quarter of its fair share of the
 * pool.  With a tiny pool that is none, and each batch has one page.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/bufmgr.h"

#include "scan/pins.h"

static int pins_in_process;

/* After an error the resource owner releases the buffers, and only the count is left to us. */
static void
forget_pins(void *arg)
{
	PinSet *pins = arg;

	pins_in_process -= pins->count;
	pins->count = 0;
	Assert(pins_in_process >= 0);
}

void
pins_init(PinSet *pins)
{
	pins->count = 0;
	pins->on_reset = (MemoryContextCallback){.func = forget_pins, .arg = pins};
	MemoryContextRegisterResetCallback(CurrentMemoryContext, &pins->on_reset);
}

bool
pins_add(PinSet *pins, Buffer buffer)
{
	int fair_share = BufferIsLocal(buffer) ? NLocBuffer : NBuffers / MaxBackends;

	if (pins->count == MAX_EXTRA_PINS || pins_in_process >= fair_share / 4)
		return false;
	IncrBufferRefCount(buffer);
	pins->buffers[pins->count++] = buffer;
	pins_in_process++;
	return true;
}

void
pins_release(PinSet *pins)
{
	for (int i = 0; i < pins->count; i++)
		ReleaseBuffer(pins->buffers[i]);
	forget_pins(pins);
}
