#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "src/blob/piece.h"
#include "src/dataset/column.h"
#include "src/upkeep/gc/repack.h"
#include "tests/support/blob_store.h"
#include "tests/support/step.h"

static cf_piece piece_of(const blob_store *s, cf_entry entry)
{
    cf_piece piece;

    assert_false(CF_CONTENT_IS_RECIPE(entry.content));
    cf_pieces pieces = cf_pieces_of(s->store, CF_EPOCH_OF_READERS);
    assert_ok(cf_piece_get(&pieces, CF_CONTENT_ROW(entry.content), 0, &piece, &err));
    cf_pieces_free(&pieces);
    return piece;
}

static int add_length(void *bytes, const cf_piece *piece, cf_error *err)
{
    (void)err;
    *(uint64_t *)bytes += piece->length;
    return 0;
}

static uint64_t payload_bytes(const blob_store *s)
{
    uint64_t bytes = 0;

    assert_ok(cf_piece_scan(cf_store_manifest(s->store), add_length, &bytes, &err));
    return bytes;
}

static void revise(cf_buf *file, uint64_t seed)
{
    cf_buf next = sample_edit(file, seed, 3);

    cf_buf_free(file);
    *file = next;
}

static void sizes_around_every_threshold_read_back(void **state)
{
    const size_t edges[] = {1, 64, 256, CF_CDC_MIN, CF_PAYLOAD_LARGE, CF_CDC_MAX};
    blob_store *s = *state;

    for (size_t i = 0; i < 3 * CF_COUNT(edges); i++) {
        size_t len = edges[i / 3] + i % 3 - 1;
        cf_buf file = i % 2 ? sample_noise(i, len) : sample_prose(i, len);
        cf_entry entry = blobs_put(s, "file", &file);
        blobs_reopen(s);
        assert_int_equal(blobs_compare(s, entry.content, &file), 0);
        cf_buf_free(&file);
    }
    blobs_assert_sound(s);
}

static void any_range_of_a_cut_file_reads_back(void **state)
{
    cf_buf file = sample_noise(1, 5 * CF_CDC_MAX + 17);
    uint8_t *read = malloc(CF_CDC_MAX);
    blob_store *s = *state;
    cf_entry entry = blobs_put(s, "file", &file);

    for (uint64_t seed = 1, round = 0; round < 60; round++) {
        size_t offset = test_random(&seed) % (file.len + 1), len = test_random(&seed) % CF_CDC_MAX;
        size_t got = 0;
        assert_ok(cf_content_read(s->store, entry.content, offset, read, len, &got, &err));
        assert_int_equal(got, CF_MIN(len, file.len - offset));
        assert_memory_equal(read, file.data + offset, got);
    }
    free(read);
    cf_buf_free(&file);
}

static void equal_bytes_are_stored_once(void **state)
{
    cf_buf small = sample_noise(1, 5000), large = sample_noise(2, 2 * CF_CDC_MAX), twice = {0};
    blob_store *s = *state;

    assert_int_equal(blobs_put(s, "a", &small).content, blobs_put(s, "b", &small).content);
    cf_buf_add(&twice, large.data, large.len);
    cf_buf_add(&twice, large.data, large.len);
    uint64_t content = blobs_put(s, "c", &twice).content;
    assert_int_equal(blobs_put(s, "d", &twice).content, content);
    assert_in_range(payload_bytes(s), large.len, large.len + CF_CDC_MAX);
    assert_int_equal(blobs_compare(s, content, &twice), 0);
    cf_buf_free(&small);
    cf_buf_free(&large);
    cf_buf_free(&twice);
}

static void an_insertion_into_a_large_file_costs_a_few_bytes(void **state)
{
    cf_buf file = sample_noise(1, 6 * CF_CDC_MAX), longer = {0};
    blob_store *s = *state;

    cf_buf_add(&longer, "new", 3);
    cf_buf_add(&longer, file.data, file.len);
    blobs_put(s, "a", &file);
    assert_int_equal(blobs_compare(s, blobs_put(s, "b", &longer).content, &longer), 0);
    assert_in_range(payload_bytes(s), file.len, file.len + 100);
    cf_buf_free(&file);
    cf_buf_free(&longer);
}

static void chains_stay_within_the_depth(void **state)
{
    static const int depths[] = {CF_DELTA_DEPTH, 0, 1, 9};
    blob_store *s = *state;

    for (size_t i = 0; i < CF_COUNT(depths); i++) {
        cf_buf file = sample_prose(i, 20000);
        uint64_t deepest = 0, whole = 0;
        if (i > 0)
            assert_ok(STEP(s->store, BLOBS_DATASET, cf_change_alter, BLOBS_COLUMN, NULL, depths[i],
                           &err));
        for (unsigned revision = 0; revision < 20; revision++) {
            revise(&file, 100 * i + revision);
            cf_entry entry = blobs_put(s, "file", &file);
            deepest = CF_MAX(deepest, piece_of(s, entry).depth);
            whole += piece_of(s, entry).base == 0;
            assert_int_equal(blobs_compare(s, entry.content, &file), 0);
        }
        assert_int_equal(deepest, depths[i]);
        assert_int_equal(whole, depths[i] ? 1 : 20);
        cf_buf_free(&file);
    }
}

static void a_base_is_found_under_another_path_past_empty_files(void **state)
{
    cf_buf file = sample_prose(1, 20000), stranger = sample_noise(2, 20000), empty = {0};
    blob_store *s = *state;
    cf_piece first = piece_of(s, blobs_put(s, "a", &file));

    blobs_put(s, "a", &empty);
    assert_int_equal(piece_of(s, blobs_put(s, "b", &stranger)).base, 0);
    blobs_put(s, "c", &empty);
    revise(&file, 1);
    assert_int_equal(piece_of(s, blobs_put(s, "d", &file)).base, first.id);
    cf_buf_free(&file);
    cf_buf_free(&stranger);
}

