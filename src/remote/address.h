/* Addresses in buckets: s3://BUCKET/KEY. */
#ifndef CF_REMOTE_ADDRESS_H
#define CF_REMOTE_ADDRESS_H
#include <string.h>

#include "src/base/error.h"

#define CF_ADDRESS_SCHEME "s3://"
#define CF_BUCKET_NAME_MAX 255
#define CF_OBJECT_KEY_MAX 1024

typedef struct cf_address {
    char bucket[CF_BUCKET_NAME_MAX + 1];
    char key[CF_OBJECT_KEY_MAX + 1]; /* with no slash at either end; may be empty */
} cf_address;

static inline bool cf_is_address(const char *text)
{
    return strncmp(text, CF_ADDRESS_SCHEME, strlen(CF_ADDRESS_SCHEME)) == 0;
}

int cf_address_parse(const char *text, cf_address *out, cf_error *err);
#endif
