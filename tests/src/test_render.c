/* Rendered files: every way of reading one gives the bytes that streaming it does. */
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "src/base/io.h"
#include "src/render/form.h"
#include "tests/support/table.h"
#include "tests/support/typed.h"

#define READERS 4

/* Its first column is the bool `c0`. */
static void write_table(cf_store *store, size_t columns, uint32_t rows, uint64_t fragment_rows)
{
    cf_schema schema = {0};
    cf_batch batch = {0};
    uint64_t seed = rows;

    for (size_t i = 0; i < columns; i++) {
        cf_field field = {.type =
                              test_type(test_type_names[(test_type_count - i) % test_type_count])};
        snprintf(field.name, sizeof field.name, "c%zu", i);
        assert_int_equal(cf_schema_add(&schema, &field), 0);
    }
    assert_int_equal(cf_batch_reset(&batch, &schema), 0);
    for (size_t i = 0; i < columns; i++)
        test_typed_values(schema.fields[i].type, rows, 9, &seed, &batch.columns[i]);
    batch.rows = rows;
    test_table_write(store, "t", CF_WRITE_REPLACE, &schema, &batch, fragment_rows);
    cf_batch_free(&batch);
    cf_schema_free(&schema);
}

static cf_view *open_view(cf_store *store, const char *where)
{
    cf_view_spec spec = {.where = &where, .where_count = where != NULL};
    cf_view *view = NULL;

    assert_ok(cf_view_open(store, "t", 0, &spec, &view, &err));
    return view;
}

static cf_buf streamed(cf_view *view, cf_source_format output)
{
    int fd = memfd_create("streamed", MFD_CLOEXEC);
    cf_buf bytes = {0};

    assert_ok(cf_render_stream(view, &(cf_stream_options){output, UINT64_MAX, false}, fd, &err));
    size_t len = (size_t)lseek(fd, 0, SEEK_END);
    assert_int_equal(cf_buf_reserve(&bytes, len), 0);
    assert_int_equal(cf_io_read_at(fd, 0, bytes.data, len, &bytes.len), 0);
    cf_io_close(fd);
    return bytes;
}

typedef struct reader {
    pthread_t thread;
    cf_render *render;
    const cf_buf *expected;
    uint64_t seed;
    bool lends, jumps, wrong;
} reader;

static void collect(void *context, const struct iovec *parts, int count)
{
    for (int i = 0; i < count; i++)
        cf_buf_add(context, parts[i].iov_base, parts[i].iov_len);
}

static void *read_and_compare(void *context)
{
    reader *self = context;
    size_t size = self->expected->len, offset = 0;
    cf_buf got = {0};

    for (int round = 0; !self->wrong && (self->jumps ? round < 12 : offset < size); round++) {
        size_t len = 1 + test_random(&self->seed) % (1U << (round * 5 % 19));
        offset = self->jumps ? test_random(&self->seed) % (size + 1) : offset;
        cf_buf_clear(&got);
        int rc = cf_buf_reserve(&got, len);
        if (rc == 0)
            rc = self->lends ? cf_render_lend(self->render, offset, len, collect, &got, NULL)
                             : cf_render_read(self->render, offset, got.data, len, &got.len, NULL);
        self->wrong = rc < 0 || got.len != CF_MIN(len, size - offset) ||
                      memcmp(got.data, self->expected->data + offset, got.len) != 0;
        offset += got.len;
    }
    cf_buf_free(&got);
    return NULL;
}

/* Parquet is streamed compressed, so its file is compared with one read of the whole. */
static cf_buf read_at_once(cf_view *view, cf_source_format output)
{
    cf_render *render = NULL;
    cf_buf whole = {0};

    assert_ok(cf_render_open(view, NULL, output, &render, &err));
    size_t size = cf_render_size(render);
    assert_int_equal(cf_buf_reserve(&whole, size), 0);
    assert_ok(cf_render_read(render, 0, whole.data, size, &whole.len, &err));
    cf_render_close(render);
    return whole;
}

static void assert_readers_agree(cf_view *view, cf_source_format output)
{
    cf_buf expected = (output == CF_SOURCE_PARQUET ? read_at_once : streamed)(view, output);
    reader readers[READERS];
    cf_render *render = NULL;

    assert_ok(cf_render_open(view, NULL, output, &render, &err));
    assert_int_equal(cf_render_size(render), expected.len);
    for (unsigned i = 0; i < READERS; i++) {
        readers[i] = (reader){
            .render = render, .expected = &expected, .seed = i, .lends = i & 1, .jumps = i & 2};
        assert_int_equal(pthread_create(&readers[i].thread, NULL, read_and_compare, &readers[i]),
                         0);
    }
    for (unsigned i = 0; i < READERS; i++)
        assert_int_equal(pthread_join(readers[i].thread, NULL), 0);
    for (unsigned i = 0; i < READERS; i++)
        assert_false(readers[i].wrong);
    cf_render_close(render);
    cf_buf_free(&expected);
}