static void a_delta_that_saves_little_is_not_kept(void **state)
{
    cf_buf file = sample_noise(1, 10000);
    blob_store *s = *state;

    for (size_t shared = 1500; shared <= 3000; shared += 1500) {
        cf_buf next = sample_noise(shared, file.len);
        for (size_t i = 0; i < shared; i++)
            next.data[i] = file.data[i];
        blobs_put(s, "file", &file);
        assert_int_equal(piece_of(s, blobs_put(s, "file", &next)).base != 0, shared > 2000);
        cf_buf_free(&next);
    }
    cf_buf_free(&file);
}

enum { SMALL_FILES = 200 };

static void put_small_files(blob_store *s, cf_buf *files, cf_entry *entries)
{
    for (unsigned i = 0; i < SMALL_FILES; i++) {
        char path[16];
        snprintf(path, sizeof path, "%u", i);
        files[i] = sample_prose(i, 6000);
        entries[i] = blobs_put(s, path, &files[i]);
    }
}

static void small_files_share_packs_and_survive_repacking(void **state)
{
    cf_buf files[SMALL_FILES];
    cf_bytes payload;
    cf_entry entries[SMALL_FILES];
    blob_store *s = *state;
    uint64_t packs = 0;

    put_small_files(s, files, entries);
    cf_piece early = piece_of(s, entries[0]);
    assert_int_not_equal(early.bundle.file, 0);
    assert_int_equal(piece_of(s, entries[30]).bundle.file, early.bundle.file);
    assert_int_equal(piece_of(s, entries[SMALL_FILES - 1]).bundle.file, 0);
    assert_ok(cf_repack(s->store, true, &packs, &err));
    assert_in_range(packs, 2, 4);
    assert_int_not_equal(piece_of(s, entries[0]).bundle.file, early.bundle.file);
    packs = 0;
    assert_ok(cf_repack(s->store, true, &packs, &err));
    assert_int_equal(packs, 0);
    blobs_reopen(s);
    /* A reader that looked the piece up before it moved follows it. */
    cf_pieces pieces = cf_pieces_of(s->store, CF_EPOCH_OF_READERS);
    assert_ok(cf_payload_read(&pieces, &early, &payload, &err));
    assert_memory_equal(payload.at, files[0].data, files[0].len);
    for (unsigned i = 0; i < SMALL_FILES; i++) {
        assert_int_equal(blobs_compare(s, entries[i].content, &files[i]), 0);
        cf_buf_free(&files[i]);
    }
    cf_pieces_free(&pieces);
}

static void a_draft_outlives_the_vacuum_of_its_base(void **state)
{
    cf_buf file = sample_noise(1, 2 * CF_CDC_MAX);
    blob_store *s = *state;
    cf_change change = cf_change_begin(s->store, BLOBS_DATASET, 0);
    cf_file_prepared draft = {0};
    cf_file_write write = {.path = "new", .mode = S_IFREG | 0644, .prepared = &draft};
    cf_entry entry;

    blobs_put(s, "file", &file);
    revise(&file, 1);
    cf_spool *spool = blobs_spool(s, &file);
    assert_ok(cf_overlay_of_spool(s->store, spool, &write.overlay, &err));
    assert_ok(cf_file_prepare(&change, BLOBS_COLUMN, write.path, write.overlay, &draft, &err));
    blobs_unlink(s, "file");
    assert_int_equal(blobs_vacuum(s, 1).files, 1);
    assert_ok(cf_change_commit(
        &change, cf_change_put_file(&change, BLOBS_COLUMN, &write, &entry, &err), &err));
    cf_file_prepared_free(&draft);
    cf_overlay_free(write.overlay);
    cf_spool_free(spool);
    blobs_reopen(s);
    assert_int_equal(blobs_compare(s, entry.content, &file), 0);
    cf_buf_free(&file);
}

static void remove_pack(const blob_store *s, cf_entry entry)
{
    char name[CF_DATAFILE_NAME_MAX];

    cf_datafile_name(piece_of(s, entry).bundle.file, name);
    assert_int_equal(unlinkat(cf_store_folder(s->store, CF_FOLDER_DATA), name, 0), 0);
}

static void writing_a_lost_file_again_heals_it(void **state)
{
    cf_buf file = sample_noise(1, 2 * CF_PAYLOAD_LARGE);
    blob_store *s = *state;
    cf_entry lost = blobs_put(s, "file", &file);

    remove_pack(s, lost);
    blobs_reopen(s);
    assert_int_equal(blobs_compare(s, lost.content, &file), -EIO);
    assert_int_equal(blobs_compare(s, blobs_put(s, "file", &file).content, &file), 0);
    blobs_vacuum(s, 1);
    blobs_assert_sound(s);
    cf_buf_free(&file);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        BLOBS_TEST(sizes_around_every_threshold_read_back),
        BLOBS_TEST(any_range_of_a_cut_file_reads_back),
        BLOBS_TEST(equal_bytes_are_stored_once),
        BLOBS_TEST(an_insertion_into_a_large_file_costs_a_few_bytes),
        BLOBS_TEST(chains_stay_within_the_depth),
        BLOBS_TEST(a_base_is_found_under_another_path_past_empty_files),
        BLOBS_TEST(a_delta_that_saves_little_is_not_kept),
        BLOBS_TEST(small_files_share_packs_and_survive_repacking),
        BLOBS_TEST(a_draft_outlives_the_vacuum_of_its_base),
        BLOBS_TEST(writing_a_lost_file_again_heals_it),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
