#include "src/query/view.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <xxhash.h>

#include "src/blob/entry.h"
#include "src/query/notes.h"
#include "src/query/pick/pick.h"
#include "src/query/plan.h"
#include "src/query/shared.h"

struct cf_view {
    atomic_uint holders;
    cf_plan plan;
    cf_buf key;
    size_t rows_key_len; /* of the start of the key, which leaves out the columns */
    /* Itself, or the view that it is a projection of. That one owns the predicates and the rest. */
    cf_view *rows;
    cf_cache *own_cache; /* a draft's, which keeps only what is held */
    bool has_distance;
    _Atomic(cf_cached *) shares[CF_SHARES];
};

static int view_new(cf_snapshot *snapshot, cf_view **out, cf_error *err)
{
    const cf_version *version = cf_snapshot_version(snapshot);
    cf_view *view = *out = calloc(1, sizeof *view);

    if (!view)
        return cf_check(err, -ENOMEM);
    atomic_init(&view->holders, 1);
    view->rows = view;
    view->plan.snapshot = cf_snapshot_retain(snapshot);
    view->plan.store = cf_snapshot_store(snapshot);
    view->plan.cache = cf_store_cache(view->plan.store);
    snprintf(view->plan.dataset, sizeof view->plan.dataset, "%s", cf_snapshot_name(snapshot));
    if (cf_snapshot_is_draft(snapshot) && !(view->plan.cache = view->own_cache = cf_cache_new(0)))
        return cf_check(err, -ENOMEM);
    cf_buf_varint(&view->key, (uint64_t)version->dataset);
    int rc = cf_buf_varint(&view->key, (uint64_t)version->number);
    view->rows_key_len = view->key.len;
    return cf_check(err, rc);
}

/* Finds the column by which a blob column's cells are found. */
static void find_path(cf_plan *plan, const cf_field *field)
{
    const cf_field *path;

    if (field->type.kind == CF_BLOB &&
        cf_snapshot_field(plan->snapshot, CF_PATH_COLUMN, &path, NULL) == 0)
        plan->path = path->id;
}

/* ---- Stages ---- */

/* Appends a stage's part of a key. It starts with a byte that is not 0, and the columns with 0. */
static int add_stage_key(cf_buf *key, const cf_view_stage *stage)
{
    XXH128_hash_t hash = XXH3_128bits(stage->text, strlen(stage->text));

    cf_buf_byte(key, (uint8_t)(stage->kind + 1));
    return cf_buf_add(key, &hash, sizeof hash);
}

/* Makes the stage a part of the view's key, and drops what was worked out for the rows before it.
 */
static int enter_stage(cf_view *view, const cf_view_stage *stage, cf_error *err)
{
    for (size_t i = 0; i < CF_SHARE_PICK; i++)
        cf_cached_release(atomic_exchange(&view->shares[i], NULL));
    int rc = add_stage_key(&view->key, stage);
    view->rows_key_len = view->key.len;
    return cf_check(err, rc);
}

/* The stages so far. Without any, the pick applies the predicates that follow a search. */
typedef struct chain {
    const cf_view_stage *stages;
    size_t count;
} chain;

static int make_pick(cf_view *view, const void *context, void **object, size_t *bytes,
                     cf_error *err)
{
    const chain *so_far = context;
    const cf_view_stage *stage = so_far->count ? &so_far->stages[so_far->count - 1] : NULL;
    cf_pick *pick = *object = calloc(1, sizeof *pick);
    int rc;

    if (!pick)
        return cf_check(err, -ENOMEM);
    if (!stage)
        rc = cf_pick_matching(view, pick, err);
    else if (stage->kind == CF_VIEW_RANGE)
        rc = cf_fail_in(err, cf_pick_range(view, stage->text, pick, err), "%s: range \"%.100s\"",
                        view->plan.dataset, stage->text);
    else if (stage->kind == CF_VIEW_SAMPLE)
        rc = cf_fail_in(err, cf_pick_sample(view, stage->text, pick, err), "%s: sample \"%.100s\"",
                        view->plan.dataset, stage->text);
    else
        rc = cf_fail_in(err, cf_pick_near(view, so_far->stages, so_far->count, pick, err),
                        "%s: near \"%.*s\"", view->plan.dataset,
                        stage->kind == CF_VIEW_NEAR ? 300 : (int)strcspn(stage->text, ","),
                        stage->text);
    *bytes = cf_pick_bytes(pick);
    return rc;
}

static void destroy_pick(void *pick)
{
    cf_pick_free(pick);
}

