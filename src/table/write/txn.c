#include "src/table/write/txn.h"

#include <errno.h>
#include <stdlib.h>

#include "src/base/cancel.h"
#include "src/base/io.h"
#include "src/store/reserve.h"
#include "src/table/layout/draft.h"
#include "src/table/layout/tail.h"

struct cf_txn {
    cf_store *store;
    cf_snapshot *draft;
    cf_version head;
    unsigned flags;
    int64_t action, time;
    const char *message;
    int lock;
    bool open;       /* the manifest's transaction */
    bool keep_files; /* a version names them, or may */
    bool spent;      /* the store's reserve */
    cf_datafile *own_file;
    cf_buf files; /* of cf_datafile *, own_file too */
};

static int find_head(cf_txn *txn, const char *name, cf_error *err)
{
    cf_manifest *manifest = cf_store_manifest(txn->store);

    if (!(txn->flags & CF_TXN_CREATE))
        return cf_snapshot_head(txn->store, name, false, &txn->head, err);
    int rc = cf_catalog_head(manifest, name, &txn->head, err);
    if (rc != 0)
        return CF_MIN(rc, 0);
    txn->head = (cf_version){.op = CF_OP_DROP};
    rc = cf_name_check("dataset", name, err);
    return rc < 0 ? rc : cf_catalog_add_dataset(manifest, name, &txn->head.dataset, err);
}

static int start_draft(cf_txn *txn, const char *name, cf_error *err)
{
    int rc = find_head(txn, name, err);

    if (rc == 0)
        rc = cf_draft_new(txn->store, name, &txn->head, &txn->draft, err);
    if (rc == 0 && cf_txn_is_new(txn))
        cf_draft_rewrites(txn->draft);
    return rc;
}

static int start(cf_txn *txn, const char *name, cf_error *err)
{
    int rc = CF_MIN(txn->lock, 0);

    if (rc == 0 && (txn->flags & CF_TXN_FREES))
        txn->spent = cf_reserve_spend(txn->store);
    else if (rc == 0)
        rc = cf_reserve_keep(txn->store, err);
    if (rc == 0)
        rc = cf_manifest_begin(cf_store_manifest(txn->store), err);
    if (rc < 0)
        return cf_fail_in(err, rc, "%s", name);
    txn->open = true;
    return start_draft(txn, name, err);
}

int cf_txn_begin(cf_store *store, const char *dataset, unsigned flags, cf_txn **out, cf_error *err)
{
    cf_txn *txn = calloc(1, sizeof *txn);

    *out = NULL;
    if (!txn)
        return cf_check(err, -ENOMEM);
    txn->store = store;
    txn->flags = flags;
    txn->lock = cf_store_lock(store, err);
    int rc = start(txn, dataset, err);
    if (rc < 0)
        cf_txn_end(txn);
    else
        *out = txn;
    return rc;
}

static size_t file_count(const cf_txn *txn)
{
    return txn->files.len / sizeof(cf_datafile *);
}

static cf_datafile *file_at(const cf_txn *txn, size_t i)
{
    return ((cf_datafile **)txn->files.data)[i];
}

static int add_version(cf_txn *txn, cf_op op, const char *detail, cf_error *err)
{
    cf_manifest *manifest = cf_store_manifest(txn->store);
    cf_version *version = &txn->draft->version;
    int rc = cf_catalog_intern(manifest, txn->draft->schema, &version->schema, err);

    version->op = op;
    version->time = cf_txn_time(txn);
    version->action = txn->action;
    version->parent = txn->head.uid;
    if (version->schema != txn->head.schema)
        cf_draft_rewrites(txn->draft);
    if (op == CF_OP_COMPACT)
        cf_txn_keep_rows(txn);
    if (rc == 0)
        rc = cf_catalog_add_version(manifest, version, detail, err);
    if (rc < 0 || !txn->message)
        return rc;
    return cf_catalog_set_message(manifest, version->dataset, version->number, txn->message, err);
}

static int commit(cf_txn *txn, int rc, cf_error *err)
{
    cf_manifest *manifest = cf_store_manifest(txn->store);

    for (size_t i = 0; rc == 0 && i < file_count(txn); i++)
        rc = cf_datafile_sync(file_at(txn, i), err);
    if (rc == 0 && (rc = cf_cancel_check(err)) == 0) {
        txn->open = false;
        rc = cf_manifest_commit(manifest, err);
        /* A commit that failed late may still lie whole in the log, and be recovered. */
        txn->keep_files = rc != -ENOSPC;
    }
    if (rc == 0 && (txn->flags & CF_TXN_DURABLE))
        rc = cf_fail_in(err, cf_manifest_sync(manifest, err),
                        "version %lld is committed, but may not survive a power cut",
                        (long long)txn->draft->version.number);
    return cf_fail_in(err, rc, "%s", txn->draft->name);
}

