/* One HTTP exchange, on a connection that the process keeps for the next. Any thread may make one,
 * also in a forked child. No proxy is used and no redirect followed, and TLS is always verified. */
#ifndef CF_S3_HTTP_H
#define CF_S3_HTTP_H
#include "src/base/error.h"

#define CF_ETAG_MAX 256

typedef struct cf_http_request {
    const char *method, *url;
    cf_bytes headers; /* each ends in a NUL */
    cf_bytes body;
    size_t reply_max;
    const char *ca_bundle; /* or NULL for the system's */
} cf_http_request;

/* Zeroed, it is empty. The caller frees the body. Headers that are absent or odd are left empty. */
typedef struct cf_http_reply {
    long status;
    cf_buf body;
    char etag[CF_ETAG_MAX], region[64], range[80];
} cf_http_reply;

/* Any status is a success. Another try may mend -ECONNRESET and -ETIMEDOUT. */
int cf_http_exchange(const cf_http_request *request, cf_http_reply *reply, cf_error *err);
/* Notes one line of a reply's head. */
void cf_http_note_header(cf_http_reply *reply, cf_bytes line);
#endif
