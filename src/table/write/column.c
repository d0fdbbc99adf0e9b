/* Adding and removing columns. Neither touches a page. */
#include <errno.h>

#include "src/table/layout/stored.h"
#include "src/table/write/modify.h"

int cf_column_add(cf_txn *txn, const cf_field *field, size_t at, uint32_t *id, cf_error *err)
{
    cf_snapshot *draft = cf_txn_snapshot(txn);
    cf_field added = *field;
    int rc = cf_name_check("column", added.name, err);

    if (rc == 0 && draft->schema->count >= CF_COLUMNS_MAX)
        rc = cf_fail(err, -E2BIG, "column %s passes the limit of %d columns", added.name,
                     CF_COLUMNS_MAX);
    if (rc == 0 && cf_schema_find(draft->schema, added.name))
        rc = cf_fail(err, -EEXIST, "there is a column %s already", added.name);
    if (rc == 0)
        rc = cf_catalog_next_column(cf_store_manifest(draft->store), draft->version.dataset,
                                    &added.id, err);
    if (rc == 0)
        rc = cf_check(err, cf_schema_insert(draft->schema, at, &added));
    if (id)
        *id = added.id;
    return cf_fail_in(err, rc, "%s", draft->name);
}

int cf_column_empty(cf_snapshot *draft, uint32_t id, cf_error *err)
{
    cf_items items = cf_snapshot_items(draft, CF_ITEM_CHUNK, id);

    cf_draft_replaces(draft, id);
    return cf_fail_in(err, cf_item_end_column(&items, err), "%s", draft->name);
}

int cf_column_remove(cf_txn *txn, uint32_t id, cf_error *err)
{
    cf_snapshot *draft = cf_txn_snapshot(txn);
    const cf_field *field = cf_schema_find_id(draft->schema, id);

    if (!field)
        return cf_fail(err, -ENOENT, "%s: no such column", draft->name);
    if (cf_schema_forget_types(draft->schema) < 0)
        return cf_check(err, -ENOMEM);
    cf_schema_remove(draft->schema, (size_t)(field - draft->schema->fields));
    int rc = cf_column_empty(draft, id, err);
    return rc < 0 || draft->schema->count ? rc : cf_rows_clear(txn, err);
}

int cf_columns_clear(cf_txn *txn, cf_error *err)
{
    const cf_schema *schema = cf_txn_schema(txn);
    int rc = 0;

    while (rc == 0 && schema->count)
        rc = cf_column_remove(txn, schema->fields[schema->count - 1].id, err);
    return rc;
}
