/*
 * front.h
 *	  A part of a spilled held side that is also kept in memory, for early rows.
 */
#ifndef SKEWJOIN_FRONT_H
#define SKEWJOIN_FRONT_H

#include "join/held.h"

typedef struct Front
{
	RowBlock *copies; /* NULL unless it is loaded */
	Run run;		  /* of the rows whose words start with run.skip ones */
} Front;

extern void front_load(Front *front, const Held *held);
extern void front_probe(const Front *front, const Held *held, const uint64 *words,
						Selection *selection, Hits *hits);
extern void front_release(Front *front);

#endif /* SKEWJOIN_FRONT_H */
