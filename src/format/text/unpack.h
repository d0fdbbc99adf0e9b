/* The bytes of a spool in order, unpacked if they are compressed or are a zip archive's one table.
 *
 * Invariant: the end is reported only after the last member or frame was whole and checked. */
#ifndef CF_FORMAT_UNPACK_H
#define CF_FORMAT_UNPACK_H
#include "src/format/source.h"

typedef struct cf_unpack cf_unpack;

int cf_unpack_open(cf_spool *input, cf_compression compression, cf_unpack **out, cf_error *err);
/* *got < len only at the end. */
int cf_unpack_read(cf_unpack *unpack, void *buf, size_t len, size_t *got, cf_error *err);
void cf_unpack_rewind(cf_unpack *unpack);
/* The name of the file that is read from a zip archive, or NULL. */
const char *cf_unpack_member(const cf_unpack *unpack);
/* Says which of an archive's files were left out. */
void cf_unpack_report(const cf_unpack *unpack, cf_buf *report);
void cf_unpack_close(cf_unpack *unpack); /* Accepts NULL. */
#endif
