/* Errors: a function returns 0 or -errno, and says why in the caller's cf_error. */
#ifndef CF_ERROR_H
#define CF_ERROR_H
#include "codec/core/buf.h"

typedef struct cf_error {
    int code;
    char message[1024];
} cf_error;

#define CF_PRINTF(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

/* Each returns the code. `err` may be NULL. */
int cf_fail(cf_error *err, int code, const char *format, ...) CF_PRINTF(3);
/* Fails with the current errno, adding ": " and its description. */
int cf_fail_errno(cf_error *err, const char *format, ...) CF_PRINTF(2);
/* Puts a place and ": " before the message. */
int cf_fail_in(cf_error *err, int code, const char *format, ...) CF_PRINTF(3);
/* Gives words to a codec's bare code, such as -ENOMEM. Passes success through. */
int cf_check(cf_error *err, int code);

/* Appends text with backslashes, control characters and what is not UTF-8 escaped, so that it stays
 * on one line and cannot drive a terminal. */
int cf_escape_line(cf_buf *out, const char *text, size_t len);

static inline const char *cf_plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}
#endif
