/* The file is FEA1, the columns, a FlatBuffers table, its length, and FEA1 again. A column is a
 * bitmap if it has nulls, offsets if it has strings, and its values, each padded to 8 bytes. */
#include "src/format/feather/feather.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "codec/text/digits.h"
#include "src/format/arrow/flatbuf.h"
#include "src/format/names.h"

#define MAGIC "FEA1"
#define TRAILER_BYTES 8
#define PADDED_VERSION 2

enum { TABLE_ROWS = 1, TABLE_COLUMNS, TABLE_VERSION };
enum { COLUMN_NAME, COLUMN_VALUES, COLUMN_EXTRA_KIND, COLUMN_EXTRA };
enum { ARRAY_TYPE, ARRAY_ENCODING, ARRAY_OFFSET, ARRAY_LENGTH, ARRAY_NULLS };
enum { EXTRA_CATEGORY = 1, EXTRA_TIMESTAMP, EXTRA_DATE, EXTRA_TIME };
enum { TYPE_LARGE_STRING = 17 };

typedef struct array {
    cf_type type;
    uint64_t length;
    uint64_t bitmap, offsets, values; /* places in the file; the first two may be 0 */
    size_t offset_width;
} array;

typedef struct column {
    array data;
    bool categorical; /* `data` holds places in `levels` */
    cf_vector levels;
    size_t longest; /* of the levels, in bytes */
} column;

typedef struct feather {
    cf_reader reader;
    cf_spool *input;
    cf_schema schema;
    column *columns;
    uint64_t size, rows, done;
    cf_buf bitmap, offsets, values;
    cf_vector codes;
} feather;

bool cf_feather_sniff(const uint8_t *head, size_t len)
{
    /* Zeros pad the magic, so that it is no header's first name. */
    return len > 4 && memcmp(head, MAGIC, 4) == 0 && head[4] == 0;
}

static int damaged(cf_error *err)
{
    return cf_fail(err, -EINVAL,
                   "the Feather file is truncated or damaged; fetch or write it again");
}

static int fetch(feather *f, uint64_t offset, uint64_t len, cf_buf *out, cf_error *err)
{
    if (offset > f->size || len > f->size - offset)
        return damaged(err);
    if (len > INT32_MAX)
        return cf_fail(err, -EINVAL, "a few of its values take more than 2 GiB together");
    out->len = 0;
    int rc = cf_check(err, cf_buf_reserve(out, len + 1));
    if (rc == 0)
        rc = cf_spool_read(f->input, offset, out->data, len, &out->len, err);
    return rc == 0 && out->len < len ? damaged(err) : rc;
}

static int64_t offset_at(const feather *f, const array *from, size_t row)
{
    return cf_flat_load(f->offsets.data + row * from->offset_width, from->offset_width);
}

static int fetch_offsets(feather *f, const array *from, uint64_t first, uint64_t count,
                         cf_error *err)
{
    return fetch(f, from->offsets + first * from->offset_width, (count + 1) * from->offset_width,
                 &f->offsets, err);
}

/* Fetches the parts of rows that start at a multiple of 8. */
static int fetch_rows(feather *f, const array *from, uint64_t first, uint64_t count, cf_error *err)
{
    size_t width = cf_type_width(from->type);
    int rc =
        from->bitmap ? fetch(f, from->bitmap + first / 8, (count + 7) / 8, &f->bitmap, err) : 0;

    if (rc < 0)
        return rc;
    if (from->type.kind == CF_BOOL)
        return fetch(f, from->values + first / 8, (count + 7) / 8, &f->values, err);
    if (width)
        return fetch(f, from->values + first * width, count * width, &f->values, err);
    if ((rc = fetch_offsets(f, from, first, count, err)) < 0)
        return rc;
    for (size_t row = 0; row < count; row++)
        if (offset_at(f, from, row) < 0 || offset_at(f, from, row) > offset_at(f, from, row + 1))
            return damaged(err);
    uint64_t start = (uint64_t)offset_at(f, from, 0);
    return fetch(f, from->values + start, (uint64_t)offset_at(f, from, count) - start, &f->values,
                 err);
}

