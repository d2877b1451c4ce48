/*
 * rights.c
 *	  Compiling with the privileges of whoever started the plan.
 *
 * The server compiles every expression, and checks the right to execute its
 * functions, when the plan starts.  We compile some only once rows are wanted, and
 * by then a cursor may be in the hands of a user who could not have opened it.
 * So each running plan's first user is noted, and stands in while we compile.
 */
#include "postgres.h"

#include "catalog/objectaccess.h"
#include "catalog/pg_proc.h"
#include "lib/ilist.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "expr/rights.h"

typedef struct Starter
{
	dlist_node link;
	MemoryContextCallback forget;
	const EState *estate;
	Oid user;
} Starter;

/* Newest first, which is nearly always the one that is wanted. */
static dlist_head starters = DLIST_STATIC_INIT(starters);

static void
forget_starter(void *starter)
{
	dlist_delete(&((Starter *) starter)->link);
}

static Oid
find_starter(const EState *estate)
{
	dlist_iter iterator;

	dlist_foreach(iterator, &starters)
	{
		const Starter *starter = dlist_container(Starter, link, iterator.cur);

		if (starter->estate == estate)
			return starter->user;
	}
	return InvalidOid;
}

void
rights_remember(EState *estate)
{
	Starter *starter;

	if (OidIsValid(find_starter(estate)))
		return;
	starter = MemoryContextAlloc(estate->es_query_cxt, sizeof(Starter));
	*starter = (Starter){.forget = {.func = forget_starter, .arg = starter},
						 .estate = estate,
						 .user = GetUserId()};
	MemoryContextRegisterResetCallback(estate->es_query_cxt, &starter->forget);
	dlist_push_head(&starters, &starter->link);
}

Rights
rights_assume(const PlanState *owner)
{
	Oid user = owner ? find_starter(owner->state) : InvalidOid;
	Rights current;

	GetUserIdAndSecContext(&current.user, &current.security_context);
	if (OidIsValid(user) && user != current.user)
		SetUserIdAndSecContext(user, current.security_context | SECURITY_LOCAL_USERID_CHANGE);
	return current;
}

void
rights_restore(Rights rights)
{
	SetUserIdAndSecContext(rights.user, rights.security_context);
}

/* As ExecInitFunc() does. */
void
rights_check_execute(Oid function, Oid role, ObjectType kind)
{
	AclResult result = function_aclcheck(function, role, ACL_EXECUTE);

	if (result != ACLCHECK_OK)
		aclcheck_error(result, kind, get_func_name(function));
	InvokeFunctionExecuteHook(function);
}
