/*
 * querytext.h
 *	  Which statement of its text a query came from.
 */
#ifndef SKEWJOIN_QUERYTEXT_H
#define SKEWJOIN_QUERYTEXT_H

#include "nodes/parsenodes.h"

#include "hint/setting.h"
#include "hint/statement.h"

extern const char *query_text(const char *given);
extern Statement query_statement(Query *query, const char *text);
extern QueryIds query_identifiers(const Query *query, const char *text);
extern void querytext_hooks_install(void);

#endif /* SKEWJOIN_QUERYTEXT_H */
