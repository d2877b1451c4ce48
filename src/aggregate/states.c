/*
 * states.c
 *	  A group's states together, and their images outside memory.
 */
#include "postgres.h"

#include "lib/stringinfo.h"
#include "miscadmin.h"
#include "port/atomics.h"
#include "utils/datum.h"
#include "utils/memutils.h"

#include "aggregate/states.h"
#include "batch/row.h"
#include "store/budget.h"

/* The server's transition functions find their memory through an AggState, and read no more of it. */
void
state_memory_init(StateMemory *memory, MemoryContext parent)
{
	AggState *stand_in = makeNode(AggState);

	memory->values = budget_context(parent, "aggregate states");
	memory->scratch = budget_context(parent, "aggregate calls");
	memory->call_context = (Node *) stand_in;
	memory->in_use = false;
	stand_in->curaggcontext = makeNode(ExprContext);
	stand_in->curaggcontext->ecxt_per_tuple_memory = memory->values;
}

void
state_memory_reset(StateMemory *memory)
{
	MemoryContextReset(memory->values);
	memory->in_use = false;
}

void
states_lay_out(Accumulator *accumulators, int count)
{
	int offset = 0;

	for (int a = count - 1; a >= 0; a--)
	{
		Assert(accumulators[a].kernel->state_size % MAXIMUM_ALIGNOF == 0);
		offset -= accumulators[a].kernel->state_size;
		accumulators[a].offset = offset;
	}
}

/* States are too short for a call of memcpy() to pay. */
static inline void
copy_states(char *to, const char *from, Size size)
{
	for (Size done = 0; done < size; done += sizeof(uint64))
	{
		memcpy(to + done, from + done, sizeof(uint64));
		pg_compiler_barrier();
	}
}

static Datum
export_with_extras(StateRange range, char *group)
{
	StringInfoData image;
	uint32 header = 0;

	initStringInfo(&image);
	appendBinaryStringInfo(&image, (char *) &header, VARHDRSZ);
	appendBinaryStringInfo(&image, group + range.accumulators->offset, (int) states_size(range));
	for (const Accumulator *each = range.accumulators; each < range.accumulators + range.count;
		 each++)
	{
		bytea *extra = each->kernel->save ? each->kernel->save(each, group + each->offset) : NULL;
		uint32 length = extra ? VARSIZE(extra) : 0;

		appendBinaryStringInfo(&image, (char *) &length, sizeof(length));
		if (extra)
			appendBinaryStringInfo(&image, (char *) extra, (int) length);
	}
	SET_VARSIZE(image.data, image.len);
	return PointerGetDatum(image.data);
}

/* Make an image of each group's states, in the current context. */
void
states_export(StateRange range, char *const *groups, int ngroups, Datum *images)
{
	const StateMemory *memory = range.accumulators->memory;
	const Size size = states_size(range);
	const int offset = range.accumulators->offset;
	char *image;

	if (memory->in_use)
	{
		for (int g = 0; g < ngroups; g++)
		{
			MemoryContext caller = MemoryContextSwitchTo(memory->scratch);

			CHECK_FOR_INTERRUPTS();
			images[g] = export_with_extras(range, groups[g]);
			MemoryContextSwitchTo(caller);
			images[g] = datumCopy(images[g], false, -1);
			MemoryContextReset(memory->scratch);
		}
		return;
	}

	image = palloc(ngroups * (VARHDRSZ + size));
	for (int g = 0; g < ngroups; g++, image += VARHDRSZ + size)
	{
		SET_VARSIZE(image, VARHDRSZ + size);
		copy_states(VARDATA(image), groups[g] + offset, size);
		images[g] = PointerGetDatum(image);
	}
}

/* A kernel may reset the scratch context, so each extra is copied there just before its use. */
static pg_noinline void
merge_with_extras(StateRange range, char *group, const char *bytes)
{
	const char *next = bytes + states_size(range);

	CHECK_FOR_INTERRUPTS();
	for (const Accumulator *each = range.accumulators; each < range.accumulators + range.count;
		 each++)
	{
		uint32 length = load_uint32(next);

		next += sizeof(length);
		each->kernel->merge(each, group + each->offset, bytes,
							length > 0 ? memcpy(palloc(length), next, length) : NULL);
		MemoryContextReset(each->memory->scratch);
		bytes += each->kernel->state_size;
		next += length;
	}
}

/* Merge into each row's group the image that is its first argument. */
void
states_merge(StateRange range, const AggRows *input)
{
	const StateMemory *memory = range.accumulators->memory;
	const Size size = states_size(range);
	MemoryContext caller = MemoryContextSwitchTo(memory->scratch);

	for (int i = 0; i < input->rows.nrows; i++)
	{
		RowIndex row = input->rows.rows[i];
		const char *image = DatumGetPointer(input->args[0][row]);
		const char *bytes = VARDATA_ANY(image);
		char *group = input->groups ? input->groups[row] : input->only_group;

		if (unlikely(VARSIZE_ANY_EXHDR(image) > size))
		{
			merge_with_extras(range, group, bytes);
			continue;
		}
		for (const Accumulator *each = range.accumulators; each < range.accumulators + range.count;
			 each++)
		{
			each->kernel->merge(each, group + each->offset, bytes, NULL);
			bytes += each->kernel->state_size;
		}
	}
	MemoryContextSwitchTo(caller);
	MemoryContextReset(memory->scratch);
}
