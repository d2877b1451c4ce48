/*
 * search.c
 *	  Searching a large group for the rows that can pass the join's inequalities.
 *
 * Each term ranks the held rows so that, whatever the streamed row, those that
 * satisfy it rank above those that do not: NULLs, then the values in one
 * direction or the other, then the exempt rows.
 *
 * A group is sorted by the first term's rank, so a binary search finds where a
 * hit's candidates start.  If the second term bounds the same column from the
 * other side, as in BETWEEN, another finds where they end.
 *
 * Otherwise each row has a link to the next one that ranks higher by the second
 * term, and a row that fails it is left along its link.  Among validity periods
 * that leads only to the longer ones that began earlier.  For <> the link is to
 * the next different value.
 *
 * The search only leaves out pairs; the filter still tests those that remain.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/fmgroids.h"

#include "batch/prefetch.h"
#include "join/marks.h"
#include "join/search.h"

/* In the order of their ranks. */
typedef enum OperandKind
{
	OPERAND_NULL,
	OPERAND_VALUE,
	OPERAND_EXEMPT
} OperandKind;

typedef struct Operand
{
	OperandKind kind;
	Datum value; /* an integer is extended to 64 bits */
} Operand;

typedef struct Comparer
{
	SearchTerm term;
	const Field *field;
	const Field *exempt; /* or NULL */
	int direction;		 /* 1 if greater held values rank higher, else -1 */
	bool integers;
	SortSupportData among_held;
	SortSupportData with_streamed;
} Comparer;

struct Search
{
	bool variable;
	Size stride;
	Comparer *order;
	Comparer *start; /* the same, unless that is a <> */
	Comparer *end;	 /* at most one of these two is set */
	Comparer *linked;
};

static bool
is_band(const SearchTerm *terms, int nterms)
{
	return nterms == 2 && terms[1].inequality != INEQUALITY_DIFFERENT &&
		   terms[0].left != terms[1].left && terms[0].column[HELD] == terms[1].column[HELD] &&
		   terms[0].held_less == terms[1].held_less && terms[0].collation == terms[1].collation &&
		   terms[0].exempt[HELD] < 0 && terms[1].exempt[HELD] < 0;
}

/* Must the held rows have LINKED_MARK_BITS? */
bool
search_needs_links(const SearchTerm *terms, int nterms)
{
	return nterms == 2 ? !is_band(terms, nterms) :
						 nterms == 1 && terms[0].inequality == INEQUALITY_DIFFERENT;
}

static bool
compares_integers(Oid function)
{
	switch (function)
	{
		case F_BTINT2CMP:
		case F_BTINT24CMP:
		case F_BTINT28CMP:
		case F_BTINT42CMP:
		case F_BTINT4CMP:
		case F_BTINT48CMP:
		case F_BTINT82CMP:
		case F_BTINT84CMP:
		case F_BTINT8CMP:
		case F_DATE_CMP:
		case F_TIME_CMP:
		case F_TIMESTAMP_CMP:
		case F_TIMESTAMPTZ_CMP:
			return true;
		default:
			return false;
	}
}

static Comparer *
comparer_create(const SearchTerm *term, const RowLayout *layout)
{
	const SortSupportData blank = {.ssup_cxt = CurrentMemoryContext,
								   .ssup_collation = term->collation};
	Comparer *comparer = palloc(sizeof(Comparer));

	*comparer = (Comparer){
		.term = *term,
		.field = layout->field_of_column[term->column[HELD]],
		.exempt = term->exempt[HELD] < 0 ? NULL : layout->field_of_column[term->exempt[HELD]],
		.direction = term->left == STREAMED ? 1 : -1,
		.integers = compares_integers(term->held_streamed),
		.among_held = blank,
		.with_streamed = blank,
	};
	if (!comparer->integers)
	{
		PrepareSortSupportFromOrderingOp(term->held_less, &comparer->among_held);
		PrepareSortSupportComparisonShim(term->held_streamed, &comparer->with_streamed);
	}
	return comparer;
}

