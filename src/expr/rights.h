/*
 * rights.h
 *	  Compiling with the privileges of whoever started the plan.
 */
#ifndef SKEWJOIN_RIGHTS_H
#define SKEWJOIN_RIGHTS_H

#include "nodes/execnodes.h"

typedef struct Rights
{
	Oid user;
	int security_context;
} Rights;

/* To be called when a node is initialized, if it or a source of its compiles anything later. */
extern void rights_remember(EState *estate);

/* Returns those to restore.  After an error, the transaction's abort does that. */
extern Rights rights_assume(const PlanState *owner);
extern void rights_restore(Rights rights);

/* Before a function is run without the server's having compiled a call of it. */
extern void rights_check_execute(Oid function, Oid role, ObjectType kind);

#endif /* SKEWJOIN_RIGHTS_H */
