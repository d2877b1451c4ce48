/*
 * settings.h
 *	  The skewjoin.* configuration parameters.
 */
#ifndef SKEWJOIN_SETTINGS_H
#define SKEWJOIN_SETTINGS_H

#include "utils/guc.h"

typedef enum SkewjoinMode
{
	MODE_OFF,
	MODE_HINT,
	MODE_AUTO,
	MODE_FORCE
} SkewjoinMode;

extern int skewjoin_topk_num;
extern int skewjoin_lookup_limit;
extern int skewjoin_mode;
extern char *skewjoin_hints;
extern bool skewjoin_hints_changed; /* since hint/setting.c last parsed it */
extern bool skewjoin_strict;

extern void settings_define(GucStringCheckHook check_hints);

#endif /* SKEWJOIN_SETTINGS_H */
