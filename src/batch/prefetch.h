/*
 * prefetch.h
 *	  Asking for memory ahead of its use.
 */
#ifndef SKEWJOIN_PREFETCH_H
#define SKEWJOIN_PREFETCH_H

#define CACHE_LINE_BYTES 64

/* GCC drops a loop or a function that does nothing but prefetch, so this has a side effect. */
#define prefetch_as(address, for_write, locality)                                                  \
	do                                                                                             \
	{                                                                                              \
		__builtin_prefetch(address, for_write, locality);                                          \
		__asm__ volatile("");                                                                      \
	} while (0)

#define prefetch_for_read(address) prefetch_as(address, 0, 3)
#define prefetch_for_write(address) prefetch_as(address, 1, 3)

/* Into the second-level cache, which can have more requests in flight than the first. */
#define prefetch_for_later(address) prefetch_as(address, 0, 2)

static inline void
prefetch_bytes(const char *start, int nbytes)
{
	for (int offset = 0; offset < nbytes; offset += CACHE_LINE_BYTES)
		prefetch_for_later(start + offset);
}

#endif /* SKEWJOIN_PREFETCH_H */
