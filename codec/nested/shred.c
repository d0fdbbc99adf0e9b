#include "codec/nested/shred.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "codec/nested/cell.h"

int cf_shredded_reset(cf_shredded *node, cf_type type)
{
    uint32_t count = type.nested ? type.nested->count : 0;

    if (count > node->cap) {
        cf_shredded *children = realloc(node->children, count * sizeof *children);
        if (!children)
            return -ENOMEM;
        memset(children + node->cap, 0, (count - node->cap) * sizeof *children);
        node->children = children;
        node->cap = count;
    }
    cf_vector_reset(&node->vector, type);
    cf_vector_reset(&node->cells, type);
    int rc = cf_vector_reserve(&node->vector, 0, 0);
    for (uint32_t i = 0; rc == 0 && i < count; i++)
        rc = cf_shredded_reset(&node->children[i], type.nested->children[i].type);
    return rc;
}

int cf_shredded_push(cf_shredded *node, uint32_t owned, bool null)
{
    cf_vector *rows = &node->vector;
    size_t count = (size_t)rows->count + 1;

    if (count * 4 >= rows->offsets_cap || count > rows->validity_cap * 8) {
        int rc = cf_vector_reserve(rows, count, 0);
        if (rc < 0)
            return rc;
    }
    if (owned > (uint32_t)(INT32_MAX - rows->offsets[rows->count]))
        return -E2BIG;
    rows->offsets[count] = rows->offsets[rows->count] + (int32_t)owned;
    cf_vector_count_row(rows, null);
    return 0;
}

void cf_shredded_free(cf_shredded *node)
{
    for (uint32_t i = 0; i < node->cap; i++)
        cf_shredded_free(&node->children[i]);
    free(node->children);
    cf_vector_free(&node->vector);
    cf_vector_free(&node->cells);
    *node = (cf_shredded){0};
}

/* Adds rows that mean nothing, under a null. They are null only if `null`, and else zero or empty.
 */
static int add_filler(cf_shredded *node, uint32_t count, bool null)
{
    cf_vector *rows = &node->vector;
    cf_type type = rows->type;
    int rc = 0;

    if (count > INT32_MAX)
        return -E2BIG;
    if (!type.nested && (null || cf_type_is_valueless(type)))
        return cf_vector_push_nulls(rows, count);
    if (!type.nested) {
        for (uint32_t i = 0; rc == 0 && i < count; i++)
            rc = cf_vector_push(rows, &(cf_i128){0}, cf_type_width(type));
        return rc;
    }
    bool is_struct = type.kind == CF_STRUCT;
    uint32_t each = is_struct ? 1 : type.nested->size;
    for (uint32_t i = 0; rc == 0 && i < count; i++)
        rc = cf_shredded_push(node, each, null);
    for (uint32_t i = 0; rc == 0 && i < type.nested->count; i++)
        rc = add_filler(&node->children[i], (uint32_t)CF_MIN((uint64_t)count * each, UINT32_MAX),
                        is_struct && !type.nested->children[i].required);
    return rc;
}

static int add_run(cf_vector *items, cf_cell *cell)
{
    cf_vector run = {items->type, cell->count, .values = (void *)cell->rest.at};

    /* Any count of nulls will do to have the validity read. */
    run.nulls = cell->validity != NULL;
    run.validity = (uint8_t *)cell->validity;
    cell->index = cell->count;
    return cf_vector_append(items, &run, 0, run.count);
}

static int add_value(cf_shredded *node, const uint8_t *bytes, size_t len, cf_shred_layout layout)
{
    cf_vector *rows = &node->vector;
    bool is_struct = rows->type.kind == CF_STRUCT;
    int rc = 0;

    if (!rows->type.nested)
        return bytes ? cf_vector_push(rows, bytes, len) : cf_vector_push_nulls(rows, 1);
    if (!bytes)
        return layout == CF_SHRED_ARROW ? add_filler(node, 1, true)
                                        : cf_shredded_push(node, 0, true);
    cf_cell cell = cf_cell_open(rows->type, bytes, len);
    if (cell.width)
        rc = add_run(&node->children->vector, &cell);
    while (rc == 0 && cf_cell_next(&cell, &bytes, &len))
        rc = add_value(&node->children[is_struct ? cell.index - 1 : 0], bytes, len, layout);
    return rc < 0 ? rc : cf_shredded_push(node, is_struct ? 1 : cell.index, false);
}

int cf_shred_more(const cf_vector *values, uint32_t first, uint32_t count, cf_shred_layout layout,
                  cf_shredded *out)
{
    size_t width = cf_cell_width(values->type), len;
    int rc = 0;

    if (!values->type.nested)
        return cf_vector_append(&out->vector, values, first, count);
    if (width && count) {
        len = (size_t)(values->offsets[first + count] - values->offsets[first]);
        rc =
            cf_vector_reserve(&out->children->vector, out->children->vector.count + len / width, 0);
    }
    for (uint32_t row = first; rc == 0 && row < first + count; row++) {
        const uint8_t *bytes = cf_vector_at(values, row, &len);
        rc = add_value(out, cf_vector_is_null(values, row) ? NULL : bytes, len, layout);
    }
    return rc;
}

int cf_shred_range(const cf_vector *values, uint32_t first, uint32_t count, cf_shred_layout layout,
                   cf_shredded *out)
{
    int rc = cf_shredded_reset(out, values->type);

    return rc < 0 ? rc : cf_shred_more(values, first, count, layout, out);
}

int cf_shred(const cf_vector *values, cf_shred_layout layout, cf_shredded *out)
{
    return cf_shred_range(values, 0, values->count, layout, out);
}
