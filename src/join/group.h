/*
 * group.h
 *	  Building a run whose groups are ready to be matched.
 */
#ifndef SKEWJOIN_GROUP_H
#define SKEWJOIN_GROUP_H

#include "join/common.h"

extern void groups_build_run(const JoinCommon *join, const Run *run, const RowBlock *blocks);

#endif /* SKEWJOIN_GROUP_H */
