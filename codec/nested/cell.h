/* One nested value as bytes, which is how a vector holds it. Code that only moves, compares or
 * hashes values can so treat it as a binary one: equal values have equal bytes.
 *
 * The items of a cell are a struct's fields, a list's items or a map's entries.
 *
 *     a list of a fixed width: [the count, unless the list is fixed], the values, [validity]
 *     any other:               for each item, 0 for null, or else its length + 1 and its bytes
 *
 * Counts and lengths are varints. Validity is there only if an item is null, whose value is zero.
 * Nothing is aligned. The tail stores these bytes, so they are part of the format. */
#ifndef CF_CELL_H
#define CF_CELL_H
#include "codec/core/vector.h"

/* Reads any bytes safely. */
typedef struct cf_cell {
    const cf_nested *nested;
    cf_bytes rest;
    uint32_t index; /* of the next item */
    /* For a list of a fixed width, whose values start at rest.at once it is opened: */
    uint32_t width, count;
    const uint8_t *validity; /* NULL if no item is null */
} cf_cell;

/* The width of a list's items; 0 if they have none, or it is no list. */
static inline size_t cf_cell_width(cf_type type)
{
    return cf_type_is_list(type) ? cf_type_width(cf_type_item(type)) : 0;
}

cf_cell cf_cell_open(cf_type type, const uint8_t *bytes, size_t len);
cf_cell cf_cell_at(const cf_vector *values, uint32_t row);
/* Gives the next item as cf_vector_at would, or NULL for a null. Returns false after the last. */
bool cf_cell_next(cf_cell *cell, const uint8_t **item, size_t *len);
/* Whether bytes from outside are laid out as a cell of the type, at every depth. */
bool cf_cell_is_sound(cf_type type, const uint8_t *bytes, size_t len);

/* These fill `out` and return 0 or -errno. Both give float16 as float32. */

/* One field of a vector of structs. It is null where the struct is. */
int cf_struct_field(const cf_vector *structs, uint32_t field, cf_vector *out);
/* The items of all the lists or maps. Row i has those from offsets[i] to offsets[i + 1], of which
 * the caller has made room for lists->count + 1. */
int cf_list_items(const cf_vector *lists, cf_vector *out, int32_t *offsets);

/* The type that those two give for a child of this type. */
static inline cf_type cf_type_as_column(cf_type child)
{
    return child.kind == CF_FLOAT16 ? (cf_type){.kind = CF_FLOAT32} : child;
}
#endif
