/*
 * hot.c
 *	  The hot table, and fetching its rows from the held side.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "join/group.h"
#include "join/hot.h"

/* Space permitting, slots are so many that a probe hardly ever follows a chain. */
#define SLOTS_PER_KEY 32
#define BYTES_PER_KEY (sizeof(HotKey) + 4 * sizeof(uint16))

static void
clear_keys(HotTable *table)
{
	memset(table->slots, 0, (table->mask + 1) * sizeof(uint16));
	table->nkeys = 0;
}

/* Empty the table, and make room for "nkeys" words or as many as fit in "space". */
void
hot_reset(HotTable *table, int nkeys, Size space)
{
	Size capacity = Min(Min((Size) nkeys, space / BYTES_PER_KEY), PG_UINT16_MAX);
	uint32 nslots = pg_prevpower2_32(
		Min((capacity + 16) * SLOTS_PER_KEY, (space - capacity * sizeof(HotKey)) / sizeof(uint16)));

	MemoryContextReset(table->context);
	*table = (HotTable){.context = table->context, .capacity = (int) capacity, .mask = nslots - 1};
	if (nkeys == 0)
		return;
	table->keys = MemoryContextAllocZero(table->context, (capacity + 1) * sizeof(HotKey));
	table->slots = MemoryContextAlloc(table->context, nslots * sizeof(uint16));
	clear_keys(table);
}

static void
link_key(HotTable *table, HotKey key)
{
	uint16 *slot = hot_slot(table, key.word);

	key.next = *slot;
	*slot = ++table->nkeys;
	table->keys[table->nkeys] = key;
}

/* A word that is there already, or for which there is no room, is ignored. */
void
hot_add(HotTable *table, uint64 word)
{
	if (table->nkeys < table->capacity && !hot_find(table, word))
		link_key(table, (HotKey){.word = word});
}

/*
 * Read the partitions that the table's words are in.  Without "copies", measure
 * each word's rows; with it, append the rows there.
 */
static void
scan_spilled(HotTable *table, Held *held, RowBlock *copies)
{
	JoinCommon *join = held->join;
	const RowLayout *layout = &join->layouts[HELD];
	BlockScan scan = {.budget = join->spec.budget, .context = table->context};
	Bitmapset *partitions = NULL;
	int p = -1;

	for (int k = 1; k <= table->nkeys; k++)
		if (!copies || table->keys[k].count > 0)
			partitions = bms_add_member(partitions,
										(int) word_bits(table->keys[k].word, 0, held->bits));

	while ((p = bms_next_member(partitions, p)) >= 0)
	{
		RowBlock *block;

		pile_begin(&scan.reader, team_pile(join->team, HELD, p));
		while ((block = block_scan_next(&scan)) != NULL)
			for (char *row = block->rows; row < block->rows + block->size;
				 row += row_size(layout, row))
			{
				HotKey *key = hot_find(table, row_word(row));

				if (likely(key == NULL))
					continue;
				if (copies)
				{
					memcpy(copies->rows + copies->size, row, row_size(layout, row));
					copies->size += row_size(layout, row);
				}
				else if (key->bytes < MaxAllocSize)
				{
					key->count++;
					key->bytes += row_size(layout, row);
				}
			}
	}
	block_scan_release(&scan);
	bms_free(partitions);
}

/*
 * Copy the rows of as many words as fit, earlier ones first, into a run.  The
 * other words stay cold.
 */
static Run
fetch_spilled(HotTable *table, Held *held)
{
	JoinCommon *join = held->join;
	const RowLayout *layout = &join->layouts[HELD];
	Size share = Min(join_share(join, SHARE_HOT_ROWS), MaxAllocSize);
	int nkeys = table->nkeys;
	uint64 nrows = 0;
	Size bytes = 0;
	RowBlock *copies;
	Run run;

	scan_spilled(table, held, NULL);
	clear_keys(table);
	for (int k = 1; k <= nkeys; k++)
	{
		HotKey key = table->keys[k];

		if (bytes + key.bytes + run_size(layout, nrows + key.count) > share)
			continue;
		nrows += key.count;
		bytes += key.bytes;
		link_key(table, key);
	}

	copies = join_alloc(join, table->context, block_space(bytes) + run_size(layout, nrows));
	copies->next = NULL;
	copies->size = 0;
	scan_spilled(table, held, copies);
	run = run_at((char *) copies + block_space(bytes), layout, nrows, 0);
	groups_build_run(join, &run, copies);
	return run;
}

/* Find the held rows of the words that were added.  Resident rows are not copied. */
void
hot_load(HotTable *table, Held *held)
{
	MemoryContext caller = MemoryContextSwitchTo(table->context);
	Run fetched = {0};

	/* Only the originals could tell which rows have passed a filter; see stream.c. */
	if (held->spilled && table->nkeys > 0 && held->join->spec.filter &&
		rule_tracks(held->join->spec.rule, HELD))
		clear_keys(table);
	if (held->spilled && table->nkeys > 0)
		fetched = fetch_spilled(table, held);

	for (int k = 1; k <= table->nkeys; k++)
	{
		HotKey *key = &table->keys[k];
		RowIndex only = 0;
		Hits hit = {0, &only, &key->first, &key->count};

		if (held->spilled)
			runs_find(&fetched, 0, &held->join->layouts[HELD], &key->word, (Selection){1, &only},
					  &hit);
		else
			held_find(held, &key->word, (Selection){1, &only}, &hit);
		if (hit.nhits == 0)
			key->count = 0;
		table->nrows += key->count;
	}
	MemoryContextSwitchTo(caller);
}

/* Only copies need this, and only their groups' first rows are looked at; see stream.c. */
void
hot_clear_matches(HotTable *table, const RowLayout *layout)
{
	for (int k = 1; k <= table->nkeys; k++)
		if (table->keys[k].count > 0)
			row_clear_matched(entry_row(layout_is_variable(layout), table->keys[k].first));
}

/*
 * Take the rows that have hot words out of the selection, and append their hits.
 * Whether a row is hot cannot be predicted, so it is written to both lists.
 */
void
hot_probe(const HotTable *table, const uint64 *words, Selection *selection, Hits *hits)
{
	const HotTable hot = *table;
	const Selection in = *selection;
	Hits out = *hits;
	int ncold = 0;

	for (int i = 0; i < in.nrows; i++)
	{
		RowIndex row = in.rows[i];
		uint64 word = words[row];
		uint32 k = *hot_slot(&hot, word);
		bool is_hot;

		while (unlikely(hot.keys[k].next != 0) && hot.keys[k].word != word)
			k = hot.keys[k].next;
		is_hot = (hot.keys[k].word == word) & (k != 0);

		out.rows[out.nhits] = row;
		out.firsts[out.nhits] = hot.keys[k].first;
		out.counts[out.nhits] = hot.keys[k].count;
		out.nhits += is_hot & (hot.keys[k].count > 0);
		in.rows[ncold] = row;
		ncold += !is_hot;
	}
	hits->nhits = out.nhits;
	selection->nrows = ncold;
}
