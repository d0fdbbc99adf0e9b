/* The part of FlatBuffers that Arrow's metadata uses.
 *
 * A table is named by its position, and 0 is an absent one, whose fields are all absent. Reading
 * checks every bound and remembers the first failure, so a run of calls needs one check. */
#ifndef CF_ARROW_FLATBUF_H
#define CF_ARROW_FLATBUF_H
#include "codec/core/buf.h"

typedef struct cf_flat {
    const uint8_t *data;
    size_t len;
    bool failed;
} cf_flat;

/* Elements that are all within the buffer. */
typedef struct cf_flat_vector {
    const uint8_t *at;
    size_t count;
} cf_flat_vector;

/* A little-endian signed integer of 1, 2, 4 or 8 bytes, at any alignment. */
int64_t cf_flat_load(const uint8_t *at, size_t width);

size_t cf_flat_root(cf_flat *flat);
int64_t cf_flat_int(cf_flat *flat, size_t table, unsigned field, size_t width, int64_t absent);
size_t cf_flat_table(cf_flat *flat, size_t table, unsigned field);
/* Of scalars or structs; a string has a width of 1, and tables of 4. */
cf_flat_vector cf_flat_list(cf_flat *flat, size_t table, unsigned field, size_t width);
size_t cf_flat_table_at(cf_flat *flat, cf_flat_vector tables, size_t index);

/* Builds front to back: each new object is linked from a position that was written before it.
 * Failure shows in out->failed. */
typedef struct cf_flat_builder {
    cf_buf *out;
    size_t start;
} cf_flat_builder;

/* A field to leave out. */
#define CF_FLAT_ABSENT INT64_MIN
/* What the root's link, a table and a list of structs take. */
#define CF_FLAT_ROOT_BYTES 8
#define CF_FLAT_TABLE_BYTES(fields) ((4 + 2 * (fields) + 7) / 8 * 8 + 8 + 8 * (fields))
#define CF_FLAT_LIST_BYTES(bytes) (8 + (bytes))

/* The root table is then linked from `start`. */
cf_flat_builder cf_flat_begin(cf_buf *out);
/* Gives each field 8 bytes, whatever its type. Returns the table's position. */
size_t cf_flat_add_table(cf_flat_builder *builder, size_t link, const int64_t *fields,
                         size_t count);
/* Adds zeroed elements, and returns the position of the first. */
size_t cf_flat_add_list(cf_flat_builder *builder, size_t link, size_t count, size_t width);
void cf_flat_add_string(cf_flat_builder *builder, size_t link, const char *text);
void cf_flat_add_bytes(cf_flat_builder *builder, size_t link, cf_bytes text);
void cf_flat_store(cf_flat_builder *builder, size_t at, int64_t value, size_t width);

static inline size_t cf_flat_field(size_t table, unsigned field)
{
    return table + 8 + 8 * (size_t)field;
}
#endif
