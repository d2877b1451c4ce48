/*
 * admin.h
 *	  Running our own SQL on the catalogs.
 */
#ifndef SKEWJOIN_ADMIN_H
#define SKEWJOIN_ADMIN_H

#include "nodes/pg_list.h"

/* Who was running, and what was set, before admin_begin(). */
typedef struct AdminCaller
{
	Oid user;
	int security_context;
	int nest_level;
} AdminCaller;

extern AdminCaller admin_begin(void);
extern void admin_end(AdminCaller caller);
extern List *admin_run(const char *statement);
extern char *admin_value(const char *query);

#endif /* SKEWJOIN_ADMIN_H */
