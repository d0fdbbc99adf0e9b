/* AWS Signature Version 4. */
#ifndef CF_S3_SIGN_H
#define CF_S3_SIGN_H
#include <time.h>

#include "src/remote/s3/settings.h"

/* Appends text with all but unreserved characters and those of `kept` percent-encoded, and leaves
 * a NUL after it. */
void cf_s3_encode(cf_buf *out, const char *text, const char *kept);
/* Appends the headers that identify and sign a request, each as "name: value" and a NUL. The URL's
 * path is encoded, and its query is encoded, sorted and has = after each name. Without a key there
 * is no signature. Returns 0 or -ENOMEM. */
int cf_s3_sign(const cf_s3_settings *settings, const char *method, const char *url, cf_bytes body,
               time_t now, cf_buf *headers);
#endif
