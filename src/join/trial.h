/*
 * trial.h
 *	  Applying an optional test only while it pays.
 *
 * The test is tried at the start of each period of rows, and stays on for the
 * rest of it as long as it rejects enough of them.  All the counts start again
 * with the period, so none can wrap.
 */
#ifndef SKEWJOIN_TRIAL_H
#define SKEWJOIN_TRIAL_H

#define TRIAL_PERIOD 131072
#define TRIAL_ROWS 1024

typedef struct Trial
{
	uint32 offered;
	uint32 tested;
	uint32 rejected;
} Trial;

/* Has the test lately rejected one row in so many? */
static inline bool
trial_rejects(const Trial *trial, uint32 one_in)
{
	return trial->rejected >= trial->tested / one_in;
}

/* Should these rows be tested? */
static inline bool
trial_wants_rows(Trial *trial, int nrows, uint32 one_in)
{
	trial->offered += nrows;
	if (trial->offered > TRIAL_PERIOD)
		*trial = (Trial){0};
	return trial->tested < TRIAL_ROWS || trial_rejects(trial, one_in);
}

static inline void
trial_record(Trial *trial, int ntested, int nkept)
{
	trial->tested += ntested;
	trial->rejected += ntested - nkept;
}

#endif /* SKEWJOIN_TRIAL_H */
