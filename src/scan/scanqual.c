/*
 * scanqual.c
 *	  Applying a scan's qual to rows that are held column by column.
 *
 * Leading clauses that are simple (vector.c) are applied to all the rows at
 * once.  If there are others, the scan's own compiled qual then sees the rows
 * that are left.  Either way no clause sees a row that an earlier one rejects,
 * which is the order that security barriers and policies rely on.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "miscadmin.h"
#include "utils/rel.h"

#include "scan/scanqual.h"

struct ScanQual
{
	ScanState *scan;
	List *vectors;
	TupleTableSlot *slot; /* NULL if the vectors are the whole qual */
	Column *const *columns;
	int nattributes;
	int *attributes; /* those that have columns */
};

/* The scope has a column for each attribute that the qual reads. */
ScanQual *
scan_qual_create(ScanState *scan, const VectorScope *scope, int natts)
{
	ScanQual *qual = palloc0(sizeof(ScanQual));
	ListCell *cell;

	qual->scan = scan;
	qual->columns = scope->columns;
	foreach(cell, scan->ps.plan->qual)
	{
		Vector *vector = vector_compile(lfirst(cell), scope);

		if (vector == NULL)
			break;
		qual->vectors = lappend(qual->vectors, vector);
	}
	if (cell == NULL)
		return qual;

	/*
	 * An expression compiled for any kind of slot accepts a virtual one.  With
	 * a copy of the descriptor it holds no pin, and can go with its context.
	 */
	qual->slot = MakeTupleTableSlot(CreateTupleDescCopy(RelationGetDescr(scan->ss_currentRelation)),
									&TTSOpsVirtual);
	ExecStoreAllNullTuple(qual->slot);
	qual->attributes = palloc(natts * sizeof(int));
	for (int attribute = 0; attribute < natts; attribute++)
		if (scope->columns[attribute])
			qual->attributes[qual->nattributes++] = attribute;
	return qual;
}

static void
apply_compiled(const ScanQual *qual, Selection *selection, ExprContext *econtext)
{
	TupleTableSlot *slot = qual->slot;
	int kept = 0;

	econtext->ecxt_scantuple = slot;
	for (int i = 0; i < selection->nrows; i++)
	{
		RowIndex row = selection->rows[i];

		CHECK_FOR_INTERRUPTS();
		for (int a = 0; a < qual->nattributes; a++)
		{
			int attribute = qual->attributes[a];

			slot->tts_values[attribute] = qual->columns[attribute]->values[row];
			slot->tts_isnull[attribute] = qual->columns[attribute]->nulls[row];
		}
		selection->rows[kept] = row;
		kept += ExecQualAndReset(qual->scan->ps.qual, econtext);
	}
	selection->nrows = kept;
}

/* Remove from the selection the rows that fail. */
void
scan_qual_apply(ScanQual *qual, Selection *selection)
{
	ExprContext *econtext = qual->scan->ps.ps_ExprContext;
	MemoryContext caller = MemoryContextSwitchTo(econtext->ecxt_per_tuple_memory);
	ListCell *cell;

	foreach(cell, qual->vectors)
		vector_filter(lfirst(cell), selection);
	MemoryContextSwitchTo(caller);
	if (qual->slot)
		apply_compiled(qual, selection, econtext);
}