static bool is_sound(cf_type type, const uint8_t *value, size_t len)
{
    if (type.kind == CF_TIME)
        return cf_flat_load(value, len) >= 0 && cf_flat_load(value, len) < cf_day_ticks(type);
    return type.kind != CF_STRING || cf_utf8_prefix(value, len) == len;
}

static int read_array(feather *f, const array *from, uint64_t first, uint64_t count, cf_vector *out,
                      cf_error *err)
{
    size_t width = cf_type_width(from->type);
    int rc = count ? fetch_rows(f, from, first, count, err) : 0;

    cf_vector_reset(out, from->type);
    for (size_t row = 0; rc == 0 && row < count; row++) {
        uint8_t truth = from->type.kind == CF_BOOL && cf_bit_get(f->values.data, row);
        size_t start =
            width ? row * width : (size_t)(offset_at(f, from, row) - offset_at(f, from, 0));
        size_t len =
            width ? width : (size_t)(offset_at(f, from, row + 1) - offset_at(f, from, row));
        const uint8_t *value = from->type.kind == CF_BOOL ? &truth : f->values.data + start;
        if (from->bitmap && !cf_bit_get(f->bitmap.data, row))
            rc = cf_check(err, cf_vector_push_nulls(out, 1));
        else
            rc = is_sound(from->type, value, len) ? cf_check(err, cf_vector_push(out, value, len))
                                                  : damaged(err);
    }
    return rc;
}

static int look_up(const cf_vector *levels, const cf_vector *codes, cf_vector *out, cf_error *err)
{
    size_t width;
    int rc = 0;

    for (uint32_t row = 0; rc == 0 && row < codes->count; row++) {
        const uint8_t *value = cf_vector_at(codes, row, &width);
        int64_t code = cf_flat_load(value, width);
        if (cf_vector_is_null(codes, row))
            rc = cf_check(err, cf_vector_push_nulls(out, 1));
        else if (code < 0 || code >= levels->count)
            rc = damaged(err);
        else
            rc = cf_check(err, cf_vector_append(out, levels, (uint32_t)code, 1));
    }
    return rc;
}

/* The most that a column's next rows take, once any offsets of theirs are fetched. */
static uint64_t bytes_of(const feather *f, const column *each, uint32_t rows)
{
    if (cf_type_width(each->data.type))
        return (uint64_t)rows * each->longest;
    return (uint64_t)offset_at(f, &each->data, rows) - (uint64_t)offset_at(f, &each->data, 0);
}

/* Lessens `rows`, to a multiple of 8, until the column's next strings make a usual batch. */
static int fit_rows(feather *f, const column *each, uint32_t *rows, cf_error *err)
{
    int rc =
        cf_type_width(each->data.type) ? 0 : fetch_offsets(f, &each->data, f->done, *rows, err);

    while (rc == 0 && *rows > 8 && bytes_of(f, each, *rows) > CF_BATCH_BYTES)
        *rows = (*rows / 2 + 7) / 8 * 8;
    return rc;
}

static int feather_next(cf_reader *reader, cf_batch *batch, cf_error *err)
{
    feather *f = (feather *)reader;
    uint32_t rows = (uint32_t)CF_MIN(f->rows - f->done, CF_PAGE_ROWS);

    if (rows == 0)
        return CF_READ_END;
    if (cf_batch_reset(batch, &f->schema) < 0)
        return cf_check(err, -ENOMEM);
    for (size_t i = 0; i < f->schema.count; i++) {
        int rc = fit_rows(f, &f->columns[i], &rows, err);
        if (rc < 0)
            return cf_fail_in(err, rc, "column %s", f->schema.fields[i].name);
    }
    for (size_t i = 0; i < f->schema.count; i++) {
        const column *each = &f->columns[i];
        int rc = read_array(f, &each->data, f->done, rows,
                            each->categorical ? &f->codes : &batch->columns[i], err);
        if (rc == 0 && each->categorical)
            rc = look_up(&each->levels, &f->codes, &batch->columns[i], err);
        if (rc < 0)
            return cf_fail_in(err, rc, "column %s", f->schema.fields[i].name);
    }
    batch->rows = rows;
    f->done += rows;
    return CF_READ_BATCH;
}

