/* What a file's own bytes say of it: where to cut it, and what it resembles.
 *
 * Both depend on a few dozen neighbouring bytes, so an edit leaves most answers as they were. */
#ifndef CF_CDC_H
#define CF_CDC_H
#include <stddef.h>
#include <stdint.h>

#define CF_CDC_MIN ((size_t)96 << 10)
#define CF_CDC_MEAN ((size_t)256 << 10)
#define CF_CDC_MAX ((size_t)1 << 20)

/* The length of the first piece. Pass at least CF_CDC_MAX bytes, or all that are left. */
size_t cf_cdc_next(const uint8_t *bytes, size_t len);

#define CF_SKETCH_HASHES 3

/* Min-hashes: the more two inputs have in common, the likelier they share one. */
typedef struct cf_sketch {
    uint64_t hashes[CF_SKETCH_HASHES];
    unsigned count; /* fewer for short or repetitive input */
} cf_sketch;

cf_sketch cf_sketch_of(const uint8_t *bytes, size_t len);
#endif
