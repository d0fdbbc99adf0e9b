/* The text of a file as UTF-8, whatever it was saved in.
 *
 * Invariants: only whole, valid characters come out, and no leading byte-order mark; the text
 * before a bad byte is delivered before the failure, so that the caller can name its line. */
#ifndef CF_FORMAT_CHARSET_H
#define CF_FORMAT_CHARSET_H
#include "src/format/text/unpack.h"

typedef struct cf_charset cf_charset;

/* A NULL `encoding` is told by a byte-order mark, or else guessed if `guess` is set, or else
 * UTF-8. `bytes` is taken over, also on failure. */
int cf_charset_open(cf_unpack *bytes, const char *encoding, bool guess, cf_charset **out,
                    cf_error *err);
/* Appends the text of about `want` bytes. Returns 1, 0 at the end, -EILSEQ at a byte that the
 * encoding lacks, or another -errno. */
int cf_charset_read(cf_charset *charset, cf_buf *out, size_t want, cf_error *err);
void cf_charset_rewind(cf_charset *charset);
void cf_charset_report(const cf_charset *charset, cf_buf *report);
void cf_charset_close(cf_charset *charset); /* Accepts NULL. */

/* The name of the UTF-16 or UTF-32 that text starting so is in, or NULL. */
const char *cf_charset_wide(const uint8_t *head, size_t len, bool guess);
#endif