static uint64_t padded(uint64_t bytes)
{
    return (bytes + 7) / 8 * 8;
}

static bool describe_array(const feather *f, cf_flat *flat, size_t table, array *out)
{
    static const uint8_t kinds[] = {CF_BOOL,    CF_INT8,
                                    CF_INT16,   CF_INT32,
                                    CF_INT64,   CF_UINT8,
                                    CF_UINT16,  CF_UINT32,
                                    CF_UINT64,  CF_FLOAT32,
                                    CF_FLOAT64, CF_STRING,
                                    CF_BINARY,  [TYPE_LARGE_STRING] = CF_STRING,
                                    CF_BINARY};
    uint64_t type = (uint64_t)cf_flat_int(flat, table, ARRAY_TYPE, 1, 0);
    uint64_t at = (uint64_t)cf_flat_int(flat, table, ARRAY_OFFSET, 8, 0);

    out->length = (uint64_t)cf_flat_int(flat, table, ARRAY_LENGTH, 8, 0);
    if (type >= CF_COUNT(kinds) || !kinds[type] || !at || at > f->size ||
        out->length / 8 > f->size || cf_flat_int(flat, table, ARRAY_ENCODING, 1, 0))
        return false;
    out->type = (cf_type){.kind = kinds[type]};
    if (cf_flat_int(flat, table, ARRAY_NULLS, 8, 0) > 0) {
        out->bitmap = at;
        at += padded((out->length + 7) / 8);
    }
    if (!cf_type_width(out->type)) {
        out->offsets = at;
        out->offset_width = type >= TYPE_LARGE_STRING ? 8 : 4;
        at += padded((out->length + 1) * out->offset_width);
    }
    out->values = at;
    return true;
}

/* Gives integers the type of date or time that they stand for. */
static bool describe_moment(cf_flat *flat, int64_t kind, size_t extra, array *data, cf_field *field)
{
    uint64_t unit = kind == EXTRA_DATE ? 0 : (uint64_t)cf_flat_int(flat, extra, 0, 1, 0);
    cf_flat_vector zone =
        kind == EXTRA_TIMESTAMP ? cf_flat_list(flat, extra, 1, 1) : (cf_flat_vector){0};
    cf_kind moment = kind == EXTRA_DATE   ? CF_DATE
                     : kind == EXTRA_TIME ? CF_TIME
                     : zone.count         ? CF_TIMESTAMPTZ
                                          : CF_TIMESTAMP;
    cf_type type = {.kind = (uint8_t)moment, .scale = (uint8_t)(3 * unit)};

    if (kind > EXTRA_TIME || unit > 3 || zone.count > CF_ZONE_NAME_MAX ||
        !cf_type_is_integer(data->type) || cf_type_width(type) != cf_type_width(data->type) ||
        cf_utf8_prefix(zone.at, zone.count) < zone.count)
        return false;
    if (zone.count && (zone.count != 3 || memcmp(zone.at, "UTC", 3) != 0))
        memcpy(field->zone, zone.at, zone.count);
    data->type = type;
    return true;
}

static int describe_column(feather *f, cf_flat *flat, size_t table, size_t at, cf_error *err)
{
    int64_t kind = cf_flat_int(flat, table, COLUMN_EXTRA_KIND, 1, 0);
    size_t extra = cf_flat_table(flat, table, COLUMN_EXTRA);
    cf_field *field = &f->schema.fields[at];
    column *out = &f->columns[at];
    array levels = {0};

    out->categorical = kind == EXTRA_CATEGORY;
    if (!describe_array(f, flat, cf_flat_table(flat, table, COLUMN_VALUES), &out->data) ||
        out->data.length != f->rows ||
        (kind > EXTRA_CATEGORY && !describe_moment(flat, kind, extra, &out->data, field)))
        return damaged(err);
    field->type = out->data.type;
    if (!out->categorical)
        return 0;
    if (!cf_type_is_integer(out->data.type) ||
        !describe_array(f, flat, cf_flat_table(flat, extra, 0), &levels))
        return damaged(err);
    field->type = levels.type;
    int rc = read_array(f, &levels, 0, levels.length, &out->levels, err);
    for (uint32_t i = 0; rc == 0 && i < out->levels.count; i++) {
        size_t len;
        cf_vector_at(&out->levels, i, &len);
        out->longest = CF_MAX(out->longest, len);
    }
    return rc;
}

