/* Data files: written once, synced, and only then named by a commit.
 *
 * A file is named by a random id in hexadecimal. Its writer holds an flock on it until
 * cf_datafile_close, which tells vacuum that a file no version names yet is not garbage. */
#ifndef CF_DATAFILE_H
#define CF_DATAFILE_H
#include "src/manifest/datafiles.h"
#include "src/store/store.h"

#define CF_DATAFILE_NAME_MAX 17

typedef struct cf_datafile cf_datafile;

const char *cf_datafile_name(uint64_t id, char name[CF_DATAFILE_NAME_MAX]);
/* `folder` is data or staging. Ids are never 0. */
int cf_datafile_create(cf_store *store, cf_folder folder, cf_datafile **out, cf_error *err);
/* Moves a worker's file from staging to data. The caller holds the write lock until it closes the
 * file, since no flock guards it. */
int cf_datafile_admit(cf_store *store, uint64_t id, cf_datafile **out, cf_error *err);
uint64_t cf_datafile_id(const cf_datafile *file);
/* Thread-safe. The bytes can be read at once. */
int cf_datafile_append(cf_datafile *file, const void *bytes, size_t len, uint64_t *offset,
                       cf_error *err);
/* Syncs the bytes and the name. In a transaction it also checks that the file is still there, and
 * records its size and hash; a file that was synced before costs no second sync. */
int cf_datafile_sync(cf_datafile *file, cf_error *err);
/* Removes the file unless `keep`. Accepts NULL. */
void cf_datafile_close(cf_datafile *file, bool keep);

/* Replaces `out` with exactly `len` bytes. A missing or short file is -EIO, and one that has an
 * origin but no fetcher -EREMOTE. No descriptor stays open, so a removed file gives its room back
 * at once. */
int cf_datafile_read(cf_store *store, uint64_t id, uint64_t offset, size_t len, cf_buf *out,
                     cf_error *err);
/* A hint that a range will be read soon, which matters for a file that must be fetched. */
void cf_datafile_prefetch(cf_store *store, uint64_t id, uint64_t offset, size_t len);
/* Starts or ends a short run of reads by this thread, which then share a file's descriptor. */
void cf_datafile_run(bool starts);

/* The file's record, or one made by reading the file if the manifest has none. */
int cf_datafile_describe(cf_store *store, uint64_t id, cf_datafile_record *out, cf_error *err);
/* The size of a file of data/, or -errno. */
int64_t cf_datafile_size(cf_store *store, uint64_t id);
/* Returns 0 or -errno. */
int cf_datafile_remove(cf_store *store, cf_folder folder, uint64_t id);
#endif
