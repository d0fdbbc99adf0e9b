#include "src/base/sha256.h"

/* The newer interface can fail, and loads providers and a configuration file on first use. */
#define OPENSSL_API_COMPAT 10101
#include <openssl/sha.h>
#include <string.h>

_Static_assert(sizeof(SHA256_CTX) <= sizeof(cf_sha256), "the state must fit");

void cf_sha256_start(cf_sha256 *hash)
{
    SHA256_Init((SHA256_CTX *)hash);
}

void cf_sha256_add(cf_sha256 *hash, const void *bytes, size_t len)
{
    SHA256_Update((SHA256_CTX *)hash, bytes, len);
}

void cf_sha256_get(const cf_sha256 *hash, uint8_t out[CF_SHA256_BYTES])
{
    SHA256_CTX copy;

    memcpy(&copy, hash, sizeof copy);
    SHA256_Final(out, &copy);
}
