/*
 * module.c
 *	  The library's entry point.
 */
#include "postgres.h"

#include "fmgr.h"

#include "nodes/cache.h"
#include "nodes/joinplan.h"
#include "extension/loading.h"
#include "extension/stats.h"
#include "hint/setting.h"
#include "plan/aggregate.h"
#include "plan/planning.h"
#include "settings.h"

PG_MODULE_MAGIC;

extern PGDLLEXPORT void _PG_init(void);

void
_PG_init(void)
{
	settings_define(check_hints_setting);

	RegisterCustomScanMethods(&agg_methods);
	RegisterCustomScanMethods(&skewjoin_methods);
	RegisterCustomScanMethods(&mapjoin_methods);
	RegisterCustomScanMethods(&topk_methods);
	RegisterCustomScanMethods(&cache_methods);
	RegisterCustomScanMethods(&feed_methods);

	planner_hooks_install();
	join_hooks_install();
	grouping_hook_install();
	definition_hooks_install();
	loading_hooks_install();
	stats_hooks_install();
}
