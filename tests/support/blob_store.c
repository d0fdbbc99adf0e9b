#include "tests/support/blob_store.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "src/blob/content.h"
#include "src/dataset/dataset.h"
#include "src/query/view.h"
#include "src/render/render.h"
#include "tests/support/step.h"

void blobs_reopen(blob_store *s)
{
    char *path = strdup(cf_store_path(s->store));

    cf_store_close(s->store);
    *s = blobs_open(path, CF_STORE_CACHE);
    free(path);
}

blob_store blobs_open(const char *path, size_t cache_bytes)
{
    cf_store *store = NULL;

    assert_ok(cf_store_open(path, 0, cache_bytes, &store, &err));
    return (blob_store){store, {store, BLOBS_DATASET, BLOBS_COLUMN}};
}

int blobs_make(void **state)
{
    assert_int_equal(test_store_setup(state), 0);
    blob_store *s = malloc(sizeof *s);
    *s = (blob_store){*state, {*state, BLOBS_DATASET, BLOBS_COLUMN}};
    *state = s;
    assert_ok(STEP(s->store, BLOBS_DATASET, cf_change_create, &err));
    assert_ok(FILE_STEP(&s->tree, cf_change_add_blob_column, 0755, &err));
    return 0;
}

int blobs_remove(void **state)
{
    blob_store *s = *state;

    *state = s->store;
    free(s);
    return test_store_teardown(state);
}

cf_spool *blobs_spool(const blob_store *s, const cf_buf *bytes)
{
    cf_spool *spool = NULL;

    assert_ok(cf_spool_new(cf_store_folder(s->store, CF_FOLDER_TMP), &spool, &err));
    assert_ok(cf_spool_write(spool, 0, bytes->data, bytes->len, &err));
    cf_spool_finish(spool);
    return spool;
}

cf_entry blobs_put(const blob_store *s, const char *path, const cf_buf *bytes)
{
    cf_file_write write = {.path = path, .mode = S_IFREG | 0644, .bytes = blobs_spool(s, bytes)};
    cf_entry entry;

    assert_ok(FILE_STEP(&s->tree, cf_change_put_file, &write, &entry, &err));
    cf_spool_free(write.bytes);
    return entry;
}

void blobs_unlink(const blob_store *s, const char *path)
{
    assert_ok(FILE_STEP(&s->tree, cf_change_remove_file, path, false, NULL, &err));
}

int blobs_compare(const blob_store *s, uint64_t content, const cf_buf *bytes)
{
    uint8_t *read = malloc(bytes->len + 1);
    size_t got = 0;
    int rc = cf_content_read(s->store, content, 0, read, bytes->len + 1, &got, &(cf_error){0});

    if (rc == 0)
        assert_int_equal(got, bytes->len);
    assert_true(got == 0 || memcmp(read, bytes->data, got) == 0);
    free(read);
    return rc;
}

void blobs_append(const blob_store *s, const char *dataset, const cf_buf *csv,
                  uint64_t fragment_rows)
{
    const cf_source_options options = {.name = "rows.csv"};
    cf_spool *spool = blobs_spool(s, csv);
    cf_import *import = NULL;

    cf_import_spec spec = {CF_WRITE_APPEND, spool, .options = options,
                           .fragment_rows = fragment_rows};
    assert_ok(cf_import_prepare(s->store, dataset, &spec, &import, &err));
    assert_ok(STEP(s->store, dataset, cf_change_import, import, &err));
    cf_import_free(import);
    cf_spool_free(spool);
}

int blobs_text(cf_snapshot *snapshot, const char *column, cf_buf *out, cf_error *err)
{
    cf_render *render = NULL;
    cf_view *view = NULL;
    int rc = cf_view_of(snapshot, NULL, &view, err);

    cf_buf_clear(out);
    if (rc == 0)
        rc = cf_render_open(view, column, CF_SOURCE_TEXT, &render, err);
    if (rc == 0)
        rc = cf_buf_reserve(out, cf_render_size(render) + 1);
    if (rc == 0)
        rc = cf_render_read(render, 0, out->data, cf_render_size(render) + 1, &out->len, err);
    cf_render_close(render);
    cf_view_close(view);
    return rc;
}

cf_vacuumed blobs_vacuum(const blob_store *s, uint64_t keep)
{
    cf_vacuumed done;

    assert_ok(cf_vacuum(s->store, &(cf_vacuum_options){.keep = keep}, &done, &err));
    return done;
}

static void add_fault(void *lines, const char *fault)
{
    cf_buf_printf(lines, "%s\n", fault);
}

char *blobs_faults(const blob_store *s)
{
    cf_buf lines = {0};
    cf_verified done;

    cf_buf_printf(&lines, "%s", "");
    assert_ok(cf_verify(s->store, add_fault, &lines, &done, &err));
    assert_int_equal(done.faults > 0, lines.len > 0);
    return (char *)lines.data;
}

void blobs_assert_sound(const blob_store *s)
{
    char *faults = blobs_faults(s);

    assert_string_equal(faults, "");
    free(faults);
}
