#include "src/query/subfield.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "codec/nested/cell.h"

/* Takes a dot and the longest name of a field from *path. Returns the field's position, or -1. */
static int take_field(cf_type type, const char **path)
{
    const char *name = *path + 1;

    for (const char *end = name + strlen(name); end;
         end = memrchr(name, '.', (size_t)(end - name))) {
        int index = cf_type_find(type, name, (size_t)(end - name));
        if (index >= 0) {
            *path = end;
            return index;
        }
    }
    return -1;
}

static const cf_child *find_child(cf_type type, const char *path)
{
    const cf_child *child = NULL;

    for (; *path; type = child->type) {
        int index = take_field(type, &path);
        if (index < 0)
            return NULL;
        child = &type.nested->children[index];
    }
    return child;
}

bool cf_subfield_find(const cf_schema *schema, const char *name, cf_field *field,
                      cf_subfield *subfield)
{
    const cf_field *column = cf_schema_find(schema, name);
    char start[CF_NAME_MAX + 1];

    *subfield = (cf_subfield){0};
    if (column)
        *field = *column;
    if (column || strlen(name) > CF_NAME_MAX)
        return column != NULL;
    memcpy(start, name, strlen(name) + 1);
    for (char *dot; (dot = strrchr(start, '.'));) {
        *dot = '\0';
        column = cf_schema_find(schema, start);
        const cf_child *child = column ? find_child(column->type, name + (dot - start)) : NULL;
        if (!child)
            continue;
        *subfield = (cf_subfield){column->type, (size_t)(dot - start)};
        *field = (cf_field){
            .type = cf_type_as_column(child->type), .id = column->id, .metadata = child->metadata};
        snprintf(field->name, sizeof field->name, "%s", name);
        snprintf(field->zone, sizeof field->zone, "%s", child->zone);
        return true;
    }
    return false;
}

cf_field cf_subfield_column(const cf_field *field, const cf_subfield *subfield)
{
    cf_field column = {.type = subfield->type, .id = field->id};

    if (!cf_subfield_is_set(subfield))
        return *field;
    memcpy(column.name, field->name, subfield->name_len);
    return column;
}

int cf_subfield_extract(const cf_field *field, const cf_subfield *subfield, const cf_vector *stored,
                        cf_vector *out)
{
    cf_vector outer = {0};
    int rc = 0;

    for (const char *path = field->name + subfield->name_len; rc == 0 && *path; stored = &outer) {
        int index = take_field(stored->type, &path);
        rc = index < 0 ? -EINVAL : cf_struct_field(stored, (uint32_t)index, out);
        if (*path)
            cf_vector_swap(out, &outer);
    }
    cf_vector_free(&outer);
    return rc;
}
