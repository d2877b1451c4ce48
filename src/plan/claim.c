/*
 * claim.c
 *	  Deciding which hint, if any, applies to a join.
 *
 * Each hint that fits the join makes a bid.  Of the statement's own hints, only
 * those of the block that wrote the join stay in.  Then mapjoin wins, or else
 * the first skewjoin whose values are valid.  A hint that does not fit, or that
 * loses, is told why, in case it applies nowhere.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "parser/parsetree.h"

#include "plan/fit.h"

typedef struct Bid
{
	const Target *target;
	JoinInput input; /* the skewed one, or the one to hold */
	List *keys;		 /* the key of each hinted column */
} Bid;

/* A join, and the hints that want it. */
typedef struct Auction
{
	const Split *split;
	List *equalities;
	Bitmapset *tags[NUM_INPUTS];
	Bitmapset *mapjoin_tags; /* of all that mapjoin hints name */
	List *bids;
} Auction;

/* The tags of a relation's tables.  One that the planner has added counts as 0. */
static Bitmapset *
tags_of_relids(const PlannerInfo *root, Relids relids)
{
	Bitmapset *tags = NULL;
	int relid = -1;

	while ((relid = bms_next_member(relids, relid)) >= 0)
		if (planner_rt_fetch(relid, root)->rtekind != RTE_JOIN)
			tags = bms_add_member(tags, entry_tag(planner_rt_fetch(relid, root)));
	return tags;
}

bool
rel_has_target(const Planning *planning, const PlannerInfo *root, const RelOptInfo *rel)
{
	Bitmapset *tags = planning->targets ? tags_of_relids(root, parent_relids(rel)) : NULL;
	bool found = false;
	ListCell *cell;

	foreach(cell, planning->targets)
		found |= bms_overlap(((Target *) lfirst(cell))->tags, tags);
	bms_free(tags);
	return found;
}

/* An input is held whole if mapjoin hints name all of it. */
static bool
mapjoin_fits(const Auction *auction, JoinInput input, const Target *target)
{
	Hint *hint = target->hint;

	if (!bms_is_subset(auction->tags[input], auction->mapjoin_tags) ||
		(target->has_joins && bms_is_subset(auction->tags[INPUT_OUTER], target->tags) &&
		 bms_is_subset(auction->tags[INPUT_INNER], target->tags)))
	{
		hint_set_problem(
			hint, PROBLEM_NOT_CHOSEN,
			"Write the joins in the order that you want, and set join_collapse_limit to 1.",
			"no join of the chosen plan has \"%s\" alone on one side", hint->name);
		return false;
	}

	/* With no key the join is a nested loop, which keeps one side whole already. */
	hint->excused |= auction->split->keys == NIL;
	return auction->split->keys != NIL;
}

/* A view's hint may fit both inputs.  The larger is taken to be skewed, and the smaller held. */
static void
take_bid(Auction *auction, const Target *target)
{
	const Split *split = auction->split;
	bool is_mapjoin = target->hint->kind == HINT_MAPJOIN;
	bool outer_is_larger = split->inputs[INPUT_OUTER]->rows >= split->inputs[INPUT_INNER]->rows;
	Bid bid = {target, outer_is_larger != is_mapjoin ? INPUT_OUTER : INPUT_INNER, NIL};

	for (int tries = 0; tries < NUM_INPUTS; tries++, bid.input = !bid.input)
	{
		if (!bms_overlap(target->tags, auction->tags[bid.input]) ||
			!(is_mapjoin ? mapjoin_fits(auction, bid.input, target) :
						   skewjoin_fits(split, auction->equalities, bid.input, target, &bid.keys)))
			continue;
		auction->bids = lappend(auction->bids, memcpy(palloc(sizeof(Bid)), &bid, sizeof(Bid)));
		return;
	}
}

static Auction
open_auction(const Split *split)
{
	Auction auction = {.split = split, .equalities = split_equalities(split)};
	ListCell *cell;

	for (JoinInput input = INPUT_OUTER; input < NUM_INPUTS; input++)
		auction.tags[input] = tags_of_relids(split->root, parent_relids(split->inputs[input]));
	foreach(cell, split->planning->targets)
		if (((Target *) lfirst(cell))->hint->kind == HINT_MAPJOIN)
			auction.mapjoin_tags = bms_add_members(auction.mapjoin_tags,
												   ((Target *) lfirst(cell))->tags);
	foreach(cell, split->planning->targets)
	{
		CHECK_FOR_INTERRUPTS();
		take_bid(&auction, lfirst(cell));
	}
	return auction;
}