static int describe_table(feather *f, cf_flat *flat, cf_buf *report, cf_error *err)
{
    size_t root = cf_flat_root(flat);
    cf_flat_vector tables = cf_flat_list(flat, root, TABLE_COLUMNS, 4);
    cf_names names = {0};

    f->rows = (uint64_t)cf_flat_int(flat, root, TABLE_ROWS, 8, 0);
    if (flat->failed || tables.count == 0 || tables.count > CF_COLUMNS_MAX ||
        cf_flat_int(flat, root, TABLE_VERSION, 4, 0) < PADDED_VERSION)
        return damaged(err);
    f->columns = calloc(tables.count, sizeof *f->columns);
    int rc = cf_check(err, f->columns ? 0 : -ENOMEM);
    for (size_t i = 0; rc == 0 && i < tables.count; i++) {
        cf_flat_vector name = cf_flat_list(flat, cf_flat_table_at(flat, tables, i), COLUMN_NAME, 1);
        rc = cf_utf8_prefix(name.at, name.count) < name.count
                 ? damaged(err)
                 : cf_check(err, cf_names_add(&names, name.at, name.count));
    }
    if (rc == 0)
        rc = cf_names_clean(&names, &f->schema, report, err);
    for (size_t i = 0; rc == 0 && i < tables.count; i++)
        rc = describe_column(f, flat, cf_flat_table_at(flat, tables, i), i, err);
    cf_names_free(&names);
    return rc == 0 && flat->failed ? damaged(err) : rc;
}

static int read_metadata(feather *f, cf_buf *report, cf_error *err)
{
    cf_buf bytes = {0};
    uint8_t next;
    size_t got = 1;
    int rc = 0;

    /* The input may still be arriving. */
    while (rc == 0 && got)
        rc = cf_spool_read(f->input, f->size = CF_MAX(cf_spool_size(f->input), f->size + 1), &next,
                           1, &got, err);
    f->size = cf_spool_size(f->input);
    if (rc == 0 && (rc = fetch(f, f->size - TRAILER_BYTES, TRAILER_BYTES, &bytes, err)) == 0) {
        uint64_t len = (uint32_t)cf_flat_load(bytes.data, 4);
        rc = memcmp(bytes.data + 4, MAGIC, 4) != 0
                 ? damaged(err)
                 : fetch(f, f->size - TRAILER_BYTES - len, len, &bytes, err);
    }
    if (rc == 0)
        rc = describe_table(f, &(cf_flat){bytes.data, bytes.len, false}, report, err);
    cf_buf_free(&bytes);
    return rc;
}

static void feather_close(cf_reader *reader)
{
    feather *f = (feather *)reader;

    for (size_t i = 0; i < f->schema.count; i++)
        cf_vector_free(&f->columns[i].levels);
    free(f->columns);
    cf_schema_free(&f->schema);
    cf_buf_free(&f->bitmap);
    cf_buf_free(&f->offsets);
    cf_buf_free(&f->values);
    cf_vector_free(&f->codes);
    free(f);
}

int cf_feather_open(cf_spool *input, const cf_source_options *options, cf_buf *report,
                    cf_reader **out, cf_error *err)
{
    feather *f = calloc(1, sizeof *f);

    (void)options;
    *out = NULL;
    if (!f)
        return cf_check(err, -ENOMEM);
    f->reader = (cf_reader){&f->schema, feather_next, feather_close};
    f->input = input;
    int rc = read_metadata(f, report, err);
    if (rc < 0)
        feather_close(&f->reader);
    else
        *out = &f->reader;
    return rc;
}
