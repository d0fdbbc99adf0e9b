/* Nested values taken apart into one vector for each node of their type, as pages, Arrow and
 * Parquet hold them.
 *
 * A leaf is an ordinary vector. In any other node the vector has no bytes: it has a count, validity
 * and offsets, and row i owns the rows of its children from offsets[i] to offsets[i + 1]. That is
 * one row for a struct, and its size for a fixed list. A null row may own any number, which mean
 * nothing. A zeroed one is empty. Functions return 0, -ENOMEM or -E2BIG. */
#ifndef CF_SHRED_H
#define CF_SHRED_H
#include "codec/core/vector.h"

typedef struct cf_shredded {
    cf_vector vector;
    struct cf_shredded *children; /* as vector.type.nested has them */
    uint32_t cap;
    cf_vector cells; /* working memory */
} cf_shredded;

/* Gives every node its type and no rows. Keeps the memory. */
int cf_shredded_reset(cf_shredded *node, cf_type type);
/* Adds a row to a nested node. It owns the next `owned` rows of its children, which may be added
 * before or after. */
int cf_shredded_push(cf_shredded *node, uint32_t owned, bool null);
void cf_shredded_free(cf_shredded *node);

typedef enum cf_shred_layout {
    CF_SHRED_DENSE, /* a null owns no rows */
    CF_SHRED_ARROW, /* a null struct or fixed list owns as many as any other */
} cf_shred_layout;

/* Fills `out` from a vector of any type. */
int cf_shred(const cf_vector *values, cf_shred_layout layout, cf_shredded *out);
int cf_shred_range(const cf_vector *values, uint32_t first, uint32_t count, cf_shred_layout layout,
                   cf_shredded *out);
/* The same, after the rows that `out` has. */
int cf_shred_more(const cf_vector *values, uint32_t first, uint32_t count, cf_shred_layout layout,
                  cf_shredded *out);
/* Adds the rows of a nested node to `out`, which has its type. Returns -ERANGE if a required child
 * is null, and -EINVAL if a row owns the wrong number of rows, or rows that are not there. */
int cf_assemble(cf_shredded *node, cf_vector *out);
/* The same for `count` rows: those listed in rising order, or else the first. */
int cf_assemble_rows(cf_shredded *node, const uint32_t *rows, uint32_t count, cf_vector *out);
#endif
