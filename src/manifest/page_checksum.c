#include "src/manifest/page_checksum.h"

#include <pthread.h>
#include <sqlite3.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <xxhash.h>

#define NAME "colfs"
#define BODY_BYTES (CF_MANIFEST_PAGE_BYTES - CF_PAGE_CHECKSUM_BYTES)
/* Places in the header of the first page. */
#define MAGIC "SQLite format 3"
#define CHANGE_COUNTER 24
#define USER_VERSION 60
#define LAST_WRITER 92
/* The log's header, and the one before each of its pages. */
#define LOG_HEADER_BYTES 32
#define FRAME_HEADER_BYTES 24
#define FRAME_SALT 8

/* This lies behind the system's own file object, whose methods it replaces. */
typedef struct sealed_file {
    sqlite3_io_methods methods;
    const sqlite3_io_methods *plain;
} sealed_file;

static sqlite3_vfs sealing, *plain_vfs;

/* The format version is left out, so that a newer one is refused by name and not as damage. So is
 * what SQLite stamps on the page when it sets that. */
static uint32_t hash_of(const uint8_t *page)
{
    uint8_t first[BODY_BYTES];

    if (memcmp(page, MAGIC, sizeof MAGIC) != 0)
        return (uint32_t)XXH3_64bits(page, BODY_BYTES);
    memcpy(first, page, sizeof first);
    memset(first + CHANGE_COUNTER, 0, 4);
    memset(first + USER_VERSION, 0, 4);
    memset(first + LAST_WRITER, 0, 8);
    return (uint32_t)XXH3_64bits(first, sizeof first);
}

/* SQLite has summed the page for its log by now. Whatever is added to the first word and taken from
 * the other two cancels out of that sum. */
static void seal(uint8_t *page)
{
    uint32_t words[3];

    memcpy(words, page + BODY_BYTES, sizeof words);
    uint32_t step = hash_of(page) - words[0];
    words[0] += step;
    words[1] -= step;
    words[2] -= step;
    memcpy(page + BODY_BYTES, words, sizeof words);
}

/* A free page may never have been written. Zeros can pass for nothing else but the end of a long
 * record, and values have hashes of their own. */
static bool is_sound(const uint8_t *page)
{
    uint32_t stored;

    memcpy(&stored, page + BODY_BYTES, sizeof stored);
    return stored == hash_of(page) ||
           (page[0] == 0 && memcmp(page, page + 1, CF_MANIFEST_PAGE_BYTES - 1) == 0);
}

static const sqlite3_io_methods *plain_methods(const sqlite3_file *file)
{
    return ((const sealed_file *)file->pMethods)->plain;
}

static int read_page(sqlite3_file *file, void *page, sqlite3_int64 offset)
{
    int result = plain_methods(file)->xRead(file, page, CF_MANIFEST_PAGE_BYTES, offset);
    bool filled = result == SQLITE_OK || result == SQLITE_IOERR_SHORT_READ;

    return filled && !is_sound(page) ? SQLITE_IOERR_DATA : result;
}

/* SQLite reads a whole page, the start of one that holds a long value, or a part of the header. */
static int read_database(sqlite3_file *file, void *buf, int len, sqlite3_int64 offset)
{
    uint8_t page[CF_MANIFEST_PAGE_BYTES];

    if (len == sizeof page)
        return read_page(file, buf, offset);
    if (len > CF_MANIFEST_PAGE_BYTES || offset == 0 || offset % CF_MANIFEST_PAGE_BYTES != 0)
        return plain_methods(file)->xRead(file, buf, len, offset);
    int result = read_page(file, page, offset);
    memcpy(buf, page, (size_t)len);
    return result;
}

/* Recovery reads whole frames. One that a power cut tore may differ only in its seal, which the
 * log's sum cannot see. A wrong salt makes recovery stop there, as for any torn frame. */
static int read_log(sqlite3_file *file, void *buf, int len, sqlite3_int64 offset)
{
    uint8_t *frame = buf;

    if (len == CF_MANIFEST_PAGE_BYTES)
        return read_page(file, buf, offset);
    int result = plain_methods(file)->xRead(file, buf, len, offset);
    if (result == SQLITE_OK && len == FRAME_HEADER_BYTES + CF_MANIFEST_PAGE_BYTES &&
        !is_sound(frame + FRAME_HEADER_BYTES))
        frame[FRAME_SALT] ^= 1;
    return result;
}

static int write_sealed(sqlite3_file *file, const void *buf, int len, sqlite3_int64 offset)
{
    uint8_t page[CF_MANIFEST_PAGE_BYTES];

    if (len != sizeof page)
        return plain_methods(file)->xWrite(file, buf, len, offset);
    memcpy(page, buf, sizeof page);
    seal(page);
    return plain_methods(file)->xWrite(file, page, len, offset);
}

/* If a power cut left only the start of a log that was being emptied, recovery would put those old
 * pages over newer ones. So its header goes first. A disk too full for that must still get the
 * room. */
static int truncate_log(sqlite3_file *file, sqlite3_int64 size)
{
    static const uint8_t zeros[LOG_HEADER_BYTES];
    const sqlite3_io_methods *plain = plain_methods(file);
    int result = size > 0 ? SQLITE_OK : plain->xWrite(file, zeros, sizeof zeros, 0);

    if (size == 0 && result == SQLITE_OK)
        result = plain->xSync(file, SQLITE_SYNC_NORMAL);
    return result == SQLITE_OK || result == SQLITE_FULL ? plain->xTruncate(file, size) : result;
}

static size_t plain_file_bytes(void)
{
    const size_t unit = _Alignof(sealed_file);

    return ((size_t)plain_vfs->szOsFile + unit - 1) / unit * unit;
}

static int open_sealed(sqlite3_vfs *vfs, const char *name, sqlite3_file *file, int flags, int *got)
{
    int result = plain_vfs->xOpen(plain_vfs, name, file, flags, got);

    (void)vfs;
    if (result != SQLITE_OK || !(flags & (SQLITE_OPEN_MAIN_DB | SQLITE_OPEN_WAL)))
        return result;
    sealed_file *own = (sealed_file *)((char *)file + plain_file_bytes());
    *own = (sealed_file){*file->pMethods, file->pMethods};
    /* Version 3 could map the file, and read it unchecked. */
    own->methods.iVersion = own->plain->iVersion < 2 ? 1 : 2;
    own->methods.xRead = flags & SQLITE_OPEN_WAL ? read_log : read_database;
    own->methods.xWrite = write_sealed;
    if (flags & SQLITE_OPEN_WAL)
        own->methods.xTruncate = truncate_log;
    file->pMethods = &own->methods;
    return SQLITE_OK;
}

static void register_vfs(void)
{
    if (!(plain_vfs = sqlite3_vfs_find(NULL)))
        return;
    sealing = *plain_vfs;
    sealing.zName = NAME;
    sealing.szOsFile = (int)(plain_file_bytes() + sizeof(sealed_file));
    sealing.xOpen = open_sealed;
    sqlite3_vfs_register(&sealing, 0);
}

const char *cf_page_checksum_vfs(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, register_vfs);
    return NAME;
}
