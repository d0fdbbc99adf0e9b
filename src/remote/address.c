#include "src/remote/address.h"

#include <errno.h>

static const char bucket_letters[] =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-_";

/* Servers and proxies differ in what they make of an empty name, . and .. in a path. */
static bool has_plain_names(const char *key)
{
    for (size_t len; *key; key += len + (key[len] == '/')) {
        len = strcspn(key, "/");
        if (len <= 2 && strspn(key, ".") == len)
            return false;
    }
    return true;
}

int cf_address_parse(const char *text, cf_address *out, cf_error *err)
{
    const char *bucket = cf_is_address(text) ? text + strlen(CF_ADDRESS_SCHEME) : "";
    size_t bucket_len = strcspn(bucket, "/");
    const char *key = bucket + bucket_len + (bucket[bucket_len] == '/');
    size_t key_len = strlen(key);

    memset(out, 0, sizeof *out);
    /* The text is left out, since it may be KEY:SECRET@BUCKET. */
    if (bucket_len == 0 || bucket_len > CF_BUCKET_NAME_MAX || *bucket == '.' ||
        strspn(bucket, bucket_letters) != bucket_len)
        return cf_fail(err, -EINVAL,
                       "an address is s3://BUCKET/PREFIX, where BUCKET has only letters, digits, "
                       "dots, hyphens and underscores");
    while (key_len > 0 && key[key_len - 1] == '/')
        key_len--;
    if (key_len > CF_OBJECT_KEY_MAX)
        return cf_fail(err, -ENAMETOOLONG, "the address %.40s... is too long", text);
    memcpy(out->bucket, bucket, bucket_len);
    memcpy(out->key, key, key_len);
    if (!has_plain_names(out->key))
        return cf_fail(err, -EINVAL, "%s: a name in an address cannot be empty, . or ..", text);
    return 0;
}
