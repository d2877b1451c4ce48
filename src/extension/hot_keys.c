/*
 * hot_keys.c
 *	  The SQL functions skewjoin_hot_keys() and skewjoin_hint().
 *
 * The rows come from an ordinary query, so privileges and row security apply as
 * ever.  A large table is sampled by pages from end to end, which bounds the
 * time and is not fooled by the order of its rows.
 */
#include "postgres.h"

#include "access/table.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_type.h"
#include "executor/spi.h"
#include "funcapi.h"
#include "parser/parse_oper.h"
#include "storage/bufmgr.h"
#include "utils/acl.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/syscache.h"

#include "hint/hint.h"
#include "batch/key.h"
#include "join/sketch.h"
#include "settings.h"

#define SAMPLE_PAGES 6000.0

typedef struct Survey
{
	Oid relid;
	List *columns;	 /* names */
	double fraction; /* of the rows that were read */
	uint64 nrows;	 /* that were read */
	TupleDesc desc;
	Sketch *sketch;
	Counter **hot; /* each labelled with a text[] */
	int nhot;
} Survey;

static List *
column_names(Oid relid, ArrayType *array)
{
	List *names = NIL;
	Datum *values;
	bool *nulls;
	int count;

	deconstruct_array(array, TEXTOID, -1, false, TYPALIGN_INT, &values, &nulls, &count);
	if (count < 1 || count > MAX_HINT_COLUMNS)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("between 1 and %d columns must be named", MAX_HINT_COLUMNS));

	for (int i = 0; i < count; i++)
	{
		if (nulls[i])
			ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
					errmsg("a column name must not be null"));
		names = lappend(names, TextDatumGetCString(values[i]));
		if (get_attnum(relid, llast(names)) <= 0)
			ereport(
				ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
				errmsg("column \"%s\" of relation \"%s\" does not exist", (char *) llast(names),
					   get_rel_name(relid)),
				errhint(
					"Give each name as its own argument, in the case that it has, without quotes."));
	}
	return names;
}

/*
 * The part of the relation to read.  Views and foreign tables cannot be
 * sampled, and are read in full.
 */
static double
sample_fraction(Oid relid)
{
	double pages = 0;
	bool can_sample = true;
	ListCell *cell;

	foreach(cell, find_all_inheritors(relid, AccessShareLock, NULL))
	{
		Relation relation = table_open(lfirst_oid(cell), AccessShareLock);

		if (RELKIND_HAS_TABLE_AM(relation->rd_rel->relkind))
			pages += RelationGetNumberOfBlocks(relation);
		else if (relation->rd_rel->relkind != RELKIND_PARTITIONED_TABLE)
			can_sample = false;
		table_close(relation, NoLock);
	}
	return can_sample && pages > SAMPLE_PAGES ? SAMPLE_PAGES / pages : 1.0;
}

static char *
sample_query(const Survey *survey)
{
	StringInfoData query;
	ListCell *cell;

	initStringInfo(&query);
	foreach(cell, survey->columns)
		appendStringInfo(&query, "%s%s", foreach_current_index(cell) == 0 ? "SELECT " : ", ",
						 quote_identifier(lfirst(cell)));
	appendStringInfo(&query, " FROM %s",
					 quote_qualified_identifier(get_namespace_name(
													get_rel_namespace(survey->relid)),
												get_rel_name(survey->relid)));
	if (survey->fraction < 1.0)
		appendStringInfo(&query, " TABLESAMPLE pg_catalog.system (%.9g) REPEATABLE (0)",
						 100.0 * survey->fraction);
	return query.data;
}

/* Each column is compared by its type's own equality, as in GROUP BY. */
static void
make_keys(Keys *keys, TupleDesc desc)
{
	Key *array = palloc0(desc->natts * sizeof(Key));

	for (int c = 0; c < desc->natts; c++)
	{
		Form_pg_attribute attribute = TupleDescAttr(desc, c);
		bool hashable;

		get_sort_group_operators(attribute->atttypid, false, false, false, NULL, &array[c].opno,
								 NULL, &hashable);
		if (!hashable)
			ereport(ERROR, errcode(ERRCODE_UNDEFINED_FUNCTION),
					errmsg("column \"%s\" has type %s, which cannot be hashed",
						   NameStr(attribute->attname), format_type_be(attribute->atttypid)),
					errhint("SkewJoin cannot use such a column as a key."));
		array[c].column[HELD] = c;
		array[c].collation = attribute->attcollation;
	}
	keys_init(keys, array, desc->natts,
			  AllocSetContextCreate(CurrentMemoryContext, "skewjoin keys", ALLOCSET_SMALL_SIZES));
}

