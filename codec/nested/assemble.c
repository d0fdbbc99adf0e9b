/* Putting the nodes of a nested value back together as cells. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "codec/nested/cell.h"
#include "codec/nested/shred.h"

#define VARINT_MAX 5

static uint8_t *put_varint(uint8_t *at, size_t value)
{
    for (; value >= 0x80; value >>= 7)
        *at++ = (uint8_t)(value | 0x80);
    *at = (uint8_t)value;
    return at + 1;
}

/* A child's values, once they are assembled. */
static const cf_vector *values_of(const cf_shredded *child)
{
    return child->vector.type.nested ? &child->cells : &child->vector;
}

/* These return the end of what they wrote, or NULL if a required item is null. */
static uint8_t *put_item(uint8_t *at, const cf_vector *items, uint32_t row, bool required)
{
    size_t len;
    const uint8_t *item = cf_vector_at(items, row, &len);

    if (cf_vector_is_null(items, row)) {
        *at = 0;
        return required ? NULL : at + 1;
    }
    at = put_varint(at, len + 1);
    if (len <= 16)
        memcpy(at, item, 16);
    else
        memcpy(at, item, len);
    return at + len;
}

static uint8_t *put_run(uint8_t *at, const cf_vector *items, uint32_t first, uint32_t count,
                        bool required)
{
    size_t width = cf_type_width(items->type);
    uint32_t present = 0;

    memcpy(at, (const uint8_t *)items->values + first * width, count * width);
    at += count * width;
    if (items->nulls == 0)
        return at;
    memset(at, 0, (count + 7) / 8);
    for (uint32_t i = 0; i < count; i++) {
        if (cf_bit_get(items->validity, first + i)) {
            cf_bit_set(at, i);
            present++;
        }
    }
    return present == count ? at : required ? NULL : at + (count + 7) / 8;
}

static uint8_t *put_cell(uint8_t *at, const cf_shredded *node, uint32_t first, uint32_t count)
{
    cf_type type = node->vector.type;
    const cf_child *children = type.nested->children;

    if (cf_cell_width(type))
        return put_run(type.kind == CF_LIST ? put_varint(at, count) : at, &node->children->vector,
                       first, count, children->required);
    for (uint32_t row = first; row < first + count; row++)
        for (uint32_t i = 0; at && i < type.nested->count; i++)
            at = put_item(at, values_of(&node->children[i]), row, children[i].required);
    return at;
}

static int assemble(cf_shredded *node, const uint8_t *unused, const uint32_t *wanted,
                    uint32_t total, cf_vector *out);

/* Assembles a nested child. Its rows that lie under a null are not looked at, and come out null. */
static int assemble_child(const cf_vector *rows, const uint8_t *unused, cf_shredded *child)
{
    uint8_t *skipped = NULL;

    if (rows->nulls || unused) {
        if (!(skipped = calloc(child->vector.count / 8 + 1, 1)))
            return -ENOMEM;
        for (uint32_t row = 0; row < rows->count; row++)
            if (cf_vector_is_null(rows, row) || (unused && cf_bit_get(unused, row)))
                for (int32_t i = rows->offsets[row]; i < rows->offsets[row + 1]; i++)
                    cf_bit_set(skipped, (size_t)i);
    }
    cf_vector_reset(&child->cells, child->vector.type);
    int rc = assemble(child, skipped, NULL, child->vector.count, &child->cells);
    free(skipped);
    return rc;
}

/* Readies the children, and adds the most that their items can take to *bytes. */
static int assemble_children(cf_shredded *node, const uint8_t *unused, size_t *bytes)
{
    const cf_vector *rows = &node->vector;
    int rc = 0;

    for (uint32_t i = 0; rc == 0 && i < rows->type.nested->count; i++) {
        cf_shredded *child = &node->children[i];
        if (child->vector.count < (uint32_t)rows->offsets[rows->count])
            return -EINVAL;
        if (child->vector.type.nested)
            rc = assemble_child(rows, unused, child);
        size_t own = cf_vector_bytes(values_of(child)), count = child->vector.count;
        /* A length takes a byte, and less than one more for every 64 that it counts. */
        *bytes += own + (cf_cell_width(rows->type) ? count / 8 : count + own / 64);
    }
    return rc;
}

static int assemble(cf_shredded *node, const uint8_t *unused, const uint32_t *wanted,
                    uint32_t total, cf_vector *out)
{
    const cf_vector *rows = &node->vector;
    cf_type type = rows->type;
    bool sized = type.kind == CF_STRUCT || type.kind == CF_FIXED_LIST;
    uint32_t size = type.kind == CF_STRUCT ? 1 : type.nested->size;
    size_t bytes = cf_vector_bytes(out) + (size_t)rows->count * (VARINT_MAX + 1);
    int rc = assemble_children(node, unused, &bytes);

    if (rc < 0 || (rc = cf_vector_reserve(out, (size_t)out->count + rows->count, bytes)) < 0)
        return rc;
    uint8_t *start = out->values, *at = start + cf_vector_bytes(out);
    for (uint32_t i = 0; i < total; i++) {
        uint32_t row = wanted ? wanted[i] : i;
        if (row >= rows->count || (wanted && i && row <= wanted[i - 1]))
            return -EINVAL;
        uint32_t first = (uint32_t)rows->offsets[row];
        uint32_t count = (uint32_t)rows->offsets[row + 1] - first;
        bool null = cf_vector_is_null(rows, row) || (unused && cf_bit_get(unused, row));
        if (!null && sized && count != size)
            return -EINVAL;
        if (!null && !(at = put_cell(at, node, first, count)))
            return -ERANGE;
        out->offsets[out->count + 1] = (int32_t)(at - start);
        cf_vector_count_row(out, null);
    }
    return 0;
}

int cf_assemble(cf_shredded *node, cf_vector *out)
{
    return assemble(node, NULL, NULL, node->vector.count, out);
}

int cf_assemble_rows(cf_shredded *node, const uint32_t *rows, uint32_t count, cf_vector *out)
{
    return assemble(node, NULL, rows, count, out);
}
