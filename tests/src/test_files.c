#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "src/blob/content.h"
#include "src/dataset/column.h"
#include "src/dataset/dataset.h"
#include "src/dataset/files/files.h"
#include "src/query/scan.h"
#include "tests/support/step.h"
#include "tests/support/table.h"

#define MANY 3000

static cf_spool *spool_of(cf_store *store, const char *text)
{
    cf_spool *spool = NULL;

    assert_ok(cf_spool_new(cf_store_folder(store, CF_FOLDER_TMP), &spool, &err));
    assert_ok(cf_spool_write(spool, 0, text, strlen(text), &err));
    cf_spool_finish(spool);
    return spool;
}

static blob_column new_tree(cf_store *store, const char *column, bool first)
{
    blob_column tree = {.store = store, .dataset = "d", .column = column};

    if (first)
        assert_ok(STEP(store, "d", cf_change_create, &err));
    assert_ok(FILE_STEP(&tree, cf_change_add_blob_column, 0755, &err));
    return tree;
}

/* A file holds its path. */
static int try_put(const blob_column *tree, cf_file_write write)
{
    write.mode = S_IFREG | 0644;
    write.bytes = spool_of(tree->store, write.path);
    int rc = FILE_STEP(tree, cf_change_put_file, &write, NULL, NULL);
    cf_spool_free(write.bytes);
    return rc;
}

static void put(const blob_column *tree, const char *path)
{
    assert_int_equal(try_put(tree, (cf_file_write){.path = path}), 0);
}

static int try_rename(const blob_column *tree, const char *from, const char *to, cf_former_row *out)
{
    return FILE_STEP(tree, cf_change_rename_file, &(cf_file_rename){.from = from, .to = to}, out,
                     NULL);
}

static void merge(cf_store *store, const char *csv)
{
    cf_source_options options = {.format = CF_SOURCE_CSV};
    cf_spool *input = spool_of(store, csv);
    cf_import *import = NULL;

    assert_ok(cf_import_prepare(store, "d", &(cf_import_spec){.input = input, .options = options},
                                &import, &err));
    assert_ok(STEP(store, "d", cf_change_import, import, &err));
    cf_import_free(import);
    cf_spool_free(input);
}

/* Compares a string column with its values, each followed by a space. */
static void assert_column(cf_store *store, const char *column, const char *expected)
{
    cf_view_spec spec = {.columns = &column, .column_count = 1};
    cf_reader *scan = NULL;
    cf_view *view = NULL;
    cf_batch batch = {0};
    cf_buf text = {0};
    size_t len;

    assert_ok(cf_view_open(store, "d", 0, &spec, &view, &err));
    assert_ok(cf_scan_open(view, NULL, &scan, &err));
    while (scan->next(scan, &batch, NULL) == CF_READ_BATCH)
        for (uint32_t row = 0; row < batch.rows; row++) {
            const uint8_t *value = cf_vector_at(&batch.columns[0], row, &len);
            cf_buf_printf(&text, "%.*s ", (int)len, value);
        }
    assert_string_equal((const char *)text.data, expected);
    cf_buf_free(&text);
    cf_batch_free(&batch);
    cf_reader_close(scan);
    cf_view_close(view);
}

/* The kernel catches most of these first, but another process may get in between. */
static void changes_fail_as_their_system_calls_do(void **state)
{
    blob_column tree = new_tree(*state, "files", true);

    put(&tree, "f");
    assert_ok(FILE_STEP(&tree, cf_change_mkdir, "dir", 0755, NULL, &err));
    assert_ok(FILE_STEP(&tree, cf_change_mkdir, "dir/sub", 0755, NULL, &err));
    assert_int_equal(FILE_STEP(&tree, cf_change_add_blob_column, 0755, NULL), -EEXIST);
    assert_int_equal(try_put(&tree, (cf_file_write){.path = "f", .exclusive = true}), -EEXIST);
    cf_change stale = cf_change_begin(tree.store, "d", 0);
    stale.expect = (cf_expect){.column = "files", .path = "f"};
    assert_int_equal(cf_change_commit(&stale,
                                      cf_change_put_file(&stale, "files",
                                                         &(cf_file_write){.path = "f"}, NULL, NULL),
                                      NULL),
                     -ESTALE);
    assert_int_equal(try_put(&tree, (cf_file_write){.path = "dir"}), -EISDIR);
    assert_int_equal(try_put(&tree, (cf_file_write){.path = "f/x"}), -ENOTDIR);
    assert_int_equal(try_put(&tree, (cf_file_write){.path = "no/x"}), -ENOENT);
    assert_int_equal(try_put(&tree, (cf_file_write){.path = "dir/../x"}), -EINVAL);
    assert_int_equal(FILE_STEP(&tree, cf_change_mkdir, "f", 0755, NULL, NULL), -EEXIST);
    assert_int_equal(FILE_STEP(&tree, cf_change_remove_file, "f", true, NULL, NULL), -ENOTDIR);
    assert_int_equal(FILE_STEP(&tree, cf_change_remove_file, "dir", false, NULL, NULL), -EISDIR);
    assert_int_equal(FILE_STEP(&tree, cf_change_remove_file, "dir", true, NULL, NULL), -ENOTEMPTY);
    assert_int_equal(try_rename(&tree, "no", "x", NULL), -ENOENT);
    assert_int_equal(try_rename(&tree, "f", "dir/sub", NULL), -EISDIR);
    assert_int_equal(try_rename(&tree, "dir", "f", NULL), -ENOTDIR);
    assert_int_equal(try_rename(&tree, "dir", "dir/sub/x", NULL), -EINVAL);
    assert_int_equal(try_rename(&tree, "dir/sub", "dir", NULL), -ENOTEMPTY);
    assert_int_equal(try_rename(&tree, "f", "f", NULL), 0);
    assert_column(*state, "path", "f ");
}

