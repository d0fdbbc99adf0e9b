/* What the public functions that change a dataset share: options, a store and one change. */
#ifndef CF_API_WRITING_H
#define CF_API_WRITING_H
#include "src/api/dataset.h"
#include "src/dataset/change.h"

/* Zeroed, it is empty. */
typedef struct cf_writing {
    colfs_write_options options;
    cf_api_rows rows;
    cf_location location;
    cf_store *store;
    cf_change change;
    cf_buf notes;
    cf_error err;
} cf_writing;

/* `given` may be NULL. */
int cf_writing_options(cf_writing *call, const colfs_write_options *given);

/* Takes the steps of call->change. It is called again whenever another writer reaches a bucket
 * first. */
typedef int (*cf_writing_fn)(cf_writing *call, void *context);

/* Opens the store with cf_store_open's flags, and makes and commits one change. */
int cf_writing_run(cf_writing *call, const char *path, unsigned flags, cf_writing_fn steps,
                   void *context);
/* Tells the caller what happened, and frees. Returns the public result. */
int cf_writing_end(cf_writing *call, int rc, colfs_error *error);
/* All three, for a dataset that must exist. */
int cf_writing_call(const char *path, const colfs_write_options *given, cf_writing_fn steps,
                    void *context, colfs_error *error);
#endif
