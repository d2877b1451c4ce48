/*
 * filter.c
 *	  Passing a join's key filter through an aggregate to its input.
 *
 * The input may filter some of a group's rows and not others.  The join would drop
 * such a group anyway, but before that its wrong totals could raise an error in
 * HAVING or in an output column.  So once a filter has dropped a row, we apply it to
 * the groups as well.
 */
#include "postgres.h"

#include "aggregate/filter.h"

static bool
relay_wants_rows(KeyFilter *relay, int nrows)
{
	KeyFilter *filter = ((GroupFilter *) relay)->filter;

	return filter->wants_rows(filter, nrows);
}

static void
relay_apply(KeyFilter *relay, const Column *const *keys, Selection *rows)
{
	GroupFilter *own = (GroupFilter *) relay;
	int offered = rows->nrows;

	own->filter->apply(own->filter, keys, rows);
	relay->nremoved += offered - rows->nrows;
	own->has_dropped_rows |= rows->nrows < offered;
}

/* The caller fills in the keys. */
GroupFilter *
group_filter_create(KeyFilter *filter)
{
	GroupFilter *own = palloc0(offsetof(GroupFilter, keys) + filter->nkeys * sizeof(int));

	own->relay = (KeyFilter){.nkeys = filter->nkeys,
							 .wants_rows = relay_wants_rows,
							 .apply = relay_apply};
	own->filter = filter;
	return own;
}

/* Add it to the list and return it, or else free it and return its twin: offers may be repeated. */
GroupFilter *
group_filter_remember(List **filters, GroupFilter *own)
{
	ListCell *cell;

	foreach(cell, *filters)
	{
		GroupFilter *known = lfirst(cell);

		if (known->filter == own->filter &&
			memcmp(known->keys, own->keys, own->relay.nkeys * sizeof(int)) == 0)
		{
			pfree(own);
			return known;
		}
	}
	*filters = lappend(*filters, own);
	return own;
}

/* Narrow the groups that the grouper has just returned. */
void
group_filter_apply(const GroupFilter *filter, Grouper *grouper, const Batch *groups)
{
	RowIndex buffer[MAX_BATCH_ROWS];
	Selection rows = {0, buffer};
	const Column **keys;

	if (!filter->has_dropped_rows || groups->nrows == 0)
		return;
	keys = palloc(filter->relay.nkeys * sizeof(Column *));
	for (int k = 0; k < filter->relay.nkeys; k++)
		keys[k] = &groups->columns[filter->keys[k]];
	selection_of_all(&rows, groups->nrows);
	filter->filter->apply(filter->filter, keys, &rows);
	grouper_keep(grouper, rows);
	pfree(keys);
}
