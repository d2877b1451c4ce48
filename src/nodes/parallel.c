/*
 * parallel.c
 *	  Setting up a join's team in a parallel query's shared memory.
 *
 * The node's space holds the TeamShared and then, if the leader is under EXPLAIN
 * ANALYZE, a Report for each worker.  If none of this is called, as when the query is
 * fetched in parts, the join is serial and its partial inputs are whole.
 */
#include "postgres.h"

#include "nodes/node.h"

static Size
team_space(const JoinNode *node, int nworkers)
{
	return MAXALIGN(team_size(nworkers + 1, held_partition_bits(&node->joiner->common)));
}

static void
attach(JoinNode *node, TeamShared *shared, int member)
{
	JoinCommon *join = &node->joiner->common;

	join_leave_team(node->joiner);
	join->budget.limit = shared->memory_limit;
	team_attach(&join->team, shared, member, join->budget.context);
	node->nworkers = shared->nmembers - 1;
	if (shared->has_reports)
		node->shared_reports = (Report *) ((char *) shared +
										   MAXALIGN(team_size(shared->nmembers, shared->bits)));
}

Size
parallel_estimate(CustomScanState *css, ParallelContext *pcxt)
{
	return team_space((JoinNode *) css, pcxt->nworkers) +
		   (css->ss.ps.instrument ? pcxt->nworkers * sizeof(Report) : 0);
}

void
parallel_initialize(CustomScanState *css, ParallelContext *pcxt, void *space)
{
	JoinNode *node = (JoinNode *) css;

	/* There is then no segment either. */
	if (pcxt->nworkers == 0)
		return;
	team_create(space, pcxt->nworkers + 1, held_partition_bits(&node->joiner->common),
				node->joiner->common.budget.limit, pcxt->seg);
	((TeamShared *) space)->has_reports = css->ss.ps.instrument != NULL;
	attach(node, space, 0);
	node->segment = pcxt->seg;
	if (node->shared_reports)
		memset(node->shared_reports, 0, node->nworkers * sizeof(Report));
}

/* This may come before or after the node's own rescan, so it does not count on that. */
void
parallel_reinitialize(CustomScanState *css, ParallelContext *pcxt, void *space)
{
	Joiner *joiner = ((JoinNode *) css)->joiner;

	if (!team_is_parallel(&joiner->common.team))
		return;
	join_restart(joiner, true);
	team_reset(&joiner->common.team);
}

void
parallel_initialize_worker(CustomScanState *css, shm_toc *toc, void *space)
{
	attach((JoinNode *) css, space, ParallelWorkerNumber + 1);
}

static void
collect_reports(dsm_segment *segment, Datum arg)
{
	JoinNode *node = (JoinNode *) DatumGetPointer(arg);

	for (int worker = 0; worker < node->nworkers; worker++)
		report_add(node->workers_report, &node->shared_reports[worker],
				   team_report_relation(&node->plan));
	node->shared_reports = NULL;
}

/*
 * A serial join may be fetched from again after this, and is left alone.  For a
 * parallel one it is the last moment before the segment goes.
 */
void
parallel_shutdown(CustomScanState *css)
{
	JoinNode *node = (JoinNode *) css;
	Team *team = &node->joiner->common.team;

	if (!team_is_parallel(team))
		return;

	if (node->shared_reports && team->member > 0)
		report_add_joiner(&node->shared_reports[team->member - 1], node->joiner,
						  REPORTS_SUCCESSIVE);
	else if (node->shared_reports)
	{
		/*
		 * Under a LIMIT the workers are still running.  Gather is about to wait
		 * for them, and then detach.
		 */
		if (node->workers_report == NULL)
			node->workers_report = MemoryContextAllocZero(css->ss.ps.state->es_query_cxt,
														  sizeof(Report));
		on_dsm_detach(node->segment, collect_reports, PointerGetDatum(node));
	}
	join_leave_team(node->joiner);
	node->output.remaining = 0;
}
