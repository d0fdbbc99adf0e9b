/* What must still be true of a dataset for a change to mean what its writer meant. */
#ifndef CF_DATASET_EXPECT_H
#define CF_DATASET_EXPECT_H
#include "src/table/layout/snapshot.h"

/* What may not have changed since the version that the writer saw. */
enum {
    CF_SAME_ROWS = 1,   /* none was added or removed */
    CF_SAME_PATHS = 2,  /* no file was renamed */
    CF_SAME_STORED = 4, /* rows were appended, at most */
    CF_SAME_VERSION = 8,
    /* Nothing that replacing the table would lose. Another whole replacement loses it anyway, and a
     * dataset with files merges a table. */
    CF_SAME_VALUES = 16
};

/* Zeroed, it expects nothing. */
typedef struct cf_expect {
    int64_t dataset; /* the id that the name must still lead to, or 0 */
    int64_t version; /* that the writer saw, or 0 */
    unsigned same;
    const char *column; /* that is being changed, or NULL */
    bool alone;         /* there is no other column */
    bool empty;         /* the column has no entries; without one, the dataset has no columns */
    /* Unless NULL, a file of the column, which has this content. A missing file has none. */
    const char *path;
    uint64_t content;
} cf_expect;

/* For lines that stand for the rows of `version`. `column` is NULL for a whole table. */
cf_expect cf_expect_rows(int64_t dataset, int64_t version, const char *column);
/* Fails with -ESTALE, or -ENOTEMPTY for `empty`. `snapshot` shows `head`, the newest version. */
int cf_expect_check(const cf_expect *expect, cf_snapshot *snapshot, const cf_version *head,
                    cf_error *err);
/* The same without the write lock, so that a stale write is refused before its bytes are read. */
int cf_expect_precheck(const cf_expect *expect, cf_store *store, const char *dataset,
                       cf_error *err);
#endif
