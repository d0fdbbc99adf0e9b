/* Lets the kernel keep the names and listings of blob columns, under a lease of the store.
 *
 * When another process commits, a thread makes the kernel forget them all, and that process waits
 * for it. Nothing is then cached for a while, so that a busy writer seldom waits. A period is the
 * time between two such recalls, and 0 stands for none. */
#ifndef CF_FS_KERNEL_CACHE_H
#define CF_FS_KERNEL_CACHE_H
#include "fs/tree/node.h"

/* If this fails, nothing is cached. */
void cf_kernel_cache_start(cf_fs *fs);
void cf_kernel_cache_end(cf_fs *fs);

/* Comes before anything in the directory is read from the store. Returns the period. */
uint64_t cf_kernel_cache_lease(cf_fs *fs, const cf_node *directory);
/* Whether the period still lasts. If so, it does until cf_kernel_cache_done, after the reply. */
bool cf_kernel_cache_hold(cf_fs *fs, uint64_t period);
void cf_kernel_cache_done(cf_fs *fs);
/* For a name that has changed in a way that the kernel did not ask for. */
void cf_kernel_cache_recall(cf_fs *fs);
#endif
