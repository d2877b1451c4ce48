/*
 * cache.c
 *	  The SkewCache node, which runs a correlated subquery once for each hot value.
 *
 * After each rescan the node looks up the values of its key parameters.  It
 * either replays the rows that it has for them, or runs its child and records
 * the rows as they pass.  Values must be identical, not merely equal: the
 * subquery can tell 1.0 from 1.00.  A change of any other parameter empties the
 * cache.
 *
 * The child is never read further than the parent asks, since a later row might
 * raise an error that the query does not otherwise meet.  So EXISTS, ANY and a
 * semi join leave partial entries.  If such a parent gets to the end of one, the
 * child starts from its first row again: its order may differ from run to run,
 * so no rows can be skipped.  Other parents replay only complete entries.
 */
#include "postgres.h"

#include "access/detoast.h"
#include "common/hashfn.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"
#include "utils/ruleutils.h"

#include "compat.h"
#include "nodes/cache.h"
#include "nodes/cache_table.h"

/* Fetching and hashing a longer value could cost more than the subquery. */
#define MAX_KEY_BYTES 4096

/* From this estimated cost of a run, recording rows that nobody wants again is negligible. */
#define COSTLY_SUBQUERY 100.0

typedef enum CachePhase
{
	CACHE_LOOK_UP, /* no row has been asked for since the rescan */
	CACHE_REPLAY,  /* returning an entry's rows */
	CACHE_RECORD,  /* returning the child's rows, and adding them to an entry */
	CACHE_BYPASS,  /* only returning them */
	CACHE_DONE
} CachePhase;

typedef struct KeyParam
{
	const ParamExecData *value;
	int16 length;
	bool byval;
} KeyParam;

typedef struct CacheNode
{
	CustomScanState css;
	int nparams;
	KeyParam *params;
	Bitmapset *param_ids;
	bool may_repeat_rows;

	CachePhase phase;
	StringInfoData key_bytes;
	CacheKey key;
	CacheTable table;
	CacheEntry *entry; /* being replayed */
	uint32 position;   /* of its next row */
	TupleTableSlot *replayed;
} CacheNode;

/* These live in the node's Instrumentation, which the server sums over parallel workers. */
#define count_hits(node, n) InstrCountFiltered2(node, n)
#define count_miss(node) InstrCountTuples2(node, 1)

static bool
append_reference(StringInfo bytes, Datum value, int16 length)
{
	struct varlena *plain = NULL;
	const char *data = DatumGetPointer(value);
	Size size = length == -1 ? toast_raw_datum_size(value) : datumGetSize(value, false, length);

	if (bytes->len + size > MAX_KEY_BYTES)
		return false;
	if (length == -1)
	{
		plain = PG_DETOAST_DATUM_PACKED(value);
		data = VARDATA_ANY(plain);
		size = VARSIZE_ANY_EXHDR(plain);
		appendBinaryStringInfoNT(bytes, (char *) &size, sizeof(size));
	}
	appendBinaryStringInfoNT(bytes, data, (int) size);
	if (plain && PointerGetDatum(plain) != value)
		pfree(plain);
	return true;
}

/* Set the node's key from the parameters' present values; false if they are too long. */
static bool
make_key(CacheNode *node)
{
	StringInfo bytes = &node->key_bytes;

	bytes->len = 0;
	for (int i = 0; i < node->nparams; i++)
	{
		const KeyParam *param = &node->params[i];

		appendStringInfoCharMacro(bytes, param->value->isnull);
		if (param->value->isnull)
			continue;
		if (param->byval)
			appendBinaryStringInfoNT(bytes, (const char *) &param->value->value, sizeof(Datum));
		else if (!append_reference(bytes, param->value->value, param->length))
			return false;
	}
	node->key = (CacheKey){bytes->data, bytes->len,
						   hash_bytes((const unsigned char *) bytes->data, bytes->len)};
	return true;
}

static CachePhase
run_child(CacheNode *node, bool record, CacheEntry *replaced)
{
	count_miss(node);
	return record && cache_table_start(&node->table, &node->key, replaced) ? CACHE_RECORD :
																			 CACHE_BYPASS;
}

static CachePhase
look_up(CacheNode *node)
{
	CacheEntry *entry;

	/* An EvalPlanQual recheck changes rows and parameters without telling us. */
	if (node->css.ss.ps.state->es_epq_active || !make_key(node))
		return run_child(node, false, NULL);

	entry = cache_table_find(&node->table, &node->key);
	if (entry == NULL)
		return run_child(node, cache_table_admits(&node->table, &node->key), NULL);
	if (entry->state == ENTRY_OVERSIZE || (entry->state == ENTRY_PARTIAL && !node->may_repeat_rows))
		return run_child(node, entry->state == ENTRY_PARTIAL, entry);

	count_hits(node, 1);
	node->entry = entry;
	node->position = cache_rows_offset(entry->key_size);
	return CACHE_REPLAY;
}

