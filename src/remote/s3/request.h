/* A signed request to a bucket, tried again while it fails in passing. For src/remote/s3 alone. */
#ifndef CF_S3_REQUEST_H
#define CF_S3_REQUEST_H
#include "src/remote/s3/s3.h"
#include "src/remote/s3/settings.h"

struct cf_s3 {
    cf_s3_settings settings;
    char bucket[CF_BUCKET_NAME_MAX + 1];
    cf_buf url;
};

typedef struct cf_s3_request {
    const char *method;
    const char *key; /* empty for the bucket itself */
    const char
        *query[10];     /* names and values by turns, in order of name; a NULL value is left out */
    const char *header; /* one more, or NULL */
    cf_bytes body;
    size_t object_bytes; /* if the reply is an object or part of one, the most that it may be */
} cf_s3_request;

/* Fails as s3.h says. The caller frees the reply's body, also after a failure. */
int cf_s3_send(cf_s3 *s3, const cf_s3_request *request, cf_http_reply *reply, cf_error *err);
/* Turns a reply into 0 or a failure, which is -ECONNRESET if another try may mend it. */
int cf_s3_judge(const cf_s3_settings *settings, const cf_http_reply *reply, bool is_object,
                cf_error *err);

/* Takes one page of a listing. Returns 0 or -errno. */
typedef int (*cf_s3_page_fn)(void *context, cf_bytes page, cf_error *err);

/* Sends a request for each page of a listing. `request->query[marker]` gets the value of the
 * element `next` of the page before. */
int cf_s3_send_paged(cf_s3 *s3, cf_s3_request *request, size_t marker, const char *next,
                     cf_s3_page_fn take, void *context, cf_error *err);
#endif
