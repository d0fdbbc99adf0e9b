/* Stores the content of files, one after another, and takes the write lock only to enter them.
 *
 * It cuts the bytes into pieces, finds what is stored already, and writes the rest to a pack. A
 * file has its id at once, which means nothing until the commit. After a failure only freeing it
 * may follow. One thread at a time may use a writer. */
#ifndef CF_BLOB_WRITER_H
#define CF_BLOB_WRITER_H
#include "src/blob/content.h"
#include "src/table/write/txn.h"

/* A shorter run of zeros is stored as any other bytes are. */
#define CF_HOLE_MIN ((uint64_t)64 << 10)

/* A smaller file gains more from sharing a bundle with its neighbour than from a delta. */
#define CF_SMALL_FILE ((uint64_t)1 << 10)

/* Where to look for a delta's base. An id of 0, or one that is gone or damaged, is passed over. */
typedef struct cf_content_hints {
    uint64_t previous;  /* what the path held before */
    uint64_t neighbour; /* the previous row's file */
    unsigned depth;     /* the longest chain of deltas to make; 0 makes none */
    uint64_t name;      /* a cf_name_hint, which finds a new path's namesake; or 0 */
    /* Unless NULL, sets the members above, and is called only once a piece turns out to be new. */
    int (*find)(void *context, struct cf_content_hints *hints, cf_error *err);
    void *context;
} cf_content_hints;

/* A hash of the last two names of a path, which another revision of a tree shares. */
uint64_t cf_name_hint(const char *path);

typedef struct cf_content_writer cf_content_writer;

/* For a few files, whose bytes can be given again if the commit says so. */
int cf_content_writer_new(cf_store *store, cf_content_writer **out, cf_error *err);
/* For any number of files, in bounded memory. It enters content as that adds up, in `txn` or, if
 * that is NULL, in transactions of its own. Vacuum removes no content while it exists. */
int cf_content_writer_new_lengthy(cf_store *store, cf_txn *txn, cf_content_writer **out,
                                  cf_error *err);
void cf_content_writer_free(cf_content_writer *writer); /* Accepts NULL. */

/* A file is a begin, any number of the next three, and an end. `size` is how many new bytes to
 * expect, or 0. */
int cf_content_begin(cf_content_writer *writer, const cf_content_hints *hints, uint64_t size,
                     cf_error *err);
int cf_content_add(cf_content_writer *writer, cf_bytes bytes, cf_error *err);
/* The same without a copy: gives room for up to *len bytes, which the caller fills and then counts.
 */
int cf_content_room(cf_content_writer *writer, size_t *len, uint8_t **out, cf_error *err);
int cf_content_filled(cf_content_writer *writer, size_t len, cf_error *err);
int cf_content_add_zeros(cf_content_writer *writer, uint64_t len, cf_error *err);
/* A piece of content that the caller keeps from vacuum. */
int cf_content_add_piece(cf_content_writer *writer, uint64_t piece, uint64_t size, cf_error *err);
int cf_content_end(cf_content_writer *writer, uint64_t *id, cf_error *err);

/* Does the slow rest of the work, after the last file and before the lock is taken. */
int cf_content_writer_finish(cf_content_writer *writer, cf_error *err);
/* Enters the finished content. Returns 1, or 0 without a change if vacuum has meanwhile taken a
 * piece that it leans on, or -errno. */
int cf_content_writer_commit(cf_content_writer *writer, cf_txn *txn, cf_error *err);
#endif