static int add_pick(cf_view *view, const chain *so_far, cf_error *err)
{
    static const cf_view_stage matching = {CF_VIEW_RANGE, "matching"};
    const cf_view_stage *stage = so_far->count ? &so_far->stages[so_far->count - 1] : &matching;
    const cf_share_maker maker = {CF_SHARE_PICK, make_pick, destroy_pick, so_far};
    cf_plan *plan = &view->plan;
    cf_cached *made = NULL;
    cf_buf key = {0};

    cf_buf_add(&key, view->key.data, view->key.len);
    int rc = cf_check(err, add_stage_key(&key, stage));
    if (rc == 0)
        rc = cf_view_cached(view, &maker, cf_bytes_of(key.data, key.len), &made, err);
    cf_buf_free(&key);
    if (rc < 0)
        return rc;
    cf_cached_release(atomic_exchange(&view->shares[CF_SHARE_PICK], made));
    plan->pick = cf_cached_object(made);
    plan->picked_at = plan->predicate_count;
    if (plan->pick->positions)
        plan->met = plan->predicate_count;
    if (stage->kind >= CF_VIEW_NEAR)
        view->has_distance = stage->kind == CF_VIEW_NEAREST;
    return enter_stage(view, stage, err);
}

/* Made-up blocks have no pages to test, so a ranked view is left with no predicate to apply. */
static int settle_ranked(cf_view *view, cf_error *err)
{
    bool pending =
        cf_pick_is_ranked(view->plan.pick) && view->plan.met < view->plan.predicate_count;

    return pending ? add_pick(view, &(chain){0}, err) : 0;
}

static bool is_or(const cf_view_stage *stage)
{
    return stage->kind == CF_VIEW_WHERE && strcmp(stage->text, CF_VIEW_OR) == 0;
}

static bool is_predicate(const cf_view_stage *stage)
{
    return stage->kind <= CF_VIEW_WHERE_IN && !is_or(stage);
}

static int add_stage(cf_view *view, const cf_view_stage *stages, size_t count, size_t at,
                     cf_error *err)
{
    const cf_view_stage *stage = &stages[at];
    cf_plan *plan = &view->plan;
    int rc = 0;

    if (stage->kind > CF_VIEW_WHERE_IN) {
        rc = settle_ranked(view, err);
        return rc < 0 ? rc : add_pick(view, &(chain){stages, at + 1}, err);
    }
    if (!is_or(stage))
        rc = cf_plan_add_predicate(plan, cf_snapshot_schema(plan->snapshot), stage,
                                   at > 0 && is_or(stage - 1), err);
    else if (at == 0 || at + 1 == count || !is_predicate(stage - 1) || !is_predicate(stage + 1))
        rc = cf_fail(err, -ENOENT, "%s: " CF_VIEW_OR " needs a predicate on each side",
                     plan->dataset);
    if (rc < 0)
        return rc;
    if (!is_or(stage))
        find_path(plan, &plan->predicates[plan->predicate_count - 1].field);
    return enter_stage(view, stage, err);
}

static int add_stages(cf_view *view, const cf_view_spec *spec, cf_error *err)
{
    size_t count = spec->where_count + spec->stage_count;
    cf_view_stage *stages = calloc(count + 1, sizeof *stages);

    if (!stages)
        return cf_check(err, -ENOMEM);
    for (size_t i = 0; i < count; i++)
        stages[i] = i < spec->where_count ? (cf_view_stage){CF_VIEW_WHERE, spec->where[i]}
                                          : spec->stages[i - spec->where_count];
    int rc = cf_plan_reserve(&view->plan, count, err);
    for (size_t i = 0; rc == 0 && i < count; i++)
        rc = add_stage(view, stages, count, i, err);
    free(stages);
    return rc < 0 ? rc : settle_ranked(view, err);
}

/* ---- Columns ---- */

static int add_stored(cf_plan *plan, const cf_field *field, cf_error *err)
{
    find_path(plan, field);
    return cf_plan_add_column(plan, field, &(cf_subfield){0}, err);
}

static int add_named(cf_plan *plan, const char *name, cf_error *err)
{
    const cf_field *stored;
    cf_subfield subfield;
    cf_field field;

    if (cf_snapshot_field(plan->snapshot, name, &stored, NULL) == 0)
        return add_stored(plan, stored, err);
    if (cf_subfield_find(cf_snapshot_schema(plan->snapshot), name, &field, &subfield))
        return cf_plan_add_column(plan, &field, &subfield, err);
    return cf_snapshot_field(plan->snapshot, name, &stored, err);
}

static int add_columns(cf_view *view, const cf_view_spec *spec, cf_error *err)
{
    cf_plan *plan = &view->plan;
    const cf_schema *schema = cf_snapshot_schema(plan->snapshot);
    int rc = 0;

    if (spec->column_count > CF_COLUMNS_MAX)
        return cf_fail(err, -EINVAL, "%s: the selection passes the limit of %d columns",
                       plan->dataset, CF_COLUMNS_MAX);
    for (size_t i = 0; rc == 0 && !spec->columns && i < schema->count; i++)
        if (spec->blobs || schema->fields[i].type.kind != CF_BLOB)
            rc = add_stored(plan, &schema->fields[i], err);
    for (size_t i = 0; rc == 0 && spec->columns && i < spec->column_count; i++)
        rc = view->has_distance && strcmp(spec->columns[i], CF_DISTANCE_COLUMN) == 0
                 ? add_stored(plan, &cf_distance_field, err)
                 : add_named(plan, spec->columns[i], err);
    if (rc < 0 || !view->has_distance)
        return rc;
    const cf_field *named = cf_schema_find(&plan->columns, CF_DISTANCE_COLUMN);
    if (named && named->id != CF_DISTANCE_ID)
        return cf_fail(err, -ENOENT,
                       "%s has a column " CF_DISTANCE_COLUMN
                       " of its own; name the columns to give",
                       plan->dataset);
    return named ? 0 : add_stored(plan, &cf_distance_field, err);
}

