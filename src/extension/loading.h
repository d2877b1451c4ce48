/*
 * loading.h
 *	  Getting the library loaded in every connection to the database.
 */
#ifndef SKEWJOIN_LOADING_H
#define SKEWJOIN_LOADING_H

extern void loading_hooks_install(void);

#endif /* SKEWJOIN_LOADING_H */
