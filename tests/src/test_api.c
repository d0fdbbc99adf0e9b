/* libcolfs as a C program sees it: lifetimes, options and streams that misbehave. */
#include <errno.h>
#include <ftw.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "colfs.h"
#include "tests/support/unit.h"

#define BATCH_ROWS 8192
#define BATCHES 100
#define ROWS (BATCH_ROWS * BATCHES)

typedef enum flaw { SOUND, FAILS, SHORT_COLUMN, NO_BUFFER, EXTRA_BUFFER, NULL_ROW } flaw;

/* A stream of two columns, `n` and `m`, that both count up. A flaw shows in its second batch. */
typedef struct source {
    int batches, given, out;
    flaw flaw;
    bool released;
    struct ArrowSchema fields[2], *field_list[2];
} source;

typedef struct source_batch {
    source *source;
    struct ArrowArray column, *columns[2];
    const void *buffers[3], *validity;
    int64_t values[BATCH_ROWS + 3];
} source_batch;

static char directory[] = P_tmpdir "/colfs-api-XXXXXX";
static char counted[128], written[128];

/* The allocation that finds this at 1 fails. */
static atomic_long countdown;

void *__real_malloc(size_t size);
void *__real_calloc(size_t count, size_t size);
void *__real_realloc(void *memory, size_t size);

void *__wrap_malloc(size_t size)
{
    return countdown-- == 1 ? NULL : __real_malloc(size);
}

void *__wrap_calloc(size_t count, size_t size)
{
    return countdown-- == 1 ? NULL : __real_calloc(count, size);
}

void *__wrap_realloc(void *memory, size_t size)
{
    return countdown-- == 1 ? NULL : __real_realloc(memory, size);
}

static void release_schema(struct ArrowSchema *schema)
{
    schema->release = NULL;
}

static int source_schema(struct ArrowArrayStream *stream, struct ArrowSchema *out)
{
    source *self = stream->private_data;

    for (int i = 0; i < 2; i++) {
        self->fields[i] =
            (struct ArrowSchema){.format = "l", .name = i ? "m" : "n", .release = release_schema};
        self->field_list[i] = &self->fields[i];
    }
    *out = (struct ArrowSchema){
        .format = "+s", .n_children = 2, .children = self->field_list, .release = release_schema};
    return 0;
}

static void release_batch(struct ArrowArray *array)
{
    source_batch *batch = array->private_data;

    batch->source->out--;
    free(batch);
    array->release = NULL;
}

/* The batch and its columns both have an offset, and the two add up. */
static int source_next(struct ArrowArrayStream *stream, struct ArrowArray *out)
{
    static const uint8_t no_rows[BATCH_ROWS / 8 + 1];
    source *self = stream->private_data;
    flaw flaw = self->given == 1 ? self->flaw : SOUND;

    out->release = NULL;
    if (flaw == FAILS || self->given == self->batches)
        return flaw == FAILS ? EPIPE : 0;
    source_batch *batch = __real_calloc(1, sizeof *batch);
    assert_non_null(batch);
    for (int i = 0; i < BATCH_ROWS; i++)
        batch->values[i + 3] = self->given * BATCH_ROWS + i;
    batch->source = self;
    batch->validity = flaw == NULL_ROW ? no_rows : NULL;
    batch->buffers[1] = flaw == NO_BUFFER ? NULL : batch->values;
    batch->columns[0] = batch->columns[1] = &batch->column;
    batch->column = (struct ArrowArray){.length = BATCH_ROWS + (flaw != SHORT_COLUMN),
                                        .null_count = -1,
                                        .offset = 2,
                                        .n_buffers = 2 + (flaw == EXTRA_BUFFER),
                                        .buffers = batch->buffers};
    *out = (struct ArrowArray){BATCH_ROWS,    -1,   1, 1, 2, &batch->validity, batch->columns, NULL,
                               release_batch, batch};
    self->given++;
    self->out++;
    return 0;
}

static const char *source_error(struct ArrowArrayStream *stream)
{
    (void)stream;
    return "the tap ran dry";
}

static void source_release(struct ArrowArrayStream *stream)
{
    ((source *)stream->private_data)->released = true;
    stream->release = NULL;
}

static struct ArrowArrayStream stream_of(source *self)
{
    return (struct ArrowArrayStream){source_schema, source_next, source_error, source_release,
                                     self};
}

