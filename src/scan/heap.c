/*
 * heap.c
 *	  A sequential, bitmap or index scan of a heap as a batch source.
 *
 * A batch of tuples (fetch.c) passes a series of tests.  Each loads just the
 * columns that it reads (deform.c), so the others are extracted only from the
 * tuples that survive.  The result has the table's own columns, and project.c
 * applies the target list to it.
 *
 * The qual's clauses keep their order, on which guards, policies and security
 * barriers rely, except among neighbours that are leakproof.  Key filters are
 * leakproof, and go ahead of the first clause that is likely to cost more than they do.
 */
#include "postgres.h"

#include "access/sysattr.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "expr/expr.h"
#include "scan/deform.h"
#include "scan/fetch.h"
#include "scan/sources.h"

/* Adjacent clauses, of which only the first needs new columns. */
typedef struct ClauseGroup
{
	List *clauses;
	ExprState *compiled; /* NULL unless some clause cannot be batched */
	Bitmapset *columns;	 /* that they read */
	Bitmapset *live;	 /* that they or anything after them reads */
	Qual *qual;			 /* made when it is first needed */
} ClauseGroup;

typedef struct HeapSource
{
	BatchSource base;
	ScanState *node;
	MemoryContext context;
	Budget *budget;
	ExprScope scope;
	Fetcher fetcher;
	Deformer *deformer;
	Selection rows; /* that have passed the tests so far */

	ClauseGroup recheck; /* the condition of a lossy index */
	ClauseGroup *groups;
	int ngroups;
	Bitmapset *wanted;

	List *filters;			   /* OfferedFilters */
	int groups_before_filters; /* valid if there are any */
} HeapSource;

static bool
reads_only_user_columns(const List *clauses, Index relid)
{
	Bitmapset *attributes = NULL;
	int lowest;

	pull_varattnos((Node *) clauses, relid, &attributes);
	lowest = bms_next_member(attributes, -1);
	bms_free(attributes);
	return lowest < 0 || lowest + FirstLowInvalidHeapAttributeNumber > 0;
}

bool
heap_source_can_read(PlanState *node)
{
	const Plan *plan = node->plan;

	return fetch_can_read(node) && expr_can_batch((Node *) plan->targetlist) &&
		   expr_can_batch((Node *) fetch_recheck_clauses(plan)) &&
		   reads_only_user_columns(plan->qual, ((const Scan *) plan)->scanrelid);
}

/* Load columns for a test, first dropping the rows that have failed if they are many. */
static void
load_columns(HeapSource *source, const Bitmapset *columns, const Bitmapset *live)
{
	int nrows = source->base.batch->nrows;

	if (deformer_has_loaded(source->deformer, columns))
		return;
	if (source->rows.nrows <= nrows - nrows / 4 && source->rows.nrows < nrows)
	{
		deformer_keep(source->deformer, source->rows, live);
		selection_of_all(&source->rows, source->rows.nrows);
	}
	deformer_load(source->deformer, columns);
}

/* Returns the number of rows that fail. */
static int
apply_clauses(HeapSource *source, ClauseGroup *group)
{
	int nrows = source->rows.nrows;

	if (nrows == 0)
		return 0;
	if (group->qual == NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(source->context);

		group->qual = qual_create(group->clauses, group->compiled, &source->scope);
		MemoryContextSwitchTo(caller);
		budget_measure(source->budget);
	}
	load_columns(source, group->columns, group->live);
	qual_apply(group->qual, &source->rows);
	return nrows - source->rows.nrows;
}

static void
apply_groups(HeapSource *source, int first, int end)
{
	for (int g = first; g < end; g++)
	{
		int failed = apply_clauses(source, &source->groups[g]);

		InstrCountFiltered1(source->node, failed);
	}
}

static void
apply_filters(HeapSource *source, const Bitmapset *live)
{
	ListCell *cell;

	foreach(cell, source->filters)
	{
		const OfferedFilter *offered = lfirst(cell);

		if (source->rows.nrows == 0 ||
			!offered->filter->wants_rows(offered->filter, source->rows.nrows))
			continue;
		load_columns(source, offered->column_set, live);
		for (int k = 0; k < offered->filter->nkeys; k++)
			offered->keys[k] = &source->base.batch->columns[offered->columns[k]];
		offered->filter->apply(offered->filter, offered->keys, &source->rows);
	}
}

