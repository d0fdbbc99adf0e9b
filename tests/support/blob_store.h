/* A scratch store with one blob column, for tests of content and upkeep. Failures end the test. */
#ifndef CF_TEST_BLOB_STORE_H
#define CF_TEST_BLOB_STORE_H
#include "src/dataset/files/files.h"
#include "src/upkeep/upkeep.h"
#include "tests/support/sample.h"
#include "tests/support/step.h"
#include "tests/support/table.h"

#define BLOBS_DATASET "shelf"
#define BLOBS_COLUMN "files"
#define BLOBS_TEST(test) cmocka_unit_test_setup_teardown(test, blobs_make, blobs_remove)

typedef struct blob_store {
    cf_store *store;
    blob_column tree;
} blob_store;

int blobs_make(void **state);
int blobs_remove(void **state);
/* Another handle of a store, for the caller to close. */
blob_store blobs_open(const char *path, size_t cache_bytes);
/* Opens the store again, with nothing cached. */
void blobs_reopen(blob_store *s);

cf_spool *blobs_spool(const blob_store *s, const cf_buf *bytes);
cf_entry blobs_put(const blob_store *s, const char *path, const cf_buf *bytes);
void blobs_unlink(const blob_store *s, const char *path);
/* Returns 0 if the content is these bytes, or the read's failure. Other bytes end the test. */
int blobs_compare(const blob_store *s, uint64_t content, const cf_buf *bytes);

/* Appends CSV with a header to a table, which it makes if need be. */
void blobs_append(const blob_store *s, const char *dataset, const cf_buf *csv,
                  uint64_t fragment_rows);
/* Replaces `out` with a column's file, or all columns' if `column` is NULL. Returns 0 or -errno. */
int blobs_text(cf_snapshot *snapshot, const char *column, cf_buf *out, cf_error *err);

cf_vacuumed blobs_vacuum(const blob_store *s, uint64_t keep);
/* Returns the faults, a line each, as a string for the caller to free. */
char *blobs_faults(const blob_store *s);
void blobs_assert_sound(const blob_store *s);
#endif
