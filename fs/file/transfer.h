/* Moves bytes from any source into the answer to a read, or into a spool. */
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

int cf_read_through(cf_request *request, const cf_read *read, cf_pread_fn reader, void *source);
/* Appends the first `size` bytes that `reader` gives to an empty spool. */
int cf_spool_copy_in(cf_request *request, cf_spool *spool, uint64_t size, cf_pread_fn reader,
                     void *source);

int cf_pread_spool(cf_request *request, void *spool, uint64_t offset, void *buf, size_t len,
                   size_t *got);
int cf_pread_render(cf_request *request, void *render, uint64_t offset, void *buf, size_t len,
                    size_t *got);
#endif
