#include "src/format/parquet/read/decompress.h"

#include <brotli/decode.h>
#include <errno.h>
#include <lz4.h>
#include <snappy-c.h>
#include <string.h>
#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "src/format/parquet/format.h"
#include "src/format/parquet/read/footer.h"

/* The most that a byte of Snappy or LZ4 can stand for. */
#define BLOCK_RATIO_MAX 256
#define FIRST_ROOM (2U << 20)
#define GZIP_OR_ZLIB (32 + MAX_WBITS)

/* Each codec fills the room that it is given and sets out->len. It returns 0, -EBADMSG, -ENOMEM, or
 * -ENOSPC to be tried again with more. */

static int unsnap(cf_bytes in, size_t room, cf_buf *out)
{
    out->len = room;
    snappy_status status =
        snappy_uncompress((const char *)in.at, in.left, (char *)out->data, &out->len);
    return status == SNAPPY_OK ? 0 : -EBADMSG;
}

static int unlz4(cf_bytes in, size_t room, cf_buf *out)
{
    int len = LZ4_decompress_safe((const char *)in.at, (char *)out->data + out->len, (int)in.left,
                                  (int)(room - out->len));

    out->len += (size_t)CF_MAX(len, 0);
    return len < 0 ? -EBADMSG : 0;
}

static uint32_t take_big_endian(cf_bytes *in)
{
    const uint8_t *at = cf_bytes_take(in, 4);
    uint32_t value = 0;

    if (at)
        memcpy(&value, at, sizeof value);
    return __builtin_bswap32(value);
}

/* Hadoop gives the length of what follows, and then blocks with their own lengths. Other writers
 * used the same codec number for one bare block. */
static int unlz4_hadoop(cf_bytes in, size_t room, cf_buf *out)
{
    cf_bytes rest = in;
    bool framed = true;

    while (framed && rest.left > 0) {
        size_t end = out->len + take_big_endian(&rest);
        framed = !rest.failed && end <= room;
        while (framed && out->len < end) {
            size_t len = take_big_endian(&rest);
            const uint8_t *block = cf_bytes_take(&rest, len);
            framed = !rest.failed && unlz4(cf_bytes_of(block, len), end, out) == 0;
        }
    }
    if (framed && out->len == room)
        return 0;
    out->len = 0;
    return unlz4(in, room, out);
}

static int gunzip(cf_bytes in, size_t room, cf_buf *out)
{
    z_stream stream = {.next_in = in.at,
                       .avail_in = (uInt)in.left,
                       .next_out = out->data,
                       .avail_out = (uInt)room};
    int status = inflateInit2(&stream, GZIP_OR_ZLIB);

    while (status == Z_OK) {
        status = inflate(&stream, Z_FINISH);
        if (status == Z_STREAM_END && stream.avail_in > 0)
            status = inflateReset(&stream);
    }
    inflateEnd(&stream);
    out->len = room - stream.avail_out;
    if (status == Z_BUF_ERROR && out->len == room)
        return -ENOSPC;
    return status == Z_STREAM_END ? 0 : status == Z_MEM_ERROR ? -ENOMEM : -EBADMSG;
}

static int unbrotli(cf_bytes in, size_t room, cf_buf *out)
{
    BrotliDecoderState *state = BrotliDecoderCreateInstance(NULL, NULL, NULL);
    uint8_t *to = out->data;

    if (!state)
        return -ENOMEM;
    BrotliDecoderResult result =
        BrotliDecoderDecompressStream(state, &in.left, &in.at, &room, &to, &out->len);
    BrotliDecoderDestroyInstance(state);
    if (result == BROTLI_DECODER_RESULT_NEEDS_MORE_OUTPUT)
        return -ENOSPC;
    return result == BROTLI_DECODER_RESULT_SUCCESS ? 0 : -EBADMSG;
}

static int unzstd(cf_parquet_codecs *codecs, cf_bytes in, size_t room, cf_buf *out)
{
    if (!codecs->zstd && !(codecs->zstd = ZSTD_createDCtx()))
        return -ENOMEM;
    size_t len = ZSTD_decompressDCtx(codecs->zstd, out->data, room, in.at, in.left);
    if (ZSTD_isError(len))
        return ZSTD_getErrorCode(len) == ZSTD_error_dstSize_tooSmall ? -ENOSPC : -EBADMSG;
    out->len = len;
    return 0;
}

static int run_codec(cf_parquet_codecs *codecs, int codec, cf_bytes in, size_t room, cf_buf *out)
{
    cf_buf_clear(out);
    if (cf_buf_reserve(out, room + 1) < 0)
        return -ENOMEM;
    switch (codec) {
    case CF_PQ_SNAPPY:
        return unsnap(in, room, out);
    case CF_PQ_GZIP:
        return gunzip(in, room, out);
    case CF_PQ_BROTLI:
        return unbrotli(in, room, out);
    case CF_PQ_LZ4:
        return unlz4_hadoop(in, room, out);
    case CF_PQ_ZSTD:
        return unzstd(codecs, in, room, out);
    case CF_PQ_LZ4_RAW:
        return unlz4(in, room, out);
    default:
        return -ENOTSUP;
    }
}

int cf_parquet_decompress(cf_parquet_codecs *codecs, int codec, cf_bytes in, size_t size,
                          cf_buf *out, cf_error *err)
{
    size_t room = CF_MAX(CF_MAX(out->cap, FIRST_ROOM), in.left * BLOCK_RATIO_MAX);
    int rc;

    while ((rc = run_codec(codecs, codec, in, CF_MIN(room, size), out)) == -ENOSPC && room < size)
        room *= 4;
    if (rc == -ENOTSUP)
        return cf_fail(err, -EINVAL, "%s is not supported; save the file again with zstd",
                       codec == CF_PQ_LZO ? "LZO compression" : "the compression");
    if (rc != -ENOMEM && (rc < 0 || out->len != size))
        return cf_parquet_damaged(err, "a page does not decompress");
    return cf_check(err, rc);
}

void cf_parquet_codecs_free(cf_parquet_codecs *codecs)
{
    ZSTD_freeDCtx(codecs->zstd);
    codecs->zstd = NULL;
}
