/*
 * pairs.c
 *	  The clauses between each two relations that the planner has tried to join.
 *
 * A nested loop's path lacks the clauses that it has moved into its inner path,
 * and a whole read needs them back.  The planner shows the full list only while
 * it searches.
 */
#include "postgres.h"

#include "common/hashfn.h"

#include "plan/joins.h"

#define SH_PREFIX pairs
#define SH_ELEMENT_TYPE PairClauses
#define SH_KEY_TYPE RelationPair
#define SH_KEY pair
#define SH_HASH_KEY(table, key) hash_bytes((const unsigned char *) &(key), sizeof(RelationPair))
#define SH_EQUAL(table, a, b) (memcmp(&(a), &(b), sizeof(RelationPair)) == 0)
#define SH_SCOPE static inline
#define SH_DECLARE
#define SH_DEFINE
#include "lib/simplehash.h"

void
pair_remember(Planning *planning, const RelOptInfo *outer, const RelOptInfo *inner,
			  const JoinPathExtraData *extra)
{
	PairClauses *entry;
	bool found;

	if (planning->pairs == NULL)
		planning->pairs = pairs_create(planning->context, 8, NULL);
	entry = pairs_insert(planning->pairs, (RelationPair){{outer, inner}}, &found);
	entry->clauses = extra->restrictlist;

	/* An inner join's is on the caller's stack. */
	entry->special = memcpy(palloc(sizeof(SpecialJoinInfo)), extra->sjinfo,
							sizeof(SpecialJoinInfo));
}

/* NULL if the join hook was not called: before 17, for a join with a pseudoconstant clause. */
const PairClauses *
pair_find(Planning *planning, const RelOptInfo *outer, const RelOptInfo *inner)
{
	return planning->pairs ? pairs_lookup(planning->pairs, (RelationPair){{outer, inner}}) : NULL;
}