/* The samples' extremes in seconds, and dates in milliseconds, lie too far for Parquet. */
static cf_view *columns_for(cf_view *view, cf_source_format output)
{
    const cf_schema *all = cf_view_schema(view);
    cf_schema kept = {0};
    cf_view *out = NULL;

    for (const cf_field *field = all->fields; field < all->fields + all->count; field++) {
        cf_type type = field->type;
        bool stamp = type.kind == CF_TIMESTAMP || type.kind == CF_TIMESTAMPTZ;
        if (output != CF_SOURCE_PARQUET || (type.scale ? type.kind != CF_DATE : !stamp))
            assert_int_equal(cf_schema_add(&kept, field), 0);
    }
    assert_ok(cf_view_project(view, kept.fields, kept.count, &out, &err));
    cf_schema_free(&kept);
    return out;
}

static void assert_all_files_agree(cf_store *store)
{
    static const char *const filters[] = {NULL, "c0=true", "c0.gt.true"};

    for (size_t i = 0; i < CF_COUNT(filters); i++) {
        cf_view *view = open_view(store, filters[i]);
        for (const cf_format *format = NULL; (format = cf_format_next(format));) {
            cf_view *columns = columns_for(view, format->id);
            if (format->writable)
                assert_readers_agree(columns, format->id);
            cf_view_close(columns);
        }
        cf_view_close(view);
    }
}

static void concurrent_readers_of_every_type_get_the_streamed_bytes(void **state)
{
    write_table(*state, test_type_count, 3000, 40);
    assert_all_files_agree(*state);
}

static void reads_cross_full_blocks_and_fragments(void **state)
{
    write_table(*state, 2, 12 * CF_PAGE_ROWS + 1, 5 * CF_PAGE_ROWS + 3);
    assert_all_files_agree(*state);
}

static void one_read_may_span_hundreds_of_fragments(void **state)
{
    write_table(*state, 1, 900, 3);
    assert_all_files_agree(*state);
}

static void a_length_that_disagrees_with_the_stored_one_is_an_io_error(void **state)
{
    cf_portion portion = {.rows = UINT32_MAX};
    cf_cursor *cursor = NULL;
    cf_error failure = {0};
    cf_slice slice = {0};
    cf_form form = {0};
    cf_buf text = {0};

    write_table(*state, 2, 100, 0);
    cf_view *view = open_view(*state, NULL);
    assert_ok(
        cf_form_open(&form, view, "c1", &(cf_stream_options){.output = CF_SOURCE_TEXT}, &err));
    assert_ok(cf_cursor_open(form.view, 0, 0, &cursor, &err));
    assert_int_equal(cf_cursor_next(cursor, &slice, NULL), 1);
    slice.pages[0].text.as[CF_AS_COLUMN]++;
    assert_int_equal(cf_form_write(&form, &slice, &portion, &text, &failure), -EIO);
    assert_non_null(strstr(failure.message, "t: column c1, fragment 0"));
    cf_buf_free(&text);
    cf_slice_free(&slice);
    cf_cursor_close(cursor);
    cf_form_close(&form);
    cf_view_close(view);
}

static void failures_say_what_went_wrong(void **state)
{
    cf_stream_options options = {.limit = UINT64_MAX};
    cf_render *render = NULL;
    cf_error failure = {0};

    write_table(*state, 2, 4 * CF_PAGE_ROWS, 0);
    cf_view *view = open_view(*state, NULL);
    assert_int_equal(cf_render_open(view, "nope", CF_SOURCE_TEXT, &render, &failure), -ENOENT);
    assert_null(render);
    assert_non_null(strstr(failure.message, "nope"));
    assert_int_equal(cf_render_stream(view, &options, -1, &failure), -EBADF);
    assert_non_null(strstr(failure.message, "cannot write"));
    cf_view_close(view);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        STORE_TEST(concurrent_readers_of_every_type_get_the_streamed_bytes),
        STORE_TEST(reads_cross_full_blocks_and_fragments),
        STORE_TEST(one_read_may_span_hundreds_of_fragments),
        STORE_TEST(a_length_that_disagrees_with_the_stored_one_is_an_io_error),
        STORE_TEST(failures_say_what_went_wrong),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
