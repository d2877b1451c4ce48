/*
 * disclosure.c
 *	  Whether EXPLAIN may show key values that were found in the data.
 *
 * A key can be computed from, and filtered by, anything in the statement.  So
 * rather than trace it, we ask whether the user could have read every column
 * that the statement reads, directly and in all its rows.
 */
#include "postgres.h"

#include "access/sysattr.h"
#include "catalog/pg_class.h"
#include "catalog/pg_namespace.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"
#include "utils/rls.h"

#include "nodes/join_node.h"

static bool
may_select(Oid relid, const Bitmapset *columns)
{
	int member = -1;

	if (schema_aclcheck(get_rel_namespace(relid), GetUserId(), ACL_USAGE) != ACLCHECK_OK)
		return false;
	if (pg_class_aclcheck(relid, GetUserId(), ACL_SELECT) == ACLCHECK_OK)
		return true;
	while ((member = bms_next_member(columns, member)) >= 0)
	{
		AttrNumber attno = (AttrNumber) (member + FirstLowInvalidHeapAttributeNumber);

		if ((attno == InvalidAttrNumber ?
				 pg_attribute_aclcheck_all(relid, GetUserId(), ACL_SELECT, ACLMASK_ALL) :
				 pg_attribute_aclcheck(relid, attno, GetUserId(), ACL_SELECT)) != ACLCHECK_OK)
			return false;
	}
	return pg_attribute_aclcheck_all(relid, GetUserId(), ACL_SELECT, ACLMASK_ANY) == ACLCHECK_OK;
}

bool
user_may_see_keys(const PlannedStmt *statement)
{
	ListCell *cell;

	foreach(cell, statement_permissions(statement))
	{
		const RTEPermissionInfo *use = lfirst(cell);

		/* The table under an updated view is read without SELECT being required. */
		if (!(use->requiredPerms & ACL_SELECT) && bms_is_empty(use->selectedCols))
			continue;
		if (!may_select(use->relid, use->selectedCols) ||
			check_enable_rls(use->relid, InvalidOid, true) == RLS_ENABLED)
			return false;

		/* Through a view, a foreign table is read with the owner's user mapping. */
		if (OidIsValid(use->checkAsUser) && !has_privs_of_role(GetUserId(), use->checkAsUser) &&
			get_rel_relkind(use->relid) == RELKIND_FOREIGN_TABLE)
			return false;
	}
	return true;
}
