#include "src/format/parquet/write/dictionary.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define SLOT_BITS 16
#define SLOTS (1U << SLOT_BITS)
#define VALUES_MAX (SLOTS / 2)
#define PAGE_BYTES_MAX (1U << 20)
/* So many probes mean that the values defeat the hash. */
#define PROBES_MAX 256

typedef struct cf_parquet_slot {
    uint32_t start; /* of the value in the page, from 1; 0 for none */
    uint32_t index;
} slot;

/* Reads up to 7 bytes past the value. */
static uint32_t hash(const uint8_t *value, size_t len)
{
    uint64_t sum = 0, word;

    for (size_t at = 0; at < len; at += sizeof word) {
        memcpy(&word, value + at, sizeof word);
        if (len - at < sizeof word)
            word &= (UINT64_C(1) << 8 * (len - at)) - 1;
        sum = (sum ^ sum >> 32 ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    }
    return (uint32_t)(sum >> (64 - SLOT_BITS));
}

/* Gives the value's slot, adding it if need be; NULL if there is no room. */
static const slot *find(cf_parquet_dictionary *dictionary, const uint8_t *value, size_t len)
{
    cf_buf *page = &dictionary->page;
    uint32_t at = hash(value, len);

    for (unsigned probes = 0; probes < PROBES_MAX; probes++, at = (at + 1) % SLOTS) {
        slot *here = &dictionary->slots[at];
        size_t start = here->start - (size_t)1;
        if (here->start && len <= page->len - start && memcmp(page->data + start, value, len) == 0)
            return here;
        if (here->start)
            continue;
        *here = (slot){(uint32_t)page->len + 1, dictionary->count++};
        bool room = dictionary->count <= VALUES_MAX && page->len + len <= PAGE_BYTES_MAX;
        return room && cf_buf_add(page, value, len) == 0 ? here : NULL;
    }
    return NULL;
}

int cf_parquet_dictionary_index(cf_parquet_dictionary *dictionary, const cf_buf *plain,
                                size_t count, size_t width, cf_buf *indices)
{
    uint32_t count_before = dictionary->count;
    size_t len_before = dictionary->page.len;
    const uint8_t *value = plain->data;

    if (dictionary->closed || count == 0)
        return 0;
    cf_buf_clear(indices);
    if ((!dictionary->slots && !(dictionary->slots = calloc(SLOTS, sizeof(slot)))) ||
        cf_buf_reserve(indices, count * sizeof(uint32_t)) < 0)
        return -ENOMEM;
    for (size_t i = 0; i < count && !dictionary->closed; i++) {
        uint32_t bytes = 0;
        if (!width)
            memcpy(&bytes, value, sizeof bytes);
        size_t len = width ? width : sizeof bytes + bytes;
        const slot *found = find(dictionary, value, len);
        dictionary->closed = !found;
        ((uint32_t *)indices->data)[i] = found ? found->index : 0;
        value += len;
    }
    dictionary->closed |= dictionary->count - count_before > count - count / 4;
    if (!dictionary->closed)
        return 1;
    dictionary->count = count_before;
    dictionary->page.len = len_before;
    return dictionary->page.failed ? -ENOMEM : 0;
}

void cf_parquet_dictionary_clear(cf_parquet_dictionary *dictionary)
{
    if (dictionary->slots)
        memset(dictionary->slots, 0, SLOTS * sizeof(slot));
    cf_buf_clear(&dictionary->page);
    dictionary->count = 0;
    dictionary->closed = false;
}

void cf_parquet_dictionary_free(cf_parquet_dictionary *dictionary)
{
    cf_buf_free(&dictionary->page);
    free(dictionary->slots);
}
