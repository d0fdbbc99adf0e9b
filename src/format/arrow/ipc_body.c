#include "src/format/arrow/ipc_body.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <zstd_errors.h>

#include "src/format/arrow/ipc_format.h"

#define MEMORY_BYTES (8U << 20)
#define PIECE_BYTES (256U << 10)
#define UNCOMPRESSED (-1)

/* One call of a streaming decompressor. On return, the lengths are what was used of each. */
typedef struct step {
    const uint8_t *in;
    size_t in_len, out_len;
    bool frame_ended;
} step;

static int step_zstd(cf_arrow_body *body, step *step)
{
    ZSTD_inBuffer in = {step->in, step->in_len, 0};
    ZSTD_outBuffer out = {body->piece.data, step->out_len, 0};

    if (!body->zstd)
        body->zstd = ZSTD_createDCtx();
    if (!body->zstd)
        return -ENOMEM;
    size_t hint = ZSTD_decompressStream(body->zstd, &out, &in);
    *step = (struct step){step->in, in.pos, out.pos, hint == 0};
    if (ZSTD_getErrorCode(hint) == ZSTD_error_memory_allocation)
        return -ENOMEM;
    return ZSTD_isError(hint) ? -EINVAL : 0;
}

static int step_lz4(cf_arrow_body *body, step *step)
{
    if (!body->lz4 && LZ4F_isError(LZ4F_createDecompressionContext(&body->lz4, LZ4F_VERSION)))
        return -ENOMEM;
    size_t hint =
        LZ4F_decompress(body->lz4, body->piece.data, &step->out_len, step->in, &step->in_len, NULL);
    step->frame_ended = hint == 0;
    if (!LZ4F_isError(hint))
        return 0;
    /* The shared library tells its errors apart only by name. */
    return strstr(LZ4F_getErrorName(hint), "allocation") ? -ENOMEM : -EINVAL;
}

static int keep(cf_arrow_body *body, const cf_arrow_buffer *to, size_t len, cf_error *err)
{
    if (to->spool)
        return cf_spool_write(to->spool, to->offset + to->size, body->piece.data, len, err);
    return cf_check(err, cf_buf_add(&body->unpacked, body->piece.data, len));
}

/* Unpacks `from` to the end of `to`, which must then have `size` bytes. */
static int unpack(cf_arrow_body *body, int64_t codec, const cf_arrow_buffer *from, uint64_t size,
                  cf_arrow_buffer *to, cf_error *err)
{
    step step = {0};

    for (uint64_t at = 0; at < from->size || !step.frame_ended; at += step.in_len) {
        /* Pieces have fixed bounds, so that one read serves every step within it. */
        step.in_len = CF_MIN(from->size - at, PIECE_BYTES - at % PIECE_BYTES);
        step.out_len = PIECE_BYTES;
        int rc = cf_arrow_fetch(from, at, step.in_len, 1, &body->window, &step.in, err);
        if (rc < 0)
            return rc;
        rc = codec == CF_IPC_ZSTD ? step_zstd(body, &step) : step_lz4(body, &step);
        if (rc == -ENOMEM)
            return cf_check(err, rc);
        if (rc < 0 || step.in_len + step.out_len == 0 || step.out_len > size - to->size)
            return cf_arrow_damaged(err, "a compressed buffer does not unpack");
        if ((rc = keep(body, to, step.out_len, err)) < 0)
            return rc;
        to->size += step.out_len;
        /* Some writers count a buffer's padding in its length. */
        if (step.frame_ended && to->size == size)
            return 0;
    }
    return cf_arrow_damaged(err, "a compressed buffer is shorter than it says");
}

static int open_spill(cf_arrow_body *body, cf_arrow_buffer *to, cf_error *err)
{
    int rc = body->spill ? 0 : cf_spool_new(body->directory, &body->spill, err);

    if (rc == 0)
        *to = (cf_arrow_buffer){.spool = body->spill, .offset = cf_spool_size(body->spill)};
    return rc;
}

/* A compressed buffer starts with its unpacked size. */
static int unpack_buffer(cf_arrow_body *body, int64_t codec, cf_arrow_buffer *buffer, cf_error *err)
{
    cf_arrow_buffer to = {.offset = body->unpacked.len};
    const uint8_t *prefix;
    int rc = cf_arrow_fetch(buffer, 0, 1, 8, &body->window, &prefix, err);

    if (rc < 0)
        return rc;
    int64_t size = cf_flat_load(prefix, 8);
    buffer->offset += 8;
    buffer->size -= 8;
    if (size == UNCOMPRESSED)
        return 0;
    if (size < 0)
        return cf_arrow_damaged(err, "a compressed buffer has a negative size");
    if ((uint64_t)size > MEMORY_BYTES - body->unpacked.len)
        rc = open_spill(body, &to, err);
    if (rc == 0 && size > 0)
        rc = unpack(body, codec, buffer, (uint64_t)size, &to, err);
    if (to.spool && (rc == -ENOSPC || rc == -EDQUOT || rc == -EFBIG))
        rc = cf_fail_in(
            err, rc,
            "a compressed record batch needs %" PRIu64
            " MB or more beside the store to unpack; write smaller batches, or none compressed",
            (to.offset + (uint64_t)size) / 1000000);
    *buffer = to;
    return rc;
}

