#include "src/base/file_hash.h"

#include <string.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

_Static_assert(sizeof(XXH3_state_t) <= sizeof((cf_file_hash){0}.xxh3), "the state must fit");

static const uint8_t padding[CF_FILE_HASH_BYTES - sizeof(XXH128_canonical_t)];

void cf_file_hash_start(cf_file_hash *hash, const uint8_t *like)
{
    hash->is_sha256 =
        like && memcmp(like + sizeof(XXH128_canonical_t), padding, sizeof padding) != 0;
    if (hash->is_sha256)
        cf_sha256_start(&hash->sha256);
    else
        XXH3_128bits_reset((XXH3_state_t *)hash->xxh3);
}

void cf_file_hash_add(cf_file_hash *hash, const void *bytes, size_t len)
{
    if (hash->is_sha256)
        cf_sha256_add(&hash->sha256, bytes, len);
    else
        XXH3_128bits_update((XXH3_state_t *)hash->xxh3, bytes, len);
}

void cf_file_hash_get(const cf_file_hash *hash, uint8_t out[CF_FILE_HASH_BYTES])
{
    memset(out, 0, CF_FILE_HASH_BYTES);
    if (hash->is_sha256)
        cf_sha256_get(&hash->sha256, out);
    else
        XXH128_canonicalFromHash((XXH128_canonical_t *)out,
                                 XXH3_128bits_digest((const XXH3_state_t *)hash->xxh3));
}
