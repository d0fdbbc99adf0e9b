#include "src/format/many/partition.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "codec/text/parse.h"
#include "codec/text/text.h"
#include "src/format/report.h"

#define NULL_VALUE "__HIVE_DEFAULT_PARTITION__"

/* One folder's name, with its %XX escapes undone. */
typedef struct pair {
    char key[CF_NAME_MAX + 1], value[CF_NAME_MAX + 1];
    size_t key_len, value_len;
    bool null;
} pair;

static size_t unescape(const char *at, const char *end, char out[CF_NAME_MAX + 1])
{
    size_t len = 0;

    for (; at < end && len < CF_NAME_MAX; at++) {
        bool escape =
            end - at > 2 && at[0] == '%' && isxdigit((uint8_t)at[1]) && isxdigit((uint8_t)at[2]);
        out[len++] = (char)(escape ? strtol((char[]){at[1], at[2], 0}, NULL, 16) : *at);
        at += escape ? 2 : 0;
    }
    out[len] = '\0';
    return len;
}

/* Finds the next such folder in a path, and moves past it. */
static bool next_pair(const char **path, pair *out)
{
    for (const char *end; (end = strchr(*path, '/'));) {
        const char *start = *path, *equals = memchr(start, '=', (size_t)(end - start));
        *path = end + 1;
        if (!equals)
            continue;
        out->key_len = unescape(start, equals, out->key);
        out->value_len = unescape(equals + 1, end, out->value);
        out->null = strcmp(out->value, NULL_VALUE) == 0;
        return true;
    }
    return false;
}

static const char *folders_of(const cf_file_listing *listing, size_t file)
{
    return listing->files[file].path + listing->shared;
}

/* Returns 1, 0 or -ENOMEM. */
static int prints_back(const pair *folder, cf_kind kind)
{
    cf_vector value = {.type.kind = (uint8_t)kind};
    cf_buf text = {0};
    int rc = cf_parse_value(folder->value, folder->value_len, &value);

    if (rc == 0 && (rc = cf_text_value(&value, 0, &text)) == 0)
        rc = text.len == folder->value_len && memcmp(text.data, folder->value, text.len) == 0;
    cf_vector_free(&value);
    cf_buf_free(&text);
    return rc == -ENOMEM ? rc : rc > 0;
}

static int add_pair(cf_partitions *out, const pair *folder)
{
    static const cf_kind kinds[] = {CF_INT64, CF_DATE};
    size_t at = cf_names_find(&out->keys, folder->key, folder->key_len);
    cf_kind kind = CF_STRING;
    int rc = 0;

    if (at == out->keys.count && (rc = cf_names_add(&out->keys, folder->key, folder->key_len)) == 0)
        rc = cf_schema_add(&out->schema, &(cf_field){0});
    if (rc < 0 || folder->null)
        return rc;
    for (size_t i = 0; rc == 0 && i < CF_COUNT(kinds); i++)
        if ((rc = prints_back(folder, kinds[i])) > 0)
            kind = kinds[i];
    cf_type *type = &out->schema.fields[at].type;
    type->kind = (uint8_t)(cf_type_is_valueless(*type) || type->kind == kind ? kind : CF_STRING);
    return CF_MIN(rc, 0);
}

int cf_partitions_find(const cf_file_listing *listing, cf_partitions *out, cf_buf *report,
                       cf_error *err)
{
    pair folder;
    int rc = 0;

    out->listing = listing;
    for (size_t i = 0; rc == 0 && i < listing->count; i++)
        for (const char *path = folders_of(listing, i); rc == 0 && next_pair(&path, &folder);)
            rc = add_pair(out, &folder);
    return rc < 0 ? cf_check(err, rc) : cf_names_clean(&out->keys, &out->schema, report, err);
}

int cf_partitions_fill(const cf_partitions *partitions, size_t file, const char *column,
                       uint32_t rows, cf_vector *out, cf_error *err)
{
    const cf_field *field = cf_schema_find(&partitions->schema, column);
    cf_vector value = {.type = out->type};
    pair folder, found = {.null = true};
    char type[CF_TYPE_NAME_MAX];

    for (const char *path = folders_of(partitions->listing, file);
         field && next_pair(&path, &folder);)
        if (cf_names_find(&partitions->keys, folder.key, folder.key_len) ==
            (size_t)(field - partitions->schema.fields))
            found = folder;
    if (found.null)
        return cf_check(err, cf_vector_push_nulls(out, rows));
    int rc = cf_parse_value(found.value, found.value_len, &value);
    for (uint32_t row = 0; rc == 0 && row < rows; row++)
        rc = cf_vector_push(out, value.values, cf_vector_bytes(&value));
    cf_vector_free(&value);
    if (rc == -EINVAL || rc == -ERANGE)
        return cf_fail(err, -EINVAL, "the folder's value \"%s\" does not fit %s",
                       cf_excerpt_of(found.value, found.value_len).text,
                       cf_type_name(out->type, type));
    return cf_check(err, rc);
}

void cf_partitions_free(cf_partitions *partitions)
{
    cf_names_free(&partitions->keys);
    cf_schema_free(&partitions->schema);
}
