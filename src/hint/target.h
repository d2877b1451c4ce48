/*
 * target.h
 *	  What a hinted FROM item may turn into.
 */
#ifndef SKEWJOIN_TARGET_H
#define SKEWJOIN_TARGET_H

#include "hint/outline.h"

/* A column of a tagged entry. */
typedef struct Origin
{
	int tag;
	AttrNumber attno;
} Origin;

/* A FROM item that a hint names. */
typedef struct Target
{
	Hint *hint;
	const FromItem *item;
	Bitmapset *tags;			 /* its own, and those of all that it may dissolve into */
	bool has_joins;				 /* inside it, which the hint does not mean */
	List *columns;				 /* for each hinted column, the Origins that it may become */
	const Bitmapset *block_tags; /* of all in and beneath the hint's block */
} Target;

extern Target *target_create(Hint *hint, FromItem *item, const Bitmapset *block_tags);
extern List *origins_add(List *origins, Origin origin);
extern bool target_is_read(const Target *target, const List *column, const List *origins);

#endif /* SKEWJOIN_TARGET_H */
