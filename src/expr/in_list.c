/*
 * in_list.c
 *	  The step for IN and NOT IN, or "= ANY" and "<> ALL" of an array.
 *
 * Each element has a word: an integer's is its value, and any other's is a hash
 * of its image.  The words are sorted, and searched by halving without a branch.
 * That is done when a row first needs it.  An array that is not a constant may be
 * different after a rescan, so each pass compares it with the one that was sorted.
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "miscadmin.h"
#include "utils/array.h"
#include "utils/datum.h"

#include "expr/image.h"
#include "expr/in_list.h"

typedef struct Element
{
	int64 word;
	Datum value;
} Element;

typedef struct InList
{
	const Kernel *kernel;
	ArrayType *array; /* that the elements point into; NULL until they are sorted */
	Element *elements;
	int nelements; /* without the NULLs */
	bool has_null;
} InList;

#define ST_SORT sort_elements
#define ST_ELEMENT_TYPE Element
#define ST_COMPARE(a, b) (((a)->word > (b)->word) - ((a)->word < (b)->word))
#define ST_CHECK_FOR_INTERRUPTS
#define ST_SCOPE static
#define ST_DEFINE
#include "lib/sort_template.h"

static inline bool
is_integer(ValueType type)
{
	return type == VALUE_INT2 || type == VALUE_INT4 || type == VALUE_INT8;
}

bool
in_list_applies(const ScalarArrayOpExpr *expression, const Kernel *kernel)
{
	if (kernel == NULL || kernel->variant != (expression->useOr ? WHEN_EQUAL : WHEN_UNEQUAL))
		return false;
	if (kernel->left == VALUE_TEXT || kernel->left == VALUE_BPCHAR)
		return collation_compares_bytes(expression->inputcollid);
	return is_integer(kernel->left) || kernel->left == VALUE_UUID || kernel->left == VALUE_NUMERIC;
}

/* A short image, such as a code or a status, is cheaper to load than to hash. */
static inline int64
word_of_image(KeyImage image)
{
	const unsigned char *bytes = (const unsigned char *) image.data;
	uint64 word = 0;

	if (image.length > sizeof(uint64))
		word = hash_bytes(bytes, (int) image.length);
	else if (image.length >= sizeof(uint32))
		word = (uint64) load_uint32(image.data) << 32 |
			   load_uint32(image.data + image.length - sizeof(uint32));
	else if (image.length > 0)
		word = bytes[0] | bytes[image.length / 2] << 8 | bytes[image.length - 1] << 16;
	return (int64) (word + ((uint64) image.tag << 32));
}

/* An array's elements are never toasted. */
static inline KeyImage
image_of_plain(ValueType type, Datum value)
{
	KeyImage image;

	if (!read_image(type, value, &image))
		elog(ERROR, "unexpected toasted value");
	return image;
}

static void
sort_array(InList *list, ArrayType *array)
{
	ValueType type = list->kernel->right;
	ArrayIterator iterator = array_create_iterator(array, 0, NULL);
	Size size = ArrayGetNItems(ARR_NDIM(array), ARR_DIMS(array)) * sizeof(Element);
	Datum value;
	bool isnull;

	*list = (InList){list->kernel, array, palloc_extended(size, MCXT_ALLOC_HUGE), 0, false};
	while (array_iterate(iterator, &value, &isnull))
	{
		CHECK_FOR_INTERRUPTS();
		list->has_null |= isnull;
		if (!isnull)
			list->elements[list->nelements++] =
				(Element){is_integer(type) ? read_integer(type, value) :
											 word_of_image(image_of_plain(type, value)),
						  value};
	}
	array_free_iterator(iterator);
	sort_elements(list->elements, list->nelements);
}

/* Bring the elements up to date with the array, which is not NULL. */
static void
refresh(Step *step)
{
	InList *list = step->state;
	bool is_constant = step_is_constant(step->args[1]);
	Datum value = step_value(step->args[1], 0);
	MemoryContext caller;

	if (list->array && is_constant)
		return;
	caller = MemoryContextSwitchTo(step->evaluator->context);
	if (is_constant)
		sort_array(list, DatumGetArrayTypeP(value));
	else if (list->array == NULL || !datum_image_eq(PointerGetDatum(list->array), value, false, -1))
	{
		if (list->array)
		{
			pfree(list->array);
			pfree(list->elements);
		}
		sort_array(list, DatumGetArrayTypePCopy(value));
	}
	MemoryContextSwitchTo(caller);
}

