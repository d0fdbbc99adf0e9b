/* A stamp is two varints, a version and its time. A column's is keyed by its id. A change to the
 * rows changes every column and writes no stamp, so that appends stay small; the next change to a
 * column stamps it under ROWS_KEY, where its time outlives vacuum. */
#include "src/dataset/properties.h"

#include <errno.h>

#define PROPERTY_COLUMN UINT32_MAX
#define SETTINGS_KEY (-1)
#define ROWS_KEY 0

typedef struct stamp {
    int64_t version, time;
} stamp;

static cf_items items_of(const cf_snapshot *snapshot)
{
    return cf_snapshot_items(snapshot, CF_ITEM_PROPERTY, PROPERTY_COLUMN);
}

static int parse_stamp(void *out, const cf_item *item, cf_error *err)
{
    cf_bytes value = item->value;

    ((stamp *)out)->version = (int64_t)cf_bytes_varint(&value);
    ((stamp *)out)->time = (int64_t)cf_bytes_varint(&value);
    return value.failed ? cf_fail(err, -EIO, "a column's time is damaged in the manifest") : 0;
}

static int get_stamp(const cf_snapshot *snapshot, int64_t key, stamp *out, cf_error *err)
{
    cf_items items = items_of(snapshot);
    int rc = cf_item_find(&items, CF_KEY(key), parse_stamp, out, err);

    return CF_MIN(rc, 0);
}

static int put_stamp(const cf_snapshot *draft, int64_t key, stamp when, cf_error *err)
{
    cf_items items = items_of(draft);
    cf_buf value = {0};

    cf_buf_varint(&value, (uint64_t)when.version);
    int rc = cf_check(err, cf_buf_varint(&value, (uint64_t)when.time));
    if (rc == 0)
        rc = cf_item_put(&items, CF_KEY(key), value.data, value.len, err);
    cf_buf_free(&value);
    return rc;
}

/* When the rows last changed. Returns 1 if that is stamped, else 0 or -errno. */
static int find_rows_stamp(const cf_snapshot *snapshot, const cf_version *newest, stamp *out,
                           cf_error *err)
{
    cf_version changed;
    int rc = get_stamp(snapshot, ROWS_KEY, out, err);

    if (rc < 0 || (out->time && out->version == newest->rows_changed))
        return rc < 0 ? rc : 1;
    rc = cf_catalog_version(cf_store_manifest(cf_snapshot_store(snapshot)), newest->dataset,
                            newest->rows_changed, &changed, err);
    *out = (stamp){newest->rows_changed, rc == 1 ? changed.time : newest->time};
    return CF_MIN(rc, 0);
}

int cf_column_time(cf_snapshot *snapshot, uint32_t column, int64_t *time, cf_error *err)
{
    const cf_version *version = cf_snapshot_version(snapshot);
    stamp last = {0};
    int rc = 0;

    *time = version->time;
    if (version->rows_changed == version->number)
        return 0;
    if ((rc = get_stamp(snapshot, column, &last, err)) == 0 &&
        last.version <= version->rows_changed) {
        last = (stamp){0};
        rc = find_rows_stamp(snapshot, version, &last, err);
    }
    *time = last.time;
    return CF_MIN(rc, 0);
}

bool cf_column_times_follow_rows(cf_txn *txn)
{
    const cf_version *version = cf_snapshot_version(cf_txn_snapshot(txn));

    return version->rows_changed == version->number;
}

int cf_column_times_keep(cf_txn *txn, cf_error *err)
{
    stamp rows = {0};
    int rc = find_rows_stamp(cf_txn_snapshot(txn), cf_txn_head(txn), &rows, err);

    return rc == 0 ? put_stamp(cf_txn_snapshot(txn), ROWS_KEY, rows, err) : CF_MIN(rc, 0);
}

int cf_column_time_set(cf_txn *txn, uint32_t column, cf_error *err)
{
    cf_snapshot *draft = cf_txn_snapshot(txn);

    return put_stamp(draft, column, (stamp){cf_snapshot_version(draft)->number, cf_txn_time(txn)},
                     err);
}

int cf_import_settings_get(cf_snapshot *snapshot, cf_buf *out, cf_error *err)
{
    cf_items items = items_of(snapshot);
    int rc = cf_item_get(&items, CF_KEY(SETTINGS_KEY), out, err);

    return CF_MIN(rc, 0);
}

int cf_import_settings_put(cf_txn *txn, const cf_buf *settings, cf_error *err)
{
    cf_items items = items_of(cf_txn_snapshot(txn));

    if (settings->len == 0)
        return cf_item_end(&items, CF_KEY(SETTINGS_KEY), err);
    return cf_item_put(&items, CF_KEY(SETTINGS_KEY), settings->data, settings->len, err);
}
