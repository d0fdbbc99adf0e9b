/* What the public functions that read share: an open dataset, and views and streams of it. */
#ifndef CF_API_DATASET_H
#define CF_API_DATASET_H
#include <stdatomic.h>

#include "src/api/call.h"
#include "src/api/export.h"
#include "src/query/view.h"

struct colfs_dataset {
    atomic_size_t holders; /* the caller, and each stream and file */
    cf_store *store;
    cf_snapshot *snapshot;
    char *path;
    char version_id[33];
};

/* A new holder of the dataset. */
cf_export_owner cf_api_hold(colfs_dataset *dataset);

/* Read options, and the view that they ask for. Zeroed, it is empty. */
typedef struct cf_api_rows {
    colfs_read_options options;
    cf_view_spec spec;
    cf_buf stages;
} cf_api_rows;

/* `given` may be NULL. Free `out` also on failure. */
int cf_api_rows_read(const colfs_read_options *given, cf_api_rows *out, cf_error *err);
void cf_api_rows_free(cf_api_rows *rows);
#endif
