/*
 * join_node.h
 *	  The execution state of the SkewJoin, MapJoin and topk_agg nodes.
 *
 *	  join_node.c		the executor's callbacks
 *	  join_parallel.c	the team, in a parallel query's shared memory
 *	  join_source.c		the node's raw source, which takes rows from the next two
 *	  join_lookups.c	index lookups, while the rows are few
 *	  join_whole.c		the whole read, which runs a Joiner
 *	  join_spec.c		what that is asked to do
 *	  join_child.c		the inputs
 *	  join_filters.c	key filters from above
 *	  join_weights.c	what they and the node may do for an aggregate
 *	  join_explain.c	EXPLAIN, from the counts of join_report.c
 */
#ifndef SKEWJOIN_JOIN_NODE_H
#define SKEWJOIN_JOIN_NODE_H

#include "access/parallel.h"

#include "join/sieve.h"
#include "join/weights.h"
#include "nodes/batch_node.h"
#include "nodes/join_report.h"
#include "nodes/joinplan.h"
#include "nodes/poll.h"
#include "store/queue.h"

typedef struct JoinChild
{
	PlanState *state;
	RowQueue *rows;			/* NULL until it is first read in batches */
	Bitmapset *returned;	/* its columns that the node's qual and target list read */
	Bitmapset *tested;		/* and that the join filter does */
	Sieve sieve;			/* this join's filter on it, while it is streamed */
	List *filters;			/* OfferedFilters, of the joins above */
	uint64 filtered_before; /* join_rows_filtered() at its latest rescan */
	Measures *measures;		/* as far as they read it; NULL unless our rows may be weighted */
	bool weighted;			/* its rows have weights as further columns; see join/weights.h */
	const struct ComputedColumns *computed; /* or NULL */
} JoinChild;

/* How the node is joining rows now. */
typedef enum JoinWay
{
	WAY_UNDECIDED,
	WAY_LOOKUPS,
	WAY_WHOLE_READ,
	WAY_DONE
} JoinWay;

typedef struct Lookups
{
	PlanState *join;	 /* NULL if the plan has none */
	BatchSource *source; /* of its rows, once they are many */
	Voter voter;

	/* Of the current execution. */
	bool may_give_up;
	bool gave_up;
	bool reads_queue; /* for outer rows, and no longer the child itself */
	uint64 nprobes;
	uint64 nrows;
	double work;
	uint64 reviewed_probes; /* as of the last review */
	double reviewed_work;
	double next_review; /* at so much work */
	int64 buffers_mark; /* the process's count, up to which work has been charged */

	/* If the outer rows may be weighted. */
	const Batch *fed_batch;
	int fed_row;
	bool feeds_again; /* that row, which the stock join has not had yet */
	bool has_weights; /* some row was, so each result is taken singly and given its own */
	Weight weight;	  /* of the latest outer row */
} Lookups;

typedef struct JoinNode
{
	BatchNode base;
	JoinPlan plan;
	int topk;
	JoinChild children[NUM_INPUTS];
	Lookups lookups;
	ExprState *one_time_filter;
	ExprState *compiled_filter;
	Budget budget; /* it has no context until rows are first asked for */

	/* From then on. */
	BatchSource raw;
	const Bitmapset *wanted; /* of its columns */
	JoinWay way;
	WayCounts ways;
	Qual *filter;
	Joiner *joiner;			 /* NULL until a whole read starts */
	JoinInput held;			 /* by the latest Joiner */
	bool holds_steady_input; /* whatever its size, since rescans change only the other */
	Report *report;			 /* under EXPLAIN ANALYZE, of the Joiners that are gone */

	/* In parallel. */
	Team team;
	dsm_segment *segment; /* in the leader */
	int nworkers;
	pg_atomic_uint64 *shared_switches; /* of the workers */
	Report *shared_reports;			   /* of each worker, under EXPLAIN ANALYZE */
	Report *workers_report;			   /* their sum, once they have finished */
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
team_report_relation(const JoinNode *node)
{
	return node->plan.skewed == node->held ? REPORTS_CONCURRENT_HELD : REPORTS_CONCURRENT;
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

/* join_lookups.c */
extern void lookups_begin(JoinNode *node, Plan *plan, int eflags);
extern bool lookups_next(JoinNode *node);
extern bool lookups_end(JoinNode *node);
extern void lookups_resume(JoinNode *node);
extern void lookups_rescan(JoinNode *node);

/* join_whole.c */
extern void whole_start_in_team(JoinNode *node, long patience_ms);
extern bool whole_next(JoinNode *node);
extern bool whole_restart(JoinNode *node);
extern void whole_discard(JoinNode *node);

/* join_child.c */
extern Bitmapset *join_child_columns(const JoinPlan *plan, JoinInput input,
									 const Bitmapset *scan_columns);
extern Bitmapset *join_child_columns_read(const JoinNode *node, JoinInput input);
extern SourceRequest join_source_request(JoinNode *node, const Bitmapset *wanted);
extern RowQueue *join_child_rows(JoinNode *node, JoinInput input);
extern void join_child_rescan(JoinChild *child);

/* join_filters.c */
extern bool join_accept_filter(JoinNode *node, KeyFilter *filter, const int *columns);
extern void join_offer_filters(JoinChild *child);
extern uint64 join_rows_filtered(const JoinChild *child);

/* join_spec.c */
extern void join_check_key_privileges(const JoinPlan *plan);
extern JoinSpec join_make_spec(JoinNode *node, JoinInput held);

/* join_weights.c */
extern bool join_plan_reduces(const JoinPlan *plan);
extern void join_divide_measures(JoinNode *node, const Measures *measures);
extern const Measures *join_child_measures(const JoinNode *node, JoinInput input);

/* join_explain.c */
extern void explain_join(CustomScanState *css, List *ancestors, ExplainState *es);
extern void explain_topk(CustomScanState *css, List *ancestors, ExplainState *es);

/* disclosure.c */
extern bool user_may_see_keys(const PlannedStmt *statement);

#endif /* SKEWJOIN_JOIN_NODE_H */
