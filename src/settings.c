/*
 * settings.c
 *	  The skewjoin.* configuration parameters.
 *
 * Those that the planner reads discard cached plans when they change.
 * topk_num is read by the executor, so it need not.
 */
#include "postgres.h"

#include "utils/plancache.h"

#include "settings.h"

int skewjoin_topk_num = 20;
int skewjoin_lookup_limit = -1;
int skewjoin_mode = MODE_HINT;
char *skewjoin_hints = NULL;
bool skewjoin_hints_changed = true;
bool skewjoin_strict = false;

static const struct config_enum_entry modes[] = {
	{"off", MODE_OFF, false},	  {"hint", MODE_HINT, false}, {"auto", MODE_AUTO, false},
	{"force", MODE_FORCE, false}, {NULL, 0, false},
};

static void
assign_mode(int value, void *extra)
{
	if (value != skewjoin_mode)
		ResetPlanCache();
}

static void
assign_hints(const char *value, void *extra)
{
	if (skewjoin_hints != NULL && strcmp(value, skewjoin_hints) == 0)
		return;
	skewjoin_hints_changed = true;
	ResetPlanCache();
}

static void
assign_strict(bool value, void *extra)
{
	if (value != skewjoin_strict)
		ResetPlanCache();
}

void
settings_define(GucStringCheckHook check_hints)
{
	DefineCustomIntVariable("skewjoin.topk_num", "Sets the most hot keys that a join looks for.",
							"Values given in a hint are not limited by this.", &skewjoin_topk_num,
							20, 0, 10000, PGC_USERSET, 0, NULL, NULL, NULL);
	DefineCustomIntVariable("skewjoin.lookup_limit",
							"Sets how many probes and rows a whole read is taken to be worth.",
							"For testing; -1 leaves it to the cost of the whole read.",
							&skewjoin_lookup_limit, -1, -1, PG_INT32_MAX, PGC_USERSET,
							GUC_NOT_IN_SAMPLE | GUC_EXPLAIN, NULL, NULL, NULL);
	DefineCustomEnumVariable(
		"skewjoin.mode", "Selects which statements skewjoin plans.",
		"off: none; hint: those with a hint; auto: all, where it pays; force: all, wherever it can.",
		&skewjoin_mode, MODE_HINT, modes, PGC_USERSET, GUC_EXPLAIN, NULL, assign_mode, NULL);
	DefineCustomStringVariable("skewjoin.hints", "Sets hints for statements that cannot be edited.",
							   "They match in every query block, by alias or by table name.  "
							   "query() confines them to one statement.",
							   &skewjoin_hints, "", PGC_USERSET, GUC_EXPLAIN, check_hints,
							   assign_hints, NULL);
	DefineCustomBoolVariable("skewjoin.strict", "Turns each warning about a hint into an error.",
							 NULL, &skewjoin_strict, false, PGC_USERSET, 0, NULL, assign_strict,
							 NULL);
	MarkGUCPrefixReserved("skewjoin");
}
