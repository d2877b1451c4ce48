/*
 * node.h
 *	  The execution state of the SkewJoin, MapJoin and topk_agg nodes.
 */
#ifndef SKEWJOIN_NODE_H
#define SKEWJOIN_NODE_H

#include "access/parallel.h"

#include "scan/input.h"
#include "nodes/joinplan.h"
#include "nodes/output.h"
#include "nodes/report.h"

typedef struct JoinNode
{
	CustomScanState css;
	Output output;
	JoinPlan plan;
	int topk;
	Input inputs[NUM_SIDES];
	Joiner *joiner; /* NULL under plain EXPLAIN */

	ExprState *filter;
	ExprContext *filter_context;
	List *filter_sources;
	List *computed;					 /* ExprStates */
	struct Aggregation *aggregation; /* if an Agg above takes whole batches */

	/* In parallel. */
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

static inline Side
side_of_input(const JoinPlan *plan, JoinInput input)
{
	return input == plan->held ? HELD : STREAMED;
}

/* Does the node only return columns of its inputs? */
static inline bool
join_node_is_plain(const JoinNode *node)
{
	return node->output.slot == node->css.ss.ps.ps_ResultTupleSlot;
}

static inline ReportRelation
team_report_relation(const JoinPlan *plan)
{
	return plan->skewed == plan->held ? REPORTS_CONCURRENT_HELD : REPORTS_CONCURRENT;
}

/* node.c */
extern JoinNode *as_join_node(PlanState *state);
extern bool join_node_fill(JoinNode *node, Batch *batch);

/* aggregate.c */
extern uint64 join_nodes_started;
extern void aggregate_hook_install(void);
extern void aggregation_restart(struct Aggregation *aggregation);

/* setup.c */
extern void join_node_setup(JoinNode *node);

/* parallel.c */
extern Size parallel_estimate(CustomScanState *css, ParallelContext *pcxt);
extern void parallel_initialize(CustomScanState *css, ParallelContext *pcxt, void *space);
extern void parallel_reinitialize(CustomScanState *css, ParallelContext *pcxt, void *space);
extern void parallel_initialize_worker(CustomScanState *css, shm_toc *toc, void *space);
extern void parallel_shutdown(CustomScanState *css);

/* explain.c */
extern void explain_join(CustomScanState *css, List *ancestors, ExplainState *es);
extern void explain_topk(CustomScanState *css, List *ancestors, ExplainState *es);

/* disclosure.c */
extern bool user_may_see_keys(const PlannedStmt *statement);

#endif /* SKEWJOIN_NODE_H */