/* Leave in the batch the rows that pass every test; false if there are none. */
static bool
apply_tests(HeapSource *source)
{
	int split = source->filters != NIL ? source->groups_before_filters : source->ngroups;

	selection_of_all(&source->rows, source->base.batch->nrows);
	if (source->fetcher.needs_recheck && source->recheck.clauses != NIL)
	{
		int failed = apply_clauses(source, &source->recheck);

		InstrCountFiltered2(source->node, failed);
	}
	apply_groups(source, 0, split);
	apply_filters(source, split < source->ngroups ? source->groups[split].live : source->wanted);
	apply_groups(source, split, source->ngroups);

	deformer_keep(source->deformer, source->rows, source->wanted);
	return source->rows.nrows > 0;
}

static bool
heap_source_next(BatchSource *base)
{
	HeapSource *source = (HeapSource *) base;

	do
	{
		int ntuples;

		CHECK_FOR_INTERRUPTS();
		ntuples = fetch_tuples(&source->fetcher, deformer_tuples(source->deformer),
							   base->batch->capacity);
		if (ntuples == 0)
			return false;
		deformer_begin(source->deformer, ntuples);
	} while (!apply_tests(source));

	deformer_load(source->deformer, source->wanted);
	return true;
}

static void
heap_source_reset(BatchSource *base)
{
	fetch_reset(&((HeapSource *) base)->fetcher);
}

/* Do the clauses only run kernels on values that are found without a walk? */
static bool
group_is_cheap(const HeapSource *source, const ClauseGroup *group)
{
	for (int c = -1; (c = bms_next_member(group->columns, c)) >= 0;)
		if (!deformer_has_offset(source->deformer, c))
			return false;
	return expr_parts_by_row((Node *) group->clauses) == NIL;
}

/* A clause that cannot be batched may have side effects, so no row is kept from it. */
static int
count_groups_before_filters(const HeapSource *source)
{
	int count = 0;

	if (source->ngroups > 0 && source->groups[0].compiled)
		return source->ngroups;
	while (count < source->ngroups && group_is_cheap(source, &source->groups[count]))
		count++;
	return count;
}

static bool
heap_source_accept_filter(BatchSource *base, KeyFilter *filter, const int *columns)
{
	HeapSource *source = (HeapSource *) base;
	MemoryContext caller = MemoryContextSwitchTo(source->context);

	for (int k = 0; k < filter->nkeys; k++)
		Assert(bms_is_member(columns[k], source->wanted));
	if (source->filters == NIL)
		source->groups_before_filters = count_groups_before_filters(source);
	remember_filter(&source->filters, filter, columns, source->context);
	MemoryContextSwitchTo(caller);
	return true;
}

static const SourceMethods heap_methods = {
	.next = heap_source_next,
	.restart = heap_source_reset,
	.accept_filter = heap_source_accept_filter,
	.close = heap_source_reset,
};

/* Is it a leakproof comparison of columns and constants? */
static bool
cannot_fail(Node *clause)
{
	ListCell *cell;

	if (!IsA(clause, OpExpr) && !IsA(clause, ScalarArrayOpExpr))
		return false;
	foreach(cell,
			IsA(clause, OpExpr) ? ((OpExpr *) clause)->args : ((ScalarArrayOpExpr *) clause)->args)
	{
		Node *argument = lfirst(cell);

		if (IsA(argument, RelabelType))
			argument = (Node *) ((RelabelType *) argument)->arg;
		if (!IsA(argument, Var) && !IsA(argument, Const) &&
			!(IsA(argument, Param) && ((Param *) argument)->paramkind == PARAM_EXTERN))
			return false;
	}
	return !contain_leaked_vars(clause);
}