/* Only the last term may be a <>. */
Search *
search_create(const SearchTerm *terms, int nterms, const RowLayout *layout)
{
	Search *search = palloc0(sizeof(Search));
	Comparer *last;

	Assert(nterms == 1 || (nterms == 2 && terms[0].inequality != INEQUALITY_DIFFERENT));
	search->variable = layout_is_variable(layout);
	search->stride = entry_size(layout);
	search->order = comparer_create(&terms[0], layout);
	if (terms[0].inequality != INEQUALITY_DIFFERENT)
		search->start = search->order;

	last = nterms == 2 ? comparer_create(&terms[1], layout) : search->order;
	if (is_band(terms, nterms))
		search->end = last;
	else if (search_needs_links(terms, nterms))
		search->linked = last;
	return search;
}

static inline Operand
held_operand(const Comparer *comparer, const char *row)
{
	/* A NULL's field holds zero, so it reads as false. */
	if (comparer->exempt && row[comparer->exempt->offset])
		return (Operand){.kind = OPERAND_EXEMPT};
	if (row_is_null(comparer->field, row))
		return (Operand){.kind = OPERAND_NULL};
	return (Operand){OPERAND_VALUE, row_value(comparer->field, row)};
}

static inline Operand
streamed_operand(const Comparer *comparer, const Batch *batch, int row)
{
	const Column *column = &batch->columns[comparer->term.column[STREAMED]];
	int exempt = comparer->term.exempt[STREAMED];
	Datum value = column->values[row];

	if (exempt >= 0 && DatumGetBool(batch->columns[exempt].values[row]))
		return (Operand){.kind = OPERAND_EXEMPT};
	if (column->nulls[row])
		return (Operand){.kind = OPERAND_NULL};
	if (comparer->integers && column->length < (int) sizeof(int64))
		value = Int64GetDatum(column->length == sizeof(int32) ? DatumGetInt32(value) :
																DatumGetInt16(value));
	return (Operand){OPERAND_VALUE, value};
}

/* Positive if the first value ranks higher. */
static inline int
compare_values(const Comparer *comparer, const SortSupportData *support, Datum a, Datum b)
{
	int order;

	if (comparer->integers)
		return comparer->direction * (((int64) a > (int64) b) - ((int64) a < (int64) b));
	order = support->comparator(a, b, unconstify(SortSupportData *, support));
	return comparer->direction * ((order > 0) - (order < 0));
}

static inline int
compare_ranks(const Comparer *comparer, const char *a, const char *b)
{
	Operand first = held_operand(comparer, a);
	Operand second = held_operand(comparer, b);

	if (first.kind != OPERAND_VALUE || second.kind != OPERAND_VALUE)
		return (int) first.kind - (int) second.kind;
	return compare_values(comparer, &comparer->among_held, first.value, second.value);
}

static inline bool
satisfies(const Comparer *comparer, Operand held, Operand streamed)
{
	int order;

	if (held.kind != OPERAND_VALUE || streamed.kind != OPERAND_VALUE)
		return held.kind == OPERAND_EXEMPT || streamed.kind == OPERAND_EXEMPT;
	order = compare_values(comparer, &comparer->with_streamed, held.value, streamed.value);
	if (comparer->term.inequality == INEQUALITY_DIFFERENT)
		return order != 0;
	return order >= (comparer->term.inequality == INEQUALITY_LESS);
}

/* While a group is sorted, a variable row's entry holds its address. */
static inline const char *
sorted_row(const Search *search, const void *entry)
{
	return search->variable ? ((char *const *) entry)[1] : entry;
}

#define ST_SORT sort_group
#define ST_ELEMENT_TYPE_VOID
#define ST_COMPARE_ARG_TYPE const Search
#define ST_COMPARE(a, b, search)                                                                   \
	compare_ranks((search)->order, sorted_row(search, a), sorted_row(search, b))
#define ST_CHECK_FOR_INTERRUPTS
#define ST_SCOPE static
#define ST_DEFINE
#include "lib/sort_template.h"

/* Turn variable rows' entries from distances to addresses, or with a sign of -1 back. */
static void
shift_entries(const Search *search, char *first, uint32 count, int sign)
{
	for (uint32 i = 0; search->variable && i < count; i++)
	{
		uint64 *entry = (uint64 *) (first + i * search->stride);

		CHECK_FOR_INTERRUPTS();
		entry[1] += sign * (int64) (uintptr_t) entry;
	}
}

