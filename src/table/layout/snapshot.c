#include <errno.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include "src/base/io.h"
#include "src/table/layout/draft.h"
#include "src/table/layout/tail.h"

static void destroy_schema(void *schema)
{
    cf_schema_free(schema);
    free(schema);
}

static int share_schema(cf_store *store, int64_t id, cf_cached **out, cf_error *err)
{
    const int64_t key[] = {CF_CACHE_SCHEMA, id};

    if ((*out = cf_cache_get(cf_store_cache(store), key, sizeof key)))
        return 0;
    cf_schema *schema = calloc(1, sizeof *schema);
    if (!schema)
        return cf_check(err, -ENOMEM);
    int rc = cf_catalog_schema(cf_store_manifest(store), id, schema, err);
    if (rc < 0) {
        destroy_schema(schema);
        return rc;
    }
    cf_schema_index(schema);
    *out = cf_cache_put(cf_store_cache(store), key, sizeof key, schema,
                        schema->cap * sizeof(cf_field), destroy_schema);
    return *out ? 0 : cf_check(err, -ENOMEM);
}

static cf_snapshot *snapshot_new(cf_store *store, const char *name)
{
    cf_snapshot *snapshot = calloc(1, sizeof *snapshot);

    if (!snapshot)
        return NULL;
    snapshot->store = store;
    snapshot->pin = -1;
    atomic_init(&snapshot->users, 1);
    pthread_mutex_init(&snapshot->tail_lock, NULL);
    snprintf(snapshot->name, sizeof snapshot->name, "%s", name);
    return snapshot;
}

static int hand_over(cf_snapshot *snapshot, int rc, cf_snapshot **out)
{
    if (rc < 0)
        cf_snapshot_close(snapshot);
    *out = rc < 0 ? NULL : snapshot;
    return rc;
}

int cf_snapshot_head(cf_store *store, const char *dataset, bool dropped, cf_version *out,
                     cf_error *err)
{
    int rc = cf_catalog_head(cf_store_manifest(store), dataset, out, err);

    if (rc == 0)
        return cf_fail(err, -ENOENT, "%s: no such dataset", dataset);
    if (rc > 0 && out->op == CF_OP_DROP && !dropped)
        return cf_fail(err, -ENOENT, "%s: the dataset was dropped; `colfs restore` brings it back",
                       dataset);
    return CF_MIN(rc, 0);
}

/* Returns 1, 0 if vacuum took the version before the pin held, or -errno. */
static int pin_version(cf_snapshot *snapshot, int64_t dataset, int64_t number, cf_error *err)
{
    cf_io_close(snapshot->pin);
    snapshot->pin = cf_store_pin(snapshot->store, dataset, number, err);
    /* Nothing can vacuum a store on read-only media. */
    if (snapshot->pin < 0 && snapshot->pin != -EROFS)
        return snapshot->pin;
    return cf_catalog_version(cf_store_manifest(snapshot->store), dataset, number,
                              &snapshot->version, err);
}

static int refuse_vacuumed(const char *name, int64_t number, cf_error *err)
{
    return cf_fail(err, -ENOENT, "%s: version %" PRId64 " was removed by vacuum", name, number);
}

static int find_version(cf_snapshot *snapshot, const char *name, int64_t number, cf_error *err)
{
    cf_version head;
    int rc;

    do {
        if ((rc = cf_snapshot_head(snapshot->store, name, number != 0, &head, err)) < 0)
            return rc;
        if (number < 0 || number > head.number)
            return cf_fail(err, -ENOENT, "%s: no version %" PRId64 "; the newest is %" PRId64, name,
                           number, head.number);
        rc = pin_version(snapshot, head.dataset, number ? number : head.number, err);
    } while (rc == 0 && number == 0);
    if (rc == 0)
        return refuse_vacuumed(name, number, err);
    if (rc > 0 && snapshot->version.op == CF_OP_DROP)
        return cf_fail(err, -ENOENT, "%s: the dataset was dropped at version %" PRId64, name,
                       number);
    return CF_MIN(rc, 0);
}

