/* The SQLite manifest: connections, the one write transaction, and versioned items.
 *
 * Any thread may read. Between cf_manifest_begin and its end, the calling thread's reads see its
 * own writes, and other threads' do not. No connection crosses a fork. */
#ifndef CF_MANIFEST_H
#define CF_MANIFEST_H
#include <sys/types.h>

#include "src/base/error.h"

#define CF_FORMAT_VERSION 2
#define CF_MANIFEST_NAME "manifest.db"

typedef struct cf_manifest cf_manifest;

/* Spares SQLite its count of memory, which takes a lock at each allocation. The setting is the
 * whole process's, so it is for a program's first moment, and not for a library. */
void cf_manifest_tune_process(void);

/* The caller holds the store's write lock around create, migrate, a transaction and shrink. */
int cf_manifest_create(int folder, const char *name, cf_error *err); /* In an empty file. */
/* `folder` stays open meanwhile. Refuses a newer format without touching the file. */
int cf_manifest_open(int folder, bool read_only, cf_manifest **out, cf_error *err);
void cf_manifest_close(cf_manifest *manifest); /* Accepts NULL. */
/* Whether opening found commits beyond a break in the log. None of them had been synced. */
bool cf_manifest_dropped_commits(const cf_manifest *manifest);

/* The format on disk. Format 1 reads as format 2, but has to be migrated before a transaction. */
int cf_manifest_format(cf_manifest *manifest);
/* All or nothing. -EBUSY if another program's SQLite has the manifest open. */
int cf_manifest_migrate(cf_manifest *manifest, cf_error *err);
/* Says that a process, or an unknown one for 0, is in a migration's way. */
int cf_manifest_refuse_migration(pid_t holder, cf_error *err);

int cf_manifest_begin(cf_manifest *manifest, cf_error *err);
/* Ends the transaction, also on failure. Unless that is -ENOSPC, a recovery may yet find it. */
int cf_manifest_commit(cf_manifest *manifest, cf_error *err);
void cf_manifest_rollback(cf_manifest *manifest);
/* Whether this thread has begun a transaction. */
bool cf_manifest_is_writing(const cf_manifest *manifest);
/* Makes every commit so far survive a power cut. */
int cf_manifest_sync(cf_manifest *manifest, cf_error *err);
/* Folds the log into the manifest's file, so that the next commit reuses its room. Neither
 * this nor shrinking waits long for a reader; they do less instead. */
int cf_manifest_checkpoint(cf_manifest *manifest, cf_error *err);
/* Gives free pages and the log's room back to the filesystem. */
int cf_manifest_shrink(cf_manifest *manifest, cf_error *err);
/* Gives free pages back, at a cost that does not grow with the manifest. */
int cf_manifest_trim(cf_manifest *manifest, cf_error *err);
/* SQLite's own integrity check. */
int cf_manifest_check(cf_manifest *manifest, cf_error *err);
/* Fails with -EIO, saying that a record is damaged. */
int cf_manifest_damaged(cf_error *err);

/* Items are values under (dataset, column, key) that live for versions [born, died). Each kind is
 * one table of that shape, so restore and vacuum treat them alike. */
typedef enum cf_item_kind {
    CF_ITEM_FRAGMENT, /* key: position; column 0 */
    CF_ITEM_CHUNK,    /* key: fragment */
    CF_ITEM_DELETION, /* key: fragment and serial; column 0 */
    CF_ITEM_SUM,      /* key: level and node */
    CF_ITEM_TAIL,     /* key: row address; column 0 */
    CF_ITEM_SEGMENT,  /* key: first fragment */
    CF_ITEM_ENTRY,    /* key: bytes that name a file of a blob column */
    CF_ITEM_PROPERTY, /* key: what it says of its column, or of the dataset in column 0 */
    CF_ITEM_KINDS
} cf_item_kind;

/* The items of one kind and column, as one version has them. */
typedef struct cf_items {
    cf_manifest *manifest;
    cf_item_kind kind;
    int64_t dataset, version;
    uint32_t column;
} cf_items;

/* Bytes if `bytes` is set, else the number. */
typedef struct cf_key {
    int64_t number;
    const void *bytes;
    size_t len;
} cf_key;

#define CF_KEY(n) ((cf_key){.number = (int64_t)(n)})
#define CF_KEY_BYTES(b, n) ((cf_key){.bytes = (b), .len = (n)})
#define CF_KEY_END CF_KEY(INT64_MAX)

/* Valid during the callback. */
typedef struct cf_item {
    cf_key key;
    int64_t born;
    cf_bytes value;
} cf_item;

/* Returns 0 to go on, 1 to stop, or -errno. It may read the manifest, but not write it. */
typedef int (*cf_item_fn)(void *context, const cf_item *item, cf_error *err);

/* Replaces `value` with the item's. Returns 1 if there is one, 0 if not, or -errno. */
int cf_item_get(const cf_items *items, cf_key key, cf_buf *value, cf_error *err);
/* The same, but visits the item instead of copying its value. */
int cf_item_find(const cf_items *items, cf_key key, cf_item_fn visit, void *context, cf_error *err);
/* Visits keys in [from, to), in order. */
int cf_item_scan(const cf_items *items, cf_key from, cf_key to, cf_item_fn visit, void *context,
                 cf_error *err);
/* As cf_item_scan, but reads no values: each has its length and no bytes. */
int cf_item_scan_sizes(const cf_items *items, cf_key from, cf_key to, cf_item_fn visit,
                       void *context, cf_error *err);

/* These change `items->version`, which is the one being written. */
int cf_item_put(const cf_items *items, cf_key key, const void *value, size_t len, cf_error *err);
/* A faster put, for a key that has no item from an earlier version alive. */
int cf_item_add(const cf_items *items, cf_key key, const void *value, size_t len, cf_error *err);
int cf_item_end(const cf_items *items, cf_key key, cf_error *err);
int cf_item_end_range(const cf_items *items, cf_key from, cf_key to, cf_error *err);
/* Ends every item of the column, of every kind. */
int cf_item_end_column(const cf_items *items, cf_error *err);
/* Makes every item of the dataset what it was at version `old`, as the transaction's first change.
 */
int cf_item_restore(const cf_items *items, int64_t old, cf_error *err);
#endif
