/*
 * sieve.h
 *	  The key filter that a join offers to its streamed source.
 */
#ifndef SKEWJOIN_SIEVE_H
#define SKEWJOIN_SIEVE_H

#include "join/held.h"
#include "join/trial.h"

/* It starts zeroed, and may outlive any number of joins that stream the same source. */
typedef struct Sieve
{
	KeyFilter filter;
	bool offered;

	/* The rest is valid while there is a finished held side. */
	Held *held;
	Trial trial;
	bool asked; /* wants_rows() has said yes to the rows that come next */
	uint64 ntested;
	bool tried_bloom;
	HashedBatch keys; /* of the rows under test; it has no batch until there are some */
} Sieve;

extern void sieve_open(Sieve *sieve, Held *held);
extern void sieve_close(Sieve *sieve);

#endif /* SKEWJOIN_SIEVE_H */
