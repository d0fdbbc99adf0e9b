#include "codec/page/symbols.h"

/* Each match waits for the one before, so several parts of the text are parsed in step. */
#define PARTS 4
/* The percentage that Huffman coding must save. */
#define HUFFMAN_MARGIN 15

typedef struct part {
    const uint8_t *at, *end;
    uint8_t *codes;
} part;

static inline void parse_one(const cf_symbol_table *table, part *p)
{
    unsigned match = cf_symbol_match(table, p->at);

    *p->codes++ = (uint8_t)match;
    if (__builtin_expect((uint8_t)match == CF_ESCAPE, 0))
        *p->codes++ = *p->at;
    p->at += match >> 8;
}

/* As many matches as every part surely has left. */
static inline size_t safe_steps(const part parts[PARTS])
{
    size_t left = SIZE_MAX;

    for (size_t i = 0; i < PARTS; i++)
        left = CF_MIN(left, (size_t)(parts[i].end - parts[i].at));
    return left / CF_SYMBOL_BYTES;
}

/* `codes` has room for two a byte. Returns how many there are. */
static size_t parse(const cf_symbol_table *table, const uint8_t *text, size_t len, uint8_t *codes)
{
    const uint8_t *bounds[PARTS + 1] = {text};
    part parts[PARTS];
    size_t count = 0;

    for (size_t i = 0; i < PARTS; i++) {
        size_t from = (len - 1) * (i + 1) / PARTS;
        bounds[i + 1] = (const uint8_t *)memchr(text + from, CF_TERMINATOR, len - from) + 1;
        parts[i] = (part){bounds[i], bounds[i + 1], codes + 2 * (bounds[i] - text)};
    }
    for (size_t steps; (steps = safe_steps(parts)) > 0;) {
        part a = parts[0], b = parts[1], c = parts[2], d = parts[3]; /* held in registers */
        while (steps-- > 0) {
            parse_one(table, &a);
            parse_one(table, &b);
            parse_one(table, &c);
            parse_one(table, &d);
        }
        parts[0] = a, parts[1] = b, parts[2] = c, parts[3] = d;
    }
    for (size_t i = 0; i < PARTS; i++) {
        const uint8_t *first = codes + 2 * (bounds[i] - text);
        part p = parts[i];
        while (p.at < p.end)
            parse_one(table, &p);
        memmove(codes + count, first, (size_t)(p.codes - first));
        count += (size_t)(p.codes - first);
    }
    return count;
}

static void write_table(cf_page_coder *coder, const cf_symbol_table *table, cf_buf *out)
{
    uint64_t lengths[CF_ESCAPE];
    uint8_t bytes[CF_ESCAPE * CF_SYMBOL_BYTES];
    size_t len = 0;

    for (size_t code = 0; code < table->count; code++) {
        memcpy(bytes + len, &table->symbols[code].bytes, CF_SYMBOL_BYTES);
        len += lengths[code] = table->symbols[code].len;
    }
    cf_buf_varint(out, table->count);
    cf_ints_encode(coder, lengths, table->count, out);
    cf_block_encode(coder, bytes, len, CF_ENTROPY_ONLY, out);
}

bool cf_symbols_encode(cf_page_coder *coder, size_t len, size_t to_beat, cf_buf *out)
{
    size_t start = out->len;
    const cf_symbol_table *table = cf_symbols_train(coder, coder->joined, len);
    cf_buf *codes = &coder->symbol_codes;

    cf_buf_clear(codes);
    if (!table || cf_buf_reserve(codes, 2 * len) < 0) {
        out->failed = true;
        return false;
    }
    size_t count = parse(table, coder->joined, len, codes->data);
    if (count > len)
        return false;
    cf_buf_byte(out, CF_ENC_SYMBOLS);
    write_table(coder, table, out);
    cf_buf_varint(out, count);
    /* Huffman coding would double the time to decode, and the codes of a good table are even. */
    cf_contest contest = cf_contest_open(out, count);
    cf_block_encode(coder, codes->data, count, CF_ENTROPY_ONLY, out);
    if (out->len - start >= to_beat) {
        out->len = start;
        return false;
    }
    if (!cf_contest_judge(&contest, HUFFMAN_MARGIN))
        cf_block_store(codes->data, count, out);
    return true;
}

/* What each code stands for: its bytes, how many they are, and whether they end a string. */
typedef struct expansions {
    uint64_t bytes[256];
    size_t lengths[256], ends[256];
} expansions;

static bool read_table(cf_page_coder *coder, cf_bytes *in, expansions *table)
{
    uint8_t bytes[(CF_ESCAPE + 1) * CF_SYMBOL_BYTES] = {0};
    uint64_t *lengths = coder->words[0];
    size_t count = cf_bytes_bounded(in, CF_ESCAPE), len = 0;

    if (!cf_ints_decode(coder, in, count, lengths))
        return false;
    for (size_t code = 0; code < count; code++) {
        if (lengths[code] == 0 || lengths[code] > CF_SYMBOL_BYTES)
            return false;
        len += lengths[code];
    }
    if (!cf_block_decode(coder, in, bytes, len))
        return false;
    memset(table, 0, sizeof *table);
    for (size_t code = 0, at = 0; code < count; code++) {
        memcpy(&table->bytes[code], bytes + at, CF_SYMBOL_BYTES);
        at += lengths[code];
        table->ends[code] = bytes[at - 1] == CF_TERMINATOR;
        table->lengths[code] = lengths[code] - table->ends[code];
    }
    return true;
}

/* A string's end is written at every code, so that no branch need ask whether it has come. */
static inline void expand(const expansions *table, uint8_t code, cf_strings *done)
{
    memcpy(done->bytes + done->len, &table->bytes[code], CF_SYMBOL_BYTES);
    done->len += table->lengths[code];
    done->offsets[done->count + 1] = (int32_t)done->len;
    done->count += table->ends[code];
}

static inline bool has_room(cf_strings done, cf_strings all)
{
    return done.len <= all.len && done.count < all.count;
}

static bool expand_all(const expansions *table, const uint8_t *at, const uint8_t *end,
                       cf_strings strings)
{
    cf_strings done = {strings.bytes, strings.offsets, 0, 0};

    for (;;) {
        const uint8_t *escape = memchr(at, CF_ESCAPE, (size_t)(end - at));
        const uint8_t *stop = escape ? escape : end;
        /* Eight codes cannot run further than the slack, so one check serves them all. */
        for (; stop - at >= 8 && has_room(done, strings); at += 8)
            for (size_t i = 0; i < 8; i++)
                expand(table, at[i], &done);
        for (; at < stop && has_room(done, strings); at++)
            expand(table, *at, &done);
        if (at == end)
            return done.count == strings.count && done.len == strings.len &&
                   (size_t)done.offsets[done.count] == done.len;
        if (end - at < 2 || !has_room(done, strings))
            return false;
        done.bytes[done.len++] = at[1];
        at += 2;
    }
}

bool cf_symbols_decode(cf_page_coder *coder, cf_bytes *in, cf_strings strings)
{
    expansions table;

    if (!read_table(coder, in, &table))
        return false;
    size_t count = cf_bytes_bounded(in, CF_TEXT_MAX);
    return cf_block_decode(coder, in, coder->joined, count) &&
           expand_all(&table, coder->joined, coder->joined + count, strings);
}
