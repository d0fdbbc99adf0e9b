/* A checksum on each of SQLite's pages, for the files of src/manifest alone. SQLite has none, and a
 * record's own hash cannot tell of a record that damage has hidden.
 *
 * Pages are sealed as they enter the log, so a checkpoint by any other SQLite keeps them sealed.
 * SQLite's cksumvfs seals them too late for that, and Debian does not ship it. The VFS also keeps
 * recovery from replaying what a power cut left of a frame, or of a log that was being emptied. */
#ifndef CF_MANIFEST_PAGE_CHECKSUM_H
#define CF_MANIFEST_PAGE_CHECKSUM_H

#define CF_MANIFEST_PAGE_BYTES 2048
/* What each page must reserve at its end. */
#define CF_PAGE_CHECKSUM_BYTES 12

/* The name of a VFS whose reads of a damaged page fail with SQLITE_IOERR_DATA. If it could not be
 * registered, opening with it fails. */
const char *cf_page_checksum_vfs(void);
#endif
