/*
 * inline.h
 *	  Inlining SQL functions and CTEs ahead of the planner.
 */
#ifndef SKEWJOIN_INLINE_H
#define SKEWJOIN_INLINE_H

#include "nodes/pathnodes.h"
#include "nodes/plannodes.h"

#include "hint/outline.h"

typedef struct Inliner
{
	PlannedStmt *(*plan)(Query *query, void *argument); /* as stock would */
	void *argument;
	ParamListInfo params;
	int rounds;
	PlannerInfo *root; /* collects the dependencies of inlined functions */
} Inliner;

extern bool inline_functions(Inliner *inliner, const Outline *outline);
extern void inliner_add_dependencies(const Inliner *inliner, PlannedStmt *statement);
extern bool inline_shared_ctes(List *items);

#endif /* SKEWJOIN_INLINE_H */
