/* The records of content as bytes, for another store or for a reader that has no manifest. They
 * name pack files, which travel whole, and hold the payloads that are loose. */
#ifndef CF_BLOB_TRANSFER_H
#define CF_BLOB_TRANSFER_H
#include "src/blob/pack.h"

/* Appends the records that some content needs, but for those in `seen`, to which it adds. The pack
 * files that they name join `files`. `records` may be NULL, to note what the other side has. */
int cf_content_export(cf_store *store, uint64_t content, cf_idset *seen, cf_buf *records,
                      cf_idset *files, cf_error *err);
/* Enters such records, in a transaction of the manifest, and reads no data file. A piece that is
 * there stays where it is, unless `relocate`. Bytes that are not records, or that give a known id
 * to other bytes, are -EIO. */
int cf_content_import(cf_store *store, cf_bytes records, bool relocate, cf_error *err);

/* Appends all that is needed to read some content. Leaves a lack of memory in `out`. */
int cf_content_describe(cf_pieces *pieces, uint64_t content, uint64_t size, cf_buf *out,
                        cf_error *err);
/* Fills `out` with the content that the next such description is of. */
int cf_content_read_described(cf_pieces *pieces, cf_bytes *in, uint8_t *out, uint64_t size,
                              cf_error *err);
#endif
