#include "src/query/view.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include "src/blob/entry.h"
#include "src/query/plan.h"
#include "src/query/shared.h"

struct cf_view {
    atomic_uint holders;
    cf_plan plan;
    cf_cache *own_cache; /* a draft's, which keeps only what is held */
    cf_buf key;
    size_t rows_key_len; /* of the start of the key, which leaves out the columns */
    _Atomic(cf_cached *) shares[CF_SHARES];
};

static int view_new(cf_snapshot *snapshot, size_t predicates, cf_view **out, cf_error *err)
{
    const cf_field *path = cf_schema_find(cf_snapshot_schema(snapshot), CF_PATH_COLUMN);
    cf_view *view = *out = calloc(1, sizeof *view);

    if (!view)
        return cf_check(err, -ENOMEM);
    atomic_init(&view->holders, 1);
    view->plan.snapshot = cf_snapshot_retain(snapshot);
    view->plan.store = cf_snapshot_store(snapshot);
    view->plan.cache = cf_store_cache(view->plan.store);
    view->plan.path = path ? path->id : 0;
    snprintf(view->plan.dataset, sizeof view->plan.dataset, "%s", cf_snapshot_name(snapshot));
    if (cf_snapshot_is_draft(snapshot) && !(view->plan.cache = view->own_cache = cf_cache_new(0)))
        return cf_check(err, -ENOMEM);
    return cf_plan_reserve(&view->plan, predicates, err);
}

static int make_key(cf_view *view)
{
    const cf_plan *plan = &view->plan;
    const cf_version *version = cf_snapshot_version(plan->snapshot);

    cf_buf_varint(&view->key, (uint64_t)version->dataset);
    cf_buf_varint(&view->key, (uint64_t)version->number);
    cf_buf_varint(&view->key, plan->predicate_count);
    for (size_t i = 0; i < plan->predicate_count; i++)
        cf_buf_printf(&view->key, "%s%c", plan->predicates[i].text, 0);
    view->rows_key_len = view->key.len;
    cf_buf_varint(&view->key, plan->columns.count);
    for (size_t i = 0; i < plan->columns.count; i++)
        cf_buf_varint(&view->key, plan->columns.fields[i].id);
    return view->key.failed ? -ENOMEM : 0;
}

static int view_finish(cf_view *view, int rc, cf_view **out, cf_error *err)
{
    if (rc == 0)
        rc = cf_check(err, make_key(view));
    if (rc < 0)
        cf_view_close(view);
    *out = rc < 0 ? NULL : view;
    return rc;
}

static int add_plain_columns(cf_plan *plan, cf_error *err)
{
    const cf_schema *schema = cf_snapshot_schema(plan->snapshot);
    int rc = 0;

    for (size_t i = 0; rc == 0 && i < schema->count; i++)
        if (schema->fields[i].type.kind != CF_BLOB)
            rc = cf_schema_add(&plan->columns, &schema->fields[i]);
    return cf_check(err, rc);
}

static int add_named_columns(cf_plan *plan, const cf_view_spec *spec, cf_error *err)
{
    int rc = 0;

    if (spec->column_count > CF_COLUMNS_MAX)
        return cf_fail(err, -EINVAL, "%s: the selection passes the limit of %d columns",
                       plan->dataset, CF_COLUMNS_MAX);
    for (size_t i = 0; rc == 0 && i < spec->column_count; i++) {
        const cf_field *field;
        rc = cf_snapshot_field(plan->snapshot, spec->columns[i], &field, err);
        if (rc == 0)
            rc = cf_check(err, cf_schema_add(&plan->columns, field));
    }
    return rc;
}

int cf_view_of(cf_snapshot *snapshot, const cf_view_spec *spec, cf_view **out, cf_error *err)
{
    static const cf_view_spec everything;
    cf_view *view;

    if (!spec)
        spec = &everything;
    int rc = view_new(snapshot, spec->where_count + spec->stage_count, &view, err);
    for (size_t i = 0; rc == 0 && i < spec->where_count; i++)
        rc = cf_plan_add_predicate(&view->plan, cf_snapshot_schema(snapshot), spec->where[i], err);
    for (size_t i = 0; rc == 0 && i < spec->stage_count; i++)
        rc = spec->stages[i].kind == CF_VIEW_WHERE
                 ? cf_plan_add_predicate(&view->plan, cf_snapshot_schema(snapshot),
                                         spec->stages[i].text, err)
                 : cf_check(err, -ENOTSUP);
    if (rc == 0)
        rc = spec->columns ? add_named_columns(&view->plan, spec, err)
                           : add_plain_columns(&view->plan, err);
    return view_finish(view, rc, out, err);
}