/* A comment's target in the innermost block that wrote the join; failing that, the first. */
static const Target *
target_of_writer(const Auction *auction)
{
	const Target *first = NULL;
	const Target *writer = NULL;
	ListCell *cell;

	foreach(cell, auction->bids)
	{
		const Target *target = ((Bid *) lfirst(cell))->target;

		if (target->hint->from_setting)
			continue;
		first = first ? first : target;
		if ((writer == NULL ||
			 bms_subset_compare(target->block_tags, writer->block_tags) == BMS_SUBSET1) &&
			block_wrote_join(auction->equalities, target->block_tags))
			writer = target;
	}
	return writer ? writer : first;
}

/* Whoever wrote a hint in one block need not have known of the others. */
static void
dismiss_other_blocks(Auction *auction)
{
	const Target *writer = target_of_writer(auction);
	ListCell *cell;

	foreach(cell, auction->bids)
	{
		Hint *hint = ((Bid *) lfirst(cell))->target->hint;

		if (hint->from_setting || hint->block == writer->hint->block)
			continue;
		hint->excused = true;
		auction->bids = foreach_delete_current(auction->bids, cell);
	}
}

/* If mapjoin hints name both inputs, the first named is held, and both are satisfied. */
static void
award_to_mapjoins(const Auction *auction, Claim *claim)
{
	ListCell *cell;

	foreach(cell, auction->bids)
	{
		const Bid *bid = lfirst(cell);

		if (bid->target->hint->kind != HINT_MAPJOIN)
			continue;
		if (claim->hints == NIL)
			*claim = (Claim){.is_mapjoin = true, .input = bid->input};
		claim->hints = lappend(claim->hints, bid->target->hint);
	}
}

static void
award_to_skewjoin(const Auction *auction, Claim *claim)
{
	ListCell *cell;

	foreach(cell, auction->bids)
	{
		const Bid *bid = lfirst(cell);
		Hint *hint = bid->target->hint;
		Claim own = {.input = bid->input};

		if (hint->kind != HINT_SKEWJOIN)
			continue;
		if (claim->hints == NIL && claim_values(auction->split, hint, bid->keys, &own))
		{
			*claim = own;
			claim->hints = list_make1(hint);
		}
		else if (claim->hints && linitial(claim->hints) != hint)
			hint_set_problem(hint, PROBLEM_TAKEN, "Keep one hint for each join.",
							 "the join with \"%s\" is taken by the %s hint on \"%s\"", hint->name,
							 claim->is_mapjoin ? "mapjoin" : "earlier",
							 ((Hint *) linitial(claim->hints))->name);
	}
}

static void
close_auction(Auction *auction)
{
	ListCell *cell;

	foreach(cell, auction->bids)
		list_free(((Bid *) lfirst(cell))->keys);
	list_free_deep(auction->bids);
}

/* Fill in the claim, which starts empty, and return true if a hint applies. */
bool
claim_split(const Split *split, Claim *claim)
{
	Auction auction = open_auction(split);

	Assert(claim->hints == NIL);
	dismiss_other_blocks(&auction);
	award_to_mapjoins(&auction, claim);
	award_to_skewjoin(&auction, claim);
	close_auction(&auction);
	return claim->hints != NIL;
}

/* Tell the claim's hints why they may come to nothing. */
void
claim_note_problem(const Claim *claim, ProblemKind kind, const char *remedy, const char *cause)
{
	ListCell *cell;

	foreach(cell, claim->hints)
		hint_set_problem(lfirst(cell), kind, remedy, "%s", cause);
}

/* Is a whole input named by no_skewjoin, or a table that one of the join's clauses reads? */
static bool
joins_stock_table(const Split *split)
{
	const Bitmapset *tags = split->planning->stock_tags;
	ListCell *cell;

	for (JoinInput input = INPUT_OUTER; input < NUM_INPUTS; input++)
		if (bms_is_subset(tags_of_relids(split->root, parent_relids(split->inputs[input])), tags))
			return true;
	foreach(cell, split->clauses)
		if (bms_overlap(tags_of_relids(split->root, lfirst_node(RestrictInfo, cell)->clause_relids),
						tags))
			return true;
	return false;
}

/* Does no_skewjoin keep the node from this join?  If so, the hints that want it do not warn. */
bool
split_is_left_to_stock(const Split *split)
{
	Auction auction;
	ListCell *cell;

	if (split->planning->stock_tags == NULL || !joins_stock_table(split))
		return false;

	/* Once NOT IN has become a join, stock could run it only as a nested loop. */
	if (split_is_not_in(split))
		return false;

	auction = open_auction(split);
	foreach(cell, auction.bids)
		((Bid *) lfirst(cell))->target->hint->excused = true;
	close_auction(&auction);
	return true;
}
