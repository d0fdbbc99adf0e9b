#include "src/dataset/list.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

typedef struct visitor {
    cf_name_fn visit;
    void *context;
} visitor;

static int visit_dataset(void *context, const char *name, const cf_version *head, cf_error *err)
{
    const visitor *to = context;

    (void)err;
    return head->op == CF_OP_DROP ? 0 : to->visit(to->context, name);
}

int cf_list_datasets(cf_store *store, cf_name_fn visit, void *context, cf_error *err)
{
    return cf_catalog_datasets(cf_store_manifest(store), visit_dataset, &(visitor){visit, context},
                               err);
}

static int visit_version(void *context, const cf_version *version, const char *detail,
                         cf_error *err)
{
    char name[24];

    (void)detail;
    snprintf(name, sizeof name, "%" PRId64, version->number);
    return visit_dataset(context, name, version, err);
}

int cf_list_versions(const cf_snapshot *snapshot, cf_name_fn visit, void *context, cf_error *err)
{
    const cf_version *newest = cf_snapshot_version(snapshot);

    return cf_catalog_versions(cf_store_manifest(cf_snapshot_store(snapshot)), newest->dataset,
                               newest->number, visit_version, &(visitor){visit, context}, err);
}

int cf_version_pin(cf_store *store, int64_t dataset, int64_t number, cf_error *err)
{
    cf_version version;
    int pin = cf_store_pin(store, dataset, number, err);

    if (pin < 0)
        return pin;
    int rc = cf_catalog_version(cf_store_manifest(store), dataset, number, &version, err);
    if (rc > 0)
        return pin;
    cf_store_unlock(pin);
    return rc < 0 ? rc : -ESTALE;
}
