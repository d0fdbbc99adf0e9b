/* Multipart uploads, which carry on from the parts that the server already has. */
#include <errno.h>
#include <openssl/evp.h>
#include <stdio.h>
#include <stdlib.h>

#include "src/base/hex.h"
#include "src/remote/parallel.h"
#include "src/remote/s3/request.h"
#include "src/remote/s3/xml.h"

#define PART_BYTES (UINT64_C(8) << 20)
#define PARTS_MAX 10000
#define PARTS_AT_ONCE 6
#define UPLOAD_ID_MAX 1024

typedef struct upload {
    cf_s3 *s3;
    const char *key;
    const cf_s3_source *source;
    char id[UPLOAD_ID_MAX];
    uint64_t part_bytes;
    size_t count;
    char (*etags)[CF_ETAG_MAX]; /* empty until the part is there */
    pthread_mutex_t reading;
    size_t next; /* to be read */
} upload;

typedef struct pending {
    cf_s3 *s3;
    const char *prefix;
    int (*visit)(struct pending *p, const char *key, const char *id, cf_error *err);
    cf_s3_object_fn doomed;
    void *context;
} pending;

static int take_uploads(void *context, cf_bytes page, cf_error *err)
{
    pending *p = context;
    char key[CF_OBJECT_KEY_MAX + 1], id[UPLOAD_ID_MAX];
    int rc = 0;

    for (cf_bytes one; rc == 0 && cf_xml_next(&page, "Upload", &one);)
        if (cf_xml_text(one, "Key", key, sizeof key) &&
            cf_xml_text(one, "UploadId", id, sizeof id) &&
            strncmp(key, p->prefix, strlen(p->prefix)) == 0)
            rc = p->visit(p, key, id, err);
    return rc;
}

static int list_uploads(pending *p, cf_error *err)
{
    cf_s3_request request = {.method = "GET",
                             .key = "",
                             .query = {"key-marker", NULL, "prefix", p->prefix, "uploads", ""}};

    return cf_s3_send_paged(p->s3, &request, 1, "NextKeyMarker", take_uploads, p, err);
}

static int abort_upload(pending *p, const char *key, const char *id, cf_error *err)
{
    const cf_s3_request request = {.method = "DELETE", .key = key, .query = {"uploadId", id}};
    cf_http_reply reply = {0};
    int rc = p->doomed(p->context, key, 0, err);

    if (rc > 0)
        rc = cf_s3_send(p->s3, &request, &reply, err);
    cf_buf_free(&reply.body);
    return rc == -ENOENT ? 0 : rc;
}

int cf_s3_abort_uploads(cf_s3 *s3, const char *prefix, cf_s3_object_fn doomed, void *context,
                        cf_error *err)
{
    return list_uploads(&(pending){s3, prefix, abort_upload, doomed, context}, err);
}

static size_t part_size(const upload *u, size_t index)
{
    return (size_t)CF_MIN(u->part_bytes, u->source->size - index * u->part_bytes);
}

static int note_upload(pending *p, const char *key, const char *id, cf_error *err)
{
    upload *u = p->context;

    (void)err;
    if (strcmp(key, u->key) == 0)
        snprintf(u->id, sizeof u->id, "%s", id);
    return 0;
}

static int take_parts(void *context, cf_bytes page, cf_error *err)
{
    upload *u = context;
    uint64_t number, size;

    (void)err;
    for (cf_bytes part; cf_xml_next(&page, "Part", &part);)
        if (cf_xml_number(part, "PartNumber", &number) && cf_xml_number(part, "Size", &size) &&
            number >= 1 && number <= u->count && size == part_size(u, number - 1))
            cf_xml_text(part, "ETag", u->etags[number - 1], CF_ETAG_MAX);
    return 0;
}

/* Returns whether there is an upload to carry on. A writer need not be allowed to list them. */
static bool resume(upload *u)
{
    cf_s3_request request = {
        .method = "GET", .key = u->key, .query = {"part-number-marker", NULL, "uploadId", u->id}};

    return list_uploads(&(pending){u->s3, u->key, note_upload, NULL, u}, NULL) == 0 && u->id[0] &&
           cf_s3_send_paged(u->s3, &request, 1, "NextPartNumberMarker", take_parts, u, NULL) == 0;
}

