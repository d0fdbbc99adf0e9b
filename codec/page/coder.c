/* For ZSTD_c_literalCompressionMode, a parameter number that needs no other function. */
#define ZSTD_STATIC_LINKING_ONLY
#include "codec/page/coder.h"

#include <stdlib.h>
#include <string.h>

/* Below this a zstd frame's own headers eat what it could save. */
#define SMALLEST_COMPRESSED 40

cf_page_coder *cf_page_coder_new(void)
{
    size_t align = _Alignof(cf_page_coder);
    uint8_t *allocation = malloc(sizeof(cf_page_coder) + align);

    if (!allocation)
        return NULL;
    cf_page_coder *coder = (cf_page_coder *)(allocation + -(uintptr_t)allocation % align);
    coder->allocation = allocation;
    coder->present = coder->suffixes = coder->symbol_codes = coder->trainer = (cf_buf){0};
    coder->shredded = (cf_shredded){0};
    coder->run = (cf_vector){0};
    coder->compressor = NULL;
    coder->decompressor = ZSTD_createDCtx();
    if (coder->decompressor)
        return coder;
    free(allocation);
    return NULL;
}

void cf_page_coder_free(cf_page_coder *coder)
{
    if (!coder)
        return;
    ZSTD_freeCCtx(coder->compressor);
    ZSTD_freeDCtx(coder->decompressor);
    cf_buf_free(&coder->present);
    cf_buf_free(&coder->suffixes);
    cf_buf_free(&coder->symbol_codes);
    cf_buf_free(&coder->trainer);
    cf_shredded_free(&coder->shredded);
    cf_vector_free(&coder->run);
    free(coder->allocation);
}

bool cf_contest_judge(cf_contest *contest, unsigned percent)
{
    cf_buf *out = contest->out;
    size_t len = out->len - contest->start - contest->kept;
    bool wins = !out->failed && len < contest->best - contest->best / 100 * percent;

    if (wins) {
        if (contest->kept)
            memmove(out->data + contest->start, out->data + out->len - len, len);
        contest->kept = contest->best = len;
    }
    out->len = contest->start + contest->kept;
    return wins;
}

void cf_signed_write(cf_buf *out, cf_i128 value)
{
    cf_buf_varint_wide(out, cf_zigzag_wide(value));
}

size_t cf_signed_size(cf_i128 value)
{
    return (cf_bit_width_wide(cf_zigzag_wide(value) | 1) + 6) / 7;
}

cf_i128 cf_signed_read_wide(cf_bytes *in)
{
    return cf_unzigzag_wide(cf_bytes_varint_wide(in));
}

uint64_t cf_signed_read(cf_bytes *in)
{
    return cf_unzigzag(cf_bytes_varint(in));
}

/* A parameter that this zstd refuses costs only size or speed, so refusals are ignored. */
static void set_effort(ZSTD_CCtx *compressor, cf_effort effort)
{
    static const int levels[] = {-ZSTD_TARGETLENGTH_MAX, 1, 6};

    ZSTD_CCtx_reset(compressor, ZSTD_reset_session_and_parameters);
    ZSTD_CCtx_setParameter(compressor, ZSTD_c_compressionLevel, levels[effort]);
    ZSTD_CCtx_setParameter(compressor, ZSTD_c_contentSizeFlag, 0);
    if (effort == CF_ENTROPY_ONLY) {
        ZSTD_CCtx_setParameter(compressor, ZSTD_c_hashLog, ZSTD_HASHLOG_MIN);
        ZSTD_CCtx_setParameter(compressor, ZSTD_c_literalCompressionMode, 1);
    }
}

/* Appends a frame after its length, unless that saves too little. */
static bool compress(cf_page_coder *coder, const uint8_t *bytes, size_t len, cf_effort effort,
                     cf_buf *out)
{
    enum { LENGTH_ROOM = 10 };
    size_t bound = ZSTD_compressBound(len);

    if (!coder->compressor)
        coder->compressor = ZSTD_createCCtx();
    out->failed |= !coder->compressor;
    if (cf_buf_reserve(out, LENGTH_ROOM + bound) < 0)
        return false;
    uint8_t *frame = out->data + out->len + LENGTH_ROOM;
    set_effort(coder->compressor, effort);
    size_t size = ZSTD_compress2(coder->compressor, frame, bound, bytes, len);
    out->failed |= ZSTD_isError(size); /* With room for any result, only memory can lack. */
    if (size >= len - len / 32 || cf_buf_varint(out, size) < 0)
        return false;
    memmove(out->data + out->len, frame, size);
    out->len += size;
    return true;
}

void cf_block_encode(cf_page_coder *coder, const uint8_t *bytes, size_t len, cf_effort effort,
                     cf_buf *out)
{
    if (len < SMALLEST_COMPRESSED || !compress(coder, bytes, len, effort, out))
        cf_block_store(bytes, len, out);
}

void cf_block_store(const uint8_t *bytes, size_t len, cf_buf *out)
{
    cf_buf_varint(out, 0);
    cf_buf_add(out, bytes, len);
}

bool cf_block_decode(cf_page_coder *coder, cf_bytes *in, uint8_t *bytes, size_t len)
{
    static const uint32_t magic = ZSTD_MAGICNUMBER;
    cf_bytes frame = cf_bytes_sized(in);

    /* zstd would also take its pre-1.0 formats, whose decoders allocate. */
    if (frame.left)
        return frame.left > sizeof magic && memcmp(frame.at, &magic, sizeof magic) == 0 &&
               ZSTD_findFrameCompressedSize(frame.at, frame.left) == frame.left &&
               ZSTD_decompressDCtx(coder->decompressor, bytes, len, frame.at, frame.left) == len;
    const uint8_t *raw = cf_bytes_take(in, len);
    if (raw)
        memcpy(bytes, raw, len);
    return raw != NULL;
}
