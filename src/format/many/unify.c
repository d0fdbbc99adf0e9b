#include "src/format/many/unify.h"

#include <errno.h>
#include <string.h>

#include "codec/text/cast.h"

#define TRIES_MAX 8

typedef struct column {
    const char *path; /* of the first file that gave it values */
    bool typed;       /* that file was */
    size_t files;
    cf_type tried[TRIES_MAX];
    size_t tries;
} column;

static column *column_at(const cf_unified *unified, size_t at)
{
    return (column *)unified->columns.data + at;
}

size_t cf_unified_find(const cf_unified *unified, const char *name)
{
    return cf_names_find(&unified->names, name, strlen(name));
}

size_t cf_unified_files(const cf_unified *unified, size_t at)
{
    return column_at(unified, at)->files;
}

int cf_unified_name(cf_unified *unified, const char *name, cf_error *err)
{
    cf_field field = {0};

    if (cf_unified_find(unified, name) < unified->names.count)
        return 0;
    if (unified->schema.count == CF_COLUMNS_MAX)
        return cf_fail(err, -EINVAL, "the files pass the limit of %d columns", CF_COLUMNS_MAX);
    if (strlen(name) > CF_NAME_MAX)
        return cf_fail(err, -EINVAL, "there is no column %s", name);
    memcpy(field.name, name, strlen(name));
    int rc = cf_schema_add(&unified->schema, &field);
    if (rc == 0 && (rc = cf_names_add(&unified->names, name, strlen(name))) == 0)
        rc = cf_buf_add(&unified->columns, &(column){0}, sizeof(column));
    return cf_check(err, rc);
}

static bool is_among(cf_type type, const cf_type *types, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (cf_type_equal(type, types[i]))
            return true;
    return false;
}

/* The narrowest type that each of the two may widen to. Structs whose fields differ in order have
 * none, and take the first's order. */
static bool join(cf_type have, cf_type incoming, cf_type *out)
{
    cf_type ours[CF_CAST_CANDIDATES], theirs[CF_CAST_CANDIDATES];
    size_t count = cf_cast_candidates(have, incoming, ours);
    size_t their_count = cf_cast_candidates(incoming, have, theirs), at = 0;

    while (at < count && !is_among(ours[at], theirs, their_count))
        at++;
    if (at == count)
        for (at = 0; at + 1 < count && !cf_cast_keeps_sort(incoming, ours[at]);)
            at++;
    *out = ours[at];
    return cf_cast_keeps_sort(incoming, *out);
}

static int add_field(cf_unified *unified, size_t at, const cf_field *from, const char *path,
                     bool typed, bool *gave_way, cf_error *err)
{
    cf_field *field = &unified->schema.fields[at];
    column *known = column_at(unified, at);
    char ours[CF_TYPE_NAME_MAX], theirs[CF_TYPE_NAME_MAX];
    cf_type joined;

    if (known->files++ == 0 ||
        (cf_type_is_valueless(field->type) && !cf_type_is_valueless(from->type))) {
        *field = *from;
        known->path = path;
        known->typed = typed && !cf_type_is_valueless(from->type);
        return 0;
    }
    if (cf_type_is_valueless(from->type) || cf_type_equal(field->type, from->type))
        return 0;
    if (join(field->type, from->type, &joined)) {
        field->type = joined;
        return 0;
    }
    if (typed)
        return cf_fail(err, -EINVAL,
                       "column %s is %s in %s, but %s in %s; import them apart, or leave it out "
                       "with --columns",
                       field->name, cf_type_name(field->type, ours), known->path,
                       cf_type_name(from->type, theirs), path);
    if (!known->typed)
        field->type = (cf_type){.kind = CF_STRING};
    *gave_way = true;
    return 0;
}

int cf_unified_add(cf_unified *unified, const cf_schema *file, const char *path, bool typed,
                   bool *gave_way, cf_error *err)
{
    int rc = 0;

    if (!unified->schema.metadata)
        unified->schema.metadata = file->metadata;
    for (size_t i = 0; rc == 0 && i < file->count; i++) {
        size_t at = cf_unified_find(unified, file->fields[i].name);
        if (at < unified->schema.count)
            rc = add_field(unified, at, &file->fields[i], path, typed, gave_way, err);
    }
    return rc;
}

bool cf_unified_retry(cf_unified *unified, size_t at, cf_type incoming)
{
    cf_type *type = &unified->schema.fields[at].type, options[2 * CF_CAST_CANDIDATES + 1];
    column *known = column_at(unified, at);
    size_t count = cf_cast_candidates(*type, incoming, options);

    count += cf_cast_candidates(incoming, *type, options + count);
    if (!known->typed)
        options[count++] = (cf_type){.kind = CF_STRING};
    if (known->tries == TRIES_MAX)
        return false;
    known->tried[known->tries++] = *type;
    for (size_t i = 0; i < count; i++) {
        if (!is_among(options[i], known->tried, known->tries)) {
            *type = options[i];
            return true;
        }
    }
    return false;
}

void cf_unified_free(cf_unified *unified)
{
    cf_schema_free(&unified->schema);
    cf_names_free(&unified->names);
    cf_buf_free(&unified->columns);
    *unified = (cf_unified){0};
}
