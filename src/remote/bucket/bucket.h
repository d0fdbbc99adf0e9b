/* A store in a bucket: immutable objects, and a head that moves by conditional PUT.
 *
 *     PREFIX/head   PREFIX/log/EPOCH/HASH   PREFIX/data/EPOCH/ID   PREFIX/probe
 *
 * Nothing reads or changes it in place. Its datasets are pulled into a local store, whose data
 * files stay in the bucket, and what that store gains is pushed. A writer puts objects under its
 * head's epoch, and only a vacuum that has begun a later epoch removes them. So no head ever names
 * an object that a vacuum may remove, whatever the timing. A handle belongs to one thread. */
#ifndef CF_REMOTE_BUCKET_H
#define CF_REMOTE_BUCKET_H
#include "src/manifest/catalog.h"
#include "src/remote/bucket/head.h"

/* What a prefix leaves of a key for the names below it. */
#define CF_BUCKET_KEY_ROOM 96

typedef struct cf_bucket {
    cf_s3 *s3;
    cf_address address;
    char name[sizeof(cf_address) + sizeof CF_ADDRESS_SCHEME]; /* the address as text */
    cf_head head;                                             /* as it was last read */
    char etag[CF_ETAG_MAX];                                   /* empty if there is no store yet */
    cf_file_list files; /* those that pulls have met, which the head's epoch keeps */
    bool uncached;      /* logs are fetched even if the cache has them */
} cf_bucket;

typedef char cf_object_key[CF_OBJECT_KEY_MAX + 1];

/* Contacts nobody. Close the bucket also after a failure. */
int cf_bucket_open(const cf_address *address, cf_bucket *out, cf_error *err);
void cf_bucket_close(cf_bucket *bucket); /* Accepts a zeroed one. */
/* Reads the head anew. Without one this fails with -ENOENT, leaving that of an empty store. */
int cf_bucket_read_head(cf_bucket *bucket, cf_error *err);

/* Gives PREFIX/NAME, where `format` makes the name. */
char *cf_bucket_key(const cf_bucket *bucket, cf_object_key out, const char *format, ...)
    CF_PRINTF(3);
char *cf_bucket_log_key(const cf_bucket *bucket, uint64_t epoch, const cf_log_ref *log,
                        cf_object_key out);
/* The origin of the data files of an epoch. */
char *cf_bucket_origin(const cf_bucket *bucket, uint64_t epoch, char out[CF_ORIGIN_MAX]);
void cf_log_ref_hash(cf_bytes object, uint8_t out[CF_SHA256_BYTES]);

/* Brings a local store up to the head, in one dataset or, for NULL, in all. -ESTALE if the store
 * has versions that the head does not lead on from, and -ENOENT if a vacuum has outdated the head.
 * With no store, it only notes the files. */
int cf_bucket_pull(cf_bucket *bucket, cf_store *store, const char *dataset, cf_error *err);

/* Sends what a store has gained since it was pulled, and commits it. -EAGAIN if another writer has
 * changed one of those datasets, or a vacuum has run, in which case nothing is committed. */
int cf_bucket_push(cf_bucket *bucket, cf_store *store, cf_traffic *traffic, cf_error *err);
/* Makes the bucket hold what a store does that has every dataset of it, and removes all other
 * objects, which it counts. A dry run only counts. -EAGAIN if any other writer came first. */
int cf_bucket_rewrite(cf_bucket *bucket, cf_store *store, bool dry_run, cf_traffic *removed,
                      cf_error *err);

/* ---- Within this folder ---- */

/* Fails unless the server honours both kinds of conditional write. */
int cf_bucket_probe(const cf_bucket *bucket, cf_error *err);
/* Replaces the head that was last read. -EEXIST if that is no longer there, also if a try whose
 * reply was lost has replaced it. */
int cf_bucket_write_head(cf_bucket *bucket, const cf_head *head, cf_error *err);
/* Writes a log under an epoch, and adds it to a dataset's entry. */
int cf_bucket_write_log(const cf_bucket *bucket, uint64_t epoch, cf_bytes object, int64_t last,
                        cf_head_dataset *dataset, cf_error *err);
/* Reads the epoch, and the id if it is a data file's, from the key of an object below a folder. */
bool cf_bucket_parse_key(const char *below, uint64_t *epoch, uint64_t *id);
int cf_bucket_lost_race(const cf_bucket *bucket, cf_error *err); /* Fails with -EAGAIN. */

/* `entry` has the dataset's name, newest version and tags, and one log that is only a number. */
typedef int (*cf_head_entry_fn)(void *context, const cf_head_dataset *entry,
                                const cf_version *newest, cf_error *err);

/* Visits a local store's datasets, dropped ones too. */
int cf_head_entries_of(cf_store *store, cf_head_entry_fn visit, void *context, cf_error *err);
#endif
