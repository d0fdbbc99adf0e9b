/* Adding a history to a store, in one transaction. */
#include <string.h>

#include "src/base/io.h"
#include "src/blob/transfer.h"
#include "src/dataset/copy/records.h"
#include "src/manifest/paths.h"
#include "src/manifest/transfer/transfer.h"
#include "src/store/reserve.h"

typedef struct receiver {
    cf_store *store;
    cf_manifest *manifest;
    cf_history_import *import;
    cf_history_sections sections;
    cf_version head; /* number 0 for a new dataset */
    int64_t common;  /* the head's number in the history, or 0 if it is not there */
    cf_history_placement placement;
} receiver;

/* A forced copy repeats a uid, so the head's own number is preferred, and then the newest. */
static void consider(receiver *r, int64_t number, cf_uid uid, bool has_items)
{
    if (r->import->forced || !r->head.number || !cf_uid_equal(uid, r->head.uid) ||
        r->common == r->head.number || (number != r->head.number && number < r->common))
        return;
    r->common = number;
    r->placement.continues = has_items;
}

static int find_common(receiver *r, cf_error *err)
{
    int64_t last = r->sections.since;
    cf_history_version v;
    cf_vacuumed_run run;

    consider(r, last, r->sections.since_uid, true);
    for (cf_bytes in = r->sections.versions; in.left > 0; last = v.version.number) {
        cf_history_get_version(&in, &v);
        if (in.failed || v.version.number <= last || (last == r->sections.since && !v.schema.left))
            return cf_history_damaged(err);
        consider(r, v.version.number, v.version.uid, true);
    }
    for (cf_bytes in = r->sections.vacuumed; in.left > 0;) {
        cf_history_get_run(&in, &run);
        if (in.failed || run.last >= last)
            return cf_history_damaged(err);
        uint64_t step = r->head.uid.low - run.uid.low;
        if (step <= (uint64_t)(run.last - run.first))
            consider(r, run.first + (int64_t)step, (cf_uid){run.uid.high, r->head.uid.low}, false);
    }
    r->placement.last = last;
    return last == r->sections.since ? cf_history_damaged(err) : 0;
}

/* Leaves `first` at 0 if the receiver has every version. */
static int place(receiver *r, cf_error *err)
{
    cf_history_placement *p = &r->placement;
    const cf_history_import *import = r->import;
    bool vacant = !r->head.number || r->head.op == CF_OP_DROP;
    cf_history_version v;
    int rc = find_common(r, err);

    if (rc < 0)
        return rc;
    int64_t after = import->forced ? p->last - 1 : r->common;
    p->shift = r->head.number - after;
    if ((!r->common && !vacant && !import->forced) || (r->sections.since && !p->continues) ||
        (import->replica && p->shift))
        return cf_fail(err, -ESTALE, "the history does not lead on from version %lld",
                       (long long)r->head.number);
    if (p->last + p->shift > CF_HISTORY_NUMBER_MAX)
        return cf_fail(err, -EOVERFLOW, "the dataset has used up its version numbers");
    for (cf_bytes in = r->sections.versions; in.left > 0 && !p->first;) {
        cf_history_get_version(&in, &v);
        p->first = v.version.number > after ? v.version.number : 0;
    }
    return 0;
}

/* Translates "the last version that did something", of which `own` is the head's. */
static int64_t renumber(const receiver *r, int64_t number, int64_t own)
{
    if (r->common && number <= r->common)
        return own;
    return (r->common || !r->head.number ? number : CF_MAX(number, r->placement.first)) +
           r->placement.shift;
}

static int intern(cf_manifest *manifest, cf_bytes fields, int64_t *id, cf_error *err)
{
    cf_schema schema = {0};
    int rc = cf_schema_decode(&fields, &schema);

    rc = rc == -EBADMSG ? cf_history_damaged(err) : cf_check(err, rc);
    /* A name becomes a file in the mount. */
    for (size_t i = 0; rc == 0 && i < schema.count; i++)
        rc = cf_name_check("column", schema.fields[i].name, err);
    if (rc == 0)
        rc = cf_catalog_intern(manifest, &schema, id, err);
    cf_schema_free(&schema);
    return rc;
}

static const char *text_of(cf_bytes bytes, cf_buf *room)
{
    cf_buf_clear(room);
    cf_buf_add(room, bytes.at, bytes.left);
    return cf_buf_byte(room, 0) < 0 || room->failed ? NULL : (const char *)room->data;
}

