/* Random 128-bit names, which do not collide between stores. All zeros means none. */
#ifndef CF_UID_H
#define CF_UID_H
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
#endif
