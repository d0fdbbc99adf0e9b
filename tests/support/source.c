#include "tests/support/source.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "codec/core/simd.h"
#include "codec/text/parse.h"
#include "codec/text/text.h"
#include "src/base/io.h"

static void require(bool condition, const char *what)
{
    if (!condition) {
        fprintf(stderr, "%s\n", what);
        abort();
    }
}

static void add_rows(const cf_schema *schema, const cf_batch *batch, test_outcome *out)
{
    require(batch->rows > 0 && batch->count == schema->count, "a batch is empty or too narrow");
    for (size_t i = 0; i < batch->count; i++)
        require(cf_type_equal(batch->columns[i].type, schema->fields[i].type) &&
                    batch->columns[i].count == batch->rows,
                "a vector disagrees with its schema or its batch");
    for (uint32_t row = 0; row < batch->rows; row++) {
        for (size_t i = 0; i < batch->count; i++) {
            cf_text_run run = {row, 1, CF_AS_COLUMN, i + 1 < batch->count ? '|' : '\n', NULL};
            cf_text_format(&batch->columns[i], &run, &out->rows);
        }
    }
    out->count += batch->rows;
}

static void drain(cf_reader *reader, test_outcome *out)
{
    char type[CF_TYPE_NAME_MAX];
    cf_batch batch = {0};

    while (out->rc >= 0 && (out->rc = reader->next(reader, &batch, &out->err)) > 0) {
        if (out->rc == CF_READ_BATCH) {
            add_rows(reader->schema, &batch, out);
        } else {
            out->restarts++;
            out->count = out->rows.len = 0;
        }
    }
    for (size_t i = 0; out->rc == 0 && i < reader->schema->count; i++) {
        const cf_field *field = &reader->schema->fields[i];
        bool untyped = cf_type_is_valueless(field->type);
        cf_buf_printf(&out->names, "%s%s", i ? " " : "", field->name);
        cf_buf_printf(&out->types, "%s%s", i ? " " : "",
                      untyped ? "untyped" : cf_type_name(field->type, type));
    }
    cf_buf *texts[] = {&out->names, &out->types, &out->rows, &out->report};
    for (size_t i = 0; i < CF_COUNT(texts); i++)
        cf_buf_printf(texts[i], "%s", "");
    cf_batch_free(&batch);
    cf_reader_close(reader);
}

static cf_spool *spool_of(const void *bytes, size_t len, int *directory)
{
    cf_spool *spool;

    *directory = open(P_tmpdir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    require(cf_spool_new(*directory, &spool, NULL) == 0 &&
                cf_spool_write(spool, 0, bytes, len, NULL) == 0,
            "cannot spool the input");
    cf_spool_finish(spool);
    return spool;
}

void test_source_table(const void *bytes, size_t len, cf_source_options options, test_outcome *out)
{
    cf_spool *spool = spool_of(bytes, len, &options.directory);
    cf_reader *reader;

    test_outcome_free(out);
    out->rc = cf_source_open(spool, &options, &out->report, &reader, &out->err);
    drain(reader, out);
    cf_spool_free(spool);
    cf_io_close(options.directory);
}

void test_source_column(const void *bytes, size_t len, const cf_field *existing, unsigned flags,
                        test_outcome *out)
{
    int directory;
    cf_spool *spool = spool_of(bytes, len, &directory);
    cf_reader *reader;

    test_outcome_free(out);
    out->rc = cf_source_column(spool, existing, flags, &out->report, &reader, &out->err);
    drain(reader, out);
    cf_spool_free(spool);
    cf_io_close(directory);
}

static bool same(const cf_buf *a, const cf_buf *b)
{
    return a->len == b->len && memcmp(a->data, b->data, a->len) == 0;
}

bool test_outcome_equal(const test_outcome *a, const test_outcome *b)
{
    if (a->rc < 0)
        return a->rc == b->rc && strcmp(a->err.message, b->err.message) == 0;
    return b->rc == 0 && same(&a->names, &b->names) && same(&a->types, &b->types) &&
           same(&a->rows, &b->rows);
}

void test_outcome_free(test_outcome *outcome)
{
    cf_buf_free(&outcome->names);
    cf_buf_free(&outcome->types);
    cf_buf_free(&outcome->rows);
    cf_buf_free(&outcome->report);
    *outcome = (test_outcome){0};
}

void test_source_fuzz(const uint8_t *bytes, size_t len, cf_source_options options)
{
    test_outcome best = {0}, portable = {0};
    cf_simd level = cf_simd_level();

    test_source_table(bytes, len, options, &best);
    cf_simd_use(CF_SIMD_PORTABLE);
    test_source_table(bytes, len, options, &portable);
    cf_simd_use(level);
    require(test_outcome_equal(&best, &portable), "the kernels disagree");
    require(best.restarts <= 1, "the rows started again twice");
    require(best.rc == 0 || (best.rc == -EINVAL && best.err.message[0]), best.err.message);
    require(cf_utf8_prefix(best.rows.data, best.rows.len) == best.rows.len, "a value is not UTF-8");
    test_outcome_free(&best);
    test_outcome_free(&portable);
}
