#include "codec/page/symbols.h"

/* Each match waits for the one before, so several parts of the text are parsed in step. */
#define PARTS 4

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

bool cf_symbols_encode(cf_page_coder *coder, size_t len, cf_buf *out)
{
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
    cf_block_encode(coder, codes->data, count, CF_ENTROPY_ONLY, out);
    return true;
}

/* What each code stands for. Its step adds the bytes to the low half of a position, and any end
 * of a string to the high half. A code without a symbol has a step that no page survives. */
typedef struct expansions {
    uint64_t bytes[256], steps[256];
} expansions;

#define ONE_STRING ((uint64_t)1 << 32)
#define BAD_STEP ((uint64_t)1 << 56)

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
    for (size_t code = 0, at = 0; code < 256; code++) {
        memcpy(&table->bytes[code], bytes + at, CF_SYMBOL_BYTES);
        table->steps[code] = BAD_STEP;
        if (code >= count)
            continue;
        at += lengths[code];
        table->steps[code] = lengths[code] + (bytes[at - 1] == CF_TERMINATOR ? ONE_STRING - 1 : 0);
    }
    return true;
}

static inline uint64_t expand(cf_strings strings, uint64_t position, uint64_t bytes, uint64_t step)
{
    memcpy(strings.bytes + (uint32_t)position, &bytes, sizeof bytes);
    strings.offsets[(uint16_t)(position >> 32) + 1] = (int32_t)(uint32_t)(position + step);
    return position + step;
}

static inline bool holds_escape(const uint8_t *codes)
{
    uint64_t word;

    memcpy(&word, codes, sizeof word);
    return (~word - 0x0101010101010101U) & word & 0x8080808080808080U;
}

bool cf_symbols_decode(cf_page_coder *coder, cf_bytes *in, cf_strings strings)
{
    const uint8_t *codes = coder->joined;
    uint64_t position = 0;
    expansions table;

    if (!read_table(coder, in, &table))
        return false;
    size_t count = cf_bytes_bounded(in, CF_TEXT_MAX);
    if (!cf_block_decode(coder, in, coder->joined, count))
        return false;
    /* Eight codes cannot run further than the slack, so one check serves them all. */
    for (size_t i = 0; i < count;) {
        if ((uint32_t)position > strings.len || position >> 32 >= strings.count)
            return false;
        if (count - i >= 8 && !holds_escape(codes + i)) {
            for (size_t k = 0; k < 8; k++, i++)
                position = expand(strings, position, table.bytes[codes[i]], table.steps[codes[i]]);
        } else if (codes[i] == CF_ESCAPE && count - i >= 2) {
            position = expand(strings, position, codes[i + 1], 1);
            i += 2;
        } else {
            position = expand(strings, position, table.bytes[codes[i]], table.steps[codes[i]]);
            i++;
        }
    }
    return position == strings.count * ONE_STRING + strings.len &&
           (size_t)strings.offsets[strings.count] == strings.len;
}