/* The context is the sketch's, which lasts, so the texts are freed. */
static void *
describe_key(void *arg, const Batch *batch, int row)
{
	Survey *survey = arg;
	MemoryContext scratch = AllocSetContextCreate(CurrentMemoryContext, "skewjoin key",
												  ALLOCSET_SMALL_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(scratch);
	Datum texts[MAX_HINT_COLUMNS];
	ArrayType *array;

	for (int c = 0; c < batch->ncolumns; c++)
	{
		Oid function;
		bool is_varlena;

		getTypeOutputInfo(TupleDescAttr(survey->desc, c)->atttypid, &function, &is_varlena);
		texts[c] = CStringGetTextDatum(
			OidOutputFunctionCall(function, batch->columns[c].values[row]));
	}
	MemoryContextSwitchTo(caller);
	array = construct_array(texts, batch->ncolumns, TEXTOID, -1, false, TYPALIGN_INT);
	MemoryContextDelete(scratch);
	return array;
}

static void
read_sample(Survey *survey)
{
	Selection keyed = selection_create(MAX_BATCH_ROWS);
	Selection null_keyed = selection_create(MAX_BATCH_ROWS);
	Portal portal;
	Batch *batch;
	Keys keys;

	SPI_connect();
	portal = SPI_cursor_open_with_args(NULL, sample_query(survey), 0, NULL, NULL, NULL, true,
									   CURSOR_OPT_NO_SCROLL);
	survey->desc = portal->tupDesc;
	make_keys(&keys, survey->desc);
	batch = batch_create(survey->desc, MAX_BATCH_ROWS);

	for (SPI_cursor_fetch(portal, true, MAX_BATCH_ROWS); SPI_processed > 0;
		 SPI_cursor_fetch(portal, true, MAX_BATCH_ROWS))
	{
		batch_clear(batch);
		for (; batch->nrows < (int) SPI_processed; batch->nrows++)
			for (int c = 0; c < batch->ncolumns; c++)
			{
				bool isnull;
				Datum value = heap_getattr(SPI_tuptable->vals[batch->nrows], c + 1,
										   SPI_tuptable->tupdesc, &isnull);

				column_set(&batch->columns[c], batch->nrows, value, isnull);
			}
		keys_hash(&keys, HELD, batch, batch->words, &keyed, &null_keyed);
		sketch_observe(survey->sketch, batch, keyed);
		survey->nrows += batch->nrows;
		SPI_freetuptable(SPI_tuptable);
	}
	SPI_cursor_close(portal);
	SPI_finish();
}

static Survey *
survey_table(FunctionCallInfo fcinfo)
{
	Survey *survey = palloc0(sizeof(Survey));

	survey->relid = PG_GETARG_OID(0);
	if (!SearchSysCacheExists1(RELOID, ObjectIdGetDatum(survey->relid)))
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
				errmsg("relation with OID %u does not exist", survey->relid));
	survey->columns = column_names(survey->relid, PG_GETARG_ARRAYTYPE_P(1));
	survey->fraction = sample_fraction(survey->relid);

	survey->sketch = sketch_create(CurrentMemoryContext, Max(skewjoin_topk_num, 512), MaxAllocSize,
								   1);
	survey->sketch->describe = describe_key;
	survey->sketch->describe_arg = survey;
	read_sample(survey);

	survey->hot = sketch_rank(survey->sketch, &survey->nhot);
	survey->nhot = Min(survey->nhot, skewjoin_topk_num);
	return survey;
}

PG_FUNCTION_INFO_V1(skewjoin_hot_keys);

PGDLLEXPORT Datum
skewjoin_hot_keys(PG_FUNCTION_ARGS)
{
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;
	Survey *survey = survey_table(fcinfo);

	InitMaterializedSRF(fcinfo, 0);
	for (int i = 0; i < survey->nhot; i++)
	{
		double rows = (double) survey->hot[i]->rows;
		Datum values[] = {PointerGetDatum(survey->hot[i]->label),
						  Int64GetDatum((int64) (rows / survey->fraction)),
						  Float8GetDatum(rows / (double) survey->nrows)};
		bool nulls[lengthof(values)] = {false};

		tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
	}
	return (Datum) 0;
}

PG_FUNCTION_INFO_V1(skewjoin_hint);

PGDLLEXPORT Datum
skewjoin_hint(PG_FUNCTION_ARGS)
{
	Survey *survey = survey_table(fcinfo);
	Hint hint = {.kind = HINT_SKEWJOIN,
				 .name = get_rel_name(survey->relid),
				 .columns = survey->columns};

	for (int i = 0; i < survey->nhot && (i + 1) * list_length(hint.columns) <= MAX_HINT_VALUES; i++)
	{
		List *key = NIL;
		Datum *values;
		int count;

		deconstruct_array(survey->hot[i]->label, TEXTOID, -1, false, TYPALIGN_INT, &values, NULL,
						  &count);
		for (int c = 0; c < count; c++)
			key = lappend(key, TextDatumGetCString(values[c]));
		hint.values = lappend(hint.values, key);
	}
	PG_RETURN_TEXT_P(cstring_to_text(hint_print(&hint)));
}
