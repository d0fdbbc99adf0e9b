/* A growable byte buffer, and a bounds-checked cursor over bytes.
 *
 * Both remember their first failure, so a run of calls needs one check at its end.
 * A zeroed cf_buf is empty. Integers are little-endian; varints are LEB128. */
#ifndef CF_BUF_H
#define CF_BUF_H
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef __int128 cf_i128;
typedef unsigned __int128 cf_u128;

/* Bytes past a buffer's capacity that vector code may read and overwrite. */
#define CF_SLACK 64

typedef struct cf_buf {
    uint8_t *data;
    size_t len, cap;
    bool failed; /* an allocation failed */
} cf_buf;

/* Makes room for `more` bytes after len. These return 0 or -ENOMEM. */
int cf_buf_reserve(cf_buf *buf, size_t more);
int cf_buf_add(cf_buf *buf, const void *bytes, size_t len);
int cf_buf_byte(cf_buf *buf, uint8_t byte);
int cf_buf_varint(cf_buf *buf, uint64_t value);
int cf_buf_varint_wide(cf_buf *buf, cf_u128 value);
/* A varint length, then the bytes. */
int cf_buf_sized(cf_buf *buf, const void *bytes, size_t len);
/* Leaves a NUL after the text, outside len. */
int cf_buf_printf(cf_buf *buf, const char *format, ...) __attribute__((format(printf, 2, 3)));
void cf_buf_clear(cf_buf *buf); /* Keeps the memory. */
void cf_buf_free(cf_buf *buf);

/* The text that cf_buf_printf left in a buffer, if any. */
static inline const char *cf_buf_text(const cf_buf *buf)
{
    return buf->len ? (const char *)buf->data : "";
}

typedef struct cf_bytes {
    const uint8_t *at;
    size_t left;
    bool failed; /* a read ran past the end, and gave 0 or NULL */
} cf_bytes;

uint8_t cf_bytes_byte(cf_bytes *in);
uint64_t cf_bytes_varint(cf_bytes *in);
cf_u128 cf_bytes_varint_wide(cf_bytes *in);
/* A varint that must not exceed `max`. */
uint64_t cf_bytes_bounded(cf_bytes *in, uint64_t max);
const uint8_t *cf_bytes_take(cf_bytes *in, size_t len);
cf_bytes cf_bytes_sized(cf_bytes *in);
/* Copies sized bytes that must fit `room` with the NUL that is put after them. */
void cf_bytes_text(cf_bytes *in, char *out, size_t room);

static inline cf_bytes cf_bytes_of(const void *data, size_t len)
{
    cf_bytes bytes = {(const uint8_t *)data, len, false};
    return bytes;
}

/* Folds a signed value so that those near zero are small. */
static inline uint64_t cf_zigzag(uint64_t value)
{
    return value << 1 ^ -(value >> 63);
}

static inline uint64_t cf_unzigzag(uint64_t folded)
{
    return folded >> 1 ^ -(folded & 1);
}

static inline cf_u128 cf_zigzag_wide(cf_i128 value)
{
    return (cf_u128)value << 1 ^ -((cf_u128)value >> 127);
}

static inline cf_i128 cf_unzigzag_wide(cf_u128 folded)
{
    return (cf_i128)(folded >> 1 ^ -(folded & 1));
}

#define CF_MIN(a, b) ((a) < (b) ? (a) : (b))
#define CF_MAX(a, b) ((a) > (b) ? (a) : (b))
#define CF_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#endif