static int add_columns_key(cf_view *view)
{
    const cf_plan *plan = &view->plan;

    cf_buf_byte(&view->key, 0);
    for (size_t i = 0; i < plan->columns.count; i++) {
        const cf_field *field = &plan->columns.fields[i];
        cf_buf_varint(&view->key, field->id);
        cf_buf_sized(&view->key, field->name,
                     cf_subfield_is_set(cf_plan_origin(plan, i)) ? strlen(field->name) : 0);
    }
    return view->key.failed ? -ENOMEM : 0;
}

static int view_finish(cf_view *view, int rc, cf_view **out, cf_error *err)
{
    if (rc == 0) {
        view->plan.columns.metadata = cf_snapshot_schema(view->plan.snapshot)->metadata;
        rc = cf_check(err, add_columns_key(view));
    }
    if (rc < 0)
        cf_view_close(view);
    *out = rc < 0 ? NULL : view;
    return rc;
}

int cf_view_of(cf_snapshot *snapshot, const cf_view_spec *spec, cf_view **out, cf_error *err)
{
    static const cf_view_spec everything;
    cf_view *view;

    if (!spec)
        spec = &everything;
    int rc = view_new(snapshot, &view, err);
    if (rc == 0)
        rc = add_stages(view, spec, err);
    if (rc == 0 && spec->strict)
        rc = cf_view_refuse_slips(view, err);
    if (rc == 0)
        rc = add_columns(view, spec, err);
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
    cf_view *made = calloc(1, sizeof *made);

    *out = NULL;
    if (!made)
        return cf_check(err, -ENOMEM);
    atomic_init(&made->holders, 1);
    made->rows = cf_view_retain(view->rows);
    made->plan = view->plan;
    made->plan.columns = (cf_schema){0};
    made->plan.subfields = (cf_buf){0};
    made->plan.derived = false;
    made->rows_key_len = view->rows_key_len;
    int rc = cf_check(err, cf_buf_add(&made->key, view->key.data, view->rows_key_len));
    /* Only a name with a dot can be that of a struct's field. */
    for (size_t i = 0; rc == 0 && i < count; i++)
        rc = strchr(fields[i].name, '.') ? add_named(&made->plan, fields[i].name, err)
                                         : add_stored(&made->plan, &fields[i], err);
    return view_finish(made, rc, out, err);
}

int cf_view_without_blobs(const cf_view *view, cf_view **out, cf_error *err)
{
    const cf_schema *all = cf_view_schema(view);
    cf_schema kept = {0};
    int rc = 0;

    for (size_t i = 0; rc == 0 && i < all->count; i++)
        if (all->fields[i].type.kind != CF_BLOB)
            rc = cf_check(err, cf_schema_add(&kept, &all->fields[i]));
    if (rc == 0)
        rc = cf_view_project(view, kept.fields, kept.count, out, err);
    cf_schema_free(&kept);
    return rc;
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
    if (view->rows == view) {
        for (size_t i = 0; i < CF_SHARES; i++)
            cf_cached_release(view->shares[i]);
        cf_cache_free(view->own_cache);
        cf_snapshot_close(view->plan.snapshot);
    } else {
        view->plan.predicates = NULL;
        view->plan.predicate_count = 0;
        cf_view_close(view->rows);
    }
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
    return view->plan.predicate_count > 0 || view->plan.pick || view->plan.derived;
}

cf_bytes cf_view_key(const cf_view *view)
{
    return cf_bytes_of(view->key.data, view->key.len);
}

int cf_view_cached(cf_view *view, const cf_share_maker *maker, cf_bytes name, cf_cached **out,
                   cf_error *err)
{
    cf_buf key = {0};
    void *object = NULL;
    size_t bytes = 0;

    cf_buf_byte(&key, CF_CACHE_SELECTION);
    cf_buf_byte(&key, (uint8_t)maker->kind);
    cf_buf_add(&key, name.at, name.left);
    int rc = cf_check(err, key.failed ? -ENOMEM : 0);
    if (rc < 0 || (*out = cf_cache_get(view->plan.cache, key.data, key.len)))
        goto out;
    rc = maker->make(view, maker->context, &object, &bytes, err);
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
    cf_cached *held = view->rows->shares[maker->kind], *made = NULL;

    if (!held) {
        int rc = cf_view_cached(view, maker, cf_bytes_of(view->key.data, view->rows_key_len), &made,
                                err);
        if (rc < 0)
            return rc;
        if (atomic_compare_exchange_strong(&view->rows->shares[maker->kind], &held, made))
            held = made;
        else
            cf_cached_release(made);
    }
    *out = cf_cached_object(held);
    return 0;
}
