#include "codec/nested/arrow_size.h"

#include "codec/nested/cell.h"

/* What a row takes in a node's own buffers: a bit of validity, and a value or an offset. */
static uint64_t own_bits(cf_type type)
{
    size_t width = cf_type_width(type);

    if (type.kind == CF_STRUCT || type.kind == CF_FIXED_LIST || type.kind == CF_NULL)
        return 1;
    return 1 + (type.kind == CF_BOOL ? 1 : width ? 8 * width : 32);
}

uint64_t cf_null_child_bits(cf_type type)
{
    cf_u128 bits = 0;

    if (type.kind != CF_STRUCT && type.kind != CF_FIXED_LIST)
        return 0;
    for (uint32_t i = 0; i < type.nested->count; i++) {
        cf_type child = type.nested->children[i].type;
        bits += own_bits(child) + cf_null_child_bits(child);
    }
    /* No batch could hold as much as this, and sums of it stay far from overflow. */
    return (uint64_t)CF_MIN(bits * (type.kind == CF_STRUCT ? 1 : type.nested->size), 1ULL << 35);
}

static uint64_t child_bits(cf_type type, const uint8_t *bytes, size_t len)
{
    cf_cell cell = cf_cell_open(type, bytes, len);
    uint64_t bits = 0;

    if (cell.width)
        return cell.count * own_bits(cf_type_item(type));
    while (cf_cell_next(&cell, &bytes, &len)) {
        cf_type child = type.nested->children[type.kind == CF_STRUCT ? cell.index - 1 : 0].type;
        bits += own_bits(child);
        if (child.nested)
            bits += bytes ? child_bits(child, bytes, len) : cf_null_child_bits(child);
        else if (cf_type_width(child) == 0)
            bits += 8 * len;
    }
    return bits;
}

uint64_t cf_nested_bytes(const cf_vector *values, uint32_t first, uint32_t count)
{
    uint64_t total = 0;

    for (uint32_t row = first; row < first + count; row++) {
        size_t len;
        const uint8_t *cell = cf_vector_at(values, row, &len);
        total += cf_vector_is_null(values, row) ? 0 : (child_bits(values->type, cell, len) + 7) / 8;
    }
    return total;
}