static void assert_counts_from(const struct ArrowArray *column, int64_t first)
{
    const int64_t *values = column->buffers[1];
    int64_t wrong = 0;

    for (int64_t i = 0; i < column->length; i++)
        wrong += values[i] != first + i;
    assert_int_equal(wrong, 0);
}

static int64_t drain(struct ArrowArrayStream *stream, int64_t row)
{
    struct ArrowArray batch;

    for (;;) {
        assert_int_equal(stream->get_next(stream, &batch), 0);
        if (!batch.release)
            break;
        assert_counts_from(batch.children[0], row);
        row += batch.length;
        batch.release(&batch);
    }
    stream->release(stream);
    return row;
}

/* The dataset is closed at once, which its stream must survive. */
static struct ArrowArrayStream scan(const char *path)
{
    struct ArrowArrayStream stream;
    colfs_dataset *dataset;

    assert_int_equal(colfs_open(path, 0, &dataset, NULL), 0);
    assert_int_equal(colfs_scan(dataset, NULL, &stream, NULL), 0);
    colfs_close(dataset);
    return stream;
}

static void released_buffers_are_decoded_into_again(void **state)
{
    struct ArrowArrayStream stream = scan(counted);
    const void *seen[BATCHES];
    struct ArrowArray batch;
    size_t distinct = 0;

    (void)state;
    for (int i = 0; i < BATCHES; i++) {
        size_t at = 0;
        assert_int_equal(stream.get_next(&stream, &batch), 0);
        assert_counts_from(batch.children[1], i * BATCH_ROWS);
        seen[distinct] = batch.children[1]->buffers[1];
        while (seen[at] != seen[distinct])
            at++;
        distinct += at == distinct;
        batch.release(&batch);
    }
    assert_in_range(distinct, 1, BATCHES / 2);
    assert_int_equal(drain(&stream, ROWS), ROWS);
}

static void a_column_that_was_moved_out_outlives_everything(void **state)
{
    struct ArrowArrayStream stream = scan(counted);
    struct ArrowSchema schema;
    struct ArrowArray batch;

    (void)state;
    assert_int_equal(stream.get_schema(&stream, &schema), 0);
    assert_int_equal(stream.get_next(&stream, &batch), 0);
    struct ArrowSchema field = *schema.children[1];
    struct ArrowArray column = *batch.children[1];
    schema.children[1]->release = NULL;
    batch.children[1]->release = NULL;
    schema.release(&schema);
    batch.release(&batch);
    assert_int_equal(drain(&stream, BATCH_ROWS), ROWS);

    assert_string_equal(field.name, "m");
    assert_counts_from(&column, 0);
    field.release(&field);
    column.release(&column);
}

static void *release_elsewhere(void *array)
{
    ((struct ArrowArray *)array)->release(array);
    return NULL;
}

static void any_thread_may_release_a_batch(void **state)
{
    struct ArrowArrayStream stream = scan(counted);
    struct ArrowArray batches[BATCHES / 2];
    pthread_t threads[BATCHES / 2];

    (void)state;
    for (int i = 0; i < BATCHES / 2; i++) {
        assert_int_equal(stream.get_next(&stream, &batches[i]), 0);
        assert_counts_from(batches[i].children[0], i * BATCH_ROWS);
        assert_int_equal(pthread_create(&threads[i], NULL, release_elsewhere, &batches[i]), 0);
    }
    stream.release(&stream);
    for (int i = 0; i < BATCHES / 2; i++)
        assert_int_equal(pthread_join(threads[i], NULL), 0);
}

static void options_of_the_first_release_still_work(void **state)
{
    const char *where = "n.lt.5";
    colfs_read_options options;
    colfs_dataset *dataset;
    uint64_t rows;

    (void)state;
    memset(&options, 0xff, sizeof options);
    memset(&options, 0, offsetof(colfs_read_options, views));
    options.size = 5 * sizeof(void *) + 2 * sizeof(uint32_t);
    options.where = &where;
    options.where_count = 1;
    assert_int_equal(colfs_open(counted, 1, &dataset, NULL), 0);
    assert_int_equal(colfs_count(dataset, &options, &rows, NULL), 0);
    assert_int_equal(rows, 5);
    colfs_close(dataset);

    colfs_write_options write;
    memset(&write, 0xff, sizeof write);
    write.size = 3 * sizeof(void *) + 2 * sizeof(uint32_t);
    write.mode = write.flags = 0;
    assert_int_equal(colfs_tag(counted, &write, "first", "1", NULL), 0);
}

