/*
 * compat.h
 *	  Every difference between the supported server versions.
 *
 * The rest of the code is written for the newest server.
 */
#ifndef SKEWJOIN_COMPAT_H
#define SKEWJOIN_COMPAT_H

#include "commands/explain.h"
#include "nodes/pathnodes.h"
#include "nodes/plannodes.h"

#if PG_VERSION_NUM < 150000 || PG_VERSION_NUM >= 190000
#error "skewjoin supports PostgreSQL 15 to 18"
#endif
#if SIZEOF_DATUM != 8
#error "skewjoin needs a 64-bit platform"
#endif

/* 18 split explain.h. */
#if PG_VERSION_NUM >= 180000
#include "commands/explain_format.h"
#include "commands/explain_state.h"
#endif

/* 18 counts a path's disabled nodes apart from its cost. */
#if PG_VERSION_NUM >= 180000
#define copy_disabled_nodes(path, a, b)                                                            \
	((path)->disabled_nodes = (a)->disabled_nodes + (b)->disabled_nodes)
#else
#define copy_disabled_nodes(path, a, b) ((void) 0)
#endif

/* From 18, a statement's location no longer covers the comments ahead of it. */
#define STATEMENT_OMITS_LEADING_COMMENTS (PG_VERSION_NUM >= 180000)

/* 16 and 18 added mirrored join types; older planners never pass these values. */
#if PG_VERSION_NUM < 160000
#define JOIN_RIGHT_ANTI ((JoinType) (JOIN_UNIQUE_INNER + 1))
#endif
#if PG_VERSION_NUM < 180000
#define JOIN_RIGHT_SEMI ((JoinType) (JOIN_UNIQUE_INNER + 2))
#endif

/* 17 added event triggers on login. */
#define HAS_LOGIN_TRIGGERS (PG_VERSION_NUM >= 170000)

/* 17 added the DSM registry.  Before, the memory must have been requested at the server's start. */
#define HAS_DSM_REGISTRY (PG_VERSION_NUM >= 170000)
#if HAS_DSM_REGISTRY
#include "storage/dsm_registry.h"
#else
#include "storage/shmem.h"

static inline void *
GetNamedDSMSegment(const char *name, size_t size, void (*initialize)(void *), bool *found)
{
	void *memory = ShmemInitStruct(name, size, found);

	if (!*found)
		initialize(memory);
	return memory;
}
#endif

/* 18 dropped the last parameter of ExecutorRun. */
#if PG_VERSION_NUM >= 180000
#define EXECUTE_ONCE_PARAMETER
#define EXECUTE_ONCE_ARGUMENT
#else
#define EXECUTE_ONCE_PARAMETER , bool execute_once
#define EXECUTE_ONCE_ARGUMENT , execute_once
#endif

/* 16 loads a partitioned table's own indexes, for proofs of uniqueness. */
#define PLANNER_SEES_PARTITIONED_INDEXES (PG_VERSION_NUM >= 160000)

/* 16 moved permissions out of the range table, keeping the field names. */
#if PG_VERSION_NUM >= 160000
#define statement_permissions(stmt) ((stmt)->permInfos)
#else
typedef RangeTblEntry RTEPermissionInfo;
#define statement_permissions(stmt) ((stmt)->rtable)
#endif

/* The view that a subquery entry was expanded from, if any; 16 keeps it in the entry. */
static inline Oid
expanded_view_oid(const RangeTblEntry *rte)
{
#if PG_VERSION_NUM >= 160000
	return rte->relid;
#else
	const RangeTblEntry *old;

	if (rte->subquery->rtable == NIL)
		return InvalidOid;
	old = linitial(rte->subquery->rtable);
	return old->relkind == 'v' && !old->inFromCl ? old->relid : InvalidOid;
#endif
}

/* 18 added an entry that stands for the GROUP BY expressions.  Any other has none. */
#if PG_VERSION_NUM >= 180000
#define grouping_expressions(rte) ((rte)->groupexprs)
#else
#define grouping_expressions(rte) NIL
#endif

/* 16 moved the query identifiers' header. */
#if PG_VERSION_NUM >= 160000
#include "nodes/queryjumble.h"
#else
#include "utils/queryjumble.h"
#endif

/* 16 replaced the privilege checks for each kind of object with one. */
#if PG_VERSION_NUM >= 160000
#define function_aclcheck(function, role, mode)                                                    \
	object_aclcheck(ProcedureRelationId, function, role, mode)
#define schema_aclcheck(schema, role, mode) object_aclcheck(NamespaceRelationId, schema, role, mode)
#else
#define function_aclcheck pg_proc_aclcheck
#define schema_aclcheck pg_namespace_aclcheck
#endif

/* 16 renamed this. */
#if PG_VERSION_NUM < 160000
#define ExecAggCopyTransValue ExecAggTransReparent
#endif

/* From 18, a NOT NULL constraint may be NOT VALID. */
#if PG_VERSION_NUM >= 180000
#define column_is_not_null(desc, i)                                                                \
	(TupleDescCompactAttr(desc, i)->attnullability == ATTNULLABLE_VALID)
#else
#define column_is_not_null(desc, i) (TupleDescAttr(desc, i)->attnotnull)
#endif

/* 16 drops the keys that are redundant, and keeps the rest apart from the query's own lists. */
#if PG_VERSION_NUM >= 160000
#define processed_group_clause(root) ((root)->processed_groupClause)
#define processed_distinct_clause(root) ((root)->processed_distinctClause)
#else
#define processed_group_clause(root) ((root)->parse->groupClause)
#define processed_distinct_clause(root) ((root)->parse->distinctClause)
#endif

/* 16 renamed what identifies a relation's files. */
#if PG_VERSION_NUM >= 160000
#define relation_locator(rel) ((rel)->rd_locator)
#else
#define relation_locator(rel) ((rel)->rd_node)
#endif

/* 16 renamed the statistics counters. */
#if PG_VERSION_NUM >= 160000
#define relation_tuples_returned(rel) ((rel)->pgstat_info->counts.tuples_returned)
#define relation_tuples_fetched(rel) ((rel)->pgstat_info->counts.tuples_fetched)
#else
#define relation_tuples_returned(rel) ((rel)->pgstat_info->t_counts.t_tuples_returned)
#define relation_tuples_fetched(rel) ((rel)->pgstat_info->t_counts.t_tuples_fetched)
#endif

/* Before 17, a sequential scan makes two calls for each tuple, even of an all-visible page. */
#define HEAP_LISTS_TUPLES_QUICKLY (PG_VERSION_NUM >= 170000)

/* 18 moved the iteration over a bitmap into the table's access method. */
#if PG_VERSION_NUM >= 180000
#define bitmap_page_needs_recheck(node) ((node)->recheck)
#else
#define bitmap_page_needs_recheck(node) ((node)->tbmres->recheck)
#endif

/* 16 moved the varlena macros out of postgres.h. */
#if PG_VERSION_NUM >= 160000
#include "varatt.h"
#endif

#endif /* SKEWJOIN_COMPAT_H */