static int begin(upload *u, cf_error *err)
{
    const cf_s3_request request = {.method = "POST", .key = u->key, .query = {"uploads", ""}};
    cf_http_reply reply = {0};
    int rc = cf_s3_send(u->s3, &request, &reply, err);

    memset(u->etags, 0, u->count * sizeof *u->etags);
    if (rc == 0 &&
        !cf_xml_text(cf_bytes_of(reply.body.data, reply.body.len), "UploadId", u->id, sizeof u->id))
        rc = cf_fail(err, -EIO, "%s: the server gave the upload no id", u->key);
    cf_buf_free(&reply.body);
    return rc;
}

/* A part's tag is its MD5, unless the server encrypts with a key of the user's. */
static bool has_tag(cf_bytes bytes, const char *etag)
{
    uint8_t digest[EVP_MAX_MD_SIZE];
    char text[2 * EVP_MAX_MD_SIZE + 1];
    unsigned len = 0;

    if (!*etag || !EVP_Digest(bytes.at, bytes.left, digest, &len, EVP_md5(), NULL))
        return false;
    return strstr(etag, cf_hex(digest, len, text));
}

static int send_part(void *context, size_t turn, cf_error *err)
{
    upload *u = context;
    char number[24];
    cf_s3_request request = {
        .method = "PUT", .key = u->key, .query = {"partNumber", number, "uploadId", u->id}};
    cf_http_reply reply = {0};
    cf_buf bytes = {0};

    (void)turn;
    pthread_mutex_lock(&u->reading);
    size_t index = u->next++;
    int rc = u->source->read(u->source->context, index * u->part_bytes, part_size(u, index), &bytes,
                             err);
    pthread_mutex_unlock(&u->reading);
    snprintf(number, sizeof number, "%zu", index + 1);
    if (u->count == 1)
        request.query[0] = NULL;
    request.body = cf_bytes_of(bytes.data, bytes.len);
    if (rc == 0 && !has_tag(request.body, u->etags[index]) &&
        (rc = cf_s3_send(u->s3, &request, &reply, err)) == 0) {
        memcpy(u->etags[index], reply.etag, CF_ETAG_MAX);
        u->source->sent(u->source->context, bytes.len);
    }
    cf_buf_free(&reply.body);
    cf_buf_free(&bytes);
    return rc;
}

static int complete(upload *u, cf_error *err)
{
    cf_s3_request request = {.method = "POST", .key = u->key, .query = {"uploadId", u->id}};
    cf_http_reply reply = {0};
    cf_buf list = {0};

    cf_buf_printf(&list, "<CompleteMultipartUpload>");
    for (size_t i = 0; i < u->count; i++)
        cf_buf_printf(&list, "<Part><PartNumber>%zu</PartNumber><ETag>%s</ETag></Part>", i + 1,
                      u->etags[i]);
    cf_buf_printf(&list, "</CompleteMultipartUpload>");
    request.body = cf_bytes_of(list.data, list.len);
    int rc = list.failed ? cf_check(err, -ENOMEM) : cf_s3_send(u->s3, &request, &reply, err);
    /* The status comes before the work is done, so only the body tells of success. */
    cf_bytes body = cf_bytes_of(reply.body.data, reply.body.len), result;
    if (rc == 0 && !cf_xml_next(&body, "CompleteMultipartUploadResult", &result))
        rc = cf_fail(err, -EIO, "%s: the server did not confirm the upload", u->key);
    cf_buf_free(&reply.body);
    cf_buf_free(&list);
    return rc;
}

static int send_parts(upload *u, cf_error *err)
{
    cf_buf last = {0};
    int rc = resume(u) ? 0 : begin(u, err);

    if (rc == 0)
        rc = cf_parallel(u->count, PARTS_AT_ONCE, send_part, u, err);
    if (rc == 0)
        rc = complete(u, err);
    /* Another writer of the same bytes, or a try whose reply was lost, may have finished it. */
    if (rc == -ENOENT && cf_s3_get_range(u->s3, u->key, u->source->size - 1, 1, &last, NULL) == 0)
        rc = 0;
    cf_buf_free(&last);
    return rc;
}

int cf_s3_upload(cf_s3 *s3, const char *key, const cf_s3_source *source, cf_error *err)
{
    upload u = {.s3 = s3, .key = key, .source = source, .reading = PTHREAD_MUTEX_INITIALIZER};

    u.part_bytes = CF_MAX(PART_BYTES, source->size / PARTS_MAX + 1);
    u.count = (size_t)CF_MAX(1, (source->size + u.part_bytes - 1) / u.part_bytes);
    if (!(u.etags = calloc(u.count, sizeof *u.etags)))
        return cf_check(err, -ENOMEM);
    int rc = u.count == 1 ? send_part(&u, 0, err) : send_parts(&u, err);
    free(u.etags);
    return rc;
}
