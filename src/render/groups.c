#include "src/render/groups.h"

#include <errno.h>
#include <stdlib.h>

#include "src/format/parquet/write/file_footer.h"
#include "src/render/pass.h"
#include "src/render/tally.h"

#define GROUP_ROWS (UINT64_C(16) * CF_PAGE_ROWS)
#define GROUP_BYTES (128U << 20)
/* A chunk with a dictionary is made all at once. */
#define CHUNK_SLICES_MAX 64
#define CHUNK_BYTES_MAX (16U << 20)

/* Rows of one fragment and one row group, whose bounds the zonemaps give. */
typedef struct span {
    uint64_t fragment, start, end;
    size_t group;
    bool deletions;
} span;

typedef struct builder {
    cf_pass pass;
    cf_form *form;
    cf_index *index;
    size_t leaves;
    cf_buf group_rows; /* of uint64_t */
    cf_buf chunks;     /* of cf_parquet_chunk, group after group */
    cf_buf spans;
    cf_fragment fragment; /* the last one loaded, if it has rows */

    /* The open row group. */
    cf_buf points; /* portion after portion, with each page's size in place of its offset */
    uint64_t rows, bytes;
} builder;

static size_t group_count(const builder *build)
{
    return build->group_rows.len / sizeof(uint64_t);
}

static cf_parquet_chunk *chunks_of(const builder *build, size_t group)
{
    return (cf_parquet_chunk *)build->chunks.data + group * build->leaves;
}

static int close_group(builder *build)
{
    const cf_index_point *points = (const cf_index_point *)build->points.data;
    size_t portions = build->points.len / sizeof *points / build->leaves;
    cf_index *index = build->index;

    for (size_t leaf = 0; leaf < build->leaves; leaf++) {
        cf_parquet_chunk *chunk = &chunks_of(build, group_count(build))[leaf];
        chunk->indexed &= portions <= CHUNK_SLICES_MAX && chunk->bytes <= CHUNK_BYTES_MAX;
        for (size_t i = 0; i < (chunk->indexed ? 1 : portions); i++) {
            cf_index_point point = points[i * build->leaves + leaf];
            uint64_t size = chunk->indexed ? chunk->bytes : point.offset;
            point.offset = index->size;
            point.slices = chunk->indexed ? (uint32_t)portions : 0;
            index->size += size;
            cf_buf_add(&index->points, &point, sizeof point);
        }
    }
    cf_buf_add(&build->group_rows, &build->rows, sizeof build->rows);
    build->points.len = build->rows = build->bytes = 0;
    return index->points.failed || build->group_rows.failed ? -ENOMEM : 0;
}

static int add_span(builder *build, const cf_slice *slice, cf_error *err)
{
    cf_fragment *fragment = &build->fragment;
    span *last = build->spans.len ? (span *)(build->spans.data + build->spans.len) - 1 : NULL;

    if (!fragment->rows || fragment->index != slice->fragment) {
        int rc =
            cf_fragment_load(cf_view_snapshot(build->form->view), slice->fragment, fragment, err);
        if (rc < 0)
            return rc;
    }
    uint64_t start = slice->address - fragment->address;
    span next = {slice->fragment, start, start + slice->rows, group_count(build),
                 slice->live < slice->rows};
    if (!last || last->fragment != next.fragment || last->end != start || last->group != next.group)
        return cf_check(err, cf_buf_add(&build->spans, &next, sizeof next));
    last->end = next.end;
    last->deletions |= next.deletions;
    return 0;
}

