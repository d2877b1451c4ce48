/*
 * bind.h
 *	  From the names in hints to range table entries.
 */
#ifndef SKEWJOIN_BIND_H
#define SKEWJOIN_BIND_H

#include "hint/inline.h"
#include "hint/setting.h"
#include "hint/target.h"

/* What a statement's hints ask of the planner. */
typedef struct Binding
{
	List *hints;		   /* the statement's, then those of the setting that concern it */
	List *targets;		   /* of the skewjoin and mapjoin hints, in the same order */
	Bitmapset *stock_tags; /* of the entries that no_skewjoin names */
	bool wants_stock;	   /* no_skewjoin() */
	bool wants_auto;	   /* query(ID) */
	Outline *outline;	   /* NULL if no hint has a name */
} Binding;

/* bind.c */
extern Binding hints_bind(Query *query, const Statement *statement, QueryIds ids, Inliner *inliner);

/* diagnose.c */
extern void binding_diagnose(const Binding *binding);

#endif /* SKEWJOIN_BIND_H */
