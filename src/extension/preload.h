/*
 * preload.h
 *	  The library's place in the database's session_preload_libraries.
 */
#ifndef SKEWJOIN_PRELOAD_H
#define SKEWJOIN_PRELOAD_H

/* The caller is between admin_begin() and admin_end(). */
extern bool cluster_has_standby(void);
extern void preload_add(void);
extern void preload_remove(void);
extern void preload_report_leftovers(void);

#endif /* SKEWJOIN_PRELOAD_H */
