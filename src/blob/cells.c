#include "src/blob/cells.h"

#include <errno.h>

#include "src/blob/content.h"
#include "src/blob/entry.h"

/* Returns 1, 0 if the cell is null, or -errno. */
static int find_cell(cf_snapshot *snapshot, uint32_t column, const cf_vector *paths, uint32_t row,
                     cf_path *path, cf_entry *out, cf_error *err)
{
    if (!cf_path_of_cell(paths, row, path))
        return 0;
    return cf_entry_find_file(snapshot, column, path->text, out, err);
}

int cf_cells_sizes(cf_snapshot *snapshot, uint32_t column, const cf_vector *paths, uint64_t *sizes,
                   cf_error *err)
{
    cf_entry entry;
    cf_path path;

    for (uint32_t row = 0; row < paths->count; row++) {
        int rc = find_cell(snapshot, column, paths, row, &path, &entry, err);
        if (rc < 0)
            return rc;
        sizes[row] = rc ? entry.size : CF_CELL_NULL;
    }
    return 0;
}

/* Adds an empty value and lets it grow, so that the content is decoded straight into place. */
static int push_content(cf_store *store, const cf_entry *entry, cf_vector *out, cf_error *err)
{
    size_t used = cf_vector_bytes(out), got = 0;

    int rc = cf_vector_reserve(out, out->count + 1, used + entry->size);
    if (rc == 0)
        rc = cf_vector_push(out, "", 0);
    if (rc < 0 || entry->size == 0)
        return cf_check(err, rc);
    rc = cf_content_read(store, entry->content, 0, (uint8_t *)out->values + used, entry->size, &got,
                         err);
    if (rc == 0 && got < entry->size)
        return cf_fail(err, -EIO, "its content is shorter than its entry says");
    out->offsets[out->count] = (int32_t)(used + got);
    return rc;
}

int cf_cells_read(cf_snapshot *snapshot, uint32_t column, const cf_vector *paths, uint32_t first,
                  uint32_t count, cf_vector *out, cf_error *err)
{
    cf_entry entry;
    cf_path path;

    cf_vector_reset(out, (cf_type){.kind = CF_BLOB});
    int rc = cf_check(err, cf_vector_reserve(out, count, 0));
    for (uint32_t i = 0; rc == 0 && i < count; i++) {
        rc = find_cell(snapshot, column, paths, first + i, &path, &entry, err);
        if (rc == 0)
            rc = cf_check(err, cf_vector_push_nulls(out, 1));
        else if (rc == 1)
            rc = cf_fail_in(err, push_content(cf_snapshot_store(snapshot), &entry, out, err),
                            "file %s", path.text);
    }
    return rc;
}

static int tally_entry(void *tally, const char *path, const cf_entry *entry, cf_error *err)
{
    (void)path;
    return cf_tally_add(tally, entry->content, err);
}

int cf_cells_stored(cf_snapshot *snapshot, uint32_t column, uint64_t *bytes, cf_error *err)
{
    cf_tally *tally = NULL;

    int rc = cf_tally_new(cf_snapshot_store(snapshot), &tally, err);
    if (rc == 0)
        rc = cf_entry_walk(snapshot, column, "", tally_entry, tally, err);
    if (rc == 0)
        *bytes = cf_tally_bytes(tally);
    cf_tally_free(tally);
    return rc;
}
