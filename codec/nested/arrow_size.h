/* Bounds on what the children of nested values take in Arrow's buffers. They add up over rows, so
 * they can be stored, and they are part of the format. */
#ifndef CF_NESTED_ARROW_SIZE_H
#define CF_NESTED_ARROW_SIZE_H
#include "codec/core/vector.h"

/* For the rows of a range that are not null. This is the `bytes` of a cf_text_size. */
uint64_t cf_nested_bytes(const cf_vector *values, uint32_t first, uint32_t count);
/* For one null. */
uint64_t cf_null_child_bits(cf_type type);
#endif
