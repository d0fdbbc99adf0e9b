#include "codec/nested/cell.h"

#include <string.h>

#include "codec/core/half.h"

cf_cell cf_cell_open(cf_type type, const uint8_t *bytes, size_t len)
{
    cf_cell cell = {type.nested, cf_bytes_of(bytes, len), .width = (uint32_t)cf_cell_width(type)};

    if (cell.width == 0)
        return cell;
    size_t count = type.kind == CF_LIST ? cf_bytes_bounded(&cell.rest, len) : type.nested->size;
    size_t values = count * cell.width;
    if (cell.rest.left == values + (count + 7) / 8 && count)
        cell.validity = cell.rest.at + values;
    else
        cell.rest.failed |= cell.rest.left != values;
    cell.count = cell.rest.failed ? 0 : (uint32_t)count;
    return cell;
}

cf_cell cf_cell_at(const cf_vector *values, uint32_t row)
{
    size_t len;
    const uint8_t *bytes = cf_vector_at(values, row, &len);

    return cf_cell_open(values->type, bytes, len);
}

bool cf_cell_next(cf_cell *cell, const uint8_t **item, size_t *len)
{
    cf_bytes *rest = &cell->rest;

    if (cell->width) {
        if (cell->index == cell->count)
            return false;
        bool null = cell->validity && !cf_bit_get(cell->validity, cell->index);
        *item = null ? NULL : rest->at + (size_t)cell->index * cell->width;
        *len = null ? 0 : cell->width;
        cell->index++;
        return true;
    }
    if (rest->left == 0)
        return false;
    uint64_t mark = *rest->at;
    if (mark < 0x80) {
        rest->at++;
        rest->left--;
    } else {
        mark = cf_bytes_varint(rest);
    }
    *len = mark ? mark - 1 : 0;
    rest->failed |= *len > rest->left;
    if (rest->failed)
        return false;
    *item = mark ? rest->at : NULL;
    rest->at += *len;
    rest->left -= *len;
    cell->index++;
    return true;
}

static bool item_is_sound(const cf_child *child, const uint8_t *item, size_t len)
{
    size_t width = cf_type_width(child->type);

    if (!item)
        return !child->required;
    if (cf_type_is_nested(child->type))
        return cf_cell_is_sound(child->type, item, len);
    return width ? len == width : !cf_type_is_valueless(child->type);
}

bool cf_cell_is_sound(cf_type type, const uint8_t *bytes, size_t len)
{
    cf_cell cell = cf_cell_open(type, bytes, len);
    const cf_nested *nested = type.nested;
    bool is_struct = type.kind == CF_STRUCT;
    const uint8_t *item;

    if (cell.width && !cell.validity)
        return !cell.rest.failed;
    while (cf_cell_next(&cell, &item, &len))
        if ((is_struct && cell.index > nested->count) ||
            !item_is_sound(&nested->children[is_struct ? cell.index - 1 : 0], item, len))
            return false;
    if (is_struct || type.kind == CF_FIXED_LIST)
        cell.rest.failed |= cell.index != (is_struct ? nested->count : nested->size);
    return !cell.rest.failed;
}

static int push_item(cf_type type, const uint8_t *item, size_t len, cf_vector *out)
{
    uint16_t half;

    if (!item)
        return cf_vector_push_nulls(out, 1);
    if (type.kind != CF_FLOAT16)
        return cf_vector_push(out, item, len);
    memcpy(&half, item, sizeof half);
    return cf_vector_push(out, &(float){cf_half_to_float(half)}, sizeof(float));
}

int cf_struct_field(const cf_vector *structs, uint32_t field, cf_vector *out)
{
    cf_type type = structs->type.nested->children[field].type;

    cf_vector_reset(out, cf_type_as_column(type));
    int rc = cf_vector_reserve(out, structs->count, 0);
    for (uint32_t row = 0; rc == 0 && row < structs->count; row++) {
        cf_cell cell = cf_cell_at(structs, row);
        const uint8_t *item = NULL;
        size_t len = 0;
        while (cell.index <= field && cf_cell_next(&cell, &item, &len))
            continue;
        rc = push_item(type, item, len, out);
    }
    return rc;
}

int cf_list_items(const cf_vector *lists, cf_vector *out, int32_t *offsets)
{
    cf_type type = cf_type_item(lists->type);
    const uint8_t *item;
    size_t len;

    cf_vector_reset(out, cf_type_as_column(type));
    offsets[0] = 0;
    int rc = cf_vector_reserve(out, 0, 0);
    for (uint32_t row = 0; rc == 0 && row < lists->count; row++) {
        cf_cell cell = cf_cell_at(lists, row);
        if (cell.width && !cell.validity && type.kind != CF_FLOAT16) {
            cf_vector run = {type, cell.count, .values = (void *)cell.rest.at};
            rc = cf_vector_append(out, &run, 0, run.count);
        } else {
            while (rc == 0 && cf_cell_next(&cell, &item, &len))
                rc = push_item(type, item, len, out);
        }
        offsets[row + 1] = (int32_t)out->count;
    }
    return rc;
}
