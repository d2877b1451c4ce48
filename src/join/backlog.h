/*
 * backlog.h
 *	  Taking back the rows that an unfinished build has collected.
 */
#ifndef SKEWJOIN_BACKLOG_H
#define SKEWJOIN_BACKLOG_H

#include "join/join.h"

/*
 * Destroy a serial join that has done nothing but join_collect().  Returns a
 * source of all its held input: the rows that were collected, less any that
 * cannot bear on the result, and then the rest.  It keeps at most *memory bytes,
 * which a join that reads it should take off its limit.
 *
 * Once restarted, the source just passes the input on.  Closing it frees it,
 * and leaves the input open.
 */
extern BatchSource *join_give_back(Joiner *joiner, Size *memory);

#endif /* SKEWJOIN_BACKLOG_H */
