/*
 * request.c
 *	  What consumers ask of sources: sizes, columns and key filters.
 */
#include "postgres.h"

#include "nodes/nodeFuncs.h"

#include "scan/sources.h"

/* The most rows that both the consumer and the allowance have room for; at least one. */
int
request_capacity(const SourceRequest *request, Size bytes_per_row)
{
	Size affordable = request->allowance / Max(bytes_per_row, 1);

	return (int) Max(Min(affordable, (Size) request->capacity), 1);
}

/* For a source that needs its request after it has been opened. */
SourceRequest
request_copy(const SourceRequest *request)
{
	SourceRequest copy = *request;

	copy.wanted = bms_copy(request->wanted);
	if (request->measures)
	{
		Measures *measures = palloc(sizeof(Measures));

		measures->count = request->measures->count;
		measures->grouping = bms_copy(request->measures->grouping);
		for (int m = 0; m < measures->count; m++)
			measures->columns[m] = bms_copy(request->measures->columns[m]);
		copy.measures = measures;
	}
	return copy;
}

static bool
columns_read_walker(Node *node, Bitmapset **columns)
{
	if (node == NULL)
		return false;
	if (!IsA(node, Var))
		return expression_tree_walker(node, columns_read_walker, columns);
	*columns = bms_add_member(*columns, castNode(Var, node)->varattno - 1);
	return false;
}

/* The expression must read no system column and no whole row. */
Bitmapset *
add_columns_read(Bitmapset *columns, Node *expression)
{
	columns_read_walker(expression, &columns);
	return columns;
}

/*
 * Add to a list of OfferedFilters; false if it is there already.  A node that is
 * opened again after a rescan repeats its offers.
 */
bool
remember_filter(List **filters, KeyFilter *filter, const int *columns, MemoryContext context)
{
	Size size = filter->nkeys * sizeof(int);
	OfferedFilter *offered;
	MemoryContext caller;
	ListCell *cell;

	foreach(cell, *filters)
	{
		offered = lfirst(cell);
		if (offered->filter == filter && memcmp(offered->columns, columns, size) == 0)
			return false;
	}
	caller = MemoryContextSwitchTo(context);
	offered = palloc(offsetof(OfferedFilter, columns) + size);
	offered->filter = filter;
	offered->column_set = NULL;
	offered->keys = palloc(filter->nkeys * sizeof(Column *));
	for (int k = 0; k < filter->nkeys; k++)
	{
		offered->columns[k] = columns[k];
		offered->column_set = bms_add_member(offered->column_set, columns[k]);
	}
	*filters = lappend(*filters, offered);
	MemoryContextSwitchTo(caller);
	return true;
}

/* Offer the remembered filters to a source that has just been opened. */
void
repeat_offers(const List *filters, BatchSource *source)
{
	ListCell *cell;

	foreach(cell, filters)
	{
		const OfferedFilter *offered = lfirst(cell);

		source_offer_filter(source, offered->filter, offered->columns);
	}
}
