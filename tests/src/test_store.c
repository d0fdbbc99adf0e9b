/* Stores, versioned items, pins and forks. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "src/dataset/dataset.h"
#include "src/upkeep/upkeep.h"
#include "tests/support/step.h"
#include "tests/support/table.h"

#define NOBODY 65534

static const char *inside(cf_store *store, const char *name)
{
    static char path[4200];

    snprintf(path, sizeof path, "%s/tmp/%s", cf_store_path(store), name);
    return path;
}

static void a_folder_with_other_files_is_not_made_a_store(void **state)
{
    cf_store *other;
    cf_error err = {0};

    assert_int_equal(mkdir(inside(*state, "folder"), 0755), 0);
    assert_int_equal(mkdir(inside(*state, "folder/data"), 0755), 0);
    assert_int_equal(cf_store_open(inside(*state, "folder"), CF_STORE_CREATE, 0, &other, &err),
                     -EINVAL);
    assert_non_null(strstr(err.message, "not a colfs store"));
    assert_int_equal(access(inside(*state, "folder/lock"), F_OK), -1);
}

static void a_store_that_lost_its_manifest_is_not_started_afresh(void **state)
{
    cf_store *other;

    assert_ok(cf_store_open(inside(*state, "a?b#c%41"), CF_STORE_CREATE, 0, &other, &err));
    assert_ok(STEP(other, "d", cf_change_create, &err));
    cf_store_close(other);
    assert_int_equal(unlink(inside(*state, "a?b#c%41/manifest.db")), 0);
    assert_int_equal(cf_store_open(inside(*state, "a?b#c%41"), CF_STORE_CREATE, 0, &other, NULL),
                     -EIO);
}

/* Makes a version that sets key 7 to `value`, or ends it if that is NULL. */
static void set_item(cf_store *store, const char *value)
{
    cf_txn *txn;

    assert_ok(cf_txn_begin(store, "d", CF_TXN_CREATE, &txn, &err));
    cf_items items = cf_snapshot_items(cf_txn_snapshot(txn), CF_ITEM_SEGMENT, 1);
    assert_ok(cf_item_put(&items, CF_KEY(7), "passing", 7, &err));
    assert_ok(value ? cf_item_put(&items, CF_KEY(7), value, strlen(value) + 1, &err)
                    : cf_item_end(&items, CF_KEY(7), &err));
    assert_ok(cf_txn_commit(txn, CF_OP_ALTER, NULL, &err));
    cf_txn_end(txn);
}

static void each_version_keeps_its_own_items(void **state)
{
    static const char *const values[] = {"one", "two", NULL, "four", "two", NULL};
    cf_snapshot *snapshot;
    cf_buf value = {0};

    for (size_t i = 0; i < 4; i++)
        set_item(*state, values[i]);
    assert_ok(STEP(*state, "d", cf_change_restore, 2, NULL, &err));
    assert_ok(STEP(*state, "d", cf_change_restore, 3, NULL, &err));
    for (size_t i = 0; i < CF_COUNT(values); i++) {
        assert_ok(cf_snapshot_open(*state, "d", (int64_t)i + 1, &snapshot, &err));
        cf_items items = cf_snapshot_items(snapshot, CF_ITEM_SEGMENT, 1);
        assert_int_equal(cf_item_get(&items, CF_KEY(7), &value, NULL), values[i] != NULL);
        if (values[i])
            assert_string_equal((const char *)value.data, values[i]);
        cf_snapshot_close(snapshot);
    }
    cf_buf_free(&value);
}

static void an_open_version_cannot_be_claimed(void **state)
{
    cf_snapshot *snapshot;

    set_item(*state, "one");
    set_item(*state, "two");
    assert_ok(cf_snapshot_open(*state, "d", 1, &snapshot, &err));
    int64_t dataset = cf_snapshot_version(snapshot)->dataset;
    assert_int_equal(cf_store_claim(*state, -1, dataset, 1, 2, NULL), -EBUSY);
    int claim = cf_store_claim(*state, -1, dataset, 2, 2, NULL);
    assert_true(claim >= 0);
    cf_snapshot_close(snapshot);
    assert_int_equal(cf_store_claim(*state, claim, dataset, 1, 1, NULL), claim);
    cf_store_unlock(claim);
}

static void parent_and_child_both_write_after_a_fork(void **state)
{
    cf_version head;
    int status;

    set_item(*state, "before");
    pid_t child = fork();
    assert_true(child >= 0);
    for (int i = 0; i < 50; i++)
        set_item(*state, child ? "parent" : "child");
    if (child == 0)
        _exit(0);
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    assert_ok(cf_snapshot_head(*state, "d", false, &head, &err));
    assert_int_equal(head.number, 101);
}

