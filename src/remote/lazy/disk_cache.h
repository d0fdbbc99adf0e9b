/* The user's cache directory, which any number of processes share.
 *
 *     blocks/   bytes that were fetched, each under a checksum; the least recently used go first
 *     stores/   manifests of stores in buckets, kept for the next reader
 *     work/     stores in which a change to a bucket is being made
 *
 * Losing any of it while no process uses it loses nothing. */
#ifndef CF_REMOTE_DISK_CACHE_H
#define CF_REMOTE_DISK_CACHE_H
#include <limits.h>

#include "src/base/error.h"

/* Call it before any other thread uses the cache. NULL and 0 leave the choice to COLFS_CACHE_DIR
 * and COLFS_CACHE_SIZE, and then to the defaults. */
int cf_disk_cache_configure(const char *directory, uint64_t bytes, cf_error *err);

/* Appends what was put under a key, if it is still there and sound. */
bool cf_disk_cache_get(const char *key, cf_buf *out);
/* Does nothing if there is no room. */
void cf_disk_cache_put(const char *key, cf_bytes value);
void cf_disk_cache_drop(const char *key);

/* A directory that is not removed while any process has this open. */
typedef struct cf_cache_folder {
    char path[PATH_MAX];
    int lock;
    int temporary_to; /* the process whose close removes it, or 0 */
} cf_cache_folder;

/* Opens or makes stores/FAMILY-NAME, and removes the family's other members that are not in use. */
int cf_cache_folder_open(const char *family, const char *name, cf_cache_folder *out, cf_error *err);
/* Makes an empty folder in work/, and removes those that dead processes left. */
int cf_cache_folder_temporary(cf_cache_folder *out, cf_error *err);
void cf_cache_folder_close(cf_cache_folder *folder); /* Accepts a zeroed one. */
#endif
