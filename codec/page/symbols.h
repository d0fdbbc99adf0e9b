/* Short strings as a byte for each of 255 frequent fragments, after FSST (Boncz, Neumann and
 * Leis, 2020), with Huffman coding where it pays. Where strings share syllables but few long
 * stretches, this is both smaller and faster than zstd. */
#ifndef CF_PAGE_SYMBOLS_H
#define CF_PAGE_SYMBOLS_H
#include "codec/page/text.h"

#define CF_SYMBOL_BYTES 8
#define CF_ESCAPE 255 /* The code before a byte that has no symbol. */
#define CF_LONG_SYMBOL_BITS 10

/* Only the last byte may be a terminator, so no symbol spans two strings. */
typedef struct cf_symbol {
    uint64_t bytes;
    uint8_t len;
} cf_symbol;

/* What the text at some place starts with: a code, and above it the bytes that the code covers. */
typedef uint16_t cf_match;

typedef struct cf_long_symbol {
    uint64_t bytes;
    uint8_t unused_bits;
    cf_match match;
} cf_long_symbol;

typedef struct cf_symbol_table {
    size_t count;
    cf_symbol symbols[CF_ESCAPE];
    cf_long_symbol by_three[1 << CF_LONG_SYMBOL_BITS]; /* by a hash of the first three bytes */
    cf_match by_two[1 << 16];                          /* the symbols of one or two bytes */
} cf_symbol_table;

static inline size_t cf_long_symbol_slot(uint64_t word)
{
    return (uint32_t)word * 0x79b18f00U >> (32 - CF_LONG_SYMBOL_BITS);
}

/* Reads eight bytes. */
static inline unsigned cf_symbol_match(const cf_symbol_table *table, const uint8_t *text)
{
    uint64_t word;

    memcpy(&word, text, sizeof word);
    const cf_long_symbol *slot = &table->by_three[cf_long_symbol_slot(word)];
    unsigned shorter = table->by_two[(uint16_t)word], longer = slot->match;
    /* A mask, since a branch here could not be predicted. */
    unsigned found = -(unsigned)(word << slot->unused_bits == slot->bytes);
    return shorter ^ ((shorter ^ longer) & found);
}

/* Builds a table for joined strings, in memory that the coder owns. NULL without memory. */
const cf_symbol_table *cf_symbols_train(cf_page_coder *coder, const uint8_t *joined, size_t len);

/* Writes the stream of the `len` bytes in coder->joined. False, with nothing written, if even
 * with Huffman coding it takes `to_beat` bytes. */
bool cf_symbols_encode(cf_page_coder *coder, size_t len, size_t to_beat, cf_buf *out);
bool cf_symbols_decode(cf_page_coder *coder, cf_bytes *in, cf_strings strings);
#endif
