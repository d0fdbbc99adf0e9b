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
typedef struct cf_shared_spool {
    cf_spool *bytes;
    atomic_uint refs;
} cf_shared_spool;

int cf_shared_spool_new(cf_request *request, cf_shared_spool **out);
void cf_shared_spool_release(cf_shared_spool *written); /* Accepts NULL. */

int cf_written_texts_start(cf_fs *fs);
void cf_written_texts_end(cf_fs *fs);
void cf_written_texts_clear(cf_fs *fs);

/* Tells of a change that the mount made to one or two columns, between two looks at the dataset's
 * newest version. `other` may be NULL. So may `written`, the bytes that `column` now has. */
void cf_written_texts_note(cf_fs *fs, const cf_version *before, const cf_version *after,
                           const char *column, const char *other, cf_shared_spool *written);
/* The bytes of a column as it is at `head`, to be released, or NULL. */
cf_shared_spool *cf_written_texts_find(cf_fs *fs, const cf_version *head, const char *column);
#endif