static inline char *
group_row(const Search *search, char *first, uint32 index)
{
	return entry_row(search->variable, first + index * search->stride);
}

/* Following the links made so far, this takes linear time in all. */
static void
link_group(const Search *search, char *first, uint32 count)
{
	const Comparer *comparer = search->linked;
	bool any_other = comparer->term.inequality == INEQUALITY_DIFFERENT;

	for (uint32 i = count; i-- > 0;)
	{
		char *row = group_row(search, first, i);
		uint32 next = i + 1;

		for (; next < count; next += row_link(group_row(search, first, next)))
		{
			int order = compare_ranks(comparer, group_row(search, first, next), row);

			CHECK_FOR_INTERRUPTS();
			if (order > 0 || (any_other && order != 0))
				break;
		}
		row_set_link(row, next - i);
	}
}

void
search_prepare_group(const Search *search, char *first, uint32 count)
{
	if (count < MIN_SEARCHED_GROUP)
		return;
	shift_entries(search, first, count, 1);
	sort_group(first, count, search->stride, search);
	shift_entries(search, first, count, -1);
	if (search->linked)
		link_group(search, first, count);
}

/* Does the row fail the start term; or, for the end term, come before all that are past it? */
static pg_attribute_always_inline bool
leads(const Comparer *comparer, bool at_end, const char *row, Operand streamed)
{
	Operand held = held_operand(comparer, row);

	return at_end ? held.kind == OPERAND_NULL || satisfies(comparer, held, streamed) :
					!satisfies(comparer, held, streamed);
}

/* The number of such rows.  A band is mostly narrow, so its end is sought from its start. */
static pg_attribute_always_inline uint32
count_leading(const Search *search, bool at_end, char *first, uint32 count, Operand streamed)
{
	const Comparer *comparer = at_end ? search->end : search->start;
	uint32 low = 0;

	for (uint32 step = 1; at_end && step <= count; step *= 2)
	{
		if (!leads(comparer, at_end, group_row(search, first, low + step - 1), streamed))
		{
			count = step - 1;
			break;
		}
		low += step;
		count -= step;
	}
	while (count > 0)
	{
		uint32 half = count / 2;

		prefetch_for_read(first + (low + half / 2) * search->stride);
		prefetch_for_read(first + (low + count - half + half / 2) * search->stride);
		low += (count - half) &
			   -(uint32) leads(comparer, at_end, group_row(search, first, low + half), streamed);
		count = half;
	}
	return low;
}

/*
 * Narrow the hits of large groups, dropping any that are left with nothing.
 * Returns whether search_failing_ahead() can narrow some further.
 */
bool
search_narrow_hits(const Search *search, const Batch *batch, Hits *hits)
{
	bool any_large = false;
	int kept = 0;

	for (int h = 0; h < hits->nhits; h++)
	{
		bool large = hits->counts[h] >= MIN_SEARCHED_GROUP;

		if (large && search->start)
		{
			uint32 failing = count_leading(search, false, hits->firsts[h], hits->counts[h],
										   streamed_operand(search->start, batch, hits->rows[h]));

			CHECK_FOR_INTERRUPTS();
			hits->firsts[h] += failing * search->stride;
			hits->counts[h] -= failing;
		}
		if (large && search->end)
			hits->counts[h] = count_leading(search, true, hits->firsts[h], hits->counts[h],
											streamed_operand(search->end, batch, hits->rows[h]));
		any_large |= large;
		if (hits->counts[h] > 0)
			hits_move(hits, kept++, h);
	}
	hits->nhits = kept;
	return any_large && search->linked;
}

/* How many rows of its group, from this held one on, cannot match the streamed row. */
uint32
search_failing_ahead(const Search *search, const Batch *batch, int row, const char *held)
{
	const Comparer *comparer = search->linked;
	uint32 link = row_link(held);
	Operand streamed;

	/* The rows of a small group have none. */
	if (link == 0)
		return 0;
	streamed = streamed_operand(comparer, batch, row);
	if (streamed.kind == OPERAND_NULL && comparer->exempt == NULL)
		return PG_UINT32_MAX;
	return satisfies(comparer, held_operand(comparer, held), streamed) ? 0 : link;
}
