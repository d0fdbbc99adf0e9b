/* How SQLite reaches the manifest's files, for the files of src/manifest alone.
 *
 * SQLite's own VFS goes by path and takes POSIX locks, which any close() in the process drops.
 * This one goes by the descriptor of the store's directory, and locks the same bytes by open file
 * description, so that it excludes other programs' SQLite just as well. It checks each page that is
 * read, and where it can write nothing it still reads safely beside a writer. */
#ifndef CF_MANIFEST_VFS_H
#define CF_MANIFEST_VFS_H
#include <sqlite3.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "src/manifest/vfs/trailer.h"

#define CF_VFS_URI_MAX 96

typedef struct cf_vfs_file cf_vfs_file;

/* The URI of a database in a folder. With no name, `folder` is itself a file, which no other
 * process knows and which gets no log. `salvage` passes over damage. */
const char *cf_vfs_uri(int folder, const char *name, bool salvage, char uri[CF_VFS_URI_MAX]);
cf_vfs_file *cf_vfs_file_of(sqlite3 *db);

/* Why this thread's last call into the VFS failed. Asking forgets it. */
typedef struct cf_vfs_failure {
    int code;           /* an errno */
    const char *damage; /* or NULL */
} cf_vfs_failure;

cf_vfs_failure cf_vfs_take_failure(void);

/* As of the last read of the first page. */
uint32_t cf_vfs_format(const cf_vfs_file *file);
/* The errno that keeps the connection from writing, or 0. */
int cf_vfs_why_read_only(const cf_vfs_file *file);
ino_t cf_vfs_inode(const cf_vfs_file *file);
/* Whether the database or its log no longer has its name. */
bool cf_vfs_has_moved(const cf_vfs_file *file);
/* Whether the connection's recovery dropped a commit that had reached the log, but not the disk. */
bool cf_vfs_dropped_commits(const cf_vfs_file *file);
bool cf_vfs_log_has_frames(const cf_vfs_file *file);
/* With neither a log nor its index, SQLite reports a change at every read. This then gives a number
 * that changes only with the database's file; otherwise 0. */
int64_t cf_vfs_lone_stamp(const cf_vfs_file *file);
/* Both copies of the header of the log's index, which every commit changes. */
typedef struct cf_vfs_stamp {
    uint32_t words[24];
} cf_vfs_stamp;

/* Takes no lock. False if the connection has no index that it may trust. */
bool cf_vfs_take_stamp(const cf_vfs_file *file, cf_vfs_stamp *out);
/* Syncs the log, with every commit that the connection has seen. Returns 0 or -errno. */
int cf_vfs_sync_log(cf_vfs_file *file);

/* Keeps out every SQLite but this VFS's. Returns 0, or -errno; with -EBUSY, `holder` is the process
 * that has the database open, or 0. */
int cf_vfs_exclude_others(cf_vfs_file *file, pid_t *holder);
void cf_vfs_admit_others(cf_vfs_file *file);
/* In a forked child, lets go of the files and leaves their locks to the parent. The connection must
 * never be used or closed. */
void cf_vfs_abandon(cf_vfs_file *file);
#endif
