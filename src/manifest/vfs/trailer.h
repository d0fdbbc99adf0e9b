/* The trailer of each of SQLite's pages: its generation, its number and a checksum. SQLite has
 * none of these, and a record's own hash cannot tell of a record that damage has hidden.
 *
 * A page gets its trailer as it enters the log, so a checkpoint by any other SQLite keeps it.
 * SQLite's cksumvfs adds its sums too late for that. Format 1 has only the checksum. */
#ifndef CF_MANIFEST_TRAILER_H
#define CF_MANIFEST_TRAILER_H
#include <stdbool.h>
#include <stdint.h>

#define CF_MANIFEST_PAGE_BYTES 2048
#define CF_TRAILER_BYTES 24

typedef struct cf_trailer {
    uint64_t generation; /* counts the manifest's commits, each of which writes page 1 */
    uint32_t number, checksum;
} cf_trailer;

void cf_trailer_write(uint8_t *page, uint32_t number, uint64_t generation);
cf_trailer cf_trailer_read(const uint8_t *page);
bool cf_trailer_checksum_holds(const uint8_t *page);
/* A free page may never have been written. */
bool cf_trailer_is_blank(const uint8_t *page);
/* Of the manifest whose first page this is. */
uint32_t cf_trailer_format(const uint8_t *first);
#endif
