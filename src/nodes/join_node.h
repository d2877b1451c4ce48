/*
 * join_node.h
 *	  The execution state of the SkewJoin, MapJoin and topk_agg nodes.
 *
 *	  join_node.c		the executor's callbacks
 *	  join_parallel.c	the team, in a parallel query's shared memory
 *	  join_source.c		the node's raw source, which runs a Joiner
 *	  join_spec.c		what that is asked to do
 *	  join_explain.c	EXPLAIN, from the counts of join_report.c
 */
#ifndef SKEWJOIN_JOIN_NODE_H
#define SKEWJOIN_JOIN_NODE_H

#include "access/parallel.h"

#include "nodes/batch_node.h"
#include "nodes/join_report.h"
#include "nodes/joinplan.h"

typedef struct JoinChild
{
	PlanState *state;
	BatchSource *source; /* NULL until it is first read */
	Bitmapset *returned; /* its columns that the node's qual and target list read */
	Bitmapset *tested;	 /* and that the join filter does */
} JoinChild;

typedef struct JoinNode
{
	BatchNode base;
	JoinPlan plan;
	int topk;
	JoinChild children[NUM_INPUTS];
	ExprState *compiled_filter;
	Budget budget; /* it has no context until rows are first asked for */

	/* From then on. */
	BatchSource raw;
	Qual *filter;
	Joiner *joiner; /* NULL until the first fetch */
	JoinInput held; /* by the latest Joiner */
	Report *report; /* under EXPLAIN ANALYZE, of the Joiners that are gone */

	/* In parallel. */
	Team team;
	dsm_segment *segment; /* in the leader */
	int nworkers;
	Report *shared_reports; /* of each worker, under EXPLAIN ANALYZE */
	Report *workers_report; /* their sum, once they have finished */
} JoinNode;

typedef struct TopkNode
{
	CustomScanState css;
	JoinNode *join;
} TopkNode;

static inline PlanState *
join_node_state(JoinNode *node)
{
	return &node->base.css.ss.ps;
}

/* Where an input's columns start in the scan tuple. */
static inline int
first_column_of(const JoinPlan *plan, JoinInput input)
{
	return input == INPUT_OUTER ? 0 : plan->ncolumns[INPUT_OUTER];
}

static inline ReportRelation
team_report_relation(const JoinPlan *plan)
{
	return plan->skewed == plan->held ? REPORTS_CONCURRENT_HELD : REPORTS_CONCURRENT;
}

/* join_parallel.c */
extern Size join_estimate_dsm(CustomScanState *css, ParallelContext *pcxt);
extern void join_initialize_dsm(CustomScanState *css, ParallelContext *pcxt, void *space);
extern void join_reinitialize_dsm(CustomScanState *css, ParallelContext *pcxt, void *space);
extern void join_initialize_worker(CustomScanState *css, shm_toc *toc, void *space);
extern void join_shutdown(CustomScanState *css);

/* join_source.c */
extern BatchSource *join_source_open(BatchNode *base, const Bitmapset *wanted,
									 const Measures *measures);
extern void join_source_discard_joiner(JoinNode *node);

/* join_spec.c */
extern void join_check_key_privileges(const JoinPlan *plan);
extern JoinSpec join_make_spec(JoinNode *node, JoinInput held);

/* join_explain.c */
extern void explain_join(CustomScanState *css, List *ancestors, ExplainState *es);
extern void explain_topk(CustomScanState *css, List *ancestors, ExplainState *es);

/* disclosure.c */
extern bool user_may_see_keys(const PlannedStmt *statement);

#endif /* SKEWJOIN_JOIN_NODE_H */
