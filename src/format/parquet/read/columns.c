#include "src/format/parquet/read/columns.h"

#include <errno.h>
#include <openssl/evp.h>
#include <string.h>

#include "src/format/arrow/ipc_schema.h"
#include "src/format/names.h"

#define PANDAS_KEY "pandas"

/* What the file's metadata says. */
typedef struct hints {
    cf_schema arrow; /* empty if there is none, or it is unreadable */
    cf_buf pairs;    /* the table's own metadata */
    cf_buf index_name, pandas;
} hints;

static bool spells(cf_bytes text, const char *word)
{
    return text.left == strlen(word) && memcmp(text.at, word, text.left) == 0;
}

static bool find_pair(cf_bytes pairs, const char *key, cf_bytes *value)
{
    while (pairs.left > 0) {
        bool found = spells(cf_bytes_sized(&pairs), key);
        *value = cf_bytes_sized(&pairs);
        if (found)
            return true;
    }
    return false;
}

/* The pages do not depend on this schema, so one that cannot be read is only reported. */
static int read_arrow_schema(cf_bytes text, cf_schema *out, cf_buf *report)
{
    cf_buf message = {0};
    cf_error why = {0};

    if (text.left > INT32_MAX || cf_buf_reserve(&message, text.left + 1) < 0)
        return -ENOMEM;
    int len = EVP_DecodeBlock(message.data, text.at, (int)text.left);
    int rc = len < 0 ? cf_fail(&why, -EINVAL, "it is not base64")
                     : cf_ipc_schema_decode(message.data, (size_t)len, out, &why);
    cf_buf_free(&message);
    if (rc == 0 || rc == -ENOMEM)
        return rc;
    cf_schema_free(out);
    return cf_buf_printf(report, "the file's Arrow schema is not used: %s\n", why.message);
}

static int read_hints(const cf_parquet_footer *footer, hints *out, cf_parquet_columns *columns,
                      cf_buf *report)
{
    cf_bytes pairs = cf_bytes_of(footer->pairs.data, footer->pairs.len), value;
    int rc = 0;

    if ((footer->is_ours && find_pair(pairs, CF_PARQUET_EXACT_KEY, &value)) ||
        find_pair(pairs, CF_PARQUET_ARROW_KEY, &value))
        rc = read_arrow_schema(value, &out->arrow, report);
    if (rc == 0 && find_pair(pairs, PANDAS_KEY, &value))
        rc = cf_pandas_find_range(value, footer->rows, &columns->range, &out->index_name,
                                  &out->pandas);
    columns->has_range = rc > 0;
    return CF_MIN(rc, 0);
}

static void add_pairs(hints *given, cf_bytes pairs, const cf_metadata *known)
{
    while (pairs.left > 0) {
        cf_bytes key = cf_bytes_sized(&pairs), value = cf_bytes_sized(&pairs);
        bool skip = spells(key, CF_PARQUET_ARROW_KEY) || spells(key, CF_PARQUET_EXACT_KEY);
        for (cf_bytes rest = cf_metadata_pairs(known); rest.left > 0; cf_bytes_sized(&rest)) {
            cf_bytes other = cf_bytes_sized(&rest);
            skip |= other.left == key.left && memcmp(other.at, key.at, key.left) == 0;
        }
        if (skip)
            continue;
        if (given->pandas.len && spells(key, PANDAS_KEY))
            value = cf_bytes_of(given->pandas.data, given->pandas.len);
        cf_buf_sized(&given->pairs, key.at, key.left);
        cf_buf_sized(&given->pairs, value.at, value.left);
    }
}

static int make_metadata(const cf_parquet_footer *footer, hints *given, const cf_metadata **out)
{
    add_pairs(given, cf_metadata_pairs(given->arrow.metadata), NULL);
    add_pairs(given, cf_bytes_of(footer->pairs.data, footer->pairs.len), given->arrow.metadata);
    return given->pairs.failed ? -ENOMEM
                               : cf_metadata_make(given->pairs.data, given->pairs.len, out);
}

