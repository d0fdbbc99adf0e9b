/* Readers and writers beside compaction, vacuum and verify. Each group has a store handle of its
 * own, as a process would. COLFS_SOAK_SECONDS makes the run longer. */
#include <dirent.h>
#include <malloc.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "src/dataset/dataset.h"
#include "tests/support/blob_store.h"
#include "tests/support/step.h"

#define READERS 16
#define TABLE_WRITERS 2
#define FILE_WRITERS 2
#define UPKEEP_ROUNDS 8
#define PATHS 4
#define REVISIONS 6
#define BATCHES_KEPT 4
#define CACHE_BYTES (1U << 20)
#define GROWTH_MAX (32U << 20)

typedef struct world {
    blob_store readers, writers, upkeep;
    /* Every file is one of these, which it tells by its size. */
    cf_buf files[PATHS * REVISIONS];
    atomic_bool stop;
    atomic_uint next_actor;
    atomic_uint batches[TABLE_WRITERS]; /* acknowledged */
} world;

static unsigned batch_rows(unsigned batch)
{
    return batch % 4 == 0 ? CF_PAGE_ROWS + batch % 7 : 1 + batch % 50;
}

static void append_batch(world *w, unsigned writer, unsigned batch)
{
    cf_buf csv = {0};

    cf_buf_printf(&csv, "writer,batch,row\n");
    for (unsigned row = 0; row < batch_rows(batch); row++)
        cf_buf_printf(&csv, "%u,%u,%u\n", writer, batch, row);
    blobs_append(&w->writers, "table", &csv, 0);
    w->batches[writer] = batch + 1;
    cf_buf_free(&csv);
}

static void delete_batches(world *w, unsigned writer, unsigned below)
{
    char mine[32], old[32];
    const char *const where[] = {mine, old};
    uint64_t deleted = 0;

    snprintf(mine, sizeof mine, "writer=%u", writer);
    snprintf(old, sizeof old, "batch.lt.%u", below);
    assert_ok(STEP(w->writers.store, "table", delete_where, where, 2, &deleted, &err));
}

static void write_table(world *w, unsigned writer)
{
    unsigned batch = w->batches[writer];

    append_batch(w, writer, batch);
    if (batch % BATCHES_KEPT == BATCHES_KEPT - 1)
        delete_batches(w, writer, batch);
}

static void write_file(world *w, unsigned writer, uint64_t *seed)
{
    unsigned number = test_random(seed) % CF_COUNT(w->files);
    char path[32];

    snprintf(path, sizeof path, "%u-%u", writer, number / REVISIONS);
    blobs_put(&w->writers, path, &w->files[number]);
    if (test_random(seed) % 3 == 0)
        blobs_unlink(&w->writers, path);
}

/* Each writer's batches are whole and in order, up to the last one acknowledged before the read. */
static void read_table(world *w, const blob_store *s)
{
    unsigned long next[TABLE_WRITERS] = {0}, acknowledged[TABLE_WRITERS];
    cf_snapshot *snapshot = NULL;
    cf_buf text = {0};

    for (unsigned i = 0; i < TABLE_WRITERS; i++)
        acknowledged[i] = w->batches[i];
    assert_ok(cf_snapshot_open(s->store, "table", 0, &snapshot, &err));
    assert_ok(blobs_text(snapshot, NULL, &text, &err));
    cf_snapshot_close(snapshot);
    cf_buf_byte(&text, 0);
    for (char *at = (char *)text.data; *at; at++) {
        unsigned long writer = strtoul(at, &at, 10), batch = strtoul(at, &at, 10);
        assert_true(writer < TABLE_WRITERS && (next[writer] == 0 || batch == next[writer]));
        next[writer] = batch + 1;
        for (unsigned row = 0; row < batch_rows(batch); row++)
            assert_true(
                (row == 0 || (strtoul(at, &at, 10) == writer && strtoul(at, &at, 10) == batch)) &&
                strtoul(at, &at, 10) == row);
    }
    for (unsigned i = 0; i < TABLE_WRITERS; i++)
        assert_true(next[i] >= acknowledged[i]);
    cf_buf_free(&text);
}

static int note_entry(void *entries, const char *name, const cf_entry *entry, cf_error *err)
{
    (void)name;
    return cf_check(err, cf_buf_add(entries, entry, sizeof *entry));
}

