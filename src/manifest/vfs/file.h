/* A connection's open files, for the files of src/manifest/vfs alone. */
#ifndef CF_MANIFEST_VFS_FILE_H
#define CF_MANIFEST_VFS_FILE_H
#include "codec/core/buf.h"
#include "src/manifest/vfs/vfs.h"

#define CF_VFS_NAME_MAX 32
#define CF_LOG_HEADER_BYTES 32
#define CF_FRAME_HEADER_BYTES 24
#define CF_FRAME_BYTES (CF_FRAME_HEADER_BYTES + CF_MANIFEST_PAGE_BYTES)

/* The database, with all that goes with it. Descriptors are -1 until they are open. */
struct cf_vfs_file {
    sqlite3_file base;
    char name[CF_VFS_NAME_MAX]; /* empty for a private file */
    int folder, database, log, index, ledger;
    ino_t inode;
    int read_only; /* the errno that makes it so */
    bool salvage;
    bool has_log;       /* SQLite has opened it, even if there is none yet */
    bool folder_synced; /* since the log was opened */
    int lock;           /* SQLite's level */
    cf_buf regions;     /* of the log's index, as pointers */
    size_t region_bytes;
    bool checkpointing;

    /* Of the first page, as last read or committed: */
    uint32_t format;
    uint64_t generation;
    bool log_judged, ledger_judged;
    /* The newest generations that a log held before its recovery: in any frame, and in a commit. */
    uint64_t begun, committed;
    bool dropped_commits;
    cf_buf frames; /* gathered for the log, and dropped when the transaction ends */
    int64_t frames_at;
    int64_t frame_read; /* where, if that was the last use of the log */
};

/* Each notes the cause for cf_vfs_take_failure, and returns SQLite's code. */
int cf_vfs_fail(int result, int code);
int cf_vfs_damage(const char *damage);
/* Opens the file whose name is the database's and a suffix. Where it cannot be written, the
 * connection becomes read-only. Returns a descriptor or -errno. */
int cf_vfs_open_beside(cf_vfs_file *file, const char *suffix);
/* The log's descriptor, or -ENOENT for a reader that finds none and can make none. */
int cf_vfs_log(cf_vfs_file *file);
int cf_vfs_read(int fd, void *buf, size_t len, int64_t offset);
int cf_vfs_write(int fd, const void *buf, size_t len, int64_t offset);

/* locks.c: SQLite's methods of these names. */
int cf_vfs_lock(sqlite3_file *base, int level);
int cf_vfs_unlock(sqlite3_file *base, int level);
int cf_vfs_shm_map(sqlite3_file *base, int region, int bytes, int extend, void volatile **out);
int cf_vfs_shm_lock(sqlite3_file *base, int slot, int count, int flags);
int cf_vfs_shm_unmap(sqlite3_file *base, int remove);

/* pages.c: reads and writes that check and set the trailers. */
int cf_vfs_read_database(cf_vfs_file *file, void *buf, int len, int64_t offset);
int cf_vfs_write_database(cf_vfs_file *file, const void *buf, int len, int64_t offset);
int cf_vfs_read_log(cf_vfs_file *file, void *buf, int len, int64_t offset);
int cf_vfs_write_log(cf_vfs_file *file, const void *buf, int len, int64_t offset);
/* Notes what a log holds that nobody has open, before SQLite recovers it. */
void cf_vfs_survey_log(cf_vfs_file *file);

/* ledger.c: the generations that the database's pages are known to have reached, kept apart from
 * it, so that a page which goes back to an older copy of itself is noticed. The ledger counts only
 * beside the first page that it was written with; a missing or failed entry only says less. */
bool cf_ledger_knows_newer(cf_vfs_file *file, uint32_t number, uint64_t generation);
/* Before the page is written. */
void cf_ledger_note(cf_vfs_file *file, cf_trailer page);
void cf_ledger_truncate(cf_vfs_file *file, uint32_t pages);
/* The newest generation that was synced. */
uint64_t cf_ledger_durable(cf_vfs_file *file);
void cf_ledger_note_durable(cf_vfs_file *file);
/* Any of the calls above opens it again, so an idle connection needs no descriptor for it. */
void cf_ledger_close(cf_vfs_file *file);
/* The trailer of the database's own first page, or zeros unless that is sound and of format 2. */
cf_trailer cf_ledger_first_page(const cf_vfs_file *file);
#endif
