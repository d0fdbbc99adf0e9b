/* Reads ranges of data files that lie in a bucket, through memory and the cache on disk.
 *
 * Files are fetched in aligned blocks, and neighbouring blocks by one request. Readers of the same
 * block share its request. A fetcher is thread-safe, and keeps working in a forked child. */
#ifndef CF_REMOTE_FETCHER_H
#define CF_REMOTE_FETCHER_H
#include "src/base/error.h"

typedef struct cf_fetcher cf_fetcher;

typedef struct cf_far_file {
    uint64_t id, size;
    const char *origin;
} cf_far_file;

cf_fetcher *cf_fetcher_new(void);
void cf_fetcher_free(cf_fetcher *fetcher); /* Accepts NULL. */

/* Replaces `out` with exactly `len` bytes. Any trouble with the file or its server is -EIO. */
int cf_fetcher_read(cf_fetcher *fetcher, const cf_far_file *file, uint64_t offset, size_t len,
                    cf_buf *out, cf_error *err);
/* Starts to fetch a range that will soon be read. */
void cf_fetcher_prefetch(cf_fetcher *fetcher, const cf_far_file *file, uint64_t offset,
                         uint64_t len);
/* Drops a file's blocks from the cache on disk. */
void cf_fetcher_forget(cf_fetcher *fetcher, const cf_far_file *file);

/* Ranges that lie closer than this cost no more to fetch as one. */
#define CF_FETCH_BLOCK (128U << 10)
#endif
