#include "codec/page/symbols.h"

static bool decode_plain(cf_page_coder *coder, cf_bytes *in, cf_strings strings)
{
    uint64_t *lengths = coder->words[0];
    size_t done = 0;

    if (!cf_ints_decode(coder, in, strings.count, lengths))
        return false;
    for (size_t i = 0; i < strings.count; i++) {
        if (lengths[i] > strings.len - done)
            return false;
        done += lengths[i];
        strings.offsets[i + 1] = (int32_t)done;
    }
    return done == strings.len && cf_block_decode(coder, in, strings.bytes, strings.len);
}

static bool decode_joined(cf_page_coder *coder, cf_bytes *in, cf_strings strings)
{
    size_t left = strings.len + strings.count;
    cf_strings done = {strings.bytes, strings.offsets, 0, 0};
    const uint8_t *at = coder->joined;

    if (left > CF_TEXT_MAX || !cf_block_decode(coder, in, coder->joined, left))
        return false;
    while (done.count < strings.count) {
        const uint8_t *end = memchr(at, CF_TERMINATOR, strings.len - done.len + 1);
        if (!end)
            return false;
        cf_strings_add(&done, at, (size_t)(end - at));
        at = end + 1;
    }
    return done.len == strings.len;
}

static bool decode_whole(cf_page_coder *coder, cf_bytes *in, cf_strings strings)
{
    strings.offsets[0] = 0;
    switch (cf_bytes_byte(in)) {
    case CF_ENC_PLAIN:
        return decode_plain(coder, in, strings);
    case CF_ENC_JOINED:
        return decode_joined(coder, in, strings);
    case CF_ENC_SYMBOLS:
        return cf_symbols_decode(coder, in, strings);
    default:
        return false;
    }
}

/* The suffixes are decoded into the end of the result, which never catches up with them. */
static bool decode_prefixed(cf_page_coder *coder, cf_bytes *in, cf_strings strings)
{
    size_t suffix_len = cf_bytes_bounded(in, strings.len), shared = strings.len - suffix_len;
    cf_strings suffixes = {strings.bytes + shared, coder->suffix_offsets, strings.count,
                           suffix_len};
    uint64_t *prefixes = coder->words[1];

    if (!cf_ints_decode(coder, in, strings.count, prefixes) || !decode_whole(coder, in, suffixes))
        return false;
    strings.offsets[0] = 0;
    for (size_t i = 0, done = 0, before = 0; i < strings.count; i++) {
        size_t prefix = prefixes[i], rest = cf_strings_length(suffixes, i);
        uint8_t *string = strings.bytes + done;
        if (prefix > before || prefix > shared)
            return false;
        memcpy(string, string - before, prefix);
        memmove(string + prefix, suffixes.bytes + suffixes.offsets[i], rest);
        shared -= prefix;
        before = prefix + rest;
        done += before;
        strings.offsets[i + 1] = (int32_t)done;
    }
    return shared == 0;
}

bool cf_list_decode(cf_page_coder *coder, cf_bytes *in, cf_strings strings)
{
    return cf_stream_is(in, CF_ENC_PREFIX) ? decode_prefixed(coder, in, strings)
                                           : decode_whole(coder, in, strings);
}
