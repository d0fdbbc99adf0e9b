#include "src/remote/s3/request.h"

#include <errno.h>
#include <stdlib.h>

#include "src/base/cancel.h"
#include "src/remote/parallel.h"
#include "src/remote/s3/libcurl.h"
#include "src/remote/s3/sign.h"
#include "src/remote/s3/xml.h"

#define ATTEMPTS 6
/* A silent server has already kept us waiting, so its failure counts as this many. */
#define TIMEOUT_WEIGHT 3
#define XML_BYTES_MAX (8U << 20)
#define ERROR_BYTES_MAX (64U << 10)
#define MARKER_MAX 4096
#define PAGES_MAX 100000

int cf_s3_open(const char *bucket, cf_s3 **out, cf_error *err)
{
    cf_s3 *s3 = calloc(1, sizeof *s3);

    *out = NULL;
    if (!s3)
        return cf_check(err, -ENOMEM);
    snprintf(s3->bucket, sizeof s3->bucket, "%s", bucket);
    int rc = cf_s3_settings_load(&s3->settings, err);
    if (rc == 0)
        rc = cf_check(err, cf_s3_settings_url(&s3->settings, bucket, &s3->url));
    if (rc == 0)
        rc = cf_libcurl_load(err);
    if (rc < 0)
        cf_s3_close(s3);
    else
        *out = s3;
    return rc;
}

void cf_s3_close(cf_s3 *s3)
{
    if (!s3)
        return;
    cf_s3_settings_free(&s3->settings);
    cf_buf_free(&s3->url);
    free(s3);
}

const char *cf_s3_url(const cf_s3 *s3)
{
    return (const char *)s3->url.data;
}

/* A server may quote the request, and its words reach terminals and logs. */
static void censor(const cf_s3_settings *settings, char *text)
{
    for (cf_s3_setting i = CF_S3_SECRET; i <= CF_S3_TOKEN; i++)
        if (settings->value[i] && strstr(text, settings->value[i]))
            *text = '\0';
    for (; *text; text++)
        if (*text < ' ' || *text > '~')
            *text = '?';
}

static int code_of(long status, const char *name)
{
    static const char *const passing[] = {"InternalError", "SlowDown", "RequestTimeout",
                                          "ServiceUnavailable", "ConditionalRequestConflict"};

    for (size_t i = 0; i < CF_COUNT(passing); i++)
        if (strcmp(name, passing[i]) == 0)
            return -ECONNRESET;
    if (status == 408 || status == 429 || (status >= 500 && status != 501))
        return -ECONNRESET;
    if (status == 404)
        return strcmp(name, "NoSuchBucket") == 0 ? -ENXIO : -ENOENT;
    return status == 412 ? -EEXIST : status == 401 || status == 403 ? -EACCES : -EIO;
}

int cf_s3_judge(const cf_s3_settings *settings, const cf_http_reply *reply, bool is_object,
                cf_error *err)
{
    cf_bytes body = cf_bytes_of(reply->body.data, reply->body.len), error = {0};
    bool success = reply->status / 100 == 2;
    char name[64], message[400];

    if (success && is_object)
        return 0;
    if (!cf_xml_next(&body, "Error", &error) && success)
        return 0;
    cf_xml_text(error, "Code", name, sizeof name);
    cf_xml_text(error, "Message", message, sizeof message);
    censor(settings, name);
    censor(settings, message);
    int code = code_of(reply->status, name);
    if (code == -ENXIO)
        return cf_fail(err, code, "there is no such bucket");
    if (code == -EIO && reply->region[0] &&
        strcmp(reply->region, settings->value[CF_S3_REGION]) != 0)
        return cf_fail(err, code, "the bucket is in region %s; set AWS_REGION", reply->region);
    return cf_fail(err, code, "the server answered %ld%s%s%s%s%s", reply->status,
                   name[0] ? " " : "", name, message[0] ? ": " : "", message,
                   code == -EACCES && !settings->value[CF_S3_KEY]
                       ? " (no keys are set, so the request was unsigned)"
                       : "");
}

