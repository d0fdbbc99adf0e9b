#include "tests/support/table.h"
#include "tests/support/step.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int test_store_setup(void **state)
{
    const char *parent = getenv("TMPDIR");
    cf_store *store = NULL;
    cf_buf path = {0};

    int rc = cf_buf_printf(&path, "%s/colfs-test-XXXXXX", parent ? parent : "/tmp");
    if (rc == 0 && mkdtemp((char *)path.data))
        cf_store_open((char *)path.data, CF_STORE_CREATE, CF_STORE_CACHE, &store, NULL);
    cf_buf_free(&path);
    *state = store;
    return store ? 0 : -1;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

int test_store_teardown(void **state)
{
    char *path = strdup(cf_store_path(*state));

    cf_store_close(*state);
    int rc = path ? nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS) : -1;
    free(path);
    return rc;
}

typedef struct batch_reader {
    cf_reader reader;
    const cf_batch *rows;
    uint32_t done;
} batch_reader;

static int next_rows(cf_reader *reader, cf_batch *batch, cf_error *err)
{
    batch_reader *self = (batch_reader *)reader;
    uint32_t count = CF_MIN(self->rows->rows - self->done, CF_PAGE_ROWS);
    int rc = cf_batch_reset(batch, reader->schema);

    if (rc == 0)
        rc = cf_batch_append(batch, self->rows, self->done, count);
    self->done += count;
    return rc < 0 ? cf_check(err, rc) : count ? CF_READ_BATCH : CF_READ_END;
}

cf_stage *test_table_stage(cf_store *store, const cf_schema *schema, const cf_batch *rows,
                           uint64_t fragment_rows)
{
    batch_reader source = {{schema, next_rows, NULL}, rows, 0};
    cf_stage *stage = NULL;

    assert_ok(cf_stage_new(store, fragment_rows, &stage, &err));
    assert_ok(cf_stage_read(stage, &source.reader, &err));
    return stage;
}

void test_table_write(cf_store *store, const char *dataset, cf_write_mode mode,
                      const cf_schema *schema, const cf_batch *rows, uint64_t fragment_rows)
{
    cf_stage *stage = test_table_stage(store, schema, rows, fragment_rows);

    assert_ok(STEP(store, dataset, cf_change_write_table, &(cf_import_spec){mode, .staged = stage},
                   &err));
    cf_stage_free(stage);
}
