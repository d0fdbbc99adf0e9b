/* Reads data files at their origins (see src/store/transfer.h). A reader is thread-safe. */
#ifndef CF_REMOTE_ORIGIN_H
#define CF_REMOTE_ORIGIN_H
#include "src/base/error.h"

typedef struct cf_origins cf_origins;

cf_origins *cf_origins_new(void);
void cf_origins_free(cf_origins *origins); /* Accepts NULL. */

/* Replaces `out` with exactly `len` bytes. A file that has gone is -ENOENT. */
int cf_origin_read(cf_origins *origins, const char *origin, uint64_t id, uint64_t offset,
                   size_t len, cf_buf *out, cf_error *err);
/* Appends a name for the file that tells one server's from another's, with a NUL after it. */
int cf_origin_identify(cf_origins *origins, const char *origin, uint64_t id, cf_buf *out,
                       cf_error *err);
#endif
