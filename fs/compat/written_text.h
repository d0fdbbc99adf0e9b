/* The bytes that new columns were written with, kept for a few minutes.
 *
 * Inference may respell them (NA as null, TRUE as true), which would be wrong if the column is
 * then renamed over a column of strings. Bytes are given back only while it is certain that their
 * column has not changed. */
#ifndef CF_FS_WRITTEN_TEXT_H
#define CF_FS_WRITTEN_TEXT_H
#include "fs/tree/state.h"
#include "src/base/spool.h"
#include "src/manifest/catalog.h"

/* A spool with several owners. */
typedef struct cf_written {
    cf_spool *bytes;
    atomic_uint refs;
} cf_written;

int cf_written_new(cf_request *request, cf_written **out);
void cf_written_release(cf_written *written); /* Accepts NULL. */

int cf_originals_start(cf_fs *fs);
void cf_originals_end(cf_fs *fs);
void cf_originals_clear(cf_fs *fs);

/* Tells of a change that the mount made to one or two columns, between two looks at the dataset's
 * newest version. `other` may be NULL. So may `written`, the bytes that `column` now has. */
void cf_originals_note(cf_fs *fs, const cf_version *before, const cf_version *after,
                       const char *column, const char *other, cf_written *written);
/* The bytes of a column as it is at `head`, to be released, or NULL. */
cf_written *cf_originals_find(cf_fs *fs, const cf_version *head, const char *column);
#endif
