/* A batch is a series of its columns: each a header, then the vector's buffers as they lie. */
#include "src/keyed/batch_spool.h"

#include <errno.h>

typedef struct header {
    uint32_t rows, nulls;
    uint64_t bytes;
} header;

enum { VALIDITY, OFFSETS, VALUES, BUFFERS };

static void measure(header column, cf_type type, size_t sizes[BUFFERS])
{
    sizes[VALIDITY] = column.nulls ? ((size_t)column.rows + 7) / 8 : 0;
    sizes[OFFSETS] = cf_type_width(type) ? 0 : ((size_t)column.rows + 1) * sizeof(int32_t);
    sizes[VALUES] = column.bytes;
}

static int append(cf_spool *bytes, const void *data, size_t len, cf_error *err)
{
    return len ? cf_spool_write(bytes, cf_spool_size(bytes), data, len, err) : 0;
}

int cf_batch_spool_add(cf_batch_spool *spool, const cf_batch *batch, cf_error *err)
{
    int directory = cf_store_folder(spool->store, CF_FOLDER_TMP);
    int rc = spool->bytes ? 0 : cf_spool_new(directory, &spool->bytes, err);

    for (size_t i = 0; rc == 0 && batch->rows && i < batch->count; i++) {
        const cf_vector *values = &batch->columns[i];
        const void *buffers[BUFFERS] = {values->validity, values->offsets, values->values};
        header column = {values->count, values->nulls, cf_vector_bytes(values)};
        size_t sizes[BUFFERS];
        measure(column, values->type, sizes);
        rc = append(spool->bytes, &column, sizeof column, err);
        for (size_t b = 0; rc == 0 && b < BUFFERS; b++)
            rc = append(spool->bytes, buffers[b], sizes[b], err);
    }
    spool->rows += batch->rows;
    return rc;
}

int cf_batch_spool_read(cf_batch_spool *spool, cf_reader *rows, cf_error *err)
{
    cf_batch batch = {0};
    int rc;

    cf_batch_spool_free(spool);
    while ((rc = rows->next(rows, &batch, err)) > CF_READ_END) {
        if (rc == CF_READ_RESTART)
            cf_batch_spool_free(spool);
        else if ((rc = cf_batch_spool_add(spool, &batch, err)) < 0)
            break;
    }
    cf_batch_free(&batch);
    return rc < 0 ? rc : cf_check(err, cf_schema_copy(&spool->schema, rows->schema));
}

void cf_batch_spool_free(cf_batch_spool *spool)
{
    cf_spool_free(spool->bytes);
    cf_schema_free(&spool->schema);
    *spool = (cf_batch_spool){.store = spool->store};
}

/* Passes over the bytes if `out` is NULL. */
static int take(cf_batch_replay *replay, void *out, size_t len, cf_error *err)
{
    size_t got = len;
    int rc =
        out && len ? cf_spool_peek(replay->spool->bytes, replay->offset, out, len, &got, err) : 0;

    replay->offset += len;
    return rc == 0 && got < len ? cf_fail(err, -EIO, "a temporary file was cut short") : rc;
}

static int take_column(cf_batch_replay *replay, cf_type type, cf_vector *out, uint32_t *rows,
                       cf_error *err)
{
    size_t sizes[BUFFERS];
    header column;
    int rc = take(replay, &column, sizeof column, err);

    if (rc < 0)
        return rc;
    *rows = column.rows;
    measure(column, type, sizes);
    if (!out)
        return take(replay, NULL, sizes[VALIDITY] + sizes[OFFSETS] + sizes[VALUES], err);
    rc = cf_check(err, cf_vector_reserve(out, column.rows, sizes[OFFSETS] ? column.bytes : 0));
    void *buffers[BUFFERS] = {out->validity, out->offsets, out->values};
    for (size_t b = 0; rc == 0 && b < BUFFERS; b++)
        rc = take(replay, buffers[b], sizes[b], err);
    out->count = column.rows;
    out->nulls = column.nulls;
    return rc;
}

static int next_batch(cf_reader *reader, cf_batch *batch, cf_error *err)
{
    cf_batch_replay *replay = (cf_batch_replay *)reader;
    const cf_batch_spool *spool = replay->spool;

    if (!spool->bytes || replay->offset == cf_spool_size(spool->bytes))
        return CF_READ_END;
    size_t first = (size_t)(replay->columns.fields - spool->schema.fields);
    int rc = cf_check(err, cf_batch_reset(batch, reader->schema));
    for (size_t i = 0; rc == 0 && i < spool->schema.count; i++) {
        bool wanted = i >= first && i - first < batch->count;
        rc = take_column(replay, spool->schema.fields[i].type,
                         wanted ? &batch->columns[i - first] : NULL, &batch->rows, err);
    }
    return rc < 0 ? rc : CF_READ_BATCH;
}

cf_reader *cf_batch_replay_start(cf_batch_replay *replay, const cf_batch_spool *spool, size_t first,
                                 size_t count)
{
    *replay = (cf_batch_replay){
        {.schema = &replay->columns, .next = next_batch}, .spool = spool, .columns = spool->schema};
    if (first)
        replay->columns.fields += first;
    replay->columns.count = count;
    return &replay->reader;
}
