/* Damage never reads as other bytes, and verify finds and names it. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/support/blob_store.h"

#define ROWS (CF_PAGE_ROWS + 100)
#ifdef __SANITIZE_ADDRESS__
#define FLIPS 250
#else
#define FLIPS 1000
#endif
#define FILES 6
#define DATA_FILES_MAX 16

static const char *const columns[] = {"id", "price", "city", "weight"};

typedef struct truth {
    cf_buf texts[CF_COUNT(columns)], files[FILES];
    uint64_t contents[FILES];
} truth;

static void add_table(const blob_store *s)
{
    cf_buf csv = {0};

    cf_buf_printf(&csv, "id,price,city,weight\n");
    for (uint64_t seed = 1, row = 0; row < ROWS; row++) {
        unsigned bits = (unsigned)test_random(&seed);
        cf_buf_printf(&csv, "%u,%u.%02u,city%u,", (unsigned)row * 3, bits % 50, bits % 97,
                      bits % 41);
        cf_buf_printf(&csv, bits % 5 ? "%ue-3\n" : "\n", bits % 4099);
    }
    blobs_append(s, "table", &csv, 0);
    cf_buf_free(&csv);
}

static int read_column(const blob_store *s, const char *column, cf_buf *out)
{
    cf_snapshot *snapshot = NULL;

    assert_ok(cf_snapshot_open(s->store, "table", 0, &snapshot, &err));
    int rc = blobs_text(snapshot, column, out, NULL);
    cf_snapshot_close(snapshot);
    return rc;
}

/* A pack that is compressed, one that is not, and one that files share, each with a delta. */
static void add_files(const blob_store *s, truth *t)
{
    t->files[0] = sample_prose(1, 140000);
    t->files[1] = sample_noise(2, 140000);
    t->files[2] = sample_noise(3, 100000);
    t->files[3] = sample_edit(&t->files[2], 4, 200);
    t->files[4] = sample_edit(&t->files[0], 5, 200);
    t->files[5] = sample_noise(6, 80000);
    for (unsigned i = 0; i < FILES; i++)
        t->contents[i] = blobs_put(s, (char[]){(char)('a' + i), 0}, &t->files[i]).content;
}

/* Reads everything. What fails must fail with EIO and be named by verify, and nothing else be. */
static unsigned count_hurt(const blob_store *s, const truth *t)
{
    char *faults = blobs_faults(s), place[64];
    unsigned hurt = 0;
    cf_buf text = {0};

    for (size_t i = 0; i < CF_COUNT(columns) + FILES; i++) {
        size_t file = i - CF_COUNT(columns);
        int rc;
        if (i < CF_COUNT(columns)) {
            rc = read_column(s, columns[i], &text);
            assert_true(rc < 0 || (text.len == t->texts[i].len &&
                                   memcmp(text.data, t->texts[i].data, text.len) == 0));
            snprintf(place, sizeof place, "table: version 1: column %s: ", columns[i]);
        } else {
            rc = blobs_compare(s, t->contents[file], &t->files[file]);
            snprintf(place, sizeof place, "column " BLOBS_COLUMN ": path %c: ", (int)('a' + file));
        }
        assert_int_equal(rc, strstr(faults, place) ? -EIO : 0);
        hurt += rc < 0;
    }
    cf_buf_free(&text);
    free(faults);
    return hurt;
}

static size_t open_data_files(const blob_store *s, int *fds)
{
    DIR *listing = fdopendir(openat(cf_store_folder(s->store, CF_FOLDER_DATA), ".", O_RDONLY));
    size_t count = 0;

    for (const struct dirent *entry; count < DATA_FILES_MAX && (entry = readdir(listing));)
        if (entry->d_name[0] != '.')
            fds[count++] = openat(dirfd(listing), entry->d_name, O_RDWR);
    closedir(listing);
    return count;
}

static void flip(int fd, uint64_t chance)
{
    uint64_t bit = chance % (8 * (uint64_t)lseek(fd, 0, SEEK_END));
    uint8_t byte;

    assert_int_equal(pread(fd, &byte, 1, (off_t)(bit / 8)), 1);
    byte ^= 1U << (bit % 8);
    assert_int_equal(pwrite(fd, &byte, 1, (off_t)(bit / 8)), 1);
}

