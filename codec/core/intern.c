/* Chains only ever grow at their heads, so they need no lock, which a fork could leave held. */
#include "codec/core/intern.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#define CHAINS 4096
/* Starts the key of metadata. A type's starts with its kind. */
#define METADATA_TAG 0xff

typedef struct entry {
    struct entry *next;
    const void *key, *thing;
    size_t len;
} entry;

struct cf_metadata {
    size_t len;
    uint8_t key[]; /* the tag, then `len` bytes of pairs */
};

static _Atomic(entry *) chains[CHAINS];

static _Atomic(entry *) *chain_of(const void *key, size_t len)
{
    return &chains[XXH3_64bits(key, len) % CHAINS];
}

static const void *search(const entry *at, const void *key, size_t len)
{
    while (at && (at->len != len || memcmp(at->key, key, len) != 0))
        at = at->next;
    return at ? at->thing : NULL;
}

const void *cf_intern_find(const void *key, size_t len)
{
    return search(atomic_load(chain_of(key, len)), key, len);
}

const void *cf_intern_keep(const void *key, size_t len, const void *thing)
{
    _Atomic(entry *) *chain = chain_of(key, len);
    entry *added = malloc(sizeof *added);

    if (!added)
        return NULL;
    *added = (entry){atomic_load(chain), key, thing, len};
    do {
        const void *earlier = search(added->next, key, len);
        if (earlier) {
            free(added);
            return earlier;
        }
    } while (!atomic_compare_exchange_weak(chain, &added->next, added));
    return thing;
}

int cf_metadata_make(const void *pairs, size_t len, const cf_metadata **out)
{
    cf_bytes in = cf_bytes_of(pairs, len);

    *out = NULL;
    while (in.left && !in.failed) {
        cf_bytes_sized(&in);
        cf_bytes_sized(&in);
    }
    if (in.failed || len == 0)
        return in.failed ? -EINVAL : 0;
    cf_metadata *made = malloc(sizeof *made + 1 + len);
    if (!made)
        return -ENOMEM;
    made->len = len;
    made->key[0] = METADATA_TAG;
    memcpy(made->key + 1, pairs, len);
    *out = cf_intern_keep(made->key, 1 + len, made);
    if (*out != made)
        free(made);
    return *out ? 0 : -ENOMEM;
}

cf_bytes cf_metadata_pairs(const cf_metadata *metadata)
{
    return metadata ? cf_bytes_of(metadata->key + 1, metadata->len) : cf_bytes_of("", 0);
}

bool cf_metadata_find(const cf_metadata *metadata, const char *key, cf_bytes *value)
{
    for (cf_bytes in = cf_metadata_pairs(metadata); in.left;) {
        cf_bytes name = cf_bytes_sized(&in);
        *value = cf_bytes_sized(&in);
        if (name.left == strlen(key) && memcmp(name.at, key, name.left) == 0)
            return true;
    }
    return false;
}

size_t cf_metadata_count(const cf_metadata *metadata)
{
    size_t texts = 0;

    for (cf_bytes in = cf_metadata_pairs(metadata); in.left; texts++)
        cf_bytes_sized(&in);
    return texts / 2;
}

static int drop(const cf_metadata **metadata, const char *text, bool as_prefix)
{
    size_t len = strlen(text);
    cf_buf kept = {0};

    for (cf_bytes in = cf_metadata_pairs(*metadata); in.left;) {
        const uint8_t *pair = in.at;
        cf_bytes key = cf_bytes_sized(&in);
        cf_bytes_sized(&in);
        if (key.left < len || (key.left > len && !as_prefix) || memcmp(key.at, text, len) != 0)
            cf_buf_add(&kept, pair, (size_t)(in.at - pair));
    }
    int rc = kept.failed ? -ENOMEM : cf_metadata_make(kept.data, kept.len, metadata);
    cf_buf_free(&kept);
    return rc;
}

int cf_metadata_drop(const cf_metadata **metadata, const char *key)
{
    return drop(metadata, key, false);
}

int cf_metadata_drop_extension(const cf_metadata **metadata)
{
    return drop(metadata, "ARROW:extension:", true);
}

void cf_metadata_encode(const cf_metadata *metadata, cf_buf *out)
{
    cf_bytes pairs = cf_metadata_pairs(metadata);

    cf_buf_sized(out, pairs.at, pairs.left);
}

const cf_metadata *cf_metadata_decode(cf_bytes *in)
{
    cf_bytes pairs = cf_bytes_sized(in);
    const cf_metadata *metadata;

    in->failed |= cf_metadata_make(pairs.at, pairs.left, &metadata) < 0;
    return metadata;
}
