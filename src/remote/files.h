/* Moving whole data files into a store or a bucket. Each is checked against its hash on the way,
 * and one that was interrupted carries on. */
#ifndef CF_REMOTE_FILES_H
#define CF_REMOTE_FILES_H
#include <stdatomic.h>

#include "src/base/idset.h"
#include "src/remote/s3/s3.h"
#include "src/store/datafile.h"

typedef struct cf_file_ref {
    uint64_t id, size;
    uint8_t hash[CF_FILE_HASH_BYTES];
    char *origin;   /* where it can be read */
    bool is_local;  /* to the store that described it */
    uint64_t epoch; /* in a bucket: the folder that has it, or 0 */
} cf_file_ref;

/* Zeroed, it is empty. It owns the origins. */
typedef struct cf_file_list {
    cf_file_ref *at;
    size_t count, cap;
} cf_file_list;

/* Another thread may watch it. */
typedef struct cf_traffic {
    _Atomic uint64_t bytes, files; /* moved */
    _Atomic uint64_t total;        /* bytes that were found to be due */
} cf_traffic;

/* Copies the origin, which may be NULL. */
int cf_file_list_add(cf_file_list *list, const cf_file_ref *file, cf_error *err);
void cf_file_list_sort(cf_file_list *list);
cf_file_ref *cf_file_list_find(const cf_file_list *sorted, uint64_t id);
void cf_file_list_free(cf_file_list *list);
/* Adds files of a store, and sorts the list. One that has gone is -ESTALE. */
int cf_file_list_describe(cf_file_list *list, cf_store *store, const cf_idset *ids, cf_error *err);
/* Under the lock of the store that described them: -ESTALE if a vacuum has since taken one. */
int cf_file_list_confirm(const cf_file_list *list, cf_store *store, cf_error *err);

/* Brings those that the store lacks into its staging folder. `traffic` may be NULL. A file that has
 * left its origin is -ENOENT. */
int cf_files_download(const cf_file_list *list, cf_store *store, cf_traffic *traffic,
                      cf_error *err);
/* In the store's transaction, records the files: with their origins if `lazy`, else by moving them
 * from staging. -ESTALE if a vacuum has taken one meanwhile. */
int cf_files_enter(const cf_file_list *list, cf_store *store, bool lazy, cf_error *err);
/* Sends those with no epoch to a folder of a bucket. */
int cf_files_upload(const cf_file_list *list, cf_s3 *s3, const char *folder, cf_traffic *traffic,
                    cf_error *err);
/* Reads a whole file from its origin, and fails unless it has its hash. */
int cf_file_check(const cf_file_ref *file, cf_error *err);
#endif
