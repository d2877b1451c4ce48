/*
 * join_report.c
 *	  What a process has counted for EXPLAIN ANALYZE.
 */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "utils/lsyscache.h"

#include "nodes/join_report.h"

/* Add to a key's rows, or list it if it is frequent enough, keeping the list in order. */
static void
add_key(Report *total, ReportedKey key)
{
	int i = 0;

	while (i < total->nkeys && total->keys[i].word != key.word)
		i++;
	if (i < total->nkeys)
		key.rows += total->keys[i].rows;
	else if (total->nkeys < MAX_REPORTED_KEYS)
		total->nkeys++;
	else if (total->keys[--i].rows >= key.rows)
		return;

	for (; i > 0 && total->keys[i - 1].rows < key.rows; i--)
		total->keys[i] = total->keys[i - 1];
	total->keys[i] = key;
}

void
report_add_ways(Report *total, const WayCounts *ways)
{
	total->ways.probes += ways->probes;
	total->ways.lookup_rows += ways->lookup_rows;
	total->ways.whole_rows += ways->whole_rows;
	total->ways.switches += ways->switches;
}

void
report_add(Report *total, const Report *part, ReportRelation how)
{
	total->executed |= part->executed;
	report_add_ways(total, &part->ways);
	total->counts.keyed += part->counts.keyed;
	total->counts.null_keyed += part->counts.null_keyed;
	total->counts.spared += part->counts.spared;
	total->counts.merged += part->counts.merged;
	total->counts.sieved += part->counts.sieved;
	total->counts.sought += part->counts.sought;
	total->counts.addressed += part->counts.addressed;
	total->counts.hot = how == REPORTS_CONCURRENT_HELD ? Max(total->counts.hot, part->counts.hot) :
														 total->counts.hot + part->counts.hot;
	total->peak_memory = Max(total->peak_memory, part->peak_memory);
	total->peak_disk = how == REPORTS_SUCCESSIVE ? Max(total->peak_disk, part->peak_disk) :
												   total->peak_disk + part->peak_disk;
	for (int i = 0; i < part->nkeys; i++)
		add_key(total, part->keys[i]);
}

void
report_add_joiner(Report *total, Joiner *joiner)
{
	Report *own = palloc0(sizeof(Report));

	join_measure(joiner);
	own->executed = true;
	own->counts = joiner->common.counts;
	own->peak_memory = joiner->common.spec.budget->peak;
	own->peak_disk = joiner->peak_disk;

	if (joiner->skew.sketch && joiner->skew.sketch->describe)
	{
		int nranked;
		Counter **ranked = sketch_rank(joiner->skew.sketch, &nranked);

		own->nkeys = Min(nranked, MAX_REPORTED_KEYS);
		for (int i = 0; i < own->nkeys; i++)
		{
			own->keys[i].word = ranked[i]->word;
			own->keys[i].rows = ranked[i]->rows;
			strlcpy(own->keys[i].label, ranked[i]->label, KEY_LABEL_SIZE);
		}
		pfree(ranked);
	}
	report_add(total, own, REPORTS_SUCCESSIVE);
	pfree(own);
}

/* Append a value to a list, in quotes if it would be unclear without. */
void
append_key_value(StringInfo values, Oid type, Datum value, bool isnull)
{
	Oid function;
	bool is_varlena;
	char *text;

	if (values->len > 0)
		appendStringInfoString(values, ", ");
	if (isnull)
	{
		appendStringInfoString(values, "NULL");
		return;
	}

	getTypeOutputInfo(type, &function, &is_varlena);
	text = OidOutputFunctionCall(function, value);
	if (text[0] != '\0' && strcmp(text, "NULL") != 0 && strpbrk(text, "\"(), \t\r\n") == NULL)
	{
		appendStringInfoString(values, text);
		return;
	}
	appendStringInfoChar(values, '"');
	for (const char *c = text; *c; c++)
		appendBinaryStringInfo(values, *c == '"' ? "\"\"" : c, *c == '"' ? 2 : 1);
	appendStringInfoChar(values, '"');
}

/* Such a list in parentheses, cut to fit a ReportedKey, in a chunk of just its size. */
char *
short_key_label(StringInfo values)
{
	int length = pg_mbcliplen(values->data, values->len, KEY_LABEL_SIZE - sizeof("(...)"));
	char *label = palloc(length + sizeof("(...)"));

	sprintf(label, "(%.*s%s)", length, values->data, length < values->len ? "..." : "");
	return label;
}
