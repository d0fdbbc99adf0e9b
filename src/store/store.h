/* A store: a directory with a manifest, immutable data files, and the locks that order their use.
 *
 *     manifest.db   data/   staging/   tmp/   lock   reserve
 *
 * A handle is thread-safe, and keeps working in a forked child. */
#ifndef CF_STORE_H
#define CF_STORE_H
#include "src/base/cache.h"
#include "src/manifest/datafiles.h"

typedef struct cf_store cf_store;

enum {
    CF_STORE_CREATE = 1,    /* make it, 0700, if the directory is missing or empty */
    CF_STORE_READ_ONLY = 2, /* writes fail with -EROFS; implied by a read-only disk */
    CF_STORE_FILES_ONLY = 4 /* no manifest and no locks, for a worker on another host */
};

#define CF_STORE_CACHE (128U << 20)

int cf_store_open(const char *path, unsigned flags, size_t cache_bytes, cf_store **out,
                  cf_error *err);
void cf_store_close(cf_store *store); /* Accepts NULL. */
/* Makes every commit so far survive a power cut. */
int cf_store_sync(cf_store *store, cf_error *err);

const char *cf_store_path(const cf_store *store); /* Absolute. */
bool cf_store_is_read_only(const cf_store *store);
cf_manifest *cf_store_manifest(const cf_store *store);
cf_cache *cf_store_cache(const cf_store *store);

/* How data files are read that are not here, and whose record has an origin. */
typedef struct cf_fetcher {
    /* Replaces `out` with exactly `len` bytes, which lie within the file. Any thread calls it. */
    int (*fetch)(void *context, const cf_datafile_record *file, uint64_t offset, size_t len,
                 cf_buf *out, cf_error *err);
    /* A hint that the range will be read soon. May be NULL. */
    void (*prefetch)(void *context, const cf_datafile_record *file, uint64_t offset, size_t len);
    void (*close)(void *context); /* With the store. May be NULL. */
    void *context;
} cf_fetcher;

/* Once, before other threads use the store. */
void cf_store_set_fetcher(cf_store *store, const cf_fetcher *fetcher);
const cf_fetcher *cf_store_fetcher(const cf_store *store);

typedef enum cf_folder {
    CF_FOLDER_ROOT,
    CF_FOLDER_DATA,
    CF_FOLDER_STAGING, /* data files of distributed writes that await their commit */
    CF_FOLDER_TMP,     /* spools; the system's folder for them, for a reader that cannot write it */
    CF_FOLDERS
} cf_folder;

/* A descriptor that the store owns. */
int cf_store_folder(const cf_store *store, cf_folder folder);
/* Returns a descriptor or -errno. A file that this creates takes the store's owner and mode. */
int cf_store_open_file(const cf_store *store, cf_folder folder, const char *name, int flags);
/* Makes a folder in the store's directory, as private or as shared, unless it is there. Returns 0,
 * or -1 with errno set. */
int cf_store_make_folder(const cf_store *store, const char *name);

/* Locks are bytes of the lock file, held by a descriptor of their own: closing it, or dying,
 * releases them. Each function returns that descriptor or -errno. */

/* Waits to be the store's one writer. The lock belongs to the thread, which may take it again: held
 * around a check and a transaction, it keeps any other change from coming between them. A
 * wait that is cancelled (see cancel.h) ends in -EINTR. A store of format 1 is migrated here. */
int cf_store_lock(cf_store *store, cf_error *err);
/* The same, but fails with -EBUSY instead of waiting, and says who the writer is. */
int cf_store_try_lock(cf_store *store, cf_error *err);
/* Closes a lock's descriptor, and releases it even if a forked child has a copy. Accepts -errno. */
void cf_store_unlock(int fd);
/* Keeps vacuum from a version. Pin first, then check that the version exists. */
int cf_store_pin(cf_store *store, int64_t dataset, int64_t version, cf_error *err);
/* Takes versions [first, last] for removal, or fails with -EBUSY if one is pinned. Pins wait until
 * the descriptor is closed. Pass -1, or an earlier claim's descriptor to add to it. */
int cf_store_claim(cf_store *store, int fd, int64_t dataset, int64_t first, int64_t last,
                   cf_error *err);
#endif
