/*
 * backlog.h
 *	  Taking back the rows that an unfinished build has collected.
 */
#ifndef SKEWJOIN_BACKLOG_H
#define SKEWJOIN_BACKLOG_H

#include "join/join.h"
#include "store/queue.h"

extern void join_give_back(Joiner *joiner, RowQueue *queue);

#endif /* SKEWJOIN_BACKLOG_H */
