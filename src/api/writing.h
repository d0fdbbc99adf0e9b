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
    bool pending; /* the change has begun, and not ended */
    cf_buf notes;
    cf_error err;
} cf_writing;

/* `given` may be NULL. */
int cf_writing_options(cf_writing *call, const colfs_write_options *given);
/* Opens the store with cf_store_open's flags, and begins the change as the options say. */
int cf_writing_open(cf_writing *call, const char *path, unsigned flags);
/* Both of those, for a dataset that must exist. */
int cf_writing_begin(cf_writing *call, const char *path, const colfs_write_options *given);
/* Commits the change, if that is still to do, unless `rc` is a failure. Returns the outcome. */
int cf_writing_commit(cf_writing *call, int rc);
/* Commits so, tells the caller what happened, and frees. Returns the public result. */
int cf_writing_end(cf_writing *call, int rc, colfs_error *error);
#endif
