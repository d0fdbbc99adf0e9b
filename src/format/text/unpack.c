#include "src/format/text/unpack.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#define PACKED_BYTES (128U << 10)
#define GZIP_WINDOW (16 + MAX_WBITS)

struct cf_unpack {
    cf_spool *input;
    cf_compression compression;
    uint64_t offset;
    uint8_t *packed;
    ZSTD_inBuffer in; /* what `packed` holds, for either library */
    bool whole;       /* the bytes so far end a member or a frame */
    z_stream gzip;
    ZSTD_DStream *zstd;
};

cf_compression cf_unpack_sniff(const uint8_t *head, size_t len)
{
    uint32_t magic = 0;

    memcpy(&magic, head, CF_MIN(len, sizeof magic));
    if ((magic & 0xffff) == 0x8b1f)
        return CF_GZIP;
    bool skippable = (magic & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START;
    return magic == ZSTD_MAGICNUMBER || skippable ? CF_ZSTD : CF_PLAIN;
}

int cf_unpack_open(cf_spool *input, cf_compression compression, cf_unpack **out, cf_error *err)
{
    cf_unpack *unpack = *out = calloc(1, sizeof *unpack);

    if (!unpack)
        return cf_check(err, -ENOMEM);
    unpack->input = input;
    unpack->compression = compression;
    if (compression == CF_PLAIN)
        return 0;
    unpack->in.src = unpack->packed = malloc(PACKED_BYTES);
    if (unpack->packed && (compression == CF_GZIP ? inflateInit2(&unpack->gzip, GZIP_WINDOW) == Z_OK
                                                  : (unpack->zstd = ZSTD_createDStream()) != NULL))
        return 0;
    cf_unpack_close(unpack);
    *out = NULL;
    return cf_check(err, -ENOMEM);
}

static int step_gzip(cf_unpack *unpack, ZSTD_outBuffer *out, cf_error *err)
{
    z_stream *gzip = &unpack->gzip;
    ZSTD_inBuffer *in = &unpack->in;

    if (unpack->whole) {
        /* Tapes and some archivers pad a file with zeros. */
        while (in->pos < in->size && unpack->packed[in->pos] == 0)
            in->pos++;
        if (in->pos == in->size)
            return 0;
        inflateReset(gzip);
    }
    gzip->next_in = unpack->packed + in->pos;
    gzip->avail_in = (uInt)(in->size - in->pos);
    gzip->next_out = (uint8_t *)out->dst + out->pos;
    gzip->avail_out = (uInt)(out->size - out->pos);
    int rc = inflate(gzip, Z_NO_FLUSH);
    in->pos = in->size - gzip->avail_in;
    out->pos = out->size - gzip->avail_out;
    unpack->whole = rc == Z_STREAM_END;
    if (rc == Z_MEM_ERROR)
        return cf_check(err, -ENOMEM);
    if (rc != Z_OK && rc != Z_STREAM_END && rc != Z_BUF_ERROR)
        return cf_fail(err, -EINVAL, "the gzip data is damaged (%s); fetch or compress it again",
                       gzip->msg ? gzip->msg : zError(rc));
    return 0;
}

static int step_zstd(cf_unpack *unpack, ZSTD_outBuffer *out, cf_error *err)
{
    size_t rc = ZSTD_decompressStream(unpack->zstd, out, &unpack->in);

    unpack->whole = rc == 0;
    switch (ZSTD_getErrorCode(rc)) {
    case ZSTD_error_no_error:
        return 0;
    case ZSTD_error_memory_allocation:
        return cf_check(err, -ENOMEM);
    case ZSTD_error_frameParameter_windowTooLarge:
        return cf_fail(err, -EINVAL,
                       "the zstd window passes the limit of 128 MiB; unpack the file first, with "
                       "zstd -d --long=31");
    default:
        return cf_fail(err, -EINVAL, "the zstd data is damaged (%s); fetch or compress it again",
                       ZSTD_getErrorName(rc));
    }
}

static int fetch(cf_unpack *unpack, void *buf, size_t len, size_t *got, cf_error *err)
{
    int rc = cf_spool_read(unpack->input, unpack->offset, buf, len, got, err);

    unpack->offset += *got;
    return rc;
}

int cf_unpack_read(cf_unpack *unpack, void *buf, size_t len, size_t *got, cf_error *err)
{
    ZSTD_outBuffer out = {buf, len, 0};
    ZSTD_inBuffer *in = &unpack->in;
    bool gzip = unpack->compression == CF_GZIP;
    int rc = 0;

    if (unpack->compression == CF_PLAIN)
        return fetch(unpack, buf, len, got, err);
    while (rc == 0 && out.pos < len) {
        if (in->pos == in->size) {
            in->pos = 0;
            rc = fetch(unpack, unpack->packed, PACKED_BYTES, &in->size, err);
        }
        if (rc < 0 || (in->size == 0 && unpack->whole))
            break;
        size_t before = out.pos;
        rc = gzip ? step_gzip(unpack, &out, err) : step_zstd(unpack, &out, err);
        if (rc == 0 && in->size == 0 && out.pos == before && !unpack->whole)
            rc = cf_fail(err, -EINVAL, "the %s data is truncated; fetch or compress it again",
                         gzip ? "gzip" : "zstd");
    }
    *got = out.pos;
    return rc;
}

void cf_unpack_rewind(cf_unpack *unpack)
{
    unpack->offset = unpack->in.pos = unpack->in.size = 0;
    unpack->whole = false;
    if (unpack->compression == CF_GZIP)
        inflateReset(&unpack->gzip);
    if (unpack->compression == CF_ZSTD)
        ZSTD_DCtx_reset(unpack->zstd, ZSTD_reset_session_only);
}

void cf_unpack_close(cf_unpack *unpack)
{
    if (!unpack)
        return;
    inflateEnd(&unpack->gzip);
    ZSTD_freeDStream(unpack->zstd);
    free(unpack->packed);
    free(unpack);
}