static void options_of_a_later_release_work_while_they_ask_for_nothing_new(void **state)
{
    struct {
        colfs_read_options known;
        uint64_t later;
    } options = {COLFS_READ_OPTIONS_INIT, 0};
    const char *where = "n.lt.5";
    colfs_dataset *dataset;
    uint64_t rows;

    (void)state;
    assert_int_equal(colfs_open(counted, 1, &dataset, NULL), 0);
    options.known = (colfs_read_options){sizeof options, .where = &where, .where_count = 1};
    assert_int_equal(colfs_count(dataset, &options.known, &rows, NULL), 0);
    assert_int_equal(rows, 5);
    options.later = 1;
    assert_int_equal(colfs_count(dataset, &options.known, &rows, NULL), ENOTSUP);
    options.known.size = 0;
    assert_int_equal(colfs_count(dataset, &options.known, &rows, NULL), EINVAL);
    options.known = (colfs_read_options){sizeof options.known, .flags = 2};
    assert_int_equal(colfs_count(dataset, &options.known, &rows, NULL), ENOTSUP);
    colfs_close(dataset);
}

static void take_gives_batches_of_the_size_asked_for(void **state)
{
    colfs_read_options options = COLFS_READ_OPTIONS_INIT;
    const uint64_t rows[] = {ROWS - 2, ROWS - 1, 7, ROWS};
    struct ArrowArrayStream stream;
    struct ArrowArray batch;
    colfs_dataset *dataset;

    (void)state;
    options.batch_rows = 2;
    assert_int_equal(colfs_open(counted, 0, &dataset, NULL), 0);
    assert_int_equal(colfs_take(dataset, &options, rows, 4, &stream, NULL), ERANGE);
    assert_null(stream.release);
    assert_int_equal(colfs_take(dataset, &options, rows, 3, &stream, NULL), 0);
    colfs_close(dataset);
    assert_int_equal(stream.get_next(&stream, &batch), 0);
    assert_int_equal(batch.length, 2);
    assert_counts_from(batch.children[0], ROWS - 2);
    batch.release(&batch);
    assert_int_equal(drain(&stream, 7), 8);
}

static void a_flawed_stream_is_refused_and_released(void **state)
{
    static const char *const causes[] = {[FAILS] = "the tap ran dry",
                                         [SHORT_COLUMN] = "shorter than its record batch",
                                         [NO_BUFFER] = "a buffer is too short",
                                         [EXTRA_BUFFER] = "the buffers of its type",
                                         [NULL_ROW] = "a whole row is null"};
    colfs_dataset *dataset;
    colfs_error error;

    (void)state;
    for (flaw flaw = FAILS; flaw <= NULL_ROW; flaw++) {
        source rows = {.batches = 3, .flaw = flaw};
        struct ArrowArrayStream stream = stream_of(&rows);
        assert_int_equal(colfs_write(written, NULL, &stream, &error),
                         flaw == FAILS ? EPIPE : EINVAL);
        assert_non_null(strstr(error.message, causes[flaw]));
        assert_true(rows.released && rows.out == 0);
        assert_int_equal(colfs_open(written, 0, &dataset, NULL), ENOENT);
        assert_null(dataset);
    }
}

static void splits_are_copied_through_staged_parts(void **state)
{
    colfs_bytes *splits, *owned[BATCHES], parts[BATCHES];
    struct ArrowArrayStream stream;
    colfs_dataset *dataset;
    size_t count;
    char *target;

    (void)state;
    assert_int_equal(colfs_open(counted, 0, &dataset, NULL), 0);
    assert_int_equal(colfs_split(dataset, NULL, ROWS / 4, &splits, &count, NULL), 0);
    assert_int_equal(count, 4);
    assert_int_equal(colfs_prepare(written, &target, NULL), 0);
    for (size_t i = 0; i < count; i++) {
        assert_int_equal(colfs_scan_split(colfs_path(dataset), NULL, &splits[i], &stream, NULL), 0);
        assert_int_equal(colfs_stage(target, NULL, &stream, &owned[i], NULL), 0);
        parts[i] = *owned[i];
    }
    assert_int_equal(colfs_commit(target, NULL, parts, count, NULL), 0);
    assert_int_equal(colfs_discard(target, parts, count, NULL), 0);
    stream = scan(target);
    assert_int_equal(drain(&stream, 0), ROWS);

    for (size_t i = 0; i < count; i++)
        colfs_free(owned[i]);
    colfs_free(splits);
    colfs_free(target);
    colfs_close(dataset);
}

