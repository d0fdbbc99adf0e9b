/* A change of one step, for tests. */
#ifndef CF_TEST_STEP_H
#define CF_TEST_STEP_H
#include "src/dataset/rows.h"

/* Commits step(change, ...) and gives the outcome. The step's last argument is its cf_error. */
#define STEP(store, dataset, step, ...)                                                            \
    __extension__({                                                                                \
        cf_change lone = cf_change_begin(store, dataset, 0);                                       \
        cf_change_commit(&lone, step(&lone, __VA_ARGS__), NULL);                                   \
    })

static inline int delete_where(cf_change *change, const char *const *where, size_t count,
                               uint64_t *deleted, cf_error *err)
{
    int rc =
        cf_change_delete_rows(change, &(cf_view_spec){.where = where, .where_count = count}, err);

    *deleted = change->counts.removed;
    return rc;
}

typedef struct blob_column {
    cf_store *store;
    const char *dataset, *column;
} blob_column;

#define FILE_STEP(in, step, ...) STEP((in)->store, (in)->dataset, step, (in)->column, __VA_ARGS__)
#endif
