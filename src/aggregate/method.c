/*
 * method.c
 *	  Which aggregates we can compute, and with which kernel.
 *
 * Only built-in aggregates qualify: they are known to need nothing of an Agg node
 * but its memory context.  Their states must be bounded in size and must combine,
 * since any state may have to go to disk.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/transam.h"
#include "catalog/pg_aggregate.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "aggregate/method.h"
#include "compat.h"
#include "expr/rights.h"

static AggMethod
total(const AggKernel *kernel)
{
	return (AggMethod){kernel, kernel->finish, false};
}

static AggMethod
average(const AggKernel *kernel)
{
	return (AggMethod){kernel, kernel->finish_average, false};
}

static AggMethod
extreme(const AggKernel *kernel)
{
	return (AggMethod){kernel, kernel->finish, true};
}

static FormData_pg_aggregate
read_catalog(Oid aggregate)
{
	HeapTuple tuple = SearchSysCache1(AGGFNOID, ObjectIdGetDatum(aggregate));
	FormData_pg_aggregate form;

	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "cache lookup failed for aggregate %u", aggregate);
	form = *(Form_pg_aggregate) GETSTRUCT(tuple);
	ReleaseSysCache(tuple);
	return form;
}

/* An internal state that declares no size is one that grows, like that of array_agg(). */
static AggMethod
generic_method(const Aggref *aggref)
{
	FormData_pg_aggregate form;
	bool is_bounded;

	if (aggref->aggfnoid >= FirstGenbkiObjectId ||
		list_length(aggref->aggargtypes) > MAX_AGGREGATE_ARGS)
		return (AggMethod){0};
	form = read_catalog(aggref->aggfnoid);
	is_bounded = form.aggtranstype == INTERNALOID ?
					 form.aggtransspace > 0 && OidIsValid(form.aggserialfn) :
					 form.aggtranstype != ANYMULTIRANGEOID;
	if (!is_bounded || !OidIsValid(form.aggcombinefn) || form.aggfinalextra)
		return (AggMethod){0};
	return OidIsValid(form.aggsortop) ? extreme(&generic_kernel) : total(&generic_kernel);
}

AggMethod
aggregate_method(const Aggref *aggref)
{
	if (aggref->aggkind != AGGKIND_NORMAL || aggref->aggorder != NIL)
		return (AggMethod){0};

	switch (aggref->aggfnoid)
	{
		case F_COUNT_:
		case F_COUNT_ANY:
			return total(&count_kernel);
		case F_SUM_INT2:
		case F_SUM_INT4:
			return total(&integer_sum_kernel);
		case F_AVG_INT2:
		case F_AVG_INT4:
			return average(&integer_sum_kernel);
		case F_SUM_INT8:
			return total(&bigint_sum_kernel);
		case F_AVG_INT8:
			return average(&bigint_sum_kernel);
		case F_SUM_FLOAT4:
		case F_SUM_FLOAT8:
			return total(&float_sum_kernel);
		case F_AVG_FLOAT4:
		case F_AVG_FLOAT8:
			return average(&float_average_kernel);
		case F_SUM_NUMERIC:
			return total(&numeric_sum_kernel);
		case F_AVG_NUMERIC:
			return average(&numeric_sum_kernel);
		case F_MIN_INT2:
		case F_MIN_INT4:
		case F_MIN_INT8:
		case F_MIN_MONEY:
		case F_MIN_DATE:
		case F_MIN_TIME:
		case F_MIN_TIMESTAMP:
		case F_MIN_TIMESTAMPTZ:
			return extreme(&integer_min_kernel);
		case F_MAX_INT2:
		case F_MAX_INT4:
		case F_MAX_INT8:
		case F_MAX_MONEY:
		case F_MAX_DATE:
		case F_MAX_TIME:
		case F_MAX_TIMESTAMP:
		case F_MAX_TIMESTAMPTZ:
			return extreme(&integer_max_kernel);
		case F_MIN_FLOAT4:
		case F_MIN_FLOAT8:
			return extreme(&float_min_kernel);
		case F_MAX_FLOAT4:
		case F_MAX_FLOAT8:
			return extreme(&float_max_kernel);
		case F_MIN_NUMERIC:
			return extreme(&numeric_min_kernel);
		case F_MAX_NUMERIC:
			return extreme(&numeric_max_kernel);
		default:
			return generic_method(aggref);
	}
}

static Oid
owner_of(Oid function)
{
	return GetSysCacheOid1(PROCOID, Anum_pg_proc_proowner, ObjectIdGetDatum(function));
}

/* As in nodeAgg.c: the user must be allowed the aggregate, and its owner the functions in it. */
void
aggregate_check_privileges(const Aggref *aggref)
{
	FormData_pg_aggregate form = read_catalog(aggref->aggfnoid);
	Oid owner = owner_of(aggref->aggfnoid);

	rights_check_execute(aggref->aggfnoid, GetUserId(), OBJECT_AGGREGATE);
	if (OidIsValid(form.aggfinalfn))
		rights_check_execute(form.aggfinalfn, owner, OBJECT_FUNCTION);
	rights_check_execute(DO_AGGSPLIT_COMBINE(aggref->aggsplit) ? form.aggcombinefn :
																 form.aggtransfn,
						 owner, OBJECT_FUNCTION);
}
