/* Facts about a view's rows, whatever its columns: how many there are, and which paths they have.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "src/base/idset.h"
#include "src/blob/entry.h"
#include "src/query/gather.h"
#include "src/query/prefetch.h"
#include "src/query/shared.h"

/* Stops at the block that brings the count to `most`. */
static int count_matches(cf_view *view, uint64_t most, uint64_t *count, cf_error *err)
{
    cf_batch batch = {0};
    cf_prefetch *prefetch = NULL;
    int rc = cf_prefetch_of_column(view, NULL, &prefetch, err);

    *count = 0;
    while (rc >= 0 && *count < most && (rc = cf_prefetch_next(prefetch, &batch, err)) > 0)
        *count += batch.rows;
    cf_prefetch_close(prefetch);
    cf_batch_free(&batch);
    return CF_MIN(rc, 0);
}

static int make_count(cf_view *view, const void *context, void **object, size_t *bytes,
                      cf_error *err)
{
    uint64_t *count = *object = calloc(1, *bytes = sizeof *count);

    (void)context;
    return count ? count_matches(view, UINT64_MAX, count, err) : cf_check(err, -ENOMEM);
}

static bool has_known_count(const cf_plan *plan)
{
    return plan->picked_at == plan->predicate_count;
}

int cf_view_count(cf_view *view, uint64_t *rows, cf_error *err)
{
    static const cf_share_maker maker = {CF_SHARE_COUNT, make_count, free, NULL};
    const cf_plan *plan = cf_view_plan(view);
    const void *count =
        plan->pick ? &plan->pick->count : &cf_snapshot_version(plan->snapshot)->rows;
    int rc = !has_known_count(plan) ? cf_view_share(view, &maker, &count, err) : 0;

    *rows = rc == 0 ? *(const uint64_t *)count : 0;
    return rc;
}

int cf_view_count_up_to(cf_view *view, uint64_t most, uint64_t *rows, cf_error *err)
{
    int rc = has_known_count(cf_view_plan(view)) ? cf_view_count(view, rows, err)
                                                 : count_matches(view, most, rows, err);

    *rows = CF_MIN(*rows, most);
    return rc;
}

/* Hashes stand in for the paths, so that the set stays small however long they are. */
static uint64_t path_id(const void *path, size_t len, bool directory)
{
    uint64_t hash = XXH3_64bits_withSeed(path, len, directory);

    return hash ? hash : 1;
}

/* Adds a path and the directories above it. */
static int add_path(cf_idset *ids, const uint8_t *path, size_t len)
{
    int rc = cf_idset_add(ids, path_id(path, len, false));

    while (rc > 0 && len > 0) {
        const uint8_t *slash = memrchr(path, '/', len);
        len = slash ? (size_t)(slash - path) : 0;
        rc = cf_idset_add(ids, path_id(path, len, true));
    }
    return rc < 0 ? rc : 0;
}

static int add_paths(cf_idset *ids, const cf_vector *paths)
{
    int rc = 0;

    for (uint32_t row = 0; rc == 0 && row < paths->count; row++) {
        size_t len;
        const uint8_t *path = cf_vector_at(paths, row, &len);
        if (!cf_vector_is_null(paths, row))
            rc = add_path(ids, path, len);
    }
    return rc;
}

static int make_paths(cf_view *view, const void *context, void **object, size_t *bytes,
                      cf_error *err)
{
    const cf_field *path =
        cf_schema_find(cf_snapshot_schema(cf_view_snapshot(view)), CF_PATH_COLUMN);
    cf_idset *ids = *object = calloc(1, sizeof *ids);
    cf_batch batch = {0};
    cf_prefetch *prefetch = NULL;

    (void)context;
    if (!ids)
        return cf_check(err, -ENOMEM);
    if (!path || path->type.kind != CF_STRING)
        return 0;
    int rc = cf_prefetch_of_column(view, path, &prefetch, err);
    while (rc == 0 && (rc = cf_prefetch_next(prefetch, &batch, err)) > 0)
        rc = cf_check(err, add_paths(ids, &batch.columns[0]));
    cf_prefetch_close(prefetch);
    cf_batch_free(&batch);
    *bytes = ids->cap * sizeof *ids->slots;
    return rc;
}

static void destroy_paths(void *ids)
{
    cf_idset_free(ids);
    free(ids);
}

int cf_view_has_path(cf_view *view, const char *path, bool directory, cf_error *err)
{
    static const cf_share_maker maker = {CF_SHARE_PATHS, make_paths, destroy_paths, NULL};
    const void *ids;
    int rc = cf_view_share(view, &maker, &ids, err);

    return rc < 0 ? rc : cf_idset_has(ids, path_id(path, strlen(path), directory));
}