static int add_schema(cf_snapshot *snapshot, cf_error *err)
{
    int rc = share_schema(snapshot->store, snapshot->version.schema, &snapshot->shared_schema, err);

    if (rc == 0)
        snapshot->schema = cf_cached_object(snapshot->shared_schema);
    return rc;
}

int cf_snapshot_open(cf_store *store, const char *dataset, int64_t version, cf_snapshot **out,
                     cf_error *err)
{
    cf_snapshot *snapshot = snapshot_new(store, dataset);

    *out = NULL;
    if (!snapshot)
        return cf_check(err, -ENOMEM);
    int rc = find_version(snapshot, dataset, version, err);
    return hand_over(snapshot, rc < 0 ? rc : add_schema(snapshot, err), out);
}

int cf_snapshot_open_listed(cf_store *store, const char *name, const cf_version *version,
                            cf_snapshot **out, cf_error *err)
{
    cf_snapshot *snapshot = snapshot_new(store, name);
    int rc = snapshot ? pin_version(snapshot, version->dataset, version->number, err)
                      : cf_check(err, -ENOMEM);

    if (rc == 0)
        rc = refuse_vacuumed(name, version->number, err);
    return hand_over(snapshot, rc < 0 ? rc : add_schema(snapshot, err), out);
}

int cf_draft_new(cf_store *store, const char *name, const cf_version *head, cf_snapshot **out,
                 cf_error *err)
{
    cf_snapshot *draft = snapshot_new(store, name);
    cf_cached *former = NULL;

    if (!draft || !(draft->schema = calloc(1, sizeof *draft->schema)))
        return hand_over(draft, cf_check(err, -ENOMEM), out);
    draft->draft = true;
    draft->version = *head;
    draft->version.number++;
    int rc = head->number ? share_schema(store, head->schema, &former, err) : 0;
    if (former)
        rc = cf_check(err, cf_schema_copy(draft->schema, cf_cached_object(former)));
    cf_cached_release(former);
    return hand_over(draft, rc, out);
}

cf_snapshot *cf_snapshot_retain(cf_snapshot *snapshot)
{
    atomic_fetch_add(&snapshot->users, 1);
    return snapshot;
}

void cf_snapshot_close(cf_snapshot *snapshot)
{
    if (!snapshot || atomic_fetch_sub(&snapshot->users, 1) > 1)
        return;
    cf_tail_forget(snapshot);
    if (snapshot->draft)
        destroy_schema(snapshot->schema);
    cf_cached_release(snapshot->shared_schema);
    cf_io_close(snapshot->pin);
    pthread_mutex_destroy(&snapshot->tail_lock);
    free(snapshot);
}

cf_store *cf_snapshot_store(const cf_snapshot *snapshot)
{
    return snapshot->store;
}

const char *cf_snapshot_name(const cf_snapshot *snapshot)
{
    return snapshot->name;
}

const cf_version *cf_snapshot_version(const cf_snapshot *snapshot)
{
    return &snapshot->version;
}

const cf_schema *cf_snapshot_schema(const cf_snapshot *snapshot)
{
    return snapshot->schema;
}

bool cf_snapshot_is_draft(const cf_snapshot *snapshot)
{
    return snapshot->draft;
}

cf_items cf_snapshot_items(const cf_snapshot *snapshot, cf_item_kind kind, uint32_t column)
{
    return (cf_items){cf_store_manifest(snapshot->store), kind, snapshot->version.dataset,
                      snapshot->version.number, column};
}

int cf_snapshot_field(const cf_snapshot *snapshot, const char *name, const cf_field **out,
                      cf_error *err)
{
    *out = cf_schema_find(snapshot->schema, name);
    if (*out)
        return 0;
    return cf_fail(err, -ENOENT, "%s: no column \"%s\"", snapshot->name, name);
}

int cf_draft_field(cf_snapshot *draft, uint32_t id, cf_field **out, cf_error *err)
{
    *out = cf_schema_find_id(draft->schema, id);
    if (*out && cf_field_has_pages(*out))
        return 0;
    return cf_fail(err, -ENOENT, "%s: no column of values has id %" PRIu32, draft->name, id);
}
