/* Blob content cannot yet leave its store. */
#ifndef CF_DATASET_COPY_CONTENT_H
#define CF_DATASET_COPY_CONTENT_H
#include "src/manifest/paths.h"

#define cf_content_export(store, id, seen, records, files, err)                                    \
    ((id) ? cf_fail(err, -ENOTSUP, "files cannot be copied yet") : 0)
#define cf_content_import(store, records, relocate, err) 0
#define cf_path_index_invalidate(...) cf_path_index_clear(__VA_ARGS__)
#endif
