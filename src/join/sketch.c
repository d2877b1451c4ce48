/*
 * sketch.c
 *	  A Space-Saving sketch (Metwally, Agrawal and El Abbadi) over a sample.
 *
 * Counters are evicted a quarter at a time rather than one by one, which keeps
 * the guarantees and needs no heap.  The sample runs from the first row to the
 * last, at random gaps so that no period in the data can hide a key.  It
 * starts with every row and thins as the stream grows.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "join/sketch.h"

#define MIN_CAPACITY 768
#define COUNTERS_PER_KEY 8
#define BYTES_PER_COUNTER (4 * sizeof(Counter)) /* with spare slots, growth and a label */
#define BELIEVABLE_SAMPLES 3

#define SH_PREFIX counters
#define SH_ELEMENT_TYPE Counter
#define SH_KEY_TYPE uint64
#define SH_KEY word
#define SH_HASH_KEY(table, key) ((uint32) ((key) >> 1))
#define SH_EQUAL(table, a, b) ((a) == (b))
#define SH_SCOPE static inline
#define SH_GROW_MIN_FILLFACTOR 0.5
#define SH_DECLARE
#define SH_DEFINE
#include "lib/simplehash.h"

/* Make a sketch for the top "topk" words, as far as "space" allows. */
Sketch *
sketch_create(MemoryContext context, int topk, Size space, int max_stride)
{
	Sketch *sketch = MemoryContextAllocZero(context, sizeof(Sketch));

	sketch->context = context;
	sketch->capacity = Min(Max((Size) topk * COUNTERS_PER_KEY, MIN_CAPACITY),
						   space / BYTES_PER_COUNTER);
	sketch->counters = counters_create(context, Min(sketch->capacity, 24), NULL);
	sketch->max_stride = max_stride;
	sketch->stride = 1;
	pg_prng_seed(&sketch->random, 0);
	return sketch;
}

/*
 * Raise the floor until a quarter of the counters are below it.  Each step is
 * at most one sample more than those before it together, which three quarters of
 * the counters have outlasted.  So the floor stays in proportion to the rows seen
 * for each counter, however long the stream.
 */
static void
evict(Sketch *sketch)
{
	for (uint64 step = sketch->stride; sketch->counters->members > sketch->capacity / 4 * 3;
		 step *= 2)
	{
		counters_iterator iterator;
		Counter *counter;

		CHECK_FOR_INTERRUPTS();
		sketch->floor += step;
		counters_start_iterate(sketch->counters, &iterator);
		while ((counter = counters_iterate(sketch->counters, &iterator)) != NULL)
		{
			if (counter->rows + counter->missed > sketch->floor)
				continue;
			if (counter->label)
				pfree(counter->label);
			counters_delete_item(sketch->counters, counter);
		}
	}
}

static void
count_sample(Sketch *sketch, const Batch *batch, int row)
{
	Counter *counter;
	bool found;

	if (sketch->counters->members >= sketch->capacity)
		evict(sketch);

	counter = counters_insert(sketch->counters, batch->words[row], &found);
	if (!found)
		*counter = (Counter){.word = counter->word,
							 .status = counter->status,
							 .missed = sketch->floor};
	counter->rows += sketch->stride;

	if (counter->samples < BELIEVABLE_SAMPLES && ++counter->samples == BELIEVABLE_SAMPLES &&
		sketch->describe)
	{
		MemoryContext caller = MemoryContextSwitchTo(sketch->context);

		counter->label = sketch->describe(sketch->describe_arg, batch, row);
		MemoryContextSwitchTo(caller);
	}
}

void
sketch_observe(Sketch *sketch, const Batch *batch, Selection selection)
{
	uint32 position = sketch->skip;

	while (position < (uint32) selection.nrows)
	{
		count_sample(sketch, batch, selection.rows[position]);
		sketch->stride = Min(1 + (sketch->seen + position) / Max(sketch->capacity / 4, 128),
							 sketch->max_stride);
		position++;
		if (sketch->stride > 1)
			position += ((uint64) pg_prng_uint32(&sketch->random) * (2 * sketch->stride - 1)) >> 32;
	}
	sketch->skip = position - selection.nrows;
	sketch->seen += selection.nrows;
}

static int
compare_counters(const void *a, const void *b)
{
	const Counter *left = *(Counter *const *) a;
	const Counter *right = *(Counter *const *) b;

	if (left->rows != right->rows)
		return left->rows > right->rows ? -1 : 1;
	return left->word < right->word ? -1 : 1;
}

/*
 * Return the counters that are surely more frequent than any word outside the
 * sketch, most frequent first.  They are valid until the next observation.
 */
Counter **
sketch_rank(Sketch *sketch, int *ncounters)
{
	Counter **ranked = MemoryContextAlloc(sketch->context,
										  sketch->counters->members * sizeof(Counter *));
	counters_iterator iterator;
	Counter *counter;
	int n = 0;

	counters_start_iterate(sketch->counters, &iterator);
	while ((counter = counters_iterate(sketch->counters, &iterator)) != NULL)
		if (counter->samples == BELIEVABLE_SAMPLES && counter->rows > sketch->floor)
			ranked[n++] = counter;
	qsort(ranked, n, sizeof(Counter *), compare_counters);
	*ncounters = n;
	return ranked;
}