static CachePhase
record_row(CacheNode *node, TupleTableSlot *slot)
{
	bool should_free;
	MinimalTuple row;
	bool recorded;

	if (TupIsNull(slot))
	{
		cache_table_complete(&node->table);
		return CACHE_DONE;
	}
	row = ExecFetchSlotMinimalTuple(slot, &should_free);
	recorded = cache_table_append(&node->table, row);
	if (should_free)
		pfree(row);
	return recorded ? CACHE_RECORD : CACHE_BYPASS;
}

static TupleTableSlot *
exec_cache(CustomScanState *css)
{
	CacheNode *node = (CacheNode *) css;
	TupleTableSlot *slot;

	if (node->phase == CACHE_LOOK_UP)
		node->phase = look_up(node);

	if (node->phase == CACHE_REPLAY)
	{
		if (node->position < node->entry->size)
		{
			MinimalTuple row = (MinimalTuple) ((char *) node->entry + node->position);

			node->position += MAXALIGN(row->t_len);
			return ExecStoreMinimalTuple(row, node->replayed, false);
		}
		if (node->entry->state == ENTRY_COMPLETE)
			return NULL;

		/* The partial entry was not enough, so this was no hit after all. */
		count_hits(node, -1);
		node->phase = run_child(node, true, node->entry);
	}
	if (node->phase == CACHE_DONE)
		return NULL;

	slot = ExecProcNode(outerPlanState(css));
	if (node->phase == CACHE_RECORD)
		node->phase = record_row(node, slot);
	return slot;
}

static void
begin_cache(CustomScanState *css, EState *estate, int eflags)
{
	CacheNode *node = (CacheNode *) css;
	CustomScan *scan = castNode(CustomScan, css->ss.ps.plan);
	ListCell *cell;

	Assert(!(eflags & (EXEC_FLAG_BACKWARD | EXEC_FLAG_MARK)));
	outerPlanState(css) = ExecInitNode(outerPlan(scan), estate, eflags);

	/* We return the child's slot or our own, which may be of different kinds. */
	node->replayed = ExecInitExtraTupleSlot(estate, ExecGetResultType(outerPlanState(css)),
											&TTSOpsMinimalTuple);
	css->ss.ps.resultopsset = true;
	css->ss.ps.resultopsfixed = false;

	node->may_repeat_rows = boolVal(linitial(scan->custom_private));
	node->params = palloc(list_length(scan->custom_exprs) * sizeof(KeyParam));
	foreach(cell, scan->custom_exprs)
	{
		Param *param = lfirst_node(Param, cell);
		KeyParam *key = &node->params[node->nparams++];

		key->value = &estate->es_param_exec_vals[param->paramid];
		get_typlenbyval(param->paramtype, &key->length, &key->byval);
		node->param_ids = bms_add_member(node->param_ids, param->paramid);
	}
	initStringInfo(&node->key_bytes);
	cache_table_init(&node->table, (Size) work_mem * 1024,
					 outerPlan(scan)->total_cost >= COSTLY_SUBQUERY);
}

static void
end_cache(CustomScanState *css)
{
	ExecEndNode(outerPlanState(css));
}

static void
rescan_cache(CustomScanState *css)
{
	CacheNode *node = (CacheNode *) css;

	node->phase = CACHE_LOOK_UP;
	if (!bms_is_subset(css->ss.ps.chgParam, node->param_ids))
		cache_table_clear(&node->table);

	/* Otherwise the child is rescanned if and when it is next read. */
	if (outerPlanState(css)->chgParam == NULL)
		ExecReScan(outerPlanState(css));
}

static void
explain_cache(CustomScanState *css, List *ancestors, ExplainState *es)
{
	CacheNode *node = (CacheNode *) css;
	CustomScan *scan = castNode(CustomScan, css->ss.ps.plan);
	List *context = set_deparse_context_plan(es->deparse_cxt, &scan->scan.plan, ancestors);
	const Instrumentation *counts = css->ss.ps.instrument;
	List *keys = NIL;
	ListCell *cell;

	foreach(cell, scan->custom_exprs)
		keys = lappend(keys, deparse_expression(lfirst(cell), context, true, false));
	ExplainPropertyList("Cache Key", keys, es);

	if (!es->analyze || counts == NULL || counts->nloops == 0)
		return;
	ExplainPropertyFloat("Cache Hits", NULL, counts->nfiltered2, 0, es);
	ExplainPropertyFloat("Cache Misses", NULL, counts->ntuples2, 0, es);
	if (node->table.evictions > 0 || es->format != EXPLAIN_FORMAT_TEXT)
		ExplainPropertyUInteger("Cache Evictions", NULL, node->table.evictions, es);
	ExplainPropertyUInteger("Peak Memory Usage", "kB", (node->table.peak + 1023) / 1024, es);
}

static const CustomExecMethods exec_methods = {
	.CustomName = "SkewCache",
	.BeginCustomScan = begin_cache,
	.ExecCustomScan = exec_cache,
	.EndCustomScan = end_cache,
	.ReScanCustomScan = rescan_cache,
	.ExplainCustomScan = explain_cache,
};

static Node *
create_cache_state(CustomScan *scan)
{
	CustomScanState *css = (CustomScanState *) newNode(sizeof(CacheNode), T_CustomScanState);

	css->methods = &exec_methods;
	return (Node *) css;
}

const CustomScanMethods cache_methods = {"SkewCache", create_cache_state};
