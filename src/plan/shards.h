/*
 * shards.h
 *	  Hints on joins that other servers run.
 */
#ifndef SKEWJOIN_SHARDS_H
#define SKEWJOIN_SHARDS_H

#include "plan/planning.h"

extern void shards_pass_hints(const Planning *planning, PlannedStmt *statement);

#endif /* SKEWJOIN_SHARDS_H */
