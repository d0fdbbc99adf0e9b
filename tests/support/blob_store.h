/* A scratch store with one blob column, for tests of content and upkeep. Failures end the test. */
#ifndef CF_TEST_BLOB_STORE_H
#define CF_TEST_BLOB_STORE_H
#include "src/dataset/files.h"
#include "src/upkeep/upkeep.h"
#include "tests/support/sample.h"
#include "tests/support/table.h"

#define SHELF_DATASET "shelf"
#define SHELF_COLUMN "files"
#define SHELF_TEST(test) cmocka_unit_test_setup_teardown(test, shelf_make, shelf_remove)

typedef struct shelf {
    cf_store *store;
    cf_tree tree;
} shelf;

int shelf_make(void **state);
int shelf_remove(void **state);
/* Another handle of a store, for the caller to close. */
shelf shelf_open(const char *path, size_t cache_bytes);
/* Opens the store again, with nothing cached. */
void shelf_reopen(shelf *s);

cf_spool *shelf_spool(const shelf *s, const cf_buf *bytes);
cf_entry shelf_put(const shelf *s, const char *path, const cf_buf *bytes);
void shelf_unlink(const shelf *s, const char *path);
/* Returns 0 if the content is these bytes, or the read's failure. Other bytes end the test. */
int shelf_compare(const shelf *s, uint64_t content, const cf_buf *bytes);

/* Appends CSV with a header to a table, which it makes if need be. */
void shelf_append(const shelf *s, const char *dataset, const cf_buf *csv, uint64_t fragment_rows);
/* Replaces `out` with a column's file, or all columns' if `column` is NULL. Returns 0 or -errno. */
int shelf_text(cf_snapshot *snapshot, const char *column, cf_buf *out, cf_error *err);

cf_vacuumed shelf_vacuum(const shelf *s, uint64_t keep);
/* Returns the faults, a line each, as a string for the caller to free. */
char *shelf_faults(const shelf *s);
void shelf_assert_sound(const shelf *s);
#endif