static int make_url(const cf_s3 *s3, const cf_s3_request *request, cf_buf *url)
{
    char separator = '?';

    cf_buf_printf(url, "%s/", cf_s3_url(s3));
    cf_s3_encode(url, request->key, "/");
    for (const char *const *pair = request->query; pair[0]; pair += 2) {
        if (!pair[1])
            continue;
        cf_buf_printf(url, "%c%s=", separator, pair[0]);
        cf_s3_encode(url, pair[1], "");
        separator = '&';
    }
    return url->failed ? -ENOMEM : 0;
}

static int try_once(cf_s3 *s3, const cf_s3_request *request, const char *url, cf_http_reply *reply,
                    cf_error *err)
{
    cf_buf headers = {0};

    if (request->header)
        cf_buf_add(&headers, request->header, strlen(request->header) + 1);
    int rc = cf_check(
        err, cf_s3_sign(&s3->settings, request->method, url, request->body, time(NULL), &headers));
    const cf_http_request http = {.method = request->method,
                                  .url = url,
                                  .headers = cf_bytes_of(headers.data, headers.len),
                                  .body = request->body,
                                  .reply_max = request->object_bytes
                                                   ? request->object_bytes + ERROR_BYTES_MAX
                                                   : XML_BYTES_MAX,
                                  .ca_bundle = s3->settings.value[CF_S3_CA_BUNDLE]};
    if (rc == 0)
        rc = cf_http_exchange(&http, reply, err);
    cf_buf_free(&headers);
    return rc < 0 ? rc : cf_s3_judge(&s3->settings, reply, request->object_bytes > 0, err);
}

int cf_s3_send(cf_s3 *s3, const cf_s3_request *request, cf_http_reply *reply, cf_error *err)
{
    cf_buf url = {0};
    int rc = cf_check(err, make_url(s3, request, &url));

    for (unsigned attempts = 0; !url.failed; cf_back_off(attempts - 1)) {
        rc = try_once(s3, request, (const char *)url.data, reply, err);
        if (rc != -ECONNRESET && rc != -ETIMEDOUT)
            break;
        attempts += rc == -ETIMEDOUT ? TIMEOUT_WEIGHT : 1;
        rc = -EIO;
        if (attempts >= ATTEMPTS || (rc = cf_cancel_check(err)) < 0)
            break;
    }
    cf_buf_free(&url);
    return cf_fail_in(err, rc, CF_ADDRESS_SCHEME "%s/%s", s3->bucket, request->key);
}

int cf_s3_send_paged(cf_s3 *s3, cf_s3_request *request, size_t marker, const char *next,
                     cf_s3_page_fn take, void *context, cf_error *err)
{
    char markers[2][MARKER_MAX] = {""}, truncated[8];
    cf_http_reply reply = {0};
    int rc;

    for (unsigned n = 1; (rc = cf_s3_send(s3, request, &reply, err)) == 0; n++) {
        cf_bytes page = cf_bytes_of(reply.body.data, reply.body.len);
        bool sound = cf_xml_text(page, "IsTruncated", truncated, sizeof truncated);
        if (sound && ((rc = take(context, page, err)) < 0 || strcmp(truncated, "true") != 0))
            break;
        if (!sound || !cf_xml_text(page, next, markers[n % 2], MARKER_MAX) ||
            strcmp(markers[0], markers[1]) == 0 || n == PAGES_MAX) {
            rc = cf_fail(err, -EIO, CF_ADDRESS_SCHEME "%s: the server's listing is malformed",
                         s3->bucket);
            break;
        }
        request->query[marker] = markers[n % 2];
    }
    request->query[marker] = NULL;
    cf_buf_free(&reply.body);
    return rc;
}
