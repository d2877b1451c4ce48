/*
 * scanqual.h
 *	  Applying a scan's qual to rows that are held column by column.
 */
#ifndef SKEWJOIN_SCANQUAL_H
#define SKEWJOIN_SCANQUAL_H

#include "compat.h"
#include "expr/vector.h"

typedef struct ScanQual ScanQual;

extern ScanQual *scan_qual_create(ScanState *scan, const VectorScope *scope, int natts);
extern void scan_qual_apply(ScanQual *qual, Selection *selection);

#endif /* SKEWJOIN_SCANQUAL_H */
