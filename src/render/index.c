#include "src/render/index.h"

#include <errno.h>
#include <stdlib.h>

#include "src/format/arrow/ipc_write.h"
#include "src/render/groups.h"
#include "src/render/pass.h"

/* The shares of the cache that an index's points and its body may take. */
#define POINTS_SHARE 32
#define BODY_SHARE 64
#define POINTS_MIN 16

typedef struct builder {
    cf_pass pass;
    cf_index *index;
    uint64_t portions;
    size_t points_max, body_max;
} builder;

static size_t point_count(const cf_index *index)
{
    return index->points.len / sizeof(cf_index_point);
}

static void drop_every_other_point(cf_index *index)
{
    cf_index_point *points = (cf_index_point *)index->points.data;
    size_t kept = (point_count(index) + 1) / 2;

    for (size_t i = 0; i < kept; i++)
        points[i] = points[2 * i];
    index->points.len = kept * sizeof *points;
    index->stride *= 2;
}

static void add_portion(builder *build, const cf_slice *slice, const cf_portion *portion)
{
    cf_index *index = build->index;
    cf_index_point point = cf_index_point_of(index->size, slice, portion);

    if (build->portions++ % index->stride == 0)
        cf_buf_add(&index->points, &point, sizeof point);
    if (point_count(index) > build->points_max)
        drop_every_other_point(index);
    index->size += portion->size;
}

static int add_slice(cf_pass *pass, cf_passed *passed, cf_error *err)
{
    builder *build = (builder *)pass;
    cf_index *index = build->index;
    const cf_portion *portions = (const cf_portion *)passed->portions.data;

    for (size_t i = 0; i < passed->portions.len / sizeof *portions; i++)
        add_portion(build, &passed->slice, &portions[i]);
    if (pass->write && index->size > build->body_max) {
        pass->write = false;
        cf_buf_free(&index->body);
    }
    if (pass->write)
        cf_buf_add(&index->body, passed->bytes.data, passed->bytes.len);
    return cf_check(err, index->points.failed || index->body.failed ? -ENOMEM : 0);
}

static int add_footer(cf_index *index, const cf_form *form)
{
    const cf_index_point *points = (const cf_index_point *)index->points.data;
    size_t count = point_count(index);
    cf_arrow_block *batches = calloc(count + 1, sizeof *batches);

    if (!batches)
        return -ENOMEM;
    for (size_t i = 0; i < count; i++) {
        batches[i].offset = form->head.len + points[i].offset;
        batches[i].size = (i + 1 < count ? points[i + 1].offset : index->size) - points[i].offset;
    }
    int rc = cf_arrow_write_footer(form->schema, batches, count, &index->footer);
    free(batches);
    return rc;
}

static int build_index(cf_form *form, size_t budget, cf_index *index, cf_error *err)
{
    bool arrow = form->output == CF_SOURCE_ARROW;
    builder build = {
        .pass = {.write = cf_view_is_filtered(form->view) && !form->blobs, .visit = add_slice},
        .index = index,
        .points_max =
            arrow ? SIZE_MAX : CF_MAX(budget / POINTS_SHARE / sizeof(cf_index_point), POINTS_MIN),
        .body_max = budget / BODY_SHARE};

    index->stride = 1;
    int rc = cf_pass_run(&build.pass, form, err);
    index->has_body = build.pass.write;
    return rc == 0 && arrow ? cf_check(err, add_footer(index, form)) : rc;
}

static void free_index(void *object)
{
    cf_index *index = object;

    cf_buf_free(&index->points);
    cf_buf_free(&index->body);
    cf_buf_free(&index->footer);
    free(index);
}

static int cache_index(cf_form *form, cf_cache *cache, const cf_buf *key, cf_cached **out,
                       cf_error *err)
{
    cf_index *index = calloc(1, sizeof *index);

    if (!index)
        return cf_check(err, -ENOMEM);
    int rc = form->output == CF_SOURCE_PARQUET
                 ? cf_groups_index(form, index, err)
                 : build_index(form, cf_cache_budget(cache), index, err);
    if (rc < 0) {
        free_index(index);
        return rc;
    }
    size_t bytes = sizeof *index + index->points.cap + index->body.cap + index->footer.cap;
    *out = cf_cache_put(cache, key->data, key->len, index, bytes, free_index);
    return *out ? 0 : cf_check(err, -ENOMEM);
}

int cf_index_open(cf_form *form, cf_cached **out, cf_error *err)
{
    cf_cache *cache = cf_store_cache(cf_snapshot_store(cf_view_snapshot(form->view)));
    cf_bytes view = cf_view_key(form->view);
    cf_buf key = {0};

    cf_buf_byte(&key, CF_CACHE_RENDER);
    cf_buf_byte(&key, (uint8_t)form->output);
    cf_buf_byte(&key, (uint8_t)form->lines.dialect);
    int rc = cf_check(err, cf_buf_add(&key, view.at, view.left));
    *out = rc == 0 ? cf_cache_get(cache, key.data, key.len) : NULL;
    if (rc == 0 && !*out)
        rc = cache_index(form, cache, &key, out, err);
    cf_buf_free(&key);
    return rc;
}

const cf_index_point *cf_index_find(const cf_index *index, uint64_t offset, uint64_t *next)
{
    const cf_index_point *points = (const cf_index_point *)index->points.data;
    size_t low = 0, high = point_count(index);

    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        *(points[middle].offset <= offset ? &low : &high) = middle;
    }
    *next = high < point_count(index) ? points[high].offset : index->size;
    return &points[low];
}
