#include "src/format/arrow/flatbuf.h"

#include <string.h>

int64_t cf_flat_load(const uint8_t *at, size_t width)
{
    uint64_t bits = 0, sign = 1ULL << (8 * width - 1);

    memcpy(&bits, at, width);
    return (int64_t)((bits ^ sign) - sign);
}

static bool holds(cf_flat *flat, uint64_t at, uint64_t len)
{
    if (at > flat->len || len > flat->len - at)
        flat->failed = true;
    return !flat->failed;
}

static uint32_t load_unsigned(cf_flat *flat, uint64_t at, size_t width)
{
    uint32_t value = 0;

    if (holds(flat, at, width))
        memcpy(&value, flat->data + at, width);
    return value;
}

static size_t follow(cf_flat *flat, size_t link)
{
    uint64_t target = (uint64_t)link + load_unsigned(flat, link, 4);

    return holds(flat, target, 4) ? target : 0;
}

/* The position of a field's value, or 0. */
static size_t locate(cf_flat *flat, size_t table, unsigned field)
{
    if (!table)
        return 0;
    int64_t vtable = (int64_t)table - (int32_t)load_unsigned(flat, table, 4);
    size_t entry = 4 + 2 * (size_t)field;
    if (entry + 2 > load_unsigned(flat, (uint64_t)vtable, 2))
        return 0;
    size_t offset = load_unsigned(flat, (uint64_t)vtable + entry, 2);
    return offset ? table + offset : 0;
}

size_t cf_flat_root(cf_flat *flat)
{
    return follow(flat, 0);
}

int64_t cf_flat_int(cf_flat *flat, size_t table, unsigned field, size_t width, int64_t absent)
{
    size_t at = locate(flat, table, field);

    return at && holds(flat, at, width) ? cf_flat_load(flat->data + at, width) : absent;
}

size_t cf_flat_table(cf_flat *flat, size_t table, unsigned field)
{
    size_t link = locate(flat, table, field);

    return link ? follow(flat, link) : 0;
}

cf_flat_vector cf_flat_list(cf_flat *flat, size_t table, unsigned field, size_t width)
{
    size_t at = cf_flat_table(flat, table, field);
    uint64_t count = at ? load_unsigned(flat, at, 4) : 0;

    if (!at || !holds(flat, at + 4, count * width))
        return (cf_flat_vector){(const uint8_t *)"", 0};
    return (cf_flat_vector){flat->data + at + 4, count};
}

size_t cf_flat_table_at(cf_flat *flat, cf_flat_vector tables, size_t index)
{
    return follow(flat, (size_t)(tables.at - flat->data) + 4 * index);
}

/* Adds zeros up to a multiple of 8, so that every object starts aligned. */
static size_t add_zeros(cf_flat_builder *builder, size_t len)
{
    cf_buf *out = builder->out;
    size_t at = out->len, padded = (len + 7) & ~(size_t)7;

    if (cf_buf_reserve(out, padded) == 0) {
        memset(out->data + at, 0, padded);
        out->len += padded;
    }
    return at;
}

void cf_flat_store(cf_flat_builder *builder, size_t at, int64_t value, size_t width)
{
    if (!builder->out->failed)
        memcpy(builder->out->data + at, &value, width);
}

cf_flat_builder cf_flat_begin(cf_buf *out)
{
    cf_flat_builder builder = {out, out->len};

    add_zeros(&builder, CF_FLAT_ROOT_BYTES);
    return builder;
}

size_t cf_flat_add_table(cf_flat_builder *builder, size_t link, const int64_t *fields, size_t count)
{
    size_t vtable = add_zeros(builder, 4 + 2 * count);
    size_t table = add_zeros(builder, 8 + 8 * count);

    cf_flat_store(builder, link, (int64_t)(table - link), 4);
    cf_flat_store(builder, vtable, (int64_t)(4 + 2 * count), 2);
    cf_flat_store(builder, vtable + 2, (int64_t)(8 + 8 * count), 2);
    cf_flat_store(builder, table, (int64_t)(table - vtable), 4);
    for (unsigned i = 0; i < count; i++) {
        if (fields[i] == CF_FLAT_ABSENT)
            continue;
        cf_flat_store(builder, vtable + 4 + 2 * i, (int64_t)cf_flat_field(0, i), 2);
        cf_flat_store(builder, cf_flat_field(table, i), fields[i], 8);
    }
    return table;
}

size_t cf_flat_add_list(cf_flat_builder *builder, size_t link, size_t count, size_t width)
{
    size_t length_at = add_zeros(builder, CF_FLAT_LIST_BYTES(count * width)) + 4;

    cf_flat_store(builder, link, (int64_t)(length_at - link), 4);
    cf_flat_store(builder, length_at, (int64_t)count, 4);
    return length_at + 4;
}

void cf_flat_add_bytes(cf_flat_builder *builder, size_t link, cf_bytes text)
{
    size_t at = cf_flat_add_list(builder, link, text.left + 1, 1);

    /* A NUL follows, but is not counted. */
    cf_flat_store(builder, at - 4, (int64_t)text.left, 4);
    if (!builder->out->failed)
        memcpy(builder->out->data + at, text.at, text.left);
}

void cf_flat_add_string(cf_flat_builder *builder, size_t link, const char *text)
{
    cf_flat_add_bytes(builder, link, cf_bytes_of(text, strlen(text)));
}
