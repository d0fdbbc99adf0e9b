#include "codec/page/text.h"

#include "codec/page/survey.h"
#include "codec/page/symbols.h"

enum {
    PREFIX_SAMPLES = 64,
    FEW_STRINGS = 8,      /* too few to gain from anything but zstd */
    CODE_BYTES = 8,       /* the mean length up to which strings are likely to be codes */
    LONG_TEXT = 32 << 10, /* below this, zstd's slower levels find little more */
    PROBE = 4 << 10,      /* the bytes of text by which zstd is judged */
    SYMBOLS_MARGIN = 12,  /* the percentage by which symbols must beat that judgement */
};

static void write_plain(cf_page_coder *coder, cf_strings strings, cf_effort effort, cf_buf *out)
{
    uint64_t *lengths = coder->words[0];

    for (size_t i = 0; i < strings.count; i++)
        lengths[i] = cf_strings_length(strings, i);
    cf_buf_byte(out, CF_ENC_PLAIN);
    cf_ints_encode(coder, lengths, strings.count, out);
    cf_block_encode(coder, strings.bytes, strings.len, effort, out);
}

/* Fills coder->joined and returns its length, or 0 if the strings cannot be joined. */
static size_t join(cf_page_coder *coder, cf_strings strings)
{
    uint8_t *at = coder->joined;

    if (strings.len + strings.count > CF_TEXT_MAX ||
        memchr(strings.bytes, CF_TERMINATOR, strings.len))
        return 0;
    for (size_t i = 0; i < strings.count; i++) {
        size_t len = cf_strings_length(strings, i);
        cf_copy_string(at, strings.bytes + strings.offsets[i], len);
        at[len] = CF_TERMINATOR;
        at += len + 1;
    }
    memset(at, 0, CF_SYMBOL_BYTES);
    return strings.len + strings.count;
}

/* What zstd would make of coder->joined, going by the easier of two short stretches. */
static size_t probe_zstd(cf_page_coder *coder, size_t len, cf_buf *out)
{
    size_t start = out->len, least = SIZE_MAX;

    for (size_t at = len / 4; at < len - PROBE; at += len / 2) {
        cf_block_encode(coder, coder->joined + at, PROBE, CF_FIND_REPEATS, out);
        least = CF_MIN(least, out->len - start);
        out->len = start;
    }
    return least * len / PROBE;
}

/* zstd does better on the whole text than on a probe, so symbols need a clear lead. */
static bool try_symbols(cf_page_coder *coder, size_t len, cf_buf *out)
{
    size_t to_beat = probe_zstd(coder, len, out) * (100 - SYMBOLS_MARGIN) / 100;

    return cf_symbols_encode(coder, len, to_beat, out);
}

static void write_whole(cf_page_coder *coder, cf_strings strings, cf_buf *out)
{
    cf_contest contest = cf_contest_open(out, SIZE_MAX);
    size_t len = strings.count > FEW_STRINGS ? join(coder, strings) : 0;
    bool codes = strings.len <= strings.count * CODE_BYTES;
    bool is_long = !codes && strings.len >= LONG_TEXT;
    cf_effort effort = is_long ? CF_FIND_REPEATS_HARD : CF_FIND_REPEATS;

    if (len == 0) {
        write_plain(coder, strings, effort, out);
        return;
    }
    if (is_long && try_symbols(coder, len, out))
        return;
    if (codes) {
        write_plain(coder, strings, CF_ENTROPY_ONLY, out);
        cf_contest_judge(&contest, 0);
    }
    cf_buf_byte(out, CF_ENC_JOINED);
    cf_block_encode(coder, coder->joined, len, effort, out);
    cf_contest_judge(&contest, 3);
}

/* The bytes that a string starts with as the one before it does. */
static size_t shared_prefix(cf_strings strings, size_t i)
{
    if (i == 0)
        return 0;
    const uint8_t *before = strings.bytes + strings.offsets[i - 1];
    const uint8_t *string = strings.bytes + strings.offsets[i];
    size_t most = CF_MIN(cf_strings_length(strings, i - 1), cf_strings_length(strings, i));
    size_t len = 0;

    while (len < most && before[len] == string[len])
        len++;
    return len;
}

static bool prefixes_pay(cf_strings strings)
{
    size_t samples = CF_MIN(strings.count, PREFIX_SAMPLES), shared = 0, all = 0;

    for (size_t i = 0; i < samples; i++) {
        size_t row = cf_sample_row(i, samples, strings.count);
        shared += shared_prefix(strings, row);
        all += cf_strings_length(strings, row);
    }
    return shared >= samples && shared >= all / 4;
}

static void write_prefixed(cf_page_coder *coder, cf_strings strings, cf_buf *out)
{
    uint64_t *prefixes = coder->words[1];

    cf_buf_clear(&coder->suffixes);
    if (cf_buf_reserve(&coder->suffixes, strings.len) < 0) {
        out->failed = true;
        return;
    }
    cf_strings suffixes = {coder->suffixes.data, coder->suffix_offsets, 0, 0};
    suffixes.offsets[0] = 0;
    for (size_t i = 0; i < strings.count; i++) {
        prefixes[i] = shared_prefix(strings, i);
        cf_strings_add(&suffixes, strings.bytes + strings.offsets[i] + prefixes[i],
                       cf_strings_length(strings, i) - prefixes[i]);
    }
    cf_buf_byte(out, CF_ENC_PREFIX);
    cf_buf_varint(out, suffixes.len);
    cf_ints_encode(coder, prefixes, strings.count, out);
    write_whole(coder, suffixes, out);
}

void cf_list_encode(cf_page_coder *coder, cf_strings strings, cf_buf *out)
{
    if (strings.count > FEW_STRINGS && prefixes_pay(strings))
        write_prefixed(coder, strings, out);
    else
        write_whole(coder, strings, out);
}
