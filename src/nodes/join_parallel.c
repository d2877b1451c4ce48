/*
 * join_parallel.c
 *	  Setting up a join's team in a parallel query's shared memory.
 *
 * The node's space holds a header, the TeamShared and then, if the leader is
 * under EXPLAIN ANALYZE, a Report for each worker.  If none of this is called,
 * as when the query is fetched in parts, the join is serial and its partial
 * inputs are whole.
 */
#include "postgres.h"

#include "nodes/activity.h"
#include "nodes/join_node.h"

typedef struct SharedHeader
{
	Size memory_limit; /* the leader's; a setting may have changed by the time the workers start */
	bool has_reports;
	pg_atomic_uint64 switches; /* of the workers, for the leader's statistics */
	Poll poll;
} SharedHeader;

static TeamShared *
shared_team(SharedHeader *header)
{
	return (TeamShared *) ((char *) header + MAXALIGN(sizeof(SharedHeader)));
}

static Size
reports_offset(TeamShape shape)
{
	return MAXALIGN(sizeof(SharedHeader)) + team_size(shape);
}

static TeamShape
shape_of(const JoinNode *node, const ParallelContext *pcxt)
{
	return held_team_shape(pcxt->nworkers + 1, node->budget.limit,
						   node->plan.held_kilobytes * 1024.0);
}

/* Let go of everything shared, and of the held side.  Any later execution is serial. */
static void
detach(JoinNode *node)
{
	poll_leave(&node->lookups.voter);
	node->lookups.voter.poll = NULL;
	whole_discard(node);
	batch_node_forget_rows(&node->base);
	if (team_is_parallel(&node->team))
		team_detach(&node->team);
}

static void
attach(JoinNode *node, SharedHeader *header, int member)
{
	TeamShared *shared = shared_team(header);

	detach(node);
	node->held = node->plan.held;
	node->budget.limit = header->memory_limit;
	team_attach(&node->team, shared, member, join_node_state(node)->state->es_query_cxt);
	node->lookups.voter.poll = &header->poll;
	node->shared_switches = &header->switches;
	node->nworkers = shared->shape.nmembers - 1;
	if (header->has_reports)
		node->shared_reports = (Report *) ((char *) header + reports_offset(shared->shape));
}

Size
join_estimate_dsm(CustomScanState *css, ParallelContext *pcxt)
{
	return reports_offset(shape_of((JoinNode *) css, pcxt)) +
		   (css->ss.ps.instrument ? pcxt->nworkers * sizeof(Report) : 0);
}

void
join_initialize_dsm(CustomScanState *css, ParallelContext *pcxt, void *space)
{
	JoinNode *node = (JoinNode *) css;
	SharedHeader *header = space;

	/* There is then no segment either. */
	if (pcxt->nworkers == 0)
		return;
	header->memory_limit = node->budget.limit;
	header->has_reports = css->ss.ps.instrument != NULL;
	pg_atomic_init_u64(&header->switches, 0);
	poll_init(&header->poll);
	team_create(shared_team(header), shape_of(node, pcxt), pcxt->seg);
	attach(node, header, 0);
	node->segment = pcxt->seg;
	if (node->shared_reports)
		memset(node->shared_reports, 0, node->nworkers * sizeof(Report));
}

/* This may come before or after the node's own rescan, so it does not count on that. */
void
join_reinitialize_dsm(CustomScanState *css, ParallelContext *pcxt, void *space)
{
	JoinNode *node = (JoinNode *) css;

	if (!team_is_parallel(&node->team))
		return;

	/* New workers start with lookups, and may choose the other input. */
	if (node->lookups.join)
		whole_discard(node);
	if (node->joiner)
		join_restart(node->joiner, true);
	team_reset(&node->team);
	poll_leave(&node->lookups.voter);
	poll_init(node->lookups.voter.poll);
}

void
join_initialize_worker(CustomScanState *css, shm_toc *toc, void *space)
{
	attach((JoinNode *) css, space, ParallelWorkerNumber + 1);
}

static void
collect_reports(dsm_segment *segment, Datum arg)
{
	JoinNode *node = (JoinNode *) DatumGetPointer(arg);

	for (int worker = 0; worker < node->nworkers; worker++)
		report_add(node->workers_report, &node->shared_reports[worker], team_report_relation(node));
	node->shared_reports = NULL;
}

/*
 * A serial join may be fetched from again after this, and is left alone.  For a
 * parallel one it is the last moment before the segment goes.
 */
void
join_shutdown(CustomScanState *css)
{
	JoinNode *node = (JoinNode *) css;
	int member = node->team.member;

	if (!team_is_parallel(&node->team))
		return;

	/* For EXPLAIN, if the others chose without us. */
	if (poll_choose(&node->lookups.voter, NO_CHOICE) == INPUT_INNER)
		node->held = INPUT_INNER;
	detach(node);
	if (member == 0)
		node_activity.switches += pg_atomic_read_u64(node->shared_switches);
	else
		pg_atomic_fetch_add_u64(node->shared_switches, (int64) node->ways.switches);
	if (node->shared_reports == NULL)
		return;

	if (member == 0)
	{
		/*
		 * Under a LIMIT the workers are still running.  Gather is about to wait
		 * for them, and then detach.
		 */
		if (node->workers_report == NULL)
			node->workers_report = MemoryContextAllocZero(css->ss.ps.state->es_query_cxt,
														  sizeof(Report));
		on_dsm_detach(node->segment, collect_reports, PointerGetDatum(node));
		return;
	}
	report_add_ways(&node->shared_reports[member - 1], &node->ways);
	if (node->report)
		report_add(&node->shared_reports[member - 1], node->report, REPORTS_SUCCESSIVE);
}
