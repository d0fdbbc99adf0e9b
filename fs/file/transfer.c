#include "fs/file/transfer.h"

#include <errno.h>
#include <stdlib.h>

#define COPY_BYTES (1U << 20)

int cf_read_through(cf_request *request, const cf_read *read, cf_pread_fn reader, void *source)
{
    struct iovec part = {.iov_base = malloc(CF_MAX(read->len, 1))};

    if (!part.iov_base)
        return cf_check(&request->err, -ENOMEM);
    int rc = reader(request, source, read->offset, part.iov_base, read->len, &part.iov_len);
    if (rc == 0)
        read->take(read->context, &part, 1);
    free(part.iov_base);
    return rc;
}

int cf_transfer(cf_request *request, uint64_t start, uint64_t end, cf_pread_fn reader, void *source,
                cf_pwrite_fn writer, void *sink)
{
    cf_buf chunk = {0};
    int rc = start < end
                 ? cf_check(&request->err, cf_buf_reserve(&chunk, CF_MIN(end - start, COPY_BYTES)))
                 : 0;

    for (uint64_t at = start; rc == 0 && at < end; at += chunk.len) {
        size_t wanted = CF_MIN(end - at, COPY_BYTES);
        rc = reader(request, source, at, chunk.data, wanted, &chunk.len);
        if (rc == 0 && chunk.len < wanted)
            rc = cf_fail(&request->err, -EIO, "the file is shorter than its recorded size");
        if (rc == 0)
            rc = writer(request, sink, at, chunk.data, chunk.len);
    }
    cf_buf_free(&chunk);
    return rc;
}

int cf_pwrite_spool(cf_request *request, void *spool, uint64_t offset, const void *bytes,
                    size_t len)
{
    return cf_spool_write(spool, offset, bytes, len, &request->err);
}

int cf_pread_spool(cf_request *request, void *spool, uint64_t offset, void *buf, size_t len,
                   size_t *got)
{
    return cf_spool_peek(spool, offset, buf, len, got, &request->err);
}

int cf_pread_render(cf_request *request, void *render, uint64_t offset, void *buf, size_t len,
                    size_t *got)
{
    return cf_render_read(render, offset, buf, len, got, &request->err);
}
