/*
 * convert.h
 *	  Steps that change only the form of another step's values.
 */
#ifndef SKEWJOIN_CONVERT_H
#define SKEWJOIN_CONVERT_H

#include "expr/step.h"

/* Each returns the step itself if it has that form already. */
extern Step *convert_to_decimal(Step *step);
extern Step *convert_to_datum(Step *step);
extern Step *convert_to_column(Step *step);

#endif /* SKEWJOIN_CONVERT_H */
