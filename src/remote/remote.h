/* Stores whose data lies elsewhere: lazy copies, and stores in buckets.
 *
 * A store in a bucket is opened as a lazy copy of it in the user's cache, so that all other code
 * sees an ordinary store. Readers share a mirror, which only ever has committed versions. A writer
 * gets a checkout of its own, changes that, and publishes it. Each function here takes any store.
 */
#ifndef CF_REMOTE_H
#define CF_REMOTE_H
#include <limits.h>

#include "src/base/batch.h"
#include "src/remote/files.h"
#include "src/upkeep/upkeep.h"

/* A file that a local store has while it is a lazy copy. It is only a hint. */
#define CF_LAZY_MARK "lazy"

/* As cf_store_open, but the store can read the data files that it has not fetched. So a reader of a
 * lazy copy gets the manifest despite CF_STORE_FILES_ONLY, as does one of a bucket. */
int cf_remote_open_local(const char *path, unsigned flags, size_t cache_bytes, cf_store **out,
                         cf_error *err);

enum { CF_REMOTE_STORE = 1, CF_REMOTE_DATASET = 2 }; /* what an address may name */

/* Opens the store that an address names or lies in, with CF_STORE_ flags, as it is now. If the
 * address names a dataset, `dataset` gets its name, and the store need have no other. */
int cf_remote_open(const char *address, unsigned kinds, unsigned flags, size_t cache_bytes,
                   char dataset[CF_NAME_MAX + 1], cf_store **out, cf_error *err);
/* The store's address, or else its path. */
const char *cf_remote_name(const cf_store *store);
bool cf_remote_is_checkout(const cf_store *store);

/* Commits to its bucket what a checkout has gained, and does nothing for another store. -EAGAIN
 * means that another writer came first: close the store, and if cf_remote_retry agrees, make the
 * whole change again. `traffic` may be NULL. */
int cf_remote_publish(cf_store *store, cf_traffic *traffic, cf_error *err);
/* Returns whether to try again after `rc`, and pauses if so. `attempts` starts at 0. */
bool cf_remote_retry(int rc, unsigned *attempts);

/* Keeps a mirror within a few seconds of its bucket, on a thread of its own, until it is closed. */
void cf_remote_follow(cf_store *store);

/* As cf_vacuum and cf_verify, but for a store in a bucket they work on the bucket's objects. */
int cf_remote_vacuum(cf_store *store, const cf_vacuum_options *options, cf_vacuumed *out,
                     cf_error *err);
int cf_remote_verify(cf_store *store, cf_fault_fn report, void *context, cf_verified *out,
                     cf_error *err);
#endif