static void a_path_that_is_made_again_regains_its_row(void **state)
{
    blob_column tree = new_tree(*state, "files", true);
    cf_file_write a = {.path = "a"}, b = {.path = "b"};

    put(&tree, "a");
    put(&tree, "b");
    put(&tree, "c");
    merge(*state, "path,label\nb,x\n");
    assert_ok(FILE_STEP(&tree, cf_change_remove_file, "a", false, &a.former, &err));
    assert_int_equal(try_rename(&tree, "b", "b~", &b.former), 0);
    assert_column(*state, "path", "b~ c ");
    assert_int_equal(try_put(&tree, a), 0);
    assert_int_equal(try_put(&tree, b), 0);
    assert_column(*state, "path", "a b c b~ ");
    assert_column(*state, "label", " x   ");
}

static void a_row_that_was_deleted_with_its_values_stays_deleted(void **state)
{
    blob_column tree = new_tree(*state, "files", true);
    cf_file_write a = {.path = "a"};
    uint64_t deleted;

    put(&tree, "a");
    merge(*state, "path,label\na,x\n");
    assert_int_equal(try_rename(&tree, "a", "b", &a.former), 0);
    assert_ok(STEP(*state, "d", delete_where, (const char *[]){"label=x"}, 1, &deleted, &err));
    assert_int_equal(try_put(&tree, a), 0);
    assert_column(*state, "label", " ");
}

static void a_dropped_column_takes_the_rows_that_only_it_filled(void **state)
{
    blob_column tree = new_tree(*state, "files", true), other = new_tree(*state, "other", false);

    put(&tree, "alone");
    put(&tree, "shared");
    put(&tree, "labelled");
    put(&other, "shared");
    merge(*state, "path,label\nlabelled,x\nfileless,\n");
    assert_ok(STEP(*state, "d", cf_change_drop_column, "files", &err));
    assert_column(*state, "path", "shared labelled fileless ");
}

typedef struct census {
    cf_store *store;
    size_t files;
} census;

/* Each file was moved from "old" to "new". */
static int check_moved(void *context, const char *path, const cf_entry *entry, cf_error *err)
{
    census *seen = context;
    char bytes[64] = "";
    size_t got = 0;

    if (S_ISDIR(entry->mode))
        return 0;
    int rc = cf_content_read(seen->store, entry->content, 0, bytes, sizeof bytes - 1, &got, err);
    assert_memory_equal(path, "new", 3);
    assert_string_equal(bytes + 3, path + 3);
    seen->files++;
    return rc;
}

static void a_directory_moves_with_more_than_one_read_holds(void **state)
{
    blob_column tree = new_tree(*state, "files", true);
    census seen = {.store = *state};
    cf_snapshot *snapshot = NULL;
    cf_buf expected = {0};
    char path[64];

    assert_ok(FILE_STEP(&tree, cf_change_mkdir, "old", 0755, NULL, &err));
    assert_ok(FILE_STEP(&tree, cf_change_mkdir, "old/sub", 0755, NULL, &err));
    for (int i = 0; i < MANY; i++) {
        snprintf(path, sizeof path, "old/%s%d", i % 2 ? "sub/" : "", i);
        put(&tree, path);
        cf_buf_printf(&expected, "new%s ", path + 3);
    }
    assert_int_equal(try_rename(&tree, "old", "new", NULL), 0);
    assert_column(*state, "path", (const char *)expected.data);
    assert_ok(cf_snapshot_open(*state, "d", 0, &snapshot, &err));
    uint32_t column = cf_schema_find(cf_snapshot_schema(snapshot), "files")->id;
    assert_ok(cf_entry_walk(snapshot, column, "", check_moved, &seen, &err));
    assert_int_equal(seen.files, MANY);
    cf_snapshot_close(snapshot);
    cf_buf_free(&expected);
}

static int note_time(void *times, const char *name, const cf_entry *entry, cf_error *err)
{
    return cf_check(err, cf_buf_printf(times, "%s=%d ", name, (int)entry->mtime));
}

static void every_version_lists_names_that_have_long_histories(void **state)
{
    static const char *const names[] = {"a", "a\1", "b"};
    blob_column tree = new_tree(*state, "files", true);
    cf_entry written[300];

    for (int64_t time = 0; time < 300; time++) {
        cf_file_write write = {.path = names[time % 3], .mode = S_IFREG, .mtime = time / 3};
        assert_ok(FILE_STEP(&tree, cf_change_put_file, &write, &written[time], &err));
    }
    for (int round = 0; round < 100; round++) {
        cf_snapshot *snapshot = NULL;
        cf_buf times = {0};
        char expected[64];
        assert_ok(cf_snapshot_open(*state, "d", written[3 * round + 2].version, &snapshot, &err));
        uint32_t column = cf_schema_find(cf_snapshot_schema(snapshot), "files")->id;
        assert_ok(cf_entry_list(snapshot, column, "", NULL, note_time, &times, &err));
        snprintf(expected, sizeof expected, "a=%d a\1=%d b=%d ", round, round, round);
        assert_string_equal((const char *)times.data, expected);
        cf_buf_free(&times);
        cf_snapshot_close(snapshot);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        STORE_TEST(changes_fail_as_their_system_calls_do),
        STORE_TEST(a_path_that_is_made_again_regains_its_row),
        STORE_TEST(a_row_that_was_deleted_with_its_values_stays_deleted),
        STORE_TEST(a_dropped_column_takes_the_rows_that_only_it_filled),
        STORE_TEST(a_directory_moves_with_more_than_one_read_holds),
        STORE_TEST(every_version_lists_names_that_have_long_histories),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
