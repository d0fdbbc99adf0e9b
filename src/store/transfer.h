/* Data files that pass whole between stores: where one lies outside this store, and how one that
 * was written elsewhere comes in.
 *
 * An origin is a folder of data files, as an absolute path or an address. A file has the same name
 * in every origin. One that comes in waits in staging/ until a transaction enters it. */
#ifndef CF_STORE_TRANSFER_H
#define CF_STORE_TRANSFER_H
#include "src/store/datafile.h"

typedef struct cf_datafile_path {
    char text[CF_ORIGIN_MAX + CF_DATAFILE_NAME_MAX];
} cf_datafile_path;

/* Where a file lies in an origin, or in any other folder. */
cf_datafile_path cf_datafile_path_in(const char *folder, uint64_t id);
/* 0 unless the name is one that a data file is given. */
uint64_t cf_datafile_id_named(const char *name);
/* The origin at which other stores find this one's files. */
void cf_datafile_origin(const cf_store *store, char out[CF_ORIGIN_MAX]);
/* Fails with -ESTALE, for a file that a vacuum has taken in the middle of a copy. */
int cf_datafile_gone(uint64_t id, cf_error *err);

/* Opens a file that is coming in, with whatever has arrived of it before. It waits while another
 * copy brings the same file. Returns a descriptor or -errno. */
int cf_datafile_open_staged(cf_store *store, uint64_t id, cf_error *err);
void cf_datafile_close_staged(int fd); /* Accepts -errno. */

/* Records a file, in the store's transaction. Unless it is here already or has an origin, it is
 * moved from staging. Returns 1 if it was, and cf_datafile_sync_entered is then due before the
 * commit; else 0 or -errno. Other bytes under the same id are -EIO. */
int cf_datafile_enter(cf_store *store, const cf_datafile_record *file, cf_error *err);
int cf_datafile_sync_entered(cf_store *store, cf_error *err);
#endif
