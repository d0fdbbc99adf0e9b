/* Reads ranges of data files that lie in a bucket, through memory and the cache on disk.
 *
 * Files are fetched in aligned blocks, and neighbouring blocks by one request. Readers of the same
 * block share its request. A handle is thread-safe, and keeps working in a forked child. */
#ifndef CF_REMOTE_RANGES_H
#define CF_REMOTE_RANGES_H
#include "src/manifest/datafiles.h"

typedef struct cf_ranges cf_ranges;

cf_ranges *cf_ranges_new(void);
void cf_ranges_free(cf_ranges *ranges); /* Accepts NULL. */

/* Replaces `out` with a range that lies within the file. Trouble with it or its server is -EIO. */
int cf_ranges_read(cf_ranges *ranges, const cf_datafile_record *file, uint64_t offset, size_t len,
                   cf_buf *out, cf_error *err);
/* Starts to fetch a range that will soon be read. */
void cf_ranges_prefetch(cf_ranges *ranges, const cf_datafile_record *file, uint64_t offset,
                        uint64_t len);
/* Drops a file's blocks from the cache on disk. */
void cf_ranges_forget(cf_ranges *ranges, const cf_datafile_record *file);
#endif