int cf_txn_commit(cf_txn *txn, cf_op op, const char *detail, cf_error *err)
{
    return commit(txn, add_version(txn, op, detail, err), err);
}

int cf_txn_commit_unversioned(cf_txn *txn, cf_error *err)
{
    txn->draft->version.number = txn->head.number;
    return commit(txn, 0, err);
}

static void close_draft(cf_txn *txn)
{
    if (txn->draft)
        cf_idset_free(&txn->draft->touched);
    cf_snapshot_close(txn->draft);
    txn->draft = NULL;
}

int cf_txn_switch(cf_txn *txn, cf_op op, const char *detail, const char *dataset, unsigned flags,
                  cf_error *err)
{
    int rc = cf_fail_in(err, add_version(txn, op, detail, err), "%s", txn->draft->name);

    if (rc < 0)
        return rc;
    close_draft(txn);
    txn->flags = flags;
    return start_draft(txn, dataset, err);
}

void cf_txn_end(cf_txn *txn)
{
    if (!txn)
        return;
    close_draft(txn);
    if (txn->open)
        cf_manifest_rollback(cf_store_manifest(txn->store));
    for (size_t i = 0; i < file_count(txn); i++)
        cf_datafile_close(file_at(txn, i), txn->keep_files);
    if (txn->spent)
        cf_reserve_recover(txn->store);
    cf_store_unlock(txn->lock);
    cf_buf_free(&txn->files);
    free(txn);
}

cf_snapshot *cf_txn_snapshot(cf_txn *txn)
{
    return txn->draft;
}

bool cf_txn_is_new(const cf_txn *txn)
{
    return txn->head.op == CF_OP_DROP;
}

bool cf_txn_is_typed(const cf_txn *txn)
{
    return txn->flags & CF_TXN_TYPED;
}

const cf_version *cf_txn_head(const cf_txn *txn)
{
    return &txn->head;
}

void cf_txn_record(cf_txn *txn, int64_t action, const char *message)
{
    txn->action = action;
    txn->message = message;
}

int64_t cf_txn_time(cf_txn *txn)
{
    if (!txn->time)
        txn->time = cf_now();
    return txn->time;
}

bool cf_txn_touched(const cf_txn *txn, uint32_t column)
{
    return txn->draft->touched_all || cf_idset_has(&txn->draft->touched, column);
}

uint32_t *cf_txn_indexed(cf_txn *txn)
{
    return &txn->draft->indexed;
}

cf_schema *cf_txn_schema(cf_txn *txn)
{
    return txn->draft->schema;
}

void cf_txn_keep_rows(cf_txn *txn)
{
    txn->draft->version.rows_changed = txn->head.rows_changed;
}

int cf_txn_restore(cf_txn *txn, const cf_version *old, cf_error *err)
{
    cf_snapshot *draft = txn->draft;
    cf_items items = cf_snapshot_items(draft, CF_ITEM_FRAGMENT, 0);
    int rc = cf_item_restore(&items, old->number, err);

    cf_tail_forget(draft);
    draft->indexed = CF_INDEX_STALE;
    draft->version = *old;
    draft->version.number = items.version;
    cf_draft_rewrites(draft);
    if (txn->head.rows_changed > old->number)
        cf_draft_changes_rows(draft);
    return rc < 0 ? rc : cf_catalog_schema(items.manifest, old->schema, draft->schema, err);
}

int cf_txn_adopt(cf_txn *txn, cf_datafile *file, cf_error *err)
{
    int rc = cf_buf_add(&txn->files, &file, sizeof file);

    if (rc < 0)
        cf_datafile_close(file, false);
    return cf_check(err, rc);
}

int cf_txn_file(cf_txn *txn, cf_datafile **out, cf_error *err)
{
    int rc = 0;

    *out = txn->own_file;
    if (!*out && (rc = cf_datafile_create(txn->store, CF_FOLDER_DATA, out, err)) == 0)
        rc = cf_txn_adopt(txn, *out, err);
    txn->own_file = *out = rc < 0 ? NULL : *out;
    return rc;
}