int cf_view_open(cf_store *store, const char *dataset, int64_t version, const cf_view_spec *spec,
                 cf_view **out, cf_error *err)
{
    cf_snapshot *snapshot = NULL;
    int rc = cf_snapshot_open(store, dataset, version, &snapshot, err);

    *out = NULL;
    if (rc == 0)
        rc = cf_view_of(snapshot, spec, out, err);
    cf_snapshot_close(snapshot);
    return rc;
}

int cf_view_project(const cf_view *view, const cf_field *fields, size_t count, cf_view **out,
                    cf_error *err)
{
    const cf_plan *from = &view->plan;
    cf_view *made;
    int rc = view_new(from->snapshot, from->predicate_count, &made, err);

    for (size_t i = 0; rc == 0 && i < from->predicate_count; i++)
        rc = cf_plan_add_predicate(&made->plan, cf_snapshot_schema(from->snapshot),
                                   from->predicates[i].text, err);
    for (size_t i = 0; rc == 0 && i < count; i++)
        rc = cf_check(err, cf_schema_add(&made->plan.columns, &fields[i]));
    return view_finish(made, rc, out, err);
}

cf_view *cf_view_retain(cf_view *view)
{
    atomic_fetch_add(&view->holders, 1);
    return view;
}

void cf_view_close(cf_view *view)
{
    if (!view || atomic_fetch_sub(&view->holders, 1) > 1)
        return;
    for (size_t i = 0; i < CF_SHARES; i++)
        cf_cached_release(view->shares[i]);
    cf_cache_free(view->own_cache);
    cf_snapshot_close(view->plan.snapshot);
    cf_plan_release(&view->plan);
    cf_buf_free(&view->key);
    free(view);
}

const cf_plan *cf_view_plan(const cf_view *view)
{
    return &view->plan;
}

cf_snapshot *cf_view_snapshot(const cf_view *view)
{
    return view->plan.snapshot;
}

const cf_schema *cf_view_schema(const cf_view *view)
{
    return &view->plan.columns;
}

bool cf_view_is_filtered(const cf_view *view)
{
    return view->plan.predicate_count > 0;
}

cf_bytes cf_view_key(const cf_view *view)
{
    return cf_bytes_of(view->key.data, view->key.len);
}

static int find_or_make(cf_view *view, const cf_share_maker *maker, cf_cached **out, cf_error *err)
{
    cf_buf key = {0};
    void *object = NULL;
    size_t bytes = 0;

    cf_buf_byte(&key, CF_CACHE_SELECTION);
    cf_buf_byte(&key, (uint8_t)maker->kind);
    cf_buf_add(&key, view->key.data, view->rows_key_len);
    int rc = cf_check(err, key.failed ? -ENOMEM : 0);
    if (rc < 0 || (*out = cf_cache_get(view->plan.cache, key.data, key.len)))
        goto out;
    rc = maker->make(view, &object, &bytes, err);
    if (rc == 0) {
        *out = cf_cache_put(view->plan.cache, key.data, key.len, object, bytes, maker->destroy);
        rc = cf_check(err, *out ? 0 : -ENOMEM);
    } else if (object) {
        maker->destroy(object);
    }
out:
    cf_buf_free(&key);
    return rc;
}

int cf_view_share(cf_view *view, const cf_share_maker *maker, const void **out, cf_error *err)
{
    cf_cached *held = view->shares[maker->kind], *made = NULL;

    if (!held) {
        int rc = find_or_make(view, maker, &made, err);
        if (rc < 0)
            return rc;
        if (atomic_compare_exchange_strong(&view->shares[maker->kind], &held, made))
            held = made;
        else
            cf_cached_release(made);
    }
    *out = cf_cached_object(held);
    return 0;
}

int cf_view_summary_text(cf_view *view, cf_buf *out, cf_error *err)
{
    (void)view, (void)out;
    return cf_check(err, -ENOTSUP);
}

int cf_view_notes(cf_view *view, cf_buf *out, cf_error *err)
{
    (void)view, (void)out, (void)err;
    return 0;
}
