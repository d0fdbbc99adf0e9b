/* A worker's stage as bytes, for the coordinator of a distributed write.
 *
 *     format version, file (0 if none), rows, fragments, schema, grids,
 *     then chunks and zones for each column, and the XXH3 of all that
 *
 * Grids, chunks and zones each follow their length. */
#include <errno.h>
#include <unistd.h>

#include "src/base/checksum.h"
#include "src/table/write/staged.h"

int cf_stage_save(cf_stage *stage, cf_buf *out, cf_error *err)
{
    size_t start = out->len;
    int rc = cf_stage_flush(stage, err);
    cf_datafile *file = cf_stage_file_count(stage) ? cf_stage_files(stage)[0] : NULL;

    if (rc == 0 && (cf_store_manifest(stage->store) || cf_stage_file_count(stage) > 1))
        rc = cf_fail(err, -EINVAL, "only a worker's stage can be saved, and only once");
    if (rc == 0 && file)
        rc = cf_datafile_sync(file, err);
    if (rc < 0)
        return rc;
    cf_buf_varint(out, CF_FORMAT_VERSION);
    cf_buf_varint(out, file ? cf_datafile_id(file) : 0);
    cf_buf_varint(out, stage->rows);
    cf_buf_varint(out, stage->fragments);
    cf_schema_encode(&stage->schema, out);
    cf_buf_sized(out, stage->grids.data, stage->grids.len);
    for (size_t i = 0; i < stage->schema.count; i++) {
        const cf_staged_column *column = &stage->columns[i];
        cf_buf_sized(out, column->chunks.data, column->chunks.len);
        cf_buf_sized(out, column->zones.packed.data, column->zones.packed.len);
    }
    if (cf_checksum_add(out, start) < 0)
        return cf_check(err, -ENOMEM);
    cf_datafile_close(file, true);
    stage->files.len = 0;
    return 0;
}

static int explain(cf_error *err, int code)
{
    if (code == -EBADMSG)
        return cf_fail(err, code,
                       "a worker's account of its rows is damaged, or of another format");
    return cf_check(err, code);
}

/* Checks the bytes, and reads them as far as the file's id. */
static int open_saved(cf_bytes *saved, uint64_t *file)
{
    if (!cf_checksum_take(saved) || cf_bytes_varint(saved) != CF_FORMAT_VERSION)
        return -EBADMSG;
    *file = cf_bytes_varint(saved);
    return saved->failed ? -EBADMSG : 0;
}

static int append_sized(cf_buf *out, cf_bytes *in)
{
    cf_bytes bytes = cf_bytes_sized(in);

    return in->failed ? -EBADMSG : cf_buf_add(out, bytes.at, bytes.left);
}

/* A worker numbers its fragments from 0, and may name no other's. */
static int append_zones(cf_zones *zones, cf_bytes packed, uint64_t first, uint64_t count)
{
    cf_zone zone;
    int rc;

    while ((rc = cf_zones_next(&packed, zones->type, &zone)) == 1) {
        if (zone.fragment >= count)
            return -EBADMSG;
        zone.fragment += first;
        if ((rc = cf_zones_add(zones, &zone)) < 0)
            break;
    }
    return rc;
}

static int append_fragments(cf_stage *stage, cf_bytes *saved, uint64_t count)
{
    int rc = append_sized(&stage->grids, saved);

    for (size_t i = 0; rc == 0 && i < stage->schema.count; i++)
        if ((rc = append_sized(&stage->columns[i].chunks, saved)) == 0)
            rc = append_zones(&stage->columns[i].zones, cf_bytes_sized(saved), stage->fragments,
                              count);
    stage->fragments += count;
    return rc == 0 && (saved->failed || saved->left) ? -EBADMSG : rc;
}

static int note_file(cf_stage *stage, uint64_t file, cf_error *err)
{
    const uint64_t *known = (const uint64_t *)stage->worker_files.data;

    for (size_t i = 0; i < stage->worker_files.len / sizeof *known; i++)
        if (known[i] == file)
            return cf_fail(err, -EINVAL, "one worker's rows were given twice");
    return cf_check(err, cf_buf_add(&stage->worker_files, &file, sizeof file));
}

int cf_stage_load(cf_stage *stage, cf_bytes saved, cf_error *err)
{
    cf_schema schema = {0};
    uint64_t file = 0;
    int rc = open_saved(&saved, &file);
    uint64_t rows = cf_bytes_varint(&saved), fragments = cf_bytes_bounded(&saved, saved.left);

    rc = explain(err, rc < 0 ? rc : cf_schema_decode(&saved, &schema));
    if (rc == 0)
        rc = cf_stage_shape(stage, &schema, err);
    if (rc == 0)
        rc = cf_stage_flush(stage, err);
    if (rc == 0 && file)
        rc = note_file(stage, file, err);
    if (rc == 0)
        rc = explain(err, append_fragments(stage, &saved, fragments));
    stage->rows += rows;
    cf_schema_free(&schema);
    return rc;
}

int cf_stage_discard(cf_store *store, cf_bytes saved, cf_error *err)
{
    char name[CF_DATAFILE_NAME_MAX];
    uint64_t file = 0;
    int rc = explain(err, open_saved(&saved, &file));

    if (rc < 0 || !file)
        return rc;
    rc = cf_datafile_remove(store, CF_FOLDER_STAGING, file);
    if (rc == -ENOENT)
        return 0;
    return cf_fail_in(err, cf_check(err, rc), "removing staging/%s", cf_datafile_name(file, name));
}