static int add_version(receiver *r, cf_history_version *in, cf_buf room[2], cf_error *err)
{
    const char *detail = text_of(in->detail, &room[0]), *message = text_of(in->message, &room[1]);
    cf_version *v = &in->version;

    if (!detail || !message)
        return cf_check(err, -ENOMEM);
    v->dataset = r->placement.dataset;
    v->number += r->placement.shift;
    v->rows_changed = renumber(r, v->rows_changed, r->head.rows_changed);
    v->rewritten = renumber(r, v->rewritten, r->head.rewritten);
    v->copied = true;
    /* The version before one that is moved may have been made later. */
    if (r->placement.shift)
        v->time = CF_MAX(v->time, r->head.time);
    if (r->import->forced) {
        detail = r->import->forced;
        v->op = v->op == CF_OP_DROP ? v->op : CF_OP_IMPORT;
        v->time = cf_now();
        v->action = 0;
        v->parent = r->head.uid;
    }
    r->import->versions++;
    r->import->newest = v->number;
    int rc = cf_catalog_add_version(r->manifest, v, detail, err);
    return rc < 0 || !*message
               ? rc
               : cf_catalog_set_message(r->manifest, v->dataset, v->number, message, err);
}

static int add_versions(receiver *r, cf_error *err)
{
    cf_buf room[2] = {{0}};
    cf_history_version v;
    cf_bytes fields = {0};
    int64_t schema = 0;
    int rc = 0;

    for (cf_bytes in = r->sections.versions; rc == 0 && in.left > 0;) {
        cf_history_get_version(&in, &v);
        if (v.schema.left) {
            fields = v.schema;
            schema = 0;
        }
        if (v.version.number < r->placement.first)
            continue;
        if (!schema)
            rc = intern(r->manifest, fields, &schema, err);
        v.version.schema = schema;
        if (rc == 0)
            rc = add_version(r, &v, room, err);
    }
    cf_buf_free(&room[0]);
    cf_buf_free(&room[1]);
    return rc;
}

static int add_vacuumed(const receiver *r, cf_error *err)
{
    cf_vacuumed_run run;
    int rc = 0;

    for (cf_bytes in = r->sections.vacuumed; rc == 0 && in.left > 0 && !r->import->forced;) {
        cf_history_get_run(&in, &run);
        int64_t known = CF_MAX(r->common + 1 - run.first, 0);
        run.uid.low += (uint64_t)known;
        run.first += known + r->placement.shift;
        run.last += r->placement.shift;
        if (run.first <= run.last)
            rc = cf_lineage_add(r->manifest, r->placement.dataset, &run, err);
    }
    return rc;
}

static int add_records(receiver *r, cf_error *err)
{
    cf_history_placement *p = &r->placement;
    cf_bytes in = r->import->records;

    cf_history_get_sections(&in, &r->sections);
    int rc = in.failed ? cf_history_damaged(err) : place(r, err);
    if (rc == 0)
        rc = cf_content_import(r->store, r->sections.content, r->import->relocate, err);
    if (rc < 0 || !p->first)
        return rc;
    if (!r->head.number && (rc = cf_name_check("dataset", r->import->dataset, err)) == 0)
        rc = cf_catalog_add_dataset(r->manifest, r->import->dataset, &p->dataset, err);
    if (rc == 0)
        rc = cf_last_column_raise(r->manifest, p->dataset, r->sections.last_column, err);
    if (rc == 0)
        rc = add_vacuumed(r, err);
    if (rc == 0)
        rc = add_versions(r, err);
    for (cf_item_kind kind = 0; rc == 0 && kind < CF_ITEM_KINDS; kind++)
        rc = cf_history_apply_items(r->manifest, kind, r->sections.items[kind], p, err);
    return rc < 0 ? rc : cf_path_index_invalidate((cf_path_index){r->manifest, p->dataset}, err);
}

static int add_all(receiver *r, cf_error *err)
{
    cf_history_import *import = r->import;
    int rc = cf_catalog_head(r->manifest, import->dataset, &r->head, err);

    if (rc < 0)
        return rc;
    if (rc == 0)
        r->head = (cf_version){0};
    r->placement.dataset = r->head.dataset;
    import->newest = r->head.number;
    rc = import->records.left ? add_records(r, err) : 0;
    if (rc == 0 && import->newest)
        rc = cf_history_apply_tags(r->manifest, r->placement.dataset, import, err);
    return rc < 0 || !import->enter_files ? rc : import->enter_files(import->context, err);
}

int cf_history_apply(cf_store *store, cf_history_import *import, cf_error *err)
{
    receiver r = {.store = store, .manifest = cf_store_manifest(store), .import = import};
    int lock = cf_store_lock(store, err);
    int rc = lock < 0 ? lock : import->replica ? 0 : cf_reserve_keep(store, err);

    import->versions = import->tags_set = import->tags_moved = 0;
    if (rc == 0 && (rc = cf_manifest_begin(r.manifest, err)) == 0) {
        if ((rc = add_all(&r, err)) < 0)
            cf_manifest_rollback(r.manifest);
        else
            rc = cf_manifest_commit(r.manifest, err);
    }
    if (rc == 0 && !import->replica)
        rc = cf_manifest_sync(r.manifest, err);
    cf_store_unlock(lock);
    return cf_fail_in(err, rc, "%s", import->dataset);
}
