/*
 * reduce_computed.c
 *	  Classing rows by what the join's parent sees of them.
 *
 * Under GROUP BY date_trunc('day', at), no two rows may agree in the column, and
 * yet a day's rows are all alike.  So such a column is replaced by the expression.
 * That is evaluated only for rows that are known to make a result row, and can
 * therefore raise no error that the query would not.
 */
#include "postgres.h"

#include "nodes/nodeFuncs.h"

#include "join/reduce_computed.h"

static TupleDesc
wide_desc(TupleDesc narrow, const List *expressions)
{
	TupleDesc desc = CreateTemplateTupleDesc(narrow->natts + list_length(expressions));
	int attno = 1;
	ListCell *cell;

	for (; attno <= narrow->natts; attno++)
		TupleDescCopyEntry(desc, (AttrNumber) attno, narrow, (AttrNumber) attno);
	foreach(cell, expressions)
		TupleDescInitEntry(desc, (AttrNumber) attno++, NULL, exprType(lfirst(cell)), -1, 0);
	return desc;
}

/* NULL if the side has no computed columns. */
Widener *
widener_create(const JoinCommon *join, Side side, Size allowance)
{
	const SideSpec *spec = &join->spec.sides[side];
	Widener *widener;
	ListCell *cell;

	if (spec->computed == NULL)
		return NULL;
	widener = palloc0(sizeof(Widener));
	widener->narrow_layout = &join->layouts[side];
	widener->unpacked = batch_create(spec->desc, 1);
	widener->narrow = batch_create_view(spec->desc, 1);
	widener->projection = projection_create(
		&(ExprScope){spec->computed->owner, widener->narrow, spec->desc, allowance});
	foreach(cell, spec->computed->expressions)
		widener->results = lappend(widener->results,
								   (void *) projection_add(widener->projection, lfirst(cell),
														   RESULT_DATUM, NULL));

	widener->wide = batch_create_view(wide_desc(spec->desc, spec->computed->expressions), 1);
	widener->wide->words = palloc0(sizeof(uint64));
	widener->wide->nrows = 1;
	widener->computed = bms_add_range(NULL, spec->desc->natts, widener->wide->ncolumns - 1);
	layout_init(&widener->layout, widener->wide,
				bms_add_members(stored_columns(join, side), widener->computed), 0);
	return widener;
}

/* Returns a batch of one row, valid until the next call. */
const Batch *
widen_batch_row(Widener *widener, const Batch *batch, int row)
{
	Column *columns = widener->wide->columns;
	int ncolumns = widener->narrow->ncolumns;
	RowIndex only = 0;
	ListCell *cell;

	batch_view_rows(widener->narrow, batch, row, 1);
	projection_evaluate(widener->projection, (Selection){1, &only});
	memcpy(columns, widener->narrow->columns, ncolumns * sizeof(Column));
	foreach(cell, widener->results)
		columns[ncolumns++] = *(const Column *) lfirst(cell);
	return widener->wide;
}

const Batch *
widen_packed_row(Widener *widener, char *row)
{
	rows_unpack(widener->narrow_layout, &row, 1, widener->unpacked);
	return widen_batch_row(widener, widener->unpacked, 0);
}
