/* Streams of strings: one string, a dictionary, or a list. */
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "codec/page/survey.h"
#include "codec/page/text.h"

/* A dictionary is given up if this many strings hold hardly a repeat. */
#define PROBE_ROWS 1024
/* Sorting pays for many short entries. Long ones compress better in the order they came. */
#define FEWEST_TO_SORT 256
#define LONGEST_TO_SORT 12

static bool same_string(cf_strings strings, size_t i, const uint8_t *bytes, size_t len)
{
    return cf_strings_length(strings, i) == len &&
           memcmp(strings.bytes + strings.offsets[i], bytes, len) == 0;
}

static bool is_constant(cf_strings strings)
{
    size_t len = cf_strings_length(strings, 0);

    for (size_t i = 1; i < strings.count; i++)
        if (cf_strings_length(strings, i) != len)
            return false;
    return memcmp(strings.bytes, strings.bytes + len, strings.len - len) == 0;
}

/* Lists the distinct strings in order of appearance, with each row's number in coder->codes.
 * Returns false if they are too many. */
static bool list_distinct(cf_page_coder *coder, cf_strings strings, cf_strings *entries)
{
    unsigned bits = cf_bit_width(strings.count - 1) + 2;
    uint16_t *slots = coder->slots;

    memset(slots, 0, sizeof *slots << bits);
    entries->offsets[0] = 0;
    for (size_t i = 0; i < strings.count; i++) {
        const uint8_t *bytes = strings.bytes + strings.offsets[i];
        size_t len = cf_strings_length(strings, i);
        size_t at = XXH3_64bits(bytes, len) >> (64 - bits);
        while (slots[at] && !same_string(*entries, slots[at] - 1U, bytes, len))
            at = (at + 1) & (((size_t)1 << bits) - 1);
        if (!slots[at]) {
            if (entries->count == strings.count / 2 || len > CF_TEXT_MAX - entries->len ||
                (i == PROBE_ROWS && entries->count > PROBE_ROWS - PROBE_ROWS / 64))
                return false;
            cf_strings_add(entries, bytes, len);
            slots[at] = (uint16_t)entries->count;
        }
        coder->codes[i] = slots[at] - 1U;
    }
    return true;
}

/* Puts the entries in order of their first eight bytes, so that neighbours share prefixes. */
static void sort_entries(cf_page_coder *coder, cf_strings entries, size_t rows)
{
    cf_strings sorted = {coder->joined, coder->suffix_offsets, 0, 0};
    uint64_t *keys = coder->words[0], *ranks = coder->words[1];

    for (size_t i = 0; i < entries.count; i++) {
        size_t len = cf_strings_length(entries, i);
        memcpy(&keys[i], entries.bytes + entries.offsets[i], sizeof *keys);
        keys[i] = __builtin_bswap64(len < 8 ? keys[i] & ~(UINT64_MAX << len * 8) : keys[i]);
    }
    const uint16_t *order = cf_sort_words(coder, keys, entries.count);
    for (size_t rank = 0; rank < entries.count; rank++) {
        size_t i = order[rank];
        ranks[i] = rank;
        cf_strings_add(&sorted, entries.bytes + entries.offsets[i], cf_strings_length(entries, i));
    }
    memcpy(entries.bytes, sorted.bytes, sorted.len);
    memcpy(entries.offsets + 1, sorted.offsets + 1, sorted.count * sizeof *sorted.offsets);
    for (size_t row = 0; row < rows; row++)
        coder->codes[row] = ranks[coder->codes[row]];
}

void cf_strings_encode(cf_page_coder *coder, cf_strings strings, cf_buf *out)
{
    cf_strings entries = {coder->entries, coder->entry_offsets, 0, 0};

    if (is_constant(strings)) {
        cf_buf_byte(out, CF_ENC_CONSTANT);
        cf_block_encode(coder, strings.bytes, cf_strings_length(strings, 0), CF_FIND_REPEATS, out);
    } else if (list_distinct(coder, strings, &entries)) {
        if (entries.count > FEWEST_TO_SORT && entries.len <= entries.count * LONGEST_TO_SORT)
            sort_entries(coder, entries, strings.count);
        cf_buf_byte(out, CF_ENC_DICTIONARY);
        cf_buf_varint(out, entries.count);
        cf_buf_varint(out, entries.len);
        cf_list_encode(coder, entries, out);
        cf_codes_encode(coder, coder->codes, strings.count, out);
    } else {
        cf_list_encode(coder, strings, out);
    }
}

static bool decode_constant(cf_page_coder *coder, cf_bytes *in, cf_strings strings)
{
    size_t len = strings.len / strings.count;

    if (strings.len % strings.count != 0 || !cf_block_decode(coder, in, strings.bytes, len))
        return false;
    for (size_t done = len; done < strings.len; done *= 2)
        memcpy(strings.bytes + done, strings.bytes, CF_MIN(done, strings.len - done));
    for (size_t i = 0; i <= strings.count; i++)
        strings.offsets[i] = (int32_t)(i * len);
    return true;
}

/* Copies `stride` bytes for every string, or if that is 0, its length. */
static inline __attribute__((always_inline)) bool look_up(cf_strings entries, const uint64_t *codes,
                                                          size_t stride, cf_strings strings)
{
    size_t done = 0;

    strings.offsets[0] = 0;
    for (size_t i = 0; i < strings.count; i++) {
        if (codes[i] >= entries.count)
            return false;
        const uint8_t *entry = entries.bytes + entries.offsets[codes[i]];
        size_t len = cf_strings_length(entries, codes[i]);
        if (done + len > strings.len)
            return false;
        if (stride)
            memcpy(strings.bytes + done, entry, stride);
        else
            cf_copy_string(strings.bytes + done, entry, len);
        done += len;
        strings.offsets[i + 1] = (int32_t)done;
    }
    return done == strings.len;
}

bool cf_dictionary_decode(cf_page_coder *coder, cf_bytes *in, size_t count, cf_strings *entries)
{
    *entries = (cf_strings){coder->entries, coder->entry_offsets, cf_bytes_bounded(in, count), 0};
    entries->len = cf_bytes_bounded(in, CF_TEXT_MAX);
    return entries->count && cf_list_decode(coder, in, *entries) &&
           cf_ints_decode(coder, in, count, coder->codes);
}

static bool decode_dictionary(cf_page_coder *coder, cf_bytes *in, cf_strings strings)
{
    cf_strings entries;
    size_t longest = 0;

    if (!cf_dictionary_decode(coder, in, strings.count, &entries))
        return false;
    for (size_t i = 0; i < entries.count; i++)
        longest = CF_MAX(longest, cf_strings_length(entries, i));
    if (longest <= 16)
        return look_up(entries, coder->codes, 16, strings);
    if (longest <= 32)
        return look_up(entries, coder->codes, 32, strings);
    return look_up(entries, coder->codes, 0, strings);
}

bool cf_strings_decode(cf_page_coder *coder, cf_bytes *in, cf_strings strings)
{
    if (cf_stream_is(in, CF_ENC_CONSTANT))
        return decode_constant(coder, in, strings);
    if (cf_stream_is(in, CF_ENC_DICTIONARY))
        return decode_dictionary(coder, in, strings);
    return cf_list_decode(coder, in, strings);
}