/* Appends the first ten rows of `counted` to another dataset: by take, or by a split. */
static int copy_ten_rows(const char *path, bool distributed, colfs_error *error)
{
    static const uint64_t rows[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9};
    const char *where = "n.lt.10";
    colfs_read_options read = {sizeof read, .where = &where, .where_count = 1};
    colfs_write_options write = {sizeof write, .mode = COLFS_APPEND};
    colfs_bytes *splits = NULL, *part = NULL;
    struct ArrowArrayStream stream;
    colfs_dataset *dataset;
    size_t count;
    int rc = colfs_open(counted, 0, &dataset, error);

    if (rc == 0 && !distributed && (rc = colfs_take(dataset, NULL, rows, 10, &stream, error)) == 0)
        rc = colfs_write(path, &write, &stream, error);
    if (rc == 0 && distributed && !(rc = colfs_split(dataset, &read, 0, &splits, &count, error)) &&
        !(rc = colfs_scan_split(counted, NULL, splits, &stream, error)) &&
        !(rc = colfs_stage(path, NULL, &stream, &part, error)))
        rc = colfs_commit(path, &write, part, 1, error);
    colfs_free(part);
    colfs_free(splits);
    colfs_close(dataset);
    return rc;
}

static uint64_t count_rows(const char *path)
{
    colfs_dataset *dataset;
    uint64_t rows;

    assert_int_equal(colfs_open(path, 0, &dataset, NULL), 0);
    assert_int_equal(colfs_count(dataset, NULL, &rows, NULL), 0);
    colfs_close(dataset);
    return rows;
}

typedef struct attempt {
    const char *path;
    bool distributed;
    long nth, left; /* the allocation that fails, and what remained of the countdown */
    int rc, again;
    colfs_error error;
} attempt;

/* A thread makes its buffers on first use and keeps them, so each attempt has a new thread, which
 * goes on to use what a failure left of them. */
static void *run_attempt(void *context)
{
    attempt *self = context;

    countdown = self->nth;
    self->rc = copy_ten_rows(self->path, self->distributed, &self->error);
    self->left = atomic_exchange(&countdown, 0);
    self->again = copy_ten_rows(self->path, self->distributed, NULL);
    return NULL;
}

static void a_failed_allocation_is_reported_and_changes_nothing(void **state)
{
    char path[sizeof counted];
    uint64_t rows = 10;
    pthread_t thread;

    (void)state;
    snprintf(path, sizeof path, "%s/store/swept", directory);
    assert_int_equal(copy_ten_rows(path, false, NULL), 0);
    for (int distributed = 0; distributed < 2; distributed++)
        for (attempt at = {path, distributed, .nth = 1}; at.left <= 0; at.nth++) {
            assert_int_equal(pthread_create(&thread, NULL, run_attempt, &at), 0);
            assert_int_equal(pthread_join(thread, NULL), 0);
            if (at.rc && (at.left > 0 || at.rc != ENOMEM || !strstr(at.error.message, "memory")))
                fail_msg("allocation %ld: %s", at.nth, at.error.message);
            assert_int_equal(at.again, 0);
            rows += at.rc == 0 ? 20 : 10;
            assert_int_equal(count_rows(path), rows);
        }
}

static int write_counted(void **state)
{
    source rows = {.batches = BATCHES};
    struct ArrowArrayStream stream = stream_of(&rows);

    (void)state;
    if (!mkdtemp(directory))
        return -1;
    snprintf(counted, sizeof counted, "%s/store/counted", directory);
    snprintf(written, sizeof written, "%s/store/written", directory);
    return colfs_write(counted, NULL, &stream, NULL);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

static int remove_store(void **state)
{
    (void)state;
    return nftw(directory, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(released_buffers_are_decoded_into_again),
        cmocka_unit_test(a_column_that_was_moved_out_outlives_everything),
        cmocka_unit_test(any_thread_may_release_a_batch),
        cmocka_unit_test(options_of_the_first_release_still_work),
        cmocka_unit_test(options_of_a_later_release_work_while_they_ask_for_nothing_new),
        cmocka_unit_test(take_gives_batches_of_the_size_asked_for),
        cmocka_unit_test(a_flawed_stream_is_refused_and_released),
        cmocka_unit_test(splits_are_copied_through_staged_parts),
        cmocka_unit_test(a_failed_allocation_is_reported_and_changes_nothing),
    };

    return cmocka_run_group_tests(tests, write_counted, remove_store);
}