static void no_flipped_bit_reads_as_other_bytes(void **state)
{
    int fds[DATA_FILES_MAX];
    unsigned noticed = 0;
    blob_store *s = *state;
    truth t = {0};

    add_table(s);
    add_files(s, &t);
    for (size_t i = 0; i < CF_COUNT(columns); i++)
        assert_int_equal(read_column(s, columns[i], &t.texts[i]), 0);
    size_t count = open_data_files(s, fds);
    assert_int_equal(count, 4);
    for (uint64_t seed = 1, round = 0; round < FLIPS; round++) {
        uint64_t chance = test_random(&seed);
        flip(fds[round % count], chance);
        blobs_reopen(s);
        noticed += count_hurt(s, &t) > 0;
        flip(fds[round % count], chance);
    }
    /* zstd ignores a few of its bits. */
    assert_in_range(noticed, FLIPS - FLIPS / 50, FLIPS);
    for (size_t i = 0; i < count; i++) {
        assert_int_equal(ftruncate(fds[i], 0), 0);
        close(fds[i]);
    }
    blobs_reopen(s);
    assert_int_equal(count_hurt(s, &t), CF_COUNT(columns) + FILES);
    for (size_t i = 0; i < CF_COUNT(columns); i++)
        cf_buf_free(&t.texts[i]);
    for (size_t i = 0; i < FILES; i++)
        cf_buf_free(&t.files[i]);
}

static void take_the_zones_of_the_next_column(cf_txn *txn)
{
    const cf_field *fields = cf_txn_schema(txn)->fields;
    cf_items to = cf_snapshot_items(cf_txn_snapshot(txn), CF_ITEM_SEGMENT, fields[0].id);
    cf_items from = cf_snapshot_items(cf_txn_snapshot(txn), CF_ITEM_SEGMENT, fields[1].id);
    cf_buf value = {0};

    assert_int_equal(cf_item_get(&from, CF_KEY(0), &value, NULL), 1);
    assert_ok(cf_item_put(&to, CF_KEY(0), value.data, value.len, &err));
    cf_buf_free(&value);
}

static void widen_without_measuring(cf_txn *txn)
{
    cf_txn_schema(txn)->fields[0].type = (cf_type){.kind = CF_DECIMAL, .precision = 38, .scale = 2};
}

/* Commits a mistake that no checksum can tell, as a faulty writer would. */
static void assert_found(const blob_store *s, void (*mistake)(cf_txn *txn), const char *fault)
{
    cf_buf csv = {0};
    cf_txn *txn = NULL;

    cf_buf_printf(&csv, "id,other\n");
    for (unsigned row = 0; row < ROWS; row++)
        cf_buf_printf(&csv, "%u,%u\n", row, row + 1000);
    blobs_append(s, "pair", &csv, 0);
    blobs_assert_sound(s);
    assert_ok(cf_txn_begin(s->store, "pair", 0, &txn, &err));
    mistake(txn);
    assert_ok(cf_txn_commit(txn, CF_OP_ALTER, NULL, &err));
    cf_txn_end(txn);
    char *faults = blobs_faults(s);
    if (!strstr(faults, fault))
        fail_msg("%s", faults);
    free(faults);
    cf_buf_free(&csv);
}

static void a_zonemap_that_would_hide_rows_is_found(void **state)
{
    assert_found(*state, take_the_zones_of_the_next_column,
                 "pair: version 2: column id: fragment 0: the zonemap does not match the values");
}

static void wrong_text_lengths_are_found(void **state)
{
    assert_found(*state, widen_without_measuring,
                 "pair: version 2: column id: fragment 0: the stored text lengths do not match");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        BLOBS_TEST(no_flipped_bit_reads_as_other_bytes),
        BLOBS_TEST(a_zonemap_that_would_hide_rows_is_found),
        BLOBS_TEST(wrong_text_lengths_are_found),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
