/*
 * activity.h
 *	  What our nodes have done in this process, for the statistics view.
 */
#ifndef SKEWJOIN_ACTIVITY_H
#define SKEWJOIN_ACTIVITY_H

/* Both only grow, so a statement's share is a difference. */
typedef struct NodeActivity
{
	uint64 started;	 /* nodes that were initialized to run */
	uint64 switches; /* from lookups to a whole read; a leader adds its workers' */
} NodeActivity;

extern NodeActivity node_activity;

#endif /* SKEWJOIN_ACTIVITY_H */
