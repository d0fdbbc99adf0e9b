/* Making, dropping and renaming datasets; indexing them. */
#include "src/dataset/dataset.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "codec/text/parse.h"
#include "src/base/io.h"
#include "src/dataset/change.h"
#include "src/dataset/import/import.h"

#include "src/query/scan.h"
#include "src/table/write/modify.h"
#include "src/table/zonemap/zone.h"

#define RETIRED_STEM_MAX 230

int cf_change_create(cf_change *change, cf_error *err)
{
    int rc = cf_change_lock(change, CF_TXN_CREATE, err);

    if (rc == 0 && !cf_txn_is_new(change->txn))
        rc = cf_fail(err, -EEXIST, "%s: the dataset exists", change->dataset);
    return cf_change_note(change, rc, CF_OP_CREATE, err, "an empty dataset");
}

int cf_change_drop(cf_change *change, cf_error *err)
{
    int rc = cf_change_lock(change, CF_TXN_FREES, err);

    if (rc == 0)
        rc = cf_columns_clear(change->txn, err);
    return cf_change_note(change, rc, CF_OP_DROP, err, "the dataset");
}

/* Frees a name that an empty or dropped dataset has. That one's history goes on as NAME~ID. */
static int retire(cf_manifest *manifest, const char *name, cf_error *err)
{
    char retired[CF_NAME_MAX + 1];
    cf_schema schema = {0};
    cf_version head;
    int rc = cf_catalog_head(manifest, name, &head, err);

    if (rc <= 0)
        return rc;
    rc = cf_catalog_schema(manifest, head.schema, &schema, err);
    if (rc == 0 && schema.count > 0)
        rc = cf_fail(err, -ENOTEMPTY, "%s: the dataset exists; remove it first", name);
    cf_schema_free(&schema);
    if (rc == 0 && head.op != CF_OP_DROP) {
        head.number++;
        head.time = cf_now();
        head.op = CF_OP_DROP;
        head.action = 0;
        head.parent = head.uid;
        rc = cf_catalog_add_version(manifest, &head, "the dataset", err);
    }
    size_t stem = cf_utf8_prefix(name, strnlen(name, RETIRED_STEM_MAX));
    snprintf(retired, sizeof retired, "%.*s~%" PRId64, (int)stem, name, head.dataset);
    return rc < 0 ? rc : cf_catalog_rename(manifest, head.dataset, retired, err);
}

int cf_change_rename(cf_change *change, const char *to, cf_error *err)
{
    cf_manifest *manifest = cf_store_manifest(change->store);
    int rc = cf_name_check("dataset", to, err);

    if (rc == 0)
        rc = cf_change_lock(change, 0, err);
    if (rc == 0 && strcmp(change->dataset, to) == 0)
        return 0;
    if (rc == 0 && (rc = retire(manifest, to, err)) == 0)
        rc = cf_catalog_rename(manifest, cf_snapshot_version(cf_txn_snapshot(change->txn))->dataset,
                               to, err);
    return cf_change_note(change, rc, CF_OP_RENAME, err, "%s to %s", change->dataset, to);
}

int cf_change_move_rows(cf_change *change, const char *to, cf_error *err)
{
    cf_reader *rows = NULL;
    cf_view *view = NULL;
    int rc = cf_change_lock(change, 0, err);

    if (rc == 0 && cf_schema_has_blobs(cf_txn_schema(change->txn)))
        return cf_fail(err, -EINVAL,
                       "%s has files, which its table leaves out; copy the table, or rename the "
                       "directory",
                       change->dataset);
    if (rc == 0 && (rc = cf_view_open(change->store, change->dataset, 0, NULL, &view, err)) == 0)
        rc = cf_scan_open(view, NULL, &rows, err);
    if (rc == 0 && (rc = cf_change_drop(change, err)) == 0)
        rc = cf_change_switch(change, to, CF_TXN_CREATE | CF_TXN_TYPED | CF_TXN_DURABLE, err);
    if (rc == 0)
        rc = cf_change_write_table(change, &(cf_import_spec){.batches = rows}, err);
    cf_reader_close(rows);
    cf_view_close(view);
    return rc;
}

int cf_change_index(cf_change *change, uint64_t rows_per_zone, cf_error *err)
{
    int rc = cf_change_lock(change, 0, err);

    for (size_t i = 0; rc == 0 && i < cf_txn_schema(change->txn)->count; i++)
        rc = cf_zonemap_rebuild(cf_txn_snapshot(change->txn),
                                &cf_txn_schema(change->txn)->fields[i], rows_per_zone, err);
    return cf_change_note(change, rc, CF_OP_INDEX, err, "%" PRIu64 " row%s in each zone",
                          rows_per_zone, cf_plural(rows_per_zone));
}
