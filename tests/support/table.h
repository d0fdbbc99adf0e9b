/* A store in a temporary directory, and tables written from and read into memory. */
#ifndef CF_TEST_TABLE_H
#define CF_TEST_TABLE_H
#include "src/dataset/import/import.h"
#include "tests/support/unit.h"

/* Fails the test with the engine's message unless the call, which is given &err, succeeds. */
#define assert_ok(call)                                                                            \
    do {                                                                                           \
        cf_error err = {0};                                                                        \
        if ((call) < 0)                                                                            \
            fail_msg("%s: %s", #call, err.message);                                                \
    } while (0)

/* A cmocka setup and teardown, whose state is a new cf_store. */
int test_store_setup(void **state);
int test_store_teardown(void **state);
#define STORE_TEST(test)                                                                           \
    cmocka_unit_test_setup_teardown(test, test_store_setup, test_store_teardown)

/* `fragment_rows` of 0 is the default. */
cf_stage *test_table_stage(cf_store *store, const cf_schema *schema, const cf_batch *rows,
                           uint64_t fragment_rows);
/* Writes the rows as one version. */
void test_table_write(cf_store *store, const char *dataset, cf_write_mode mode,
                      const cf_schema *schema, const cf_batch *rows, uint64_t fragment_rows);
#endif
