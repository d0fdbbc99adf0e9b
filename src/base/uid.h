/* Random 128-bit names, which do not collide between stores. All zeros means none. */
#ifndef CF_UID_H
#define CF_UID_H
#include "codec/core/buf.h"
#include "src/base/error.h"

typedef struct cf_uid {
    uint64_t high, low;
} cf_uid;

int cf_uid_random(cf_uid *out, cf_error *err);

static inline bool cf_uid_equal(cf_uid a, cf_uid b)
{
    return a.high == b.high && a.low == b.low;
}

static inline bool cf_uid_is_none(cf_uid uid)
{
    return !uid.high && !uid.low;
}

/* As two varints. */
static inline void cf_buf_uid(cf_buf *out, cf_uid uid)
{
    cf_buf_varint(out, uid.high);
    cf_buf_varint(out, uid.low);
}

static inline cf_uid cf_bytes_uid(cf_bytes *in)
{
    uint64_t high = cf_bytes_varint(in);

    return (cf_uid){high, cf_bytes_varint(in)};
}
#endif
