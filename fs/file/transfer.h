/* Moves bytes from any source into the answer to a read, or into another file. */
#ifndef CF_FS_TRANSFER_H
#define CF_FS_TRANSFER_H
#include "fs/tree/state.h"
#include "src/base/spool.h"
#include "src/render/render.h"

typedef struct cf_read {
    uint64_t offset;
    size_t len;
    cf_render_take take; /* is called once, unless the read fails */
    void *context;
} cf_read;

/* Copies bytes out of a source: *got < len only at its end. */
typedef int (*cf_pread_fn)(cf_request *request, void *source, uint64_t offset, void *buf,
                           size_t len, size_t *got);
typedef int (*cf_pwrite_fn)(cf_request *request, void *sink, uint64_t offset, const void *bytes,
                            size_t len);

int cf_read_through(cf_request *request, const cf_read *read, cf_pread_fn reader, void *source);
/* Copies the bytes from `start` to `end`, each to the offset that it had. */
int cf_transfer(cf_request *request, uint64_t start, uint64_t end, cf_pread_fn reader, void *source,
                cf_pwrite_fn writer, void *sink);

int cf_pwrite_spool(cf_request *request, void *spool, uint64_t offset, const void *bytes,
                    size_t len);
int cf_pread_spool(cf_request *request, void *spool, uint64_t offset, void *buf, size_t len,
                   size_t *got);
int cf_pread_render(cf_request *request, void *render, uint64_t offset, void *buf, size_t len,
                    size_t *got);
#endif