static int add_portion(builder *build, const cf_slice *slice, const cf_tallied *pages,
                       cf_error *err)
{
    cf_parquet_chunk fresh = {.indexed = !cf_view_is_filtered(build->form->view)};
    bool by_zones = false;

    for (size_t leaf = 0; !build->rows && leaf < build->leaves; leaf++)
        if (cf_buf_add(&build->chunks, &fresh, sizeof fresh) < 0)
            return cf_check(err, -ENOMEM);
    cf_parquet_chunk *chunks = chunks_of(build, group_count(build));
    for (size_t leaf = 0; leaf < build->leaves; leaf++) {
        cf_index_point point =
            cf_index_point_of(pages[leaf].portion.size, slice, &pages[leaf].portion);
        cf_buf_add(&build->points, &point, sizeof point);
        cf_parquet_tally_add(&chunks[leaf].tally, &pages[leaf].tally,
                             cf_parquet_leaf_node(&build->form->layout, leaf));
        chunks[leaf].stored = chunks[leaf].bytes += point.offset;
        chunks[leaf].indexed &= pages[leaf].repetitive;
        build->bytes += point.offset;
        by_zones |= pages[leaf].by_zones;
    }
    build->rows += pages->portion.rows;
    int rc = build->points.failed ? cf_check(err, -ENOMEM)
             : by_zones           ? add_span(build, slice, err)
                                  : 0;
    if (rc == 0 && (build->rows >= GROUP_ROWS || build->bytes >= GROUP_BYTES))
        rc = cf_check(err, close_group(build));
    return rc;
}

static int add_slice(cf_pass *pass, cf_passed *passed, cf_error *err)
{
    builder *build = (builder *)pass;
    const cf_tallied *pages = (const cf_tallied *)passed->portions.data;
    int rc = 0;

    for (size_t i = 0; rc == 0 && i < passed->portions.len / sizeof *pages; i += build->leaves)
        rc = add_portion(build, &passed->slice, pages + i, err);
    return rc;
}

/* ---- Bounds ---- */

typedef struct bounder {
    const builder *build;
    const cf_parquet_node *leaf;
    const span *next, *end; /* those that a zone may still reach */
} bounder;

static int add_zone(void *context, const cf_zone *zone)
{
    bounder *self = context;
    uint64_t end = zone->start + zone->length;

    while (self->next < self->end &&
           (self->next->fragment < zone->fragment ||
            (self->next->fragment == zone->fragment && self->next->end <= zone->start)))
        self->next++;
    for (const span *at = self->next;
         at < self->end && at->fragment == zone->fragment && at->start < end; at++) {
        cf_parquet_chunk *chunk = &chunks_of(self->build, at->group)[self->leaf->leaf];
        cf_zone_join(&chunk->tally.zone, zone, self->leaf->type);
        chunk->loose |= at->deletions || zone->start < at->start || end > at->end;
    }
    return 0;
}

static int add_bounds(const builder *build, cf_error *err)
{
    const cf_form *form = build->form;
    const cf_parquet_node *root = form->layout.nodes;
    const span *spans = (const span *)build->spans.data;
    size_t count = build->spans.len / sizeof *spans;
    int rc = 0;

    for (size_t i = 0; rc == 0 && count && i < form->schema->count; i++) {
        bounder self = {build, root, spans, spans + count};
        if (!root->type.nested && cf_parquet_has_bounds(root))
            rc = cf_zonemap_visit(cf_view_snapshot(form->view), &form->schema->fields[i], add_zone,
                                  &self, err);
        root = cf_parquet_after(root);
    }
    return rc;
}

static int add_footer(const builder *build)
{
    cf_parquet_groups groups = {.layout = &build->form->layout, .codec = CF_PQ_UNCOMPRESSED};
    int rc = 0;

    for (size_t i = 0; rc == 0 && i < group_count(build); i++)
        rc = cf_parquet_groups_add(&groups, ((uint64_t *)build->group_rows.data)[i],
                                   chunks_of(build, i));
    if (rc == 0)
        rc = cf_parquet_groups_finish(&groups, &build->index->footer);
    cf_parquet_groups_free(&groups);
    return rc;
}

int cf_groups_index(cf_form *form, cf_index *index, cf_error *err)
{
    builder build = {
        .pass = {.visit = add_slice, .measure = cf_tally_slice, .decodes = cf_tally_decodes(form)},
        .form = form,
        .index = index,
        .leaves = form->layout.leaves};

    index->stride = 1;
    int rc = cf_pass_run(&build.pass, form, err);
    if (rc == 0 && build.rows)
        rc = cf_check(err, close_group(&build));
    if (rc == 0 && (rc = add_bounds(&build, err)) == 0)
        rc = cf_check(err, add_footer(&build));
    cf_buf_free(&build.group_rows);
    cf_buf_free(&build.chunks);
    cf_buf_free(&build.spans);
    cf_buf_free(&build.points);
    cf_fragment_free(&build.fragment);
    return rc;
}
