#include "src/remote/s3/sign.h"

#include <errno.h>
#include <openssl/hmac.h>
#include <openssl/sha.h>
#include <stdio.h>
#include <string.h>

#include "src/base/hex.h"

#define ALGORITHM "AWS4-HMAC-SHA256"
#define UNRESERVED "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-._~"
#define DAY_LETTERS 8

typedef char hex_digest[2 * SHA256_DIGEST_LENGTH + 1];

void cf_s3_encode(cf_buf *out, const char *text, const char *kept)
{
    cf_buf_printf(out, "%s", "");
    for (; *text; text++)
        cf_buf_printf(out, strchr(UNRESERVED, *text) || strchr(kept, *text) ? "%c" : "%%%02X",
                      (unsigned char)*text);
}

static bool hash(const void *bytes, size_t len, hex_digest out)
{
    uint8_t digest[SHA256_DIGEST_LENGTH] = {0};
    bool done = SHA256(bytes, len, digest);

    cf_hex(digest, sizeof digest, out);
    return done;
}

/* Each step's HMAC is the key of the next, and the last is the signature. */
static bool chain(const char *secret, const char *const *steps, size_t count, hex_digest out)
{
    uint8_t digest[SHA256_DIGEST_LENGTH] = {0};
    cf_buf key = {0};
    bool done = cf_buf_printf(&key, "AWS4%s", secret) == 0;

    for (size_t i = 0; done && i < count; i++) {
        done = HMAC(EVP_sha256(), key.data, (int)key.len, (const uint8_t *)steps[i],
                    strlen(steps[i]), digest, NULL);
        cf_buf_clear(&key);
        done &= cf_buf_add(&key, digest, sizeof digest) == 0;
    }
    cf_hex(digest, sizeof digest, out);
    cf_buf_free(&key);
    return done;
}

int cf_s3_sign(const cf_s3_settings *settings, const char *method, const char *url, cf_bytes body,
               time_t now, cf_buf *headers)
{
    const char *token = settings->value[CF_S3_TOKEN], *region = settings->value[CF_S3_REGION];
    const char *host = strstr(url, "//") + 2, *path = host + strcspn(host, "/");
    const char *query = path + strcspn(path, "?");
    const char *names = token ? "host;x-amz-content-sha256;x-amz-date;x-amz-security-token"
                              : "host;x-amz-content-sha256;x-amz-date";
    char stamp[sizeof "20130524T000000Z"], day[DAY_LETTERS + 1];
    hex_digest payload, request, signature;
    cf_buf text = {0};
    struct tm utc;

    cf_buf_printf(headers, "host: %.*s%c", (int)(path - host), host, 0);
    if (!settings->value[CF_S3_KEY])
        return headers->failed ? -ENOMEM : 0;
    strftime(stamp, sizeof stamp, "%Y%m%dT%H%M%SZ", gmtime_r(&now, &utc));
    snprintf(day, sizeof day, "%.*s", DAY_LETTERS, stamp);
    bool done = hash(body.at, body.left, payload);

    cf_buf_printf(&text, "%s\n%.*s\n%s\nhost:%.*s\nx-amz-content-sha256:%s\nx-amz-date:%s\n",
                  method, (int)(query - path), path, query + (*query == '?'), (int)(path - host),
                  host, payload, stamp);
    if (token)
        cf_buf_printf(&text, "x-amz-security-token:%s\n", token);
    cf_buf_printf(&text, "\n%s\n%s", names, payload);
    done &= hash(text.data, text.len, request) && !text.failed;

    cf_buf_clear(&text);
    cf_buf_printf(&text, ALGORITHM "\n%s\n%s/%s/s3/aws4_request\n%s", stamp, day, region, request);
    const char *const steps[] = {day, region, "s3", "aws4_request", (const char *)text.data};
    done = done && !text.failed &&
           chain(settings->value[CF_S3_SECRET], steps, CF_COUNT(steps), signature);
    cf_buf_free(&text);
    if (!done)
        return -ENOMEM;

    cf_buf_printf(headers, "x-amz-content-sha256: %s%cx-amz-date: %s%c", payload, 0, stamp, 0);
    if (token)
        cf_buf_printf(headers, "x-amz-security-token: %s%c", token, 0);
    cf_buf_printf(headers,
                  "authorization: " ALGORITHM " Credential=%s/%s/%s/s3/aws4_request,"
                  "SignedHeaders=%s,Signature=%s%c",
                  settings->value[CF_S3_KEY], day, region, names, signature, 0);
    return headers->failed ? -ENOMEM : 0;
}
