#include "codec/page/text.h"

static void write_plain(cf_page_coder *coder, cf_strings strings, cf_buf *out)
{
    uint64_t *lengths = coder->words[0];

    for (size_t i = 0; i < strings.count; i++)
        lengths[i] = cf_strings_length(strings, i);
    cf_buf_byte(out, CF_ENC_PLAIN);
    cf_ints_encode(coder, lengths, strings.count, out);
    cf_block_encode(coder, strings.bytes, strings.len, CF_FIND_REPEATS, out);
}

void cf_list_encode(cf_page_coder *coder, cf_strings strings, cf_buf *out)
{
    write_plain(coder, strings, out);
}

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

bool cf_list_decode(cf_page_coder *coder, cf_bytes *in, cf_strings strings)
{
    strings.offsets[0] = 0;
    return cf_stream_is(in, CF_ENC_PLAIN) && decode_plain(coder, in, strings);
}
