#include "src/render/map.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* A cursor, opened when it is first needed, and the view of one column if it has its own. */
typedef struct cf_track {
    cf_view *view;
    cf_cursor *cursor;
} cf_track;

static int seek_sums(const cf_map *map, uint64_t offset, cf_index_point *point, cf_error *err)
{
    return cf_sums_seek(cf_view_snapshot(map->form->view), &map->ruler, offset, &point->fragment,
                        &point->offset, err);
}

static int open_sums(cf_map *map, cf_error *err)
{
    const cf_schema *schema = map->form->schema;
    const cf_lines *lines = &map->form->lines;
    cf_index_point end = {0};

    map->columns = calloc(schema->count, sizeof *map->columns);
    if (!map->columns)
        return cf_check(err, -ENOMEM);
    for (size_t i = 0; i < schema->count; i++)
        map->columns[i] = schema->fields[i].id;
    map->ruler =
        (cf_ruler){map->columns, schema->count, lines->dialect, lines->per_row, lines->per_null};
    int rc = seek_sums(map, UINT64_MAX, &end, err);
    map->size = end.offset;
    return rc;
}

int cf_map_open(cf_map *map, cf_form *form, cf_error *err)
{
    map->form = form;
    if (!cf_form_has_body(form) && cf_form_is_text(form))
        return 0;
    size_t tracks = form->output == CF_SOURCE_PARQUET ? form->schema->count : 1;
    if (!(map->tracks = calloc(tracks + 1, sizeof *map->tracks)))
        return cf_check(err, -ENOMEM);
    map->track_count = tracks;
    if (cf_form_is_text(form) && !cf_view_is_filtered(form->view))
        return open_sums(map, err);
    int rc = cf_index_open(form, &map->entry, err);
    if (rc < 0)
        return rc;
    map->index = cf_cached_object(map->entry);
    map->size = map->index->size;
    return 0;
}

void cf_map_close(cf_map *map)
{
    for (size_t i = 0; i < map->track_count; i++) {
        cf_cursor_close(map->tracks[i].cursor);
        cf_view_close(map->tracks[i].view);
    }
    free(map->tracks);
    cf_cached_release(map->entry);
    cf_buf_free(&map->portions);
    free(map->columns);
}

static int move_cursor(cf_map *map, const cf_index_point *to, cf_track **out, cf_error *err)
{
    const cf_form *form = map->form;
    bool parquet = form->output == CF_SOURCE_PARQUET;
    size_t column = parquet ? form->layout.paths[to->leaf].column : 0;
    cf_track *track = *out = &map->tracks[column];
    int rc = 0;

    if (track->cursor) {
        cf_cursor_seek(track->cursor, to->fragment, to->block);
        return 0;
    }
    if (parquet && !track->view)
        rc = cf_view_project(form->view, &form->schema->fields[column], 1, &track->view, err);
    if (rc < 0)
        return rc;
    return cf_cursor_open(parquet ? track->view : form->view, to->fragment, to->block,
                          &track->cursor, err);
}

/* The lengths promised a slice, in a fragment no later than `last`. */
static int next_slice(cf_map *map, cf_track *track, uint64_t last, cf_slice *slice, cf_error *err)
{
    int rc = cf_cursor_next(track->cursor, slice, err);

    /* A cursor may stay failed, and the next read deserves a fresh try. */
    if (rc < 0) {
        cf_cursor_close(track->cursor);
        track->cursor = NULL;
    }
    if (rc == 0 || (rc > 0 && slice->fragment > last))
        return cf_form_mismatch(map->form, slice->fragment, err);
    return CF_MIN(rc, 0);
}

static int reserve_slices(cf_spot *spot, size_t count, cf_error *err)
{
    if (count <= spot->cap)
        return 0;
    cf_slice *slices = realloc(spot->slices, count * sizeof *slices);
    if (!slices)
        return cf_check(err, -ENOMEM);
    memset(slices + spot->cap, 0, (count - spot->cap) * sizeof *slices);
    spot->slices = slices;
    spot->cap = count;
    return 0;
}

void cf_spot_free(cf_spot *spot)
{
    for (size_t i = 0; i < spot->cap; i++)
        cf_slice_free(&spot->slices[i]);
    free(spot->slices);
}

static int seek_point(cf_map *map, uint64_t offset, cf_spot *spot, cf_error *err)
{
    cf_track *track;
    uint64_t end;
    const cf_index_point *point = cf_index_find(map->index, offset, &end);

    spot->offset = point->offset;
    spot->portion =
        (cf_portion){point->first, point->rows, end - point->offset, point->leaf, point->slices};
    int rc = reserve_slices(spot, point->slices, err);
    if (rc == 0)
        rc = move_cursor(map, point, &track, err);
    for (uint32_t i = 0; rc == 0 && i < CF_MAX(point->slices, 1); i++)
        rc = next_slice(map, track, i ? UINT64_MAX : point->fragment, &spot->slices[i], err);
    return rc;
}

/* Measures slices from a point until one holds the offset. Each has one portion at most. */
static int walk(cf_map *map, const cf_index_point *from, uint64_t last, uint64_t offset,
                cf_spot *spot, cf_error *err)
{
    cf_track *track;
    int rc = move_cursor(map, from, &track, err);

    spot->offset = from->offset;
    spot->portion.size = 0;
    while (rc == 0 && offset - spot->offset >= spot->portion.size) {
        spot->offset += spot->portion.size;
        rc = next_slice(map, track, last, spot->slices, err);
        if (rc == 0)
            rc = cf_form_measure(map->form, spot->slices, &map->portions, err);
        spot->portion =
            rc == 0 && map->portions.len ? *(cf_portion *)map->portions.data : (cf_portion){0};
    }
    if (rc == 0 && spot->portion.size > map->size - spot->offset)
        return cf_form_mismatch(map->form, spot->slices->fragment, err);
    return rc;
}

int cf_map_seek(cf_map *map, uint64_t offset, cf_spot *spot, cf_error *err)
{
    cf_index_point from = map->resume;
    uint64_t last = UINT64_MAX, end;
    int rc = reserve_slices(spot, 1, err);

    if (rc < 0)
        return rc;
    if (map->index && map->index->stride == 1)
        return seek_point(map, offset, spot, err);
    if (offset != from.offset && map->index) {
        from = *cf_index_find(map->index, offset, &end);
    } else if (offset != from.offset) {
        from.block = 0;
        rc = seek_sums(map, offset, &from, err);
        last = from.fragment;
    }
    if (rc == 0)
        rc = walk(map, &from, last, offset, spot, err);
    if (rc == 0)
        map->resume = (cf_index_point){.offset = spot->offset + spot->portion.size,
                                       .fragment = spot->slices->fragment,
                                       .block = spot->slices->block + 1};
    return rc;
}
