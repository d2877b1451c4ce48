/*
 * stats.h
 *	  Counting the calls of statements that had a hint or one of our nodes.
 */
#ifndef SKEWJOIN_STATS_H
#define SKEWJOIN_STATS_H

extern void stats_hooks_install(void);

#endif /* SKEWJOIN_STATS_H */
