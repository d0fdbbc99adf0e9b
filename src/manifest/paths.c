#include "src/manifest/paths.h"

cf_packed cf_path_index_table(cf_path_index index)
{
    return (cf_packed){index.manifest, CF_PACKED_PATH, index.dataset, 0};
}

static cf_packed_record record_of(cf_bytes path, const uint64_t *address)
{
    return (cf_packed_record){
        .at.key = path, .numbers = {address ? *address : 0}, .removed = !address};
}

int cf_path_index_find(cf_packed_reader *reader, cf_bytes path, uint64_t *address, cf_error *err)
{
    cf_packed_record record;
    int rc = cf_packed_get(reader, (cf_packed_at){.key = path}, &record, err);

    if (rc == 1)
        *address = record.numbers[0];
    return rc;
}

int cf_path_index_stage(cf_packed_batch *batch, cf_bytes path, const uint64_t *address,
                        cf_error *err)
{
    cf_packed_record record = record_of(path, address);

    return cf_packed_batch_add(batch, &record, err);
}

int cf_path_index_get(cf_path_index index, cf_bytes path, uint64_t *address, cf_error *err)
{
    cf_packed_reader reader = {.table = cf_path_index_table(index)};
    int rc = cf_path_index_find(&reader, path, address, err);

    cf_packed_reader_free(&reader);
    return rc;
}

int cf_path_index_put(cf_path_index index, cf_bytes path, const uint64_t *address, cf_error *err)
{
    cf_packed_record record = record_of(path, address);

    return cf_packed_put(cf_path_index_table(index), &record, err);
}

int cf_path_index_add(cf_path_index index, cf_bytes path, uint64_t address, cf_error *err)
{
    int rc = cf_path_index_get(index, path, &(uint64_t){0}, err);

    if (rc != 0)
        return CF_MIN(rc, 0);
    rc = cf_path_index_put(index, path, &address, err);
    return rc < 0 ? rc : 1;
}

int cf_path_index_remove(cf_path_index index, cf_bytes path, cf_error *err)
{
    return cf_path_index_put(index, path, NULL, err);
}

/* The mark is the empty path, which no row has. It lies in a table of its own, so that looking for
 * it decodes no page. */
static cf_packed mark_table(cf_path_index index)
{
    return (cf_packed){index.manifest, CF_PACKED_PATH, index.dataset, 1};
}

int cf_path_index_clear(cf_path_index index, cf_error *err)
{
    int rc = cf_packed_clear(cf_path_index_table(index), err);

    return rc < 0 ? rc : cf_packed_clear(mark_table(index), err);
}

int cf_path_index_invalidate(cf_path_index index, cf_error *err)
{
    int rc = cf_path_index_clear(index, err);

    return rc < 0 ? rc : cf_packed_put(mark_table(index), &(cf_packed_record){0}, err);
}

int cf_path_index_is_invalid(cf_path_index index, cf_error *err)
{
    cf_packed_reader reader = {.table = mark_table(index)};
    int rc = cf_path_index_find(&reader, cf_bytes_of("", 0), &(uint64_t){0}, err);

    cf_packed_reader_free(&reader);
    return rc;
}
