/* Content: the bytes of blob files, stored once for the whole store and outside any version.
 *
 * Invariants: an id always stands for the same bytes, in any store; content lasts while an entry of
 * a kept or pinned version names it; a read gives the right bytes or fails. */
#ifndef CF_CONTENT_H
#define CF_CONTENT_H
#include "src/base/sha256.h"
#include "src/store/store.h"

/* The id of no bytes. Other ids are below 2^63; equal bytes in one store nearly always share one.
 */
#define CF_CONTENT_EMPTY 0

/* Thread-safe, and decodes only the pieces that the range touches. *got < len only at the end.
 * Damage is -EIO; the caller adds the dataset and path. */
int cf_content_read(cf_store *store, uint64_t id, uint64_t offset, void *buf, size_t len,
                    size_t *got, cf_error *err);
/* The SHA-256 of the bytes, for which it reads them all. */
int cf_content_digest(cf_store *store, uint64_t id, uint8_t out[CF_SHA256_BYTES], cf_error *err);

/* Packs what writes have left loose or recent, and gives the freed room back. No version changes.
 * It does nothing while another writer has the store. */
int cf_content_settle(cf_store *store, cf_error *err);

/* Adds up the room that some contents take, counting once what they share. */
typedef struct cf_tally cf_tally;

int cf_tally_new(cf_store *store, cf_tally **out, cf_error *err);
int cf_tally_add(cf_tally *tally, uint64_t id, cf_error *err);
uint64_t cf_tally_bytes(const cf_tally *tally);
void cf_tally_free(cf_tally *tally); /* Accepts NULL. */
#endif
