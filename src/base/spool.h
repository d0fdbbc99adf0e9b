/* Input that can be read again, and read while it still arrives.
 *
 * A spool is a regular file as it lies, a pipe copied aside as it is read, or bytes that a writer
 * supplies. Little is held in memory; the rest lies in a file with no name. Thread-safe. */
#ifndef CF_SPOOL_H
#define CF_SPOOL_H
#include "src/base/error.h"

typedef struct cf_spool cf_spool;

/* `directory` is a descriptor that outlives the spool, where its file may go. */
int cf_spool_new(int directory, cf_spool **out, cf_error *err);
/* Reads `fd`, which stays the caller's, from its current position. */
int cf_spool_from_fd(int directory, int fd, cf_spool **out, cf_error *err);
void cf_spool_free(cf_spool *spool); /* Accepts NULL. */

int cf_spool_write(cf_spool *spool, uint64_t offset, const void *buf, size_t len, cf_error *err);
int cf_spool_truncate(cf_spool *spool, uint64_t size, cf_error *err);
uint64_t cf_spool_size(cf_spool *spool); /* So far. */
/* Reads what is there now, without waiting. */
int cf_spool_peek(cf_spool *spool, uint64_t offset, void *buf, size_t len, size_t *got,
                  cf_error *err);

/* Waits for the bytes or the end: *got < len only at the end. */
int cf_spool_read(cf_spool *spool, uint64_t offset, void *buf, size_t len, size_t *got,
                  cf_error *err);
/* Marks the end of the writer's bytes. */
void cf_spool_finish(cf_spool *spool);
/* Makes cf_spool_read fail with -ECANCELED. A write or truncation that is not an append does the
 * same once anything was read, since the reader has then seen bytes that may no longer hold. */
void cf_spool_cancel(cf_spool *spool);
bool cf_spool_is_cancelled(cf_spool *spool);
/* Undoes a cancellation, for a new reader, after the old one has returned. */
void cf_spool_rewind(cf_spool *spool);
#endif