/* Gives `all` a field for each of the file's columns, and then one for the index. */
static int read_names(const cf_parquet_footer *footer, const hints *given, bool *has_range,
                      cf_schema *all, cf_buf *report, cf_error *err)
{
    cf_parquet_walk walk = {.footer = footer, .at = 1};
    const cf_buf *index = &given->index_name;
    int64_t count = footer->elements->children;
    cf_names names = {0};
    int rc = 0;

    while (rc == 0 && walk.at < footer->element_count) {
        cf_bytes name = footer->elements[walk.at].name;
        if (!cf_parquet_walk_skip(&walk))
            count = -1;
        rc = cf_check(err, cf_names_add(&names, name.at, name.left));
    }
    if (rc == 0 && (int64_t)names.count != count)
        rc = cf_parquet_damaged(err, "the schema is not a tree");
    if (rc == 0 && *has_range)
        rc = cf_check(err, cf_names_add(&names, index->data, index->len));
    if (rc == 0)
        rc = cf_names_clean(&names, all, report, err);
    cf_names_free(&names);
    return rc;
}

static bool is_wanted(const cf_source_options *options, const char *name)
{
    for (size_t i = 0; i < options->column_count; i++)
        if (strcmp(options->columns[i], name) == 0)
            return true;
    return options->column_count == 0;
}

static void explain_column(const cf_parquet_walk *walk, size_t at, const cf_field *field,
                           cf_buf *report)
{
    cf_bytes extension;

    if (walk->intervals)
        cf_buf_printf(report, "column %s: an interval is stored as its 12 bytes\n", field->name);
    if (walk->uuids)
        cf_buf_printf(report, "column %s: a UUID is stored as its 16 bytes\n", field->name);
    if (walk->footer->elements[at].logical == CF_PQ_AS_FLOAT16 && field->type.kind == CF_FLOAT32)
        cf_buf_printf(report, "column %s: 16-bit values are stored as float32\n", field->name);
    if (cf_metadata_find(field->metadata, "ARROW:extension:name", &extension) &&
        spells(extension, "pandas.period"))
        cf_buf_printf(report,
                      "column %s: a pandas Period is stored as a count of periods since 1970, "
                      "which only pandas turns back; use to_timestamp() for dates\n",
                      field->name);
}

static int read_fields(cf_parquet_walk *walk, const cf_source_options *options, const hints *given,
                       const cf_schema *all, cf_parquet_columns *out, cf_buf *report, cf_error *err)
{
    size_t count = all->count - out->has_range;
    int rc = 0;

    for (size_t i = 0; rc == 0 && i < count; i++) {
        cf_field *field = &all->fields[i];
        size_t at = walk->at;
        if (!is_wanted(options, field->name)) {
            cf_parquet_walk_skip(walk);
            continue;
        }
        walk->intervals = walk->uuids = false;
        rc = cf_parquet_walk_column(
            walk, given->arrow.count == count ? &given->arrow.fields[i] : NULL, field, err);
        if (rc < 0)
            return cf_fail_in(err, rc, "column %s", field->name);
        explain_column(walk, at, field, report);
        rc = cf_check(err, cf_schema_add(&out->schema, field));
    }
    out->has_range = out->has_range && is_wanted(options, all->fields[count].name);
    if (rc == 0 && out->has_range) {
        all->fields[count].type = (cf_type){.kind = CF_INT64};
        rc = cf_check(err, cf_schema_add(&out->schema, &all->fields[count]));
    }
    return rc;
}

int cf_parquet_columns_read(const cf_parquet_footer *footer, const cf_source_options *options,
                            uint8_t int96_scale, cf_parquet_columns *out, cf_buf *report,
                            cf_error *err)
{
    cf_parquet_walk walk = {footer, int96_scale, &out->nodes, .at = 1};
    cf_schema all = {0};
    hints given = {0};

    if (footer->elements->children > CF_COLUMNS_MAX)
        return cf_fail(err, -EINVAL, "the file passes the limit of %d columns", CF_COLUMNS_MAX);
    int rc = cf_check(err, read_hints(footer, &given, out, report));
    if (rc == 0)
        rc = read_names(footer, &given, &out->has_range, &all, report, err);
    if (rc == 0 && all.count == 0)
        rc = cf_fail(err, -EINVAL, "the file has no columns");
    if (rc == 0)
        rc = read_fields(&walk, options, &given, &all, out, report, err);
    if (rc == 0)
        rc = cf_check(err, report->failed ? -ENOMEM
                                          : make_metadata(footer, &given, &out->schema.metadata));
    cf_schema_free(&all);
    cf_schema_free(&given.arrow);
    cf_buf_free(&given.pairs);
    cf_buf_free(&given.index_name);
    cf_buf_free(&given.pandas);
    return rc;
}

void cf_parquet_columns_free(cf_parquet_columns *columns)
{
    cf_schema_free(&columns->schema);
    cf_buf_free(&columns->nodes);
    *columns = (cf_parquet_columns){0};
}
