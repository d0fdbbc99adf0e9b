/* Content: the bytes of blob files, stored once for the whole store and outside any version.
 *
 * Invariants: a committed id always stands for the same bytes and is never reused; content lasts
 * while an entry of a kept or pinned version names it; a read gives the right bytes or fails. */
#ifndef CF_CONTENT_H
#define CF_CONTENT_H
#include "src/base/spool.h"
#include "src/table/write/txn.h"

/* The id of no bytes. Other ids are small and positive; equal bytes nearly always share one. */
#define CF_CONTENT_EMPTY 0

/* Where to look for a delta's base. An id of 0, or one that is gone or damaged, is passed over. */
typedef struct cf_content_hints {
    uint64_t previous;  /* what the path held before */
    uint64_t neighbour; /* the previous row's file */
    unsigned depth;     /* the longest chain of deltas to make; 0 makes none */
} cf_content_hints;

/* Stores what a spool holds now in two steps, of which the slow one takes no lock, so that a large
 * file keeps no other writer waiting. The spool must stay, unchanged, until the prepared content is
 * freed. */
typedef struct cf_content_prepared cf_content_prepared;

int cf_content_prepare(cf_store *store, cf_spool *bytes, const cf_content_hints *hints,
                       cf_content_prepared **out, cf_error *err);
/* At most once for a prepared content. */
int cf_content_commit(cf_content_prepared *prepared, cf_txn *txn, uint64_t *id, cf_error *err);
void cf_content_prepared_free(cf_content_prepared *prepared); /* Accepts NULL. */

/* Thread-safe, and decodes only the pieces that the range touches. *got < len only at the end.
 * Damage is -EIO; the caller adds the dataset and path. */
int cf_content_read(cf_store *store, uint64_t id, uint64_t offset, void *buf, size_t len,
                    size_t *got, cf_error *err);

/* Adds up the room that some contents take, counting once what they share. */
typedef struct cf_tally cf_tally;

int cf_tally_new(cf_store *store, cf_tally **out, cf_error *err);
int cf_tally_add(cf_tally *tally, uint64_t id, cf_error *err);
uint64_t cf_tally_bytes(const cf_tally *tally);
void cf_tally_free(cf_tally *tally); /* Accepts NULL. */
#endif
