/* A lease lets a mount's kernel remember names without asking, until another process commits.
 *
 * It is a read lock on the folder staging/. A committer that finds one touches that folder, which
 * the holder watches, and waits for the lock to go. It need not wait longer than the term, since
 * the kernel remembers no name for longer. A handle's own commits do not recall its lease. */
#ifndef CF_STORE_LEASE_H
#define CF_STORE_LEASE_H
#include "src/store/store.h"

#define CF_LEASE_TERM_MS 1000

/* Returns an inotify descriptor that becomes readable at each recall, or -1. */
int cf_lease_watch(const cf_store *store);
/* Take it before reading what is to be remembered. */
bool cf_lease_take(const cf_store *store);
void cf_lease_drop(const cf_store *store);
/* Follows each commit, once the write lock is released. */
void cf_lease_recall(const cf_store *store);
#endif
