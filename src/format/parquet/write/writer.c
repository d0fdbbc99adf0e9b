#include "src/format/parquet/write/writer.h"

#include <errno.h>
#include <stdlib.h>

#include "src/base/ordered.h"
#include "src/format/parquet/write/chunk.h"

#define GROUP_BATCHES 128
#define GROUP_BYTES (64U << 20)
#define JOBS_PER_THREAD 2

/* Encodes one column of the row group. */
typedef struct job {
    cf_task task;
    cf_parquet_writer *writer;
    const cf_parquet_node *root;
    size_t column;
    cf_buf chunks; /* their bytes */

    cf_parquet_rows rows[GROUP_BATCHES];
    cf_parquet_encoder encoder;
    int rc;
    cf_error err;
} job;

struct cf_parquet_writer {
    cf_parquet_emit emit;
    void *context;
    cf_parquet_layout layout;
    cf_parquet_groups groups;
    cf_parquet_chunk *chunks;
    cf_ordered queue;
    cf_batch batches[GROUP_BATCHES];
    size_t count, rows, bytes; /* of the row group so far */
    cf_buf edge;               /* the magic, and then the footer */
};

static int add_chunk(job *self, size_t leaf)
{
    int rc = 0;

    cf_parquet_encoder_begin(&self->encoder, true, true);
    for (size_t i = 0; rc == 0 && i < self->writer->count; i++)
        rc = cf_parquet_encoder_add(&self->encoder, &self->rows[i], leaf, &self->err);
    if (rc == 0)
        rc = cf_parquet_encoder_finish(&self->encoder, &self->chunks, &self->err);
    self->writer->chunks[leaf] = self->encoder.chunk;
    return rc;
}

static void encode_column(cf_task *task)
{
    job *self = (job *)task;
    const cf_parquet_writer *writer = self->writer;
    int rc = 0;

    cf_buf_clear(&self->chunks);
    for (size_t i = 0; rc == 0 && i < writer->count; i++)
        rc = cf_parquet_rows_load(&self->rows[i], &writer->layout,
                                  &writer->batches[i].columns[self->column], &self->err);
    for (size_t i = 0; rc == 0 && i < self->root->leaves; i++)
        rc = add_chunk(self, self->root->leaf + i);
    /* The next column may be a small one, and should not keep this one's memory. */
    for (size_t i = 0; i < writer->count; i++)
        cf_parquet_rows_free(&self->rows[i]);
    self->rc = rc;
}

static void release_job(void *object)
{
    job *self = object;

    cf_buf_free(&self->chunks);
    cf_parquet_encoder_free(&self->encoder);
}

static int emit_column(cf_parquet_writer *writer, cf_error *err)
{
    const job *done = cf_ordered_take(&writer->queue);

    if (done->rc < 0)
        return cf_fail(err, done->rc, "column %s: %s",
                       writer->layout.schema->fields[done->column].name, done->err.message);
    return writer->emit(writer->context, &done->chunks, err);
}

static int write_group(cf_parquet_writer *writer, cf_error *err)
{
    const cf_parquet_node *root = writer->layout.nodes;
    size_t columns = writer->layout.schema->count;
    int rc = 0;

    for (size_t column = 0; rc == 0 && (column < columns || cf_ordered_count(&writer->queue));) {
        job *fresh = column < columns ? cf_ordered_vacant(&writer->queue) : NULL;
        if (!fresh) {
            rc = emit_column(writer, err);
            continue;
        }
        fresh->writer = writer;
        fresh->root = root;
        fresh->column = column++;
        root = cf_parquet_after(root);
        cf_ordered_add(&writer->queue, encode_column, true, 0);
    }
    if (rc < 0)
        return rc;
    rc = cf_parquet_groups_add(&writer->groups, writer->rows, writer->chunks);
    writer->count = writer->rows = writer->bytes = 0;
    return cf_check(err, rc);
}

int cf_parquet_writer_open(const cf_schema *schema, cf_parquet_emit emit, void *context,
                           cf_parquet_writer **out, cf_error *err)
{
    cf_parquet_writer *writer = calloc(1, sizeof *writer);
    size_t depth = (size_t)JOBS_PER_THREAD * cf_pool_threads();

    *out = NULL;
    if (!writer)
        return cf_check(err, -ENOMEM);
    writer->emit = emit;
    writer->context = context;
    writer->groups = (cf_parquet_groups){.layout = &writer->layout, .codec = CF_PQ_ZSTD};
    int rc = cf_parquet_layout_open(&writer->layout, schema, err);
    if (rc == 0 && (!(writer->chunks = calloc(writer->layout.leaves + 1, sizeof *writer->chunks)) ||
                    cf_ordered_open(&writer->queue, depth, sizeof(job)) < 0 ||
                    cf_buf_add(&writer->edge, CF_PARQUET_MAGIC, CF_PARQUET_MAGIC_BYTES) < 0))
        rc = cf_check(err, -ENOMEM);
    if (rc == 0)
        rc = emit(context, &writer->edge, err);
    if (rc < 0)
        cf_parquet_writer_free(writer);
    else
        *out = writer;
    return rc;
}

int cf_parquet_writer_add(cf_parquet_writer *writer, cf_batch *batch, cf_error *err)
{
    writer->rows += batch->rows;
    writer->bytes += cf_batch_bytes(batch);
    cf_batch_swap(batch, &writer->batches[writer->count++]);
    return writer->count == GROUP_BATCHES || writer->bytes >= GROUP_BYTES ? write_group(writer, err)
                                                                          : 0;
}

int cf_parquet_writer_finish(cf_parquet_writer *writer, cf_error *err)
{
    int rc = writer->count ? write_group(writer, err) : 0;

    cf_buf_clear(&writer->edge);
    if (rc == 0)
        rc = cf_check(err, cf_parquet_groups_finish(&writer->groups, &writer->edge));
    return rc < 0 ? rc : writer->emit(writer->context, &writer->edge, err);
}

void cf_parquet_writer_free(cf_parquet_writer *writer)
{
    if (!writer)
        return;
    cf_ordered_close(&writer->queue, release_job);
    for (size_t i = 0; i < GROUP_BATCHES; i++)
        cf_batch_free(&writer->batches[i]);
    free(writer->chunks);
    cf_buf_free(&writer->edge);
    cf_parquet_groups_free(&writer->groups);
    cf_parquet_layout_close(&writer->layout);
    free(writer);
}
