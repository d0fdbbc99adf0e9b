/* Making the nodes of a column from its Arrow schema. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "src/format/arrow/array.h"

int cf_arrow_array_begin(cf_arrow_array *array, cf_bytes name, bool encoded, uint64_t children,
                         cf_arrow_array **values, cf_error *err)
{
    if (array->is_child && memchr(name.at, 0, name.left))
        return cf_fail(err, -EINVAL, "the name of a field holds a NUL byte");
    if (!(array->field.name = strndup((const char *)name.at, name.left)) ||
        (encoded && !(array->dictionary = calloc(1, sizeof *array->dictionary))))
        return cf_check(err, -ENOMEM);
    cf_arrow_array *node = *values = encoded ? &array->dictionary->values : array;
    node->is_child = array->is_child;
    if ((array->is_child || children) && !(array->windows = calloc(1, sizeof *array->windows)))
        return cf_check(err, -ENOMEM);
    if (children && !(node->children = calloc(children, sizeof *node->children)))
        return cf_check(err, -ENOMEM);
    for (; node->child_count < children; node->child_count++)
        node->children[node->child_count].is_child = true;
    return 0;
}

static int nest(cf_arrow_array *array, cf_error *err)
{
    cf_child *children = calloc(array->child_count + 1, sizeof *children);
    cf_arrow_type *type = &array->type;

    if (!children)
        return cf_check(err, -ENOMEM);
    for (size_t i = 0; i < array->child_count; i++) {
        children[i] = array->children[i].field;
        array->loses_layout |= array->children[i].loses_layout;
    }
    int rc = cf_type_nest(type->type.kind, children, array->child_count,
                          type->layout == CF_ARROW_FIXED_LIST ? type->width : 0, &type->type);
    free(children);
    if (rc == -E2BIG)
        return cf_arrow_too_deep(err);
    return rc == -EINVAL ? cf_arrow_damaged(err, "the fields of a nested type do not suit it")
                         : cf_check(err, rc);
}

static int settle_values(cf_arrow_array *values, const char *format, cf_field *parsed,
                         cf_error *err)
{
    cf_arrow_type *type = &values->type;
    int rc = cf_arrow_type_parse(format, type, parsed, err);

    if (rc < 0)
        return rc;
    if (values->is_child && type->type.kind == CF_FLOAT32 && type->width == 2)
        type->type.kind = CF_FLOAT16;
    values->loses_layout =
        type->layout == CF_ARROW_FIXED_BYTES ||
        (type->layout == CF_ARROW_FIXED && type->width != cf_type_width(type->type));
    if (cf_type_is_nested(type->type))
        rc = nest(values, err);
    else if (values->child_count)
        rc = cf_arrow_damaged(err, "a type that is not nested has fields");
    values->field.type = type->type;
    return rc;
}

int cf_arrow_array_settle(cf_arrow_array *array, const char *format, const char *index_format,
                          cf_error *err)
{
    cf_arrow_dictionary *dictionary = array->dictionary;
    cf_field parsed = {0};
    int rc = settle_values(dictionary ? &dictionary->values : array, format, &parsed, err);

    if (rc == 0 && dictionary) {
        dictionary->shared = dictionary;
        array->field.type = dictionary->entries.type = dictionary->values.field.type;
        array->loses_layout = true;
        /* Rows that are all null may come before any entry. */
        if ((rc = cf_check(err, cf_vector_push_nulls(&dictionary->entries, 1))) == 0)
            rc = cf_arrow_index_parse(index_format, &array->type, err);
    }
    if (rc == 0 && array->loses_layout)
        rc = cf_check(err, cf_metadata_drop_extension(&array->field.metadata));
    if (rc == 0 && !(array->field.zone = strdup(parsed.zone)))
        rc = cf_check(err, -ENOMEM);
    return rc;
}

void cf_arrow_array_field(const cf_arrow_array *array, cf_field *out)
{
    out->type = array->field.type;
    out->metadata = array->field.metadata;
    memcpy(out->zone, array->field.zone, strlen(array->field.zone) + 1);
}

void cf_arrow_windows_forget(cf_arrow_windows *windows)
{
    if (windows)
        windows->validity.spool = windows->values.spool = windows->data.spool = NULL;
}

static void free_windows(cf_arrow_windows *windows)
{
    cf_buf_free(&windows->validity.bytes);
    cf_buf_free(&windows->values.bytes);
    cf_buf_free(&windows->data.bytes);
}

void cf_arrow_array_free(cf_arrow_array *array)
{
    for (size_t i = 0; i < array->child_count; i++)
        cf_arrow_array_free(&array->children[i]);
    if (array->dictionary) {
        cf_arrow_array_free(&array->dictionary->values);
        cf_vector_free(&array->dictionary->entries);
    }
    if (array->windows)
        free_windows(array->windows);
    free(array->windows);
    free(array->dictionary);
    free(array->children);
    free((char *)array->field.name);
    free((char *)array->field.zone);
    cf_buf_free(&array->data_list);
}

void cf_arrow_scratch_free(cf_arrow_scratch *scratch)
{
    free_windows(&scratch->windows);
    cf_vector_free(&scratch->part);
    cf_vector_free(&scratch->leaf);
    cf_shredded_free(&scratch->nested);
}
