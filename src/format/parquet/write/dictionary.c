#include "src/format/parquet/write/dictionary.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#define SLOT_BITS 16
#define SLOTS (1U << SLOT_BITS)
#define VALUES_MAX (SLOTS / 2)
#define BYTES_MAX (1U << 20)
/* So many probes mean that the values defeat the hash. */
#define PROBES_MAX 256
#define SHORT_WORDS 3

/* A short value, with zeros after it. It is hashed and compared without a branch on its length. */
typedef struct words {
    uint64_t at[SHORT_WORDS];
} words;

static inline words words_of(const uint8_t *value, size_t len)
{
    static const uint64_t ones[2 * SHORT_WORDS] = {UINT64_MAX, UINT64_MAX, UINT64_MAX};
    words bytes, mask;

    memcpy(&bytes, value, sizeof bytes);
    memcpy(&mask, (const uint8_t *)ones + sizeof mask - len, sizeof mask);
    return (words){{bytes.at[0] & mask.at[0], bytes.at[1] & mask.at[1], bytes.at[2] & mask.at[2]}};
}

static inline uint32_t hash(const uint8_t *value, size_t len)
{
    if (len > sizeof(words))
        return (uint32_t)(XXH3_64bits(value, len) >> (64 - SLOT_BITS));
    words key = words_of(value, len);
    uint64_t sum =
        key.at[0] * XXH_PRIME64_1 + key.at[1] * XXH_PRIME64_2 + key.at[2] * XXH_PRIME64_3;
    return (uint32_t)((sum ^ sum >> 32 ^ len) * XXH_PRIME64_4 >> (64 - SLOT_BITS));
}

static inline bool same(const uint8_t *a, const uint8_t *b, size_t len)
{
    if (len > sizeof(words))
        return memcmp(a, b, len) == 0;
    words x = words_of(a, len), y = words_of(b, len);
    return ((x.at[0] ^ y.at[0]) | (x.at[1] ^ y.at[1]) | (x.at[2] ^ y.at[2])) == 0;
}

static inline const uint8_t *value_at(const cf_vector *values, uint32_t row, size_t width,
                                      size_t *len)
{
    *len = width ? width : (size_t)(values->offsets[row + 1] - values->offsets[row]);
    return (const uint8_t *)values->values + (width ? row * width : (size_t)values->offsets[row]);
}

/* Gives the value's position from 1, adding it if need be; 0 if there is no room; or -ENOMEM. */
static inline int find(cf_parquet_dictionary *dictionary, const uint8_t *value, size_t len,
                       size_t width)
{
    cf_vector *known = &dictionary->values;
    uint16_t *slots = dictionary->slots;
    uint32_t at = hash(value, len);

    for (unsigned probes = 0; slots[at]; probes++, at = (at + 1) % SLOTS) {
        size_t other_len;
        const uint8_t *other = value_at(known, slots[at] - 1U, width, &other_len);
        if (other_len == len && same(value, other, len))
            return slots[at];
        if (probes == PROBES_MAX)
            return 0;
    }
    if (known->count == VALUES_MAX || cf_vector_bytes(known) + len > BYTES_MAX)
        return 0;
    return cf_vector_push(known, value, len) < 0 ? -ENOMEM : (slots[at] = (uint16_t)known->count);
}

int cf_parquet_dictionary_index(cf_parquet_dictionary *dictionary, const cf_vector *values,
                                cf_buf *indices)
{
    const cf_vector from = *values;
    uint32_t before = dictionary->values.count, count = from.count - from.nulls;
    size_t width = cf_type_width(from.type), len, last_len = 0;
    const uint8_t *last = NULL;
    int found = 1;

    if (dictionary->closed || count == 0 || from.type.kind == CF_BOOL)
        return 0;
    cf_buf_clear(indices);
    if ((!dictionary->slots && !(dictionary->slots = calloc(SLOTS, sizeof *dictionary->slots))) ||
        cf_buf_reserve(indices, count * sizeof(uint32_t)) < 0)
        return -ENOMEM;
    dictionary->values.type = from.type;
    uint32_t *to = (uint32_t *)indices->data;
    for (uint32_t row = 0; found > 0 && row < from.count; row++) {
        if (cf_vector_is_null(&from, row))
            continue;
        const uint8_t *value = value_at(&from, row, width, &len);
        if (!last || len != last_len || !same(value, last, len))
            found = find(dictionary, value, len, width);
        last = value;
        last_len = len;
        *to++ = (uint32_t)found - 1;
    }
    if (found > 0 && dictionary->values.count - before <= count - count / 4)
        return 1;
    dictionary->closed = true;
    dictionary->values.count = before;
    return CF_MIN(found, 0);
}

void cf_parquet_dictionary_clear(cf_parquet_dictionary *dictionary)
{
    if (dictionary->slots && (dictionary->values.count || dictionary->closed))
        memset(dictionary->slots, 0, SLOTS * sizeof *dictionary->slots);
    dictionary->values.count = 0;
    dictionary->closed = false;
}

void cf_parquet_dictionary_free(cf_parquet_dictionary *dictionary)
{
    cf_vector_free(&dictionary->values);
    free(dictionary->slots);
}
