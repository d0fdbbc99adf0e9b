/* Seeded file contents for tests: noise, prose, and edits of either. */
#ifndef CF_TEST_SAMPLE_H
#define CF_TEST_SAMPLE_H
#include "codec/core/buf.h"

/* The caller frees each result. */
cf_buf sample_noise(uint64_t seed, size_t len);
cf_buf sample_prose(uint64_t seed, size_t len);
/* A copy with some short runs inserted, removed or replaced. */
cf_buf sample_edit(const cf_buf *from, uint64_t seed, unsigned edits);

static inline cf_bytes sample_bytes(const cf_buf *buf)
{
    return cf_bytes_of(buf->data, buf->len);
}
#endif
