/* One buffer of an Arrow array, in memory or in a spool, read a part at a time. */
#ifndef CF_ARROW_BUFFER_H
#define CF_ARROW_BUFFER_H
#include "src/base/spool.h"

typedef struct cf_arrow_buffer {
    const uint8_t *memory; /* used where there is no spool */
    cf_spool *spool;
    uint64_t offset; /* within either */
    uint64_t size;
} cf_arrow_buffer;

/* The part of a spooled buffer that was read last. Zeroed, it is empty. */
typedef struct cf_arrow_window {
    cf_buf bytes;
    const cf_spool *spool; /* set it to NULL when the spool's bytes change */
    uint64_t offset;
} cf_arrow_window;

/* Refuses input that breaks the format's rules, with -EINVAL. */
int cf_arrow_damaged(cf_error *err, const char *what);
/* Reads exactly `len` bytes, or refuses the input as cut short. */
int cf_arrow_read(cf_spool *spool, uint64_t offset, void *to, size_t len, cf_error *err);
/* Points at `count` items of `width` bytes from item `first`, at any alignment, until the window
 * is used again. */
int cf_arrow_fetch(const cf_arrow_buffer *buffer, uint64_t first, uint64_t count, size_t width,
                   cf_arrow_window *window, const uint8_t **out, cf_error *err);
#endif
