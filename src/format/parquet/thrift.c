#include "src/format/parquet/thrift.h"

#include <string.h>

#define DEPTH_MAX 16
#define SHORT_MAX 15

static void read_struct(cf_bytes *in, unsigned depth, cf_thrift_struct *out);

/* Each item takes a byte at least, which bounds the count. */
static size_t list_head(cf_bytes *in, unsigned *type)
{
    uint8_t head = cf_bytes_byte(in);

    *type = head & 15U;
    return head >> 4 == SHORT_MAX ? cf_bytes_bounded(in, in->left) : head >> 4U;
}

/* In a container a bool takes a byte; in a struct its type says it all. */
static unsigned as_item(unsigned type)
{
    return type == CF_THRIFT_TRUE || type == CF_THRIFT_FALSE ? CF_THRIFT_BYTE : type;
}

static void skip(cf_bytes *in, unsigned type, unsigned depth)
{
    unsigned item = 0;

    if (depth > DEPTH_MAX || type == CF_THRIFT_ABSENT || type > CF_THRIFT_STRUCT) {
        in->failed = true;
    } else if (type == CF_THRIFT_BYTE || type == CF_THRIFT_DOUBLE) {
        cf_bytes_take(in, type == CF_THRIFT_BYTE ? 1 : sizeof(double));
    } else if (type >= CF_THRIFT_I16 && type <= CF_THRIFT_I64) {
        cf_bytes_varint(in);
    } else if (type == CF_THRIFT_BINARY) {
        cf_bytes_sized(in);
    } else if (type == CF_THRIFT_LIST || type == CF_THRIFT_SET) {
        for (size_t left = list_head(in, &item); left > 0 && !in->failed; left--)
            skip(in, as_item(item), depth + 1);
    } else if (type == CF_THRIFT_MAP) {
        size_t left = cf_bytes_bounded(in, in->left);
        for (item = left ? cf_bytes_byte(in) : 0; left > 0 && !in->failed; left--) {
            skip(in, as_item(item >> 4), depth + 1);
            skip(in, as_item(item & 15), depth + 1);
        }
    } else if (type == CF_THRIFT_STRUCT) {
        read_struct(in, depth + 1, NULL);
    }
}

static void read_struct(cf_bytes *in, unsigned depth, cf_thrift_struct *out)
{
    uint64_t id = 0;

    for (uint8_t head; (head = cf_bytes_byte(in)) != 0 && !in->failed;) {
        id = head >> 4 ? id + (head >> 4U) : cf_unzigzag(cf_bytes_varint(in));
        if (out && id > 0 && id < CF_THRIFT_FIELDS) {
            out->types[id] = head & 15U;
            out->values[id] = *in;
            out->first = out->first ? CF_MIN(out->first, (unsigned)id) : (unsigned)id;
        }
        skip(in, head & 15U, depth);
    }
}

bool cf_thrift_read(cf_bytes *in, cf_thrift_struct *out)
{
    memset(out->types, 0, sizeof out->types);
    out->first = 0;
    read_struct(in, 0, out);
    return !in->failed;
}

static cf_bytes field(const cf_thrift_struct *from, unsigned id, cf_thrift_type type)
{
    return from->types[id] == type ? from->values[id] : (cf_bytes){.failed = true};
}

int64_t cf_thrift_int(const cf_thrift_struct *from, unsigned id, int64_t absent)
{
    cf_thrift_type type = from->types[id];

    if (type == CF_THRIFT_ABSENT || type > CF_THRIFT_I64)
        return absent;
    if (type <= CF_THRIFT_FALSE)
        return type == CF_THRIFT_TRUE;
    cf_bytes in = from->values[id];
    return type == CF_THRIFT_BYTE ? (int8_t)cf_bytes_byte(&in)
                                  : (int64_t)cf_unzigzag(cf_bytes_varint(&in));
}

cf_bytes cf_thrift_binary(const cf_thrift_struct *from, unsigned id)
{
    cf_bytes in = field(from, id, CF_THRIFT_BINARY);

    return in.failed ? cf_bytes_of("", 0) : cf_bytes_sized(&in);
}

bool cf_thrift_child(const cf_thrift_struct *from, unsigned id, cf_thrift_struct *out)
{
    cf_bytes in = field(from, id, CF_THRIFT_STRUCT);

    return cf_thrift_read(&in, out);
}

size_t cf_thrift_structs(const cf_thrift_struct *from, unsigned id, cf_bytes *out)
{
    unsigned type;

    *out = field(from, id, CF_THRIFT_LIST);
    size_t count = list_head(out, &type);
    return type == CF_THRIFT_STRUCT ? count : 0;
}

static void put_field(cf_thrift_writer *to, unsigned id, cf_thrift_type type)
{
    cf_buf_byte(to->out, (uint8_t)((id - to->last) << 4 | type));
    to->last = id;
}

void cf_thrift_put_int(cf_thrift_writer *to, unsigned id, cf_thrift_type type, int64_t value)
{
    put_field(to, id, type);
    if (type == CF_THRIFT_BYTE)
        cf_buf_byte(to->out, (uint8_t)value);
    else
        cf_buf_varint(to->out, cf_zigzag((uint64_t)value));
}

void cf_thrift_put_bool(cf_thrift_writer *to, unsigned id, bool value)
{
    put_field(to, id, value ? CF_THRIFT_TRUE : CF_THRIFT_FALSE);
}

void cf_thrift_put_binary(cf_thrift_writer *to, unsigned id, const void *bytes, size_t len)
{
    put_field(to, id, CF_THRIFT_BINARY);
    cf_buf_sized(to->out, bytes, len);
}

void cf_thrift_put_list(cf_thrift_writer *to, unsigned id, cf_thrift_type type, size_t count)
{
    put_field(to, id, CF_THRIFT_LIST);
    cf_buf_byte(to->out, (uint8_t)(CF_MIN(count, SHORT_MAX) << 4 | type));
    if (count >= SHORT_MAX)
        cf_buf_varint(to->out, count);
}

cf_thrift_writer cf_thrift_put_struct(cf_thrift_writer *to, unsigned id)
{
    put_field(to, id, CF_THRIFT_STRUCT);
    return (cf_thrift_writer){to->out, 0};
}

void cf_thrift_end(const cf_thrift_writer *to)
{
    cf_buf_byte(to->out, 0);
}