static int unpack_all(cf_arrow_body *body, int64_t codec, int64_t method, cf_error *err)
{
    if ((codec != CF_IPC_LZ4 && codec != CF_IPC_ZSTD) || method != 0)
        return cf_fail(err, -EINVAL, "the Arrow data has a compression other than LZ4 or zstd");
    int rc = cf_check(err, cf_buf_reserve(&body->piece, PIECE_BYTES));
    for (size_t i = 0; rc == 0 && i < body->count; i++)
        if (body->buffers[i].size)
            rc = unpack_buffer(body, codec, &body->buffers[i], err);
    /* Only now has the memory stopped moving. */
    for (size_t i = 0; i < body->count; i++)
        if (!body->buffers[i].spool && !body->buffers[i].memory)
            body->buffers[i].memory = body->unpacked.data;
    return rc;
}

/* Reads a small body, and makes sure that a large one is all there. */
static int hold(cf_arrow_body *body, cf_arrow_buffer *whole, cf_error *err)
{
    uint8_t last;

    if (whole->size > MEMORY_BYTES)
        return cf_arrow_read(whole->spool, whole->offset + whole->size - 1, &last, 1, err);
    int rc = cf_check(err, cf_buf_reserve(&body->stored, whole->size));
    if (rc == 0)
        rc = cf_arrow_read(whole->spool, whole->offset, body->stored.data, whole->size, err);
    *whole = (cf_arrow_buffer){.memory = body->stored.data, .size = whole->size};
    return rc;
}

/* Arrow 0.17 named the codec among the message's keys and values. Returns whether this one does. */
static bool find_early_codec(cf_flat *flat, int64_t *codec)
{
    static const char wanted[] = "ARROW:experimental_compression";
    cf_flat_vector pairs = cf_flat_list(flat, cf_flat_root(flat), CF_IPC_MESSAGE_METADATA, 4);

    for (size_t i = 0; i < pairs.count; i++) {
        size_t pair = cf_flat_table_at(flat, pairs, i);
        cf_flat_vector key = cf_flat_list(flat, pair, CF_IPC_PAIR_KEY, 1);
        cf_flat_vector name = cf_flat_list(flat, pair, CF_IPC_PAIR_VALUE, 1);
        if (key.count != strlen(wanted) || memcmp(key.at, wanted, key.count) != 0)
            continue;
        if (name.count >= 3 && strncasecmp((const char *)name.at, "lz4", 3) == 0)
            *codec = CF_IPC_LZ4;
        else
            *codec = name.count == 4 && strncasecmp((const char *)name.at, "zstd", 4) == 0
                         ? CF_IPC_ZSTD
                         : -1;
        return true;
    }
    return false;
}

int cf_arrow_body_load(cf_arrow_body *body, cf_flat *flat, size_t batch, cf_arrow_buffer whole,
                       cf_error *err)
{
    cf_flat_vector places = cf_flat_list(flat, batch, CF_IPC_BATCH_BUFFERS, CF_IPC_PAIR_BYTES);
    size_t compression = cf_flat_table(flat, batch, CF_IPC_BATCH_COMPRESSION);
    int64_t codec = cf_flat_int(flat, compression, 0, 1, CF_IPC_LZ4);
    int64_t method = cf_flat_int(flat, compression, 1, 1, 0);
    bool compressed = compression || find_early_codec(flat, &codec);

    if (flat->failed)
        return cf_arrow_damaged(err, "a record batch has unreadable metadata");
    cf_spool_free(body->spill);
    body->spill = NULL;
    cf_buf_clear(&body->unpacked);
    int rc = cf_check(err, cf_buf_reserve(&body->list, places.count * sizeof *body->buffers));
    if (rc < 0 || (rc = hold(body, &whole, err)) < 0)
        return rc;
    body->buffers = (cf_arrow_buffer *)body->list.data;
    body->count = places.count;
    for (size_t i = 0; i < places.count; i++) {
        uint64_t offset = (uint64_t)cf_flat_load(places.at + i * CF_IPC_PAIR_BYTES, 8);
        uint64_t size = (uint64_t)cf_flat_load(places.at + i * CF_IPC_PAIR_BYTES + 8, 8);
        if (size && (offset > whole.size || size > whole.size - offset))
            return cf_arrow_damaged(err, "a buffer lies outside its message");
        body->buffers[i] =
            (cf_arrow_buffer){whole.memory, whole.spool, whole.offset + offset, size};
    }
    return compressed ? unpack_all(body, codec, method, err) : 0;
}

void cf_arrow_body_free(cf_arrow_body *body)
{
    cf_buf_free(&body->list);
    cf_buf_free(&body->stored);
    cf_buf_free(&body->unpacked);
    cf_buf_free(&body->piece);
    cf_buf_free(&body->window.bytes);
    cf_spool_free(body->spill);
    ZSTD_freeDCtx(body->zstd);
    LZ4F_freeDecompressionContext(body->lz4);
}
