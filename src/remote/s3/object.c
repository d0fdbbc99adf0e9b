/* Reading, writing, removing and listing objects. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include "src/remote/s3/request.h"
#include "src/remote/s3/xml.h"

static int fail_at(const cf_s3 *s3, const char *key, int code, const char *why, cf_error *err)
{
    return cf_fail(err, code, CF_ADDRESS_SCHEME "%s/%s: %s", s3->bucket, key, why);
}

int cf_s3_get(cf_s3 *s3, const char *key, size_t most, cf_buf *out, char etag[CF_ETAG_MAX],
              cf_error *err)
{
    const cf_s3_request request = {.method = "GET", .key = key, .object_bytes = most};
    cf_http_reply reply = {.body = *out};
    int rc = cf_s3_send(s3, &request, &reply, err);

    *out = reply.body;
    if (rc == 0)
        memcpy(etag, reply.etag, CF_ETAG_MAX);
    return rc == 0 && out->len > most ? fail_at(s3, key, -EBADMSG, "the object is too large", err)
                                      : rc;
}

int cf_s3_get_range(cf_s3 *s3, const char *key, uint64_t offset, size_t len, cf_buf *out,
                    cf_error *err)
{
    char header[64], expected[64];
    const cf_s3_request request = {
        .method = "GET", .key = key, .header = header, .object_bytes = len};
    cf_http_reply reply = {.body = *out};

    snprintf(header, sizeof header, "range: bytes=%" PRIu64 "-%" PRIu64, offset, offset + len - 1);
    snprintf(expected, sizeof expected, "bytes %" PRIu64 "-", offset);
    int rc = cf_s3_send(s3, &request, &reply, err);
    *out = reply.body;
    if (reply.status == 416 || (rc == 0 && out->len < len))
        return fail_at(s3, key, -EBADMSG, "the object is cut short", err);
    bool in_place =
        reply.status == 206 ? strncmp(reply.range, expected, strlen(expected)) == 0 : offset == 0;
    if (rc == 0 && (out->len > len || !in_place))
        return fail_at(s3, key, -EIO, "the server sent another range than was asked for", err);
    return rc;
}

int cf_s3_put(cf_s3 *s3, const char *key, cf_bytes body, char etag[CF_ETAG_MAX], cf_error *err)
{
    char header[CF_ETAG_MAX + 16] = "if-none-match: *";
    const cf_s3_request request = {
        .method = "PUT", .key = key, .header = etag ? header : NULL, .body = body};
    cf_http_reply reply = {0};

    if (etag && etag[0])
        snprintf(header, sizeof header, "if-match: %s", etag);
    int rc = cf_s3_send(s3, &request, &reply, err);
    if (rc == 0 && etag)
        memcpy(etag, reply.etag, CF_ETAG_MAX);
    cf_buf_free(&reply.body);
    /* An object that has gone does not have the tag either. */
    return rc == -ENOENT && etag && etag[0] ? -EEXIST : rc;
}

int cf_s3_delete(cf_s3 *s3, const char *key, cf_error *err)
{
    cf_http_reply reply = {0};
    int rc = cf_s3_send(s3, &(cf_s3_request){.method = "DELETE", .key = key}, &reply, err);

    cf_buf_free(&reply.body);
    return rc == -ENOENT ? 0 : rc;
}

typedef struct listing {
    const char *prefix;
    cf_s3_object_fn visit;
    void *context;
} listing;

static int take_objects(void *context, cf_bytes page, cf_error *err)
{
    const listing *l = context;
    char key[CF_OBJECT_KEY_MAX + 1];
    uint64_t size;
    int rc = 0;

    /* An object whose key cannot be read is none of ours. */
    for (cf_bytes object; rc == 0 && cf_xml_next(&page, "Contents", &object);)
        if (cf_xml_text(object, "Key", key, sizeof key) && cf_xml_number(object, "Size", &size) &&
            strncmp(key, l->prefix, strlen(l->prefix)) == 0)
            rc = l->visit(l->context, key, size, err);
    return rc;
}

int cf_s3_list(cf_s3 *s3, const char *prefix, cf_s3_object_fn visit, void *context, cf_error *err)
{
    cf_s3_request request = {
        .method = "GET",
        .key = "",
        .query = {"continuation-token", NULL, "list-type", "2", "prefix", prefix}};

    return cf_s3_send_paged(s3, &request, 1, "NextContinuationToken", take_objects,
                            &(listing){prefix, visit, context}, err);
}
