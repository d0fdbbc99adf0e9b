/* What the encodings of a page share: their numbers, working memory, and trying one against
 * another. docs/format-pages.md describes the bytes.
 *
 * A stream is an encoding's number and then its body, which may hold further streams. Whoever
 * reads a stream knows how many values it has. Encoders report a lack of memory by marking their
 * cf_buf failed; decoders return false for bad input. */
#ifndef CF_PAGE_CODER_H
#define CF_PAGE_CODER_H
#include <zstd.h>

#include "codec/kernel/bitpack.h"
#include "codec/nested/shred.h"
#include "codec/page/page.h"

/* These numbers are part of the format. */
typedef enum cf_encoding {
    CF_ENC_CONSTANT,
    CF_ENC_PACKED,
    CF_ENC_RUNS,
    CF_ENC_DICTIONARY,
    CF_ENC_DELTA,
    CF_ENC_DIVISOR,
    CF_ENC_PATCHED,
    CF_ENC_PLANES,
    CF_ENC_HALVES,
    CF_ENC_ALP,
    CF_ENC_ROTATED,
    CF_ENC_BITMAP,
    CF_ENC_PLAIN,
    CF_ENC_JOINED,
    CF_ENC_PREFIX,
    CF_ENC_SYMBOLS,
    CF_ENC_NULLS,
    CF_ENC_STRIPS,
    CF_ENC_BINS,
    CF_ENC_EXPONENTS,
    CF_ENCODINGS
} cf_encoding;

/* So are these limits: how deep integer streams nest, and the bytes of a dictionary's strings
 * or of joined strings. */
#define CF_STREAM_DEPTH 8
#define CF_TEXT_MAX (1U << 20)

#define CF_HASH_SLOTS (4 * CF_PAGE_ROWS)

/* Room for a value a row. The odd size keeps neighbours out of each other's cache sets. */
typedef uint64_t cf_words[CF_PAGE_ROWS + 40];

/* Large, but only the parts that a page needs are ever touched. */
struct cf_page_coder {
    _Alignas(64) cf_words words[3]; /* the input of the outermost integer streams */
    cf_words nested[CF_STREAM_DEPTH][2];
    cf_words codes;
    uint16_t slots[CF_HASH_SLOTS];
    uint8_t plane[CF_PAGE_ROWS];
    int32_t entry_offsets[CF_PAGE_ROWS + 16], suffix_offsets[CF_PAGE_ROWS + 16];
    uint8_t entries[CF_TEXT_MAX + CF_SLACK], joined[CF_TEXT_MAX + CF_SLACK];
    const cf_kernels *kernels;
    ZSTD_CCtx *compressor; /* made on first use */
    ZSTD_DCtx *decompressor;
    cf_buf present, suffixes, symbol_codes, trainer; /* for encoding only */
    cf_shredded shredded;                            /* a strip */
    cf_vector run;
    void *allocation;
};

/* Candidates for one stream are appended to `out` in turn, and only the best is kept. */
typedef struct cf_contest {
    cf_buf *out;
    size_t start; /* where the stream begins */
    size_t kept;  /* the length of the candidate there, or 0 */
    size_t best;  /* the length to beat */
} cf_contest;

static inline cf_contest cf_contest_open(cf_buf *out, size_t to_beat)
{
    return (cf_contest){out, out->len, 0, to_beat};
}

/* Keeps the candidate just appended if it saves more than `percent` of the best so far: the
 * price of being slower to decode. */
bool cf_contest_judge(cf_contest *contest, unsigned percent);

/* Zigzag varints of up to 128 bits. The narrow reader fails on more than 64. */
void cf_signed_write(cf_buf *out, cf_i128 value);
size_t cf_signed_size(cf_i128 value);
cf_i128 cf_signed_read_wide(cf_bytes *in);
uint64_t cf_signed_read(cf_bytes *in);

/* A block is bytes whose number the reader knows, under zstd if that makes them smaller. */
typedef enum cf_effort {
    CF_ENTROPY_ONLY, /* Huffman codes, with no search for repeats */
    CF_FIND_REPEATS,
    CF_FIND_REPEATS_HARD,
} cf_effort;

void cf_block_encode(cf_page_coder *coder, const uint8_t *bytes, size_t len, cf_effort effort,
                     cf_buf *out);
void cf_block_store(const uint8_t *bytes, size_t len, cf_buf *out); /* Uncompressed. */
bool cf_block_decode(cf_page_coder *coder, cf_bytes *in, uint8_t *bytes, size_t len);
#endif
