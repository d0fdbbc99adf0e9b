/* A file that is being written: its stored content, with the ranges that have changed laid over it.
 * Changing and storing it cost what changed, and a hole costs nothing.
 *
 * Thread-safe. The caller keeps the stored content from vacuum. */
#ifndef CF_BLOB_OVERLAY_H
#define CF_BLOB_OVERLAY_H
#include "src/base/spool.h"
#include "src/blob/writer.h"

typedef struct cf_overlay cf_overlay;

int cf_overlay_new(cf_store *store, uint64_t content, uint64_t size, cf_overlay **out,
                   cf_error *err);
/* Of what a spool holds now. The spool stays the caller's, and must outlive the overlay. */
int cf_overlay_of_spool(cf_store *store, cf_spool *spool, cf_overlay **out, cf_error *err);
void cf_overlay_free(cf_overlay *overlay); /* Accepts NULL. */

uint64_t cf_overlay_size(cf_overlay *overlay);
/* *got < len only at the end. */
int cf_overlay_read(cf_overlay *overlay, uint64_t offset, void *buf, size_t len, size_t *got,
                    cf_error *err);
/* The start of the next hole, or of the next data, from an offset on; else the size. */
int cf_overlay_seek(cf_overlay *overlay, uint64_t offset, bool hole, uint64_t *out, cf_error *err);

/* These lengthen the file where they must. */
int cf_overlay_write(cf_overlay *overlay, uint64_t offset, const void *buf, size_t len,
                     cf_error *err);
int cf_overlay_zero(cf_overlay *overlay, uint64_t offset, uint64_t len, cf_error *err);
int cf_overlay_truncate(cf_overlay *overlay, uint64_t size, cf_error *err);

/* Gives the file to a writer. Nothing may change it meanwhile. */
int cf_overlay_store(cf_overlay *overlay, cf_content_writer *writer, const cf_content_hints *hints,
                     uint64_t *content, cf_error *err);
/* Forgets the changes, now that `content` holds them all. */
void cf_overlay_rebase(cf_overlay *overlay, uint64_t content);
/* For keeping a refused write: a spool of the whole file, as far as that can be had, or NULL. It
 * stays the overlay's, which must not change afterwards. */
cf_spool *cf_overlay_flatten(cf_overlay *overlay);
#endif
