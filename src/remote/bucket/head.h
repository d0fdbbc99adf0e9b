/* The two kinds of object that describe a store in a bucket: its head, and the logs that this
 * lists. docs/format-bucket.md has the layout. Decoders trust nothing. */
#ifndef CF_BUCKET_HEAD_H
#define CF_BUCKET_HEAD_H
#include "src/base/batch.h"
#include "src/base/uid.h"
#include "src/remote/files.h"

#define CF_HEAD_BYTES_MAX (64U << 20)
#define CF_LOG_BYTES_MAX (UINT64_C(4) << 30)
#define CF_LOG_FILE_ID_MAX ((UINT64_C(1) << 48) - 1)
#define CF_LOGS_MAX 24

/* A history of the versions after those of the log before. */
typedef struct cf_log_ref {
    uint8_t hash[CF_SHA256_BYTES];
    uint64_t size;
    int64_t last;
} cf_log_ref;

typedef struct cf_head_dataset {
    char name[CF_NAME_MAX + 1];
    cf_uid newest;
    cf_buf tags;
    size_t log_count; /* at least 1 */
    cf_log_ref logs[CF_LOGS_MAX];
} cf_head_dataset;

/* Zeroed, it is empty. */
typedef struct cf_head {
    cf_uid store;
    uint64_t epoch;  /* 1, and one more for each vacuum */
    uint64_t serial; /* one more for each head */
    size_t count, cap;
    cf_head_dataset *datasets; /* in order of name */
} cf_head;

int cf_head_encode(const cf_head *head, cf_buf *out, cf_error *err);
/* Fills an empty head. Free it also after a failure. */
int cf_head_decode(cf_bytes in, cf_head *out, cf_error *err);
void cf_head_free(cf_head *head);
cf_head_dataset *cf_head_find(const cf_head *head, const char *name);
/* Adds a copy of a dataset's entry, or replaces the one with its name. */
int cf_head_put(cf_head *head, const cf_head_dataset *dataset, cf_error *err);
/* Whether two entries, of which either may be NULL, have the same newest version and tags. */
bool cf_head_same(const cf_head_dataset *a, const cf_head_dataset *b);

/* 0 for NULL. */
static inline int64_t cf_head_newest(const cf_head_dataset *dataset)
{
    return dataset && dataset->log_count ? dataset->logs[dataset->log_count - 1].last : 0;
}

int cf_log_encode(const cf_file_list *files, cf_bytes history, cf_buf *out, cf_error *err);
/* Adds the log's files, which have no origins, to a list. `history` points into `room`. */
int cf_log_decode(cf_bytes in, cf_buf *room, cf_file_list *files, cf_bytes *history, cf_error *err);
#endif