static void read_files(world *w)
{
    const cf_field *field = NULL;
    cf_snapshot *snapshot = NULL;
    cf_buf entries = {0};

    assert_ok(cf_snapshot_open(w->readers.store, BLOBS_DATASET, 0, &snapshot, &err));
    assert_ok(cf_snapshot_field(snapshot, BLOBS_COLUMN, &field, &err));
    assert_ok(cf_entry_list(snapshot, field->id, "", NULL, note_entry, &entries, &err));
    for (size_t i = 0; i < entries.len / sizeof(cf_entry); i++) {
        const cf_entry *entry = (const cf_entry *)entries.data + i;
        size_t number = entry->size % CF_COUNT(w->files);
        assert_int_equal(blobs_compare(&w->readers, entry->content, &w->files[number]), 0);
    }
    cf_snapshot_close(snapshot);
    cf_buf_free(&entries);
}

static void compact_both(world *w)
{
    cf_compaction done;

    cf_change table = cf_change_begin(w->upkeep.store, "table", CF_TXN_DURABLE);
    cf_change blobs = cf_change_begin(w->upkeep.store, BLOBS_DATASET, CF_TXN_DURABLE);

    assert_ok(cf_compact(&table, &done, &err));
    assert_ok(cf_compact(&blobs, &done, &err));
}

enum {
    FIRST_READER = TABLE_WRITERS + FILE_WRITERS,
    COMPACTOR = FIRST_READER + READERS,
    VERIFIER,
    ACTORS
};

static void *act(void *context)
{
    world *w = context;
    unsigned actor = w->next_actor++;

    for (uint64_t seed = actor; !w->stop;) {
        if (actor < TABLE_WRITERS)
            write_table(w, actor);
        else if (actor < FIRST_READER)
            write_file(w, actor, &seed);
        else if (actor == COMPACTOR)
            compact_both(w);
        else if (actor == VERIFIER)
            blobs_assert_sound(&w->upkeep);
        else if (actor % 2)
            read_table(w, &w->readers);
        else
            read_files(w);
        nanosleep(&(struct timespec){.tv_nsec = actor < FIRST_READER ? 1000000 : 20000000}, NULL);
    }
    return NULL;
}

static void make_files(world *w)
{
    for (size_t i = 0; i < CF_COUNT(w->files); i++) {
        size_t len = (size_t)20000 << (2 * (i / REVISIONS));
        w->files[i] = i % REVISIONS ? sample_edit(&w->files[i - 1], i, 5) : sample_noise(i, len);
        while (w->files[i].len % CF_COUNT(w->files) != i)
            cf_buf_byte(&w->files[i], 0);
    }
}

static unsigned descriptors(void)
{
    DIR *listing = opendir("/proc/self/fd");
    unsigned count = 0;

    while (readdir(listing))
        count++;
    closedir(listing);
    return count;
}

/* Runs all actors while this thread vacuums, and gives the memory in use once they have stopped. */
static size_t run_actors(world *w, unsigned seconds)
{
    time_t end = time(NULL) + seconds;
    pthread_t threads[ACTORS];
    uint64_t removed = 0;

    w->stop = false;
    w->next_actor = 0;
    for (unsigned i = 0; i < ACTORS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, act, w), 0);
    for (unsigned round = 0; round < UPKEEP_ROUNDS || removed < 50 || time(NULL) < end; round++)
        removed += blobs_vacuum(&w->upkeep, 1).versions;
    w->stop = true;
    for (unsigned i = 0; i < ACTORS; i++)
        pthread_join(threads[i], NULL);
    return mallinfo2().uordblks;
}

static void upkeep_disturbs_no_reader_or_writer(void **state)
{
    const char *soak = getenv("COLFS_SOAK_SECONDS");
    unsigned seconds = soak ? (unsigned)strtoul(soak, NULL, 10) : 0, before = descriptors();
    const char *path = cf_store_path(((blob_store *)*state)->store);
    world w = {blobs_open(path, CACHE_BYTES), blobs_open(path, CACHE_BYTES),
               blobs_open(path, CACHE_BYTES), .stop = false};

    make_files(&w);
    append_batch(&w, 0, 0);
    size_t settled = run_actors(&w, seconds / 10);
    assert_in_range(run_actors(&w, seconds - seconds / 10), 0, settled + GROWTH_MAX);
    cf_store_close(w.readers.store);
    cf_store_close(w.writers.store);
    cf_store_close(w.upkeep.store);
    blobs_reopen(*state);
    assert_int_equal(descriptors(), before);
    read_table(&w, *state);
    blobs_assert_sound(*state);
    for (size_t i = 0; i < CF_COUNT(w.files); i++)
        cf_buf_free(&w.files[i]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {BLOBS_TEST(upkeep_disturbs_no_reader_or_writer)};

    /* cmocka cannot jump out of another thread. */
    setenv("CMOCKA_TEST_ABORT", "1", 1);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
