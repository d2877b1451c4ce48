/*
 * setting.h
 *	  The hints in skewjoin.hints.
 */
#ifndef SKEWJOIN_HINT_SETTING_H
#define SKEWJOIN_HINT_SETTING_H

#include "utils/guc.h"

#include "hint/hint.h"

/* What query() may call a statement; 0 where there is no such identifier. */
typedef struct QueryIds
{
	int64 own;
	int64 utility; /* of the CREATE TABLE AS, DECLARE or the like that it is part of */
} QueryIds;

extern List *hints_of_setting(const char *value);
extern bool check_hints_setting(char **value, void **extra, GucSource source);
extern List *setting_hints_for(QueryIds ids);
extern Hint *setting_hint_copy(const Hint *hint);

#endif /* SKEWJOIN_HINT_SETTING_H */