/* Root may write anything, so it becomes a user who may not. */
static void allow_writing(const char *manifest, bool allowed)
{
    uid_t user = allowed ? 0 : NOBODY;

    if (!allowed)
        assert_int_equal(chmod(manifest, 0444), 0);
    if (setresuid(user, user, 0) < 0)
        assert_int_equal(errno, EPERM);
    if (allowed)
        assert_int_equal(chmod(manifest, 0644), 0);
}

static void a_reader_who_may_not_write_sees_later_commits(void **state)
{
    static const char *const folders[] = {
        "..", ".", "shared", "shared/data", "shared/staging", "shared/tmp"};
    char path[4200], manifest[4300];
    cf_store *writer, *reader = NULL;
    cf_version head = {0};

    snprintf(path, sizeof path, "%s", inside(*state, "shared"));
    snprintf(manifest, sizeof manifest, "%s/manifest.db", path);
    for (int version = 1; version <= 3; version++) {
        assert_ok(cf_store_open(path, CF_STORE_CREATE, 0, &writer, &err));
        set_item(writer, "more");
        cf_store_close(writer);
        for (size_t i = 0; i < CF_COUNT(folders); i++)
            assert_int_equal(chmod(inside(*state, folders[i]), 0755), 0);
        allow_writing(manifest, false);
        int rc = reader ? 0 : cf_store_open(path, CF_STORE_READ_ONLY, 0, &reader, NULL);
        if (rc == 0)
            rc = cf_snapshot_head(reader, "d", false, &head, NULL);
        allow_writing(manifest, true);
        assert_int_equal(rc, 0);
        assert_int_equal(head.number, version);
    }
    cf_store_close(reader);
}

/* Asks twice, since the second answer is a remembered one. Gives 0 if there is no such dataset. */
static int64_t head_of(cf_store *store, const char *name)
{
    cf_version first = {0}, second = {0};

    assert_true(cf_catalog_head(cf_store_manifest(store), name, &first, NULL) >= 0);
    assert_true(cf_catalog_head(cf_store_manifest(store), name, &second, NULL) >= 0);
    assert_int_equal(first.number, second.number);
    return first.number;
}

static void a_head_follows_each_change_of_another_handle(void **state)
{
    cf_manifest *manifest = cf_store_manifest(*state);
    cf_version head;
    cf_store *other;

    assert_ok(cf_store_open(cf_store_path(*state), 0, 0, &other, &err));
    for (int64_t version = 1; version <= 300; version++) {
        set_item(other, "more");
        assert_int_equal(head_of(*state, "d"), version);
        if (version % 100 == 50)
            assert_ok(cf_manifest_shrink(cf_store_manifest(other), &err));
    }
    assert_int_equal(cf_catalog_head(manifest, "d", &head, NULL), 1);
    set_item(other, "more");
    assert_ok(cf_vacuum(other, &(cf_vacuum_options){.keep = 1}, &(cf_vacuumed){0}, &err));
    assert_int_equal(cf_catalog_version(manifest, head.dataset, head.number, &head, NULL), 0);
    cf_store_close(other);
}

static void a_head_follows_a_transaction_and_its_rollback(void **state)
{
    cf_manifest *manifest = cf_store_manifest(*state);
    cf_txn *txn;

    set_item(*state, "one");
    assert_int_equal(head_of(*state, "d"), 1);
    assert_ok(cf_txn_begin(*state, "d", 0, &txn, &err));
    assert_ok(cf_catalog_rename(manifest, cf_txn_head(txn)->dataset, "e", &err));
    assert_int_equal(head_of(*state, "d"), 0);
    assert_int_equal(head_of(*state, "e"), 1);
    cf_txn_end(txn);
    assert_int_equal(head_of(*state, "e"), 0);
    assert_int_equal(head_of(*state, "d"), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        STORE_TEST(a_folder_with_other_files_is_not_made_a_store),
        STORE_TEST(a_store_that_lost_its_manifest_is_not_started_afresh),
        STORE_TEST(each_version_keeps_its_own_items),
        STORE_TEST(an_open_version_cannot_be_claimed),
        STORE_TEST(parent_and_child_both_write_after_a_fork),
        STORE_TEST(a_reader_who_may_not_write_sees_later_commits),
        STORE_TEST(a_head_follows_each_change_of_another_handle),
        STORE_TEST(a_head_follows_a_transaction_and_its_rollback),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
