/*
 * values.c
 *	  Reading a hint's values as the types of the join's keys.
 */
#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "utils/lsyscache.h"
#include "utils/resowner.h"

#include "plan/joins.h"

/* A hint meets the same keys at many splits, and may have thousands of values. */
typedef struct Conversion
{
	Hint *hint;
	List *types;  /* of each hinted column; InvalidOid leaves it out */
	List *values; /* NIL if one is not valid */
} Conversion;

/*
 * A domain's constraints and a type's length limit are not applied: a value
 * outside them is merely never seen.
 */
static Const *
convert_value(char *text, Oid type)
{
	Oid function;
	Oid parameter;
	int16 length;
	bool byval;

	CHECK_FOR_INTERRUPTS();
	if (text == NULL)
		return makeNullConst(type, -1, InvalidOid);
	getTypeInputInfo(type, &function, &parameter);
	get_typlenbyval(type, &length, &byval);
	return makeConst(type, -1, InvalidOid, length,
					 OidInputFunctionCall(function, text, parameter, -1), false, byval);
}

static List *
convert_all(const Conversion *conversion)
{
	List *values = NIL;
	ListCell *key_cell;
	ListCell *text;
	ListCell *type;

	foreach(key_cell, conversion->hint->values)
	{
		List *key = NIL;

		forboth(text, (List *) lfirst(key_cell), type, conversion->types)
			if (OidIsValid(lfirst_oid(type)))
				key = lappend(key, convert_value(lfirst(text), lfirst_oid(type)));
		values = lappend(values, key);
	}
	return values;
}

/*
 * Not every type's input function can fail softly, so it takes a subtransaction
 * to go on after one does.
 */
static void
convert(Conversion *conversion)
{
	MemoryContext context = CurrentMemoryContext;
	ResourceOwner owner = CurrentResourceOwner;

	BeginInternalSubTransaction(NULL);
	MemoryContextSwitchTo(context);
	PG_TRY();
	{
		conversion->values = convert_all(conversion);
		ReleaseCurrentSubTransaction();
	}
	PG_CATCH();
	{
		ErrorData *error;

		MemoryContextSwitchTo(context);
		error = CopyErrorData();
		FlushErrorState();
		RollbackAndReleaseCurrentSubTransaction();
		MemoryContextSwitchTo(context);
		CurrentResourceOwner = owner;

		if (ERRCODE_TO_CATEGORY(error->sqlerrcode) == ERRCODE_OPERATOR_INTERVENTION ||
			ERRCODE_TO_CATEGORY(error->sqlerrcode) == ERRCODE_INSUFFICIENT_RESOURCES ||
			ERRCODE_TO_CATEGORY(error->sqlerrcode) == ERRCODE_TRANSACTION_ROLLBACK)
			ReThrowError(error);
		hint_set_problem(conversion->hint, PROBLEM_BAD_VALUE,
						 "Give values of the join key's type, or none to have them found.", "%s",
						 error->message);
	}
	PG_END_TRY();
	MemoryContextSwitchTo(context);
	CurrentResourceOwner = owner;
}

static const Conversion *
get_conversion(Planning *planning, Hint *hint, List *types)
{
	Conversion *conversion;
	MemoryContext caller;
	ListCell *cell;

	foreach(cell, planning->conversions)
	{
		conversion = lfirst(cell);
		if (conversion->hint == hint && equal(conversion->types, types))
			return conversion;
	}

	caller = MemoryContextSwitchTo(planning->context);
	conversion = palloc(sizeof(Conversion));
	*conversion = (Conversion){hint, list_copy(types), NIL};
	convert(conversion);
	planning->conversions = lappend(planning->conversions, conversion);
	MemoryContextSwitchTo(caller);
	return conversion;
}

/*
 * Put the hint's values in the claim; false if one is not valid.  A column with
 * a negative key number has been replaced by a constant, and is left out.
 */
bool
claim_values(const Split *split, Hint *hint, List *keys_of_columns, Claim *claim)
{
	List *types = NIL;
	ListCell *cell;

	/* No subtransaction can start during a parallel query; sampling will find the keys. */
	if (hint->values == NIL || IsInParallelMode())
		return true;

	foreach(cell, keys_of_columns)
	{
		int key = lfirst_int(cell);
		Oid type = InvalidOid;

		if (key >= 0 && !list_member_int(claim->given_keys, key))
		{
			type = getBaseType(
				exprType((Node *) ((JoinKey *) list_nth(split->keys, key))->value[claim->input]));
			claim->given_keys = lappend_int(claim->given_keys, key);
		}
		types = lappend_oid(types, type);
	}
	if (claim->given_keys == NIL)
		return true;
	claim->given_values = get_conversion(split->planning, hint, types)->values;
	return claim->given_values != NIL;
}