static bool
reads_by_reference(Node *node, void *context)
{
	if (node == NULL)
		return false;
	if (IsA(node, Var))
		return !get_typbyval(castNode(Var, node)->vartype);
	return expression_tree_walker(node, reads_by_reference, context);
}

/*
 * The server prices a test of a string as it does one of an integer, but in a batch
 * it costs ten times as much.  Clauses that raise no error may change places.
 */
static List *
cheapest_first(const List *qual)
{
	List *ordered = NIL;
	List *dear = NIL;
	ListCell *cell;

	foreach(cell, qual)
	{
		Node *clause = lfirst(cell);

		if (!cannot_fail(clause))
		{
			ordered = lappend(list_concat(ordered, dear), clause);
			dear = NIL;
		}
		else if (reads_by_reference(clause, NULL))
			dear = lappend(dear, clause);
		else
			ordered = lappend(ordered, clause);
	}
	return list_concat(ordered, dear);
}

/* The server's compiled qual cannot be taken apart, so if it is needed there is one group. */
static void
group_clauses(HeapSource *source, List *qual)
{
	ClauseGroup *group = NULL;
	ListCell *cell;

	source->groups = palloc0(list_length(qual) * sizeof(ClauseGroup));
	if (!expr_can_batch((Node *) qual))
	{
		source->groups[source->ngroups++] = (ClauseGroup){
			.clauses = qual,
			.compiled = source->node->ps.qual,
			.columns = add_columns_read(NULL, (Node *) qual),
		};
		return;
	}
	foreach(cell, cheapest_first(qual))
	{
		Bitmapset *columns = add_columns_read(NULL, lfirst(cell));

		if (group == NULL || !bms_is_subset(columns, group->columns))
		{
			group = &source->groups[source->ngroups++];
			group->columns = columns;
		}
		group->clauses = lappend(group->clauses, lfirst(cell));
	}
}

/* Returns every column that may have to be loaded. */
static Bitmapset *
plan_tests(HeapSource *source, const Plan *plan)
{
	Bitmapset *live = source->wanted;

	group_clauses(source, plan->qual);
	for (int g = source->ngroups - 1; g >= 0; g--)
		live = source->groups[g].live = bms_union(live, source->groups[g].columns);

	source->recheck.clauses = fetch_recheck_clauses(plan);
	source->recheck.columns = add_columns_read(NULL, (Node *) source->recheck.clauses);
	source->recheck.live = bms_union(live, source->recheck.columns);
	return source->recheck.live;
}

/* A source of the tuples that pass the node's qual. */
static BatchSource *
open_tuples(ScanState *node, const SourceRequest *request)
{
	HeapSource *source = palloc0(sizeof(HeapSource));
	TupleDesc desc = RelationGetDescr(node->ss_currentRelation);
	const Bitmapset *columns;
	Batch *batch;
	Size row_bytes;

	source->node = node;
	source->context = CurrentMemoryContext;
	source->budget = request->budget;
	source->wanted = bms_copy(request->wanted);
	columns = plan_tests(source, node->ps.plan);

	row_bytes = bms_num_members(columns) * COLUMN_BYTES_PER_ROW + DEFORM_BYTES_PER_ROW +
				sizeof(RowIndex) + expr_bytes_per_row((Node *) node->ps.plan->qual) +
				expr_bytes_per_row((Node *) source->recheck.clauses);
	batch = batch_create_view(desc, request_capacity(request, row_bytes));
	source->base = (BatchSource){&heap_methods, batch};
	source->scope = (ExprScope){&node->ps, batch, desc, request->allowance / (source->ngroups + 1)};
	source->deformer = deformer_create(desc, batch, columns);
	source->rows = selection_create(batch->capacity);
	fetch_init(&source->fetcher, node, deformer_reach(source->deformer));
	return &source->base;
}

BatchSource *
heap_source_open(ScanState *node, const SourceRequest *request)
{
	List *target_list = node->ps.plan->targetlist;
	SourceRequest tuple_request = project_request(NIL, target_list, request);

	return project_open(&node->ps, open_tuples(node, &tuple_request),
						RelationGetDescr(node->ss_currentRelation), NIL, target_list, request);
}
