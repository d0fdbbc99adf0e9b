/* The objects of one bucket. A handle is thread-safe, and keeps working in a forked child.
 *
 * A request that fails in passing is tried again for a few seconds. Failures name the object, and
 * hold no secret: -ENOENT for a missing object, -ENXIO for a missing bucket, -EACCES for a refusal,
 * -EEXIST for a condition that does not hold, -EBADMSG for an object of the wrong size, and mostly
 * -EIO for the rest. */
#ifndef CF_S3_H
#define CF_S3_H
#include "src/remote/address.h"
#include "src/remote/s3/http.h"

typedef struct cf_s3 cf_s3;

/* Reads the settings, and contacts nobody. */
int cf_s3_open(const char *bucket, cf_s3 **out, cf_error *err);
void cf_s3_close(cf_s3 *s3); /* Accepts NULL. */
const char *cf_s3_url(const cf_s3 *s3);

/* Replaces `out` with a whole object of at most `most` bytes. */
int cf_s3_get(cf_s3 *s3, const char *key, size_t most, cf_buf *out, char etag[CF_ETAG_MAX],
              cf_error *err);
/* Replaces `out` with exactly `len` bytes, at least 1. */
int cf_s3_get_range(cf_s3 *s3, const char *key, uint64_t offset, size_t len, cf_buf *out,
                    cf_error *err);
/* Unless `etag` is NULL, the object must have it, or be absent if it is empty; it is then replaced
 * by the new one. After any failure, even -EEXIST, an earlier try may have written the object. */
int cf_s3_put(cf_s3 *s3, const char *key, cf_bytes body, char etag[CF_ETAG_MAX], cf_error *err);
int cf_s3_delete(cf_s3 *s3, const char *key, cf_error *err); /* A missing object is no failure. */

typedef int (*cf_s3_object_fn)(void *context, const char *key, uint64_t size, cf_error *err);

int cf_s3_list(cf_s3 *s3, const char *prefix, cf_s3_object_fn visit, void *context, cf_error *err);

/* The bytes of a large object. They are read once, in order; any thread may call `sent`. */
typedef struct cf_s3_source {
    uint64_t size;
    int (*read)(void *context, uint64_t offset, size_t len, cf_buf *out, cf_error *err);
    void (*sent)(void *context, uint64_t bytes);
    void *context;
} cf_s3_source;

/* Writes an object, in parts if it is large. The parts of an interrupted upload are used again. */
int cf_s3_upload(cf_s3 *s3, const char *key, const cf_s3_source *source, cf_error *err);
/* Drops the parts of the unfinished uploads under a prefix for which `doomed` returns 1. */
int cf_s3_abort_uploads(cf_s3 *s3, const char *prefix, cf_s3_object_fn doomed, void *context,
                        cf_error *err);
#endif