/* The last element whose word is no greater, or else the first. */
static pg_attribute_always_inline const Element *
search(const InList *list, int64 word)
{
	const Element *low = list->elements;

	for (uint32 count = list->nelements; count > 1; count -= count / 2)
		low += low[count / 2].word <= word ? count / 2 : 0;
	return low;
}

static pg_attribute_always_inline bool
has_integer(const InList *list, int64 value)
{
	return search(list, value)->word == value;
}

static inline bool
has_image(const InList *list, ValueType type, KeyImage image)
{
	int64 word = word_of_image(image);

	for (int64 e = search(list, word) - list->elements; e >= 0 && list->elements[e].word == word;
		 e--)
		if (images_equal(image, image_of_plain(type, list->elements[e].value)))
			return true;
	return false;
}

static bool
has_reference(const InList *list, ValueType type, Datum value)
{
	KeyImage image;
	struct varlena *plain;
	bool found;

	if (likely(read_image(type, value, &image)))
		return has_image(list, type, image);
	CHECK_FOR_INTERRUPTS();
	plain = PG_DETOAST_DATUM_PACKED(value);
	found = has_image(list, type, image_of_plain(type, PointerGetDatum(plain)));
	pfree(plain);
	return found;
}

/* Of rows whose value is not NULL, keep those that are in the list, or those that are not. */
static void
keep_members(const Step *step, Selection *rows, bool wanted)
{
	const InList list = *(const InList *) step->state;
	const ValueType type = list.kernel->left;
	const ExprOperand values = step_operand(step->args[0]);

	if (list.nelements == 0)
		rows->nrows = wanted ? 0 : rows->nrows;
	else if (is_integer(type))
		SELECTION_KEEP(rows, row,
					   has_integer(&list, read_integer(type, operand_value(values, row))) ==
						   wanted);
	else
		SELECTION_KEEP(rows, row, has_reference(&list, type, operand_value(values, row)) == wanted);
}

/* An empty array decides even for a NULL.  A NULL in it leaves the rows not found undecided. */
static bool
evaluate_in_list(Step *step, Selection rows)
{
	const InList *list = step->state;
	const bool is_in = list->kernel->variant == WHEN_EQUAL;
	Selection found;

	if (!step_evaluate_args(step, rows))
		return false;
	if (!step_is_null(step->args[1], 0))
		refresh(step);
	if (step_is_null(step->args[1], 0) || list->nelements > 0 || list->has_null)
		rows = step_propagate_nulls(step, rows);

	found = evaluator_leaf_selection(step->evaluator, 1);
	selection_copy(&found, rows);
	keep_members(step, &found, true);
	for (int i = 0; i < rows.nrows; i++)
		column_set(&step->own, rows.rows[i], BoolGetDatum(!is_in), list->has_null);
	for (int i = 0; i < found.nrows; i++)
		column_set(&step->own, found.rows[i], BoolGetDatum(is_in), false);
	return true;
}

static bool
filter_in_list(Step *step, Selection *rows)
{
	const InList *list = step->state;
	const bool is_in = list->kernel->variant == WHEN_EQUAL;

	if (!step_evaluate_args(step, *rows))
		return false;
	if (!step_is_null(step->args[1], 0))
		refresh(step);
	if (step_is_null(step->args[1], 0) || (list->has_null && !is_in))
		rows->nrows = 0;
	else if (list->nelements > 0)
		step_drop_nulls(step->args[0], rows);
	keep_members(step, rows, is_in);
	return true;
}

void
in_list_init(Step *step, const Kernel *kernel)
{
	InList *list = palloc0(sizeof(InList));

	Assert(step_is_uniform(step->args[1]) && !step->args[0]->is_decimal);
	list->kernel = kernel;
	step->state = list;
	step->evaluate = evaluate_in_list;
	step->filter = filter_in_list;
}
