#include "src/format/parquet/write/writer.h"

#include <errno.h>
#include <stdlib.h>
#include <zlib.h>
#include <zstd.h>

#include "src/base/ordered.h"
#include "src/format/parquet/write/dictionary.h"
#include "src/format/parquet/write/file_footer.h"

#define GROUP_BATCHES 128
#define GROUP_BYTES (64U << 20)
#define ZSTD_LEVEL 3
#define JOBS_PER_THREAD 2

/* Encodes one column of the row group. */
typedef struct job {
    cf_task task;
    cf_parquet_writer *writer;
    const cf_parquet_node *root;
    size_t column;
    cf_buf chunks; /* their bytes */

    cf_parquet_rows rows[GROUP_BATCHES];
    cf_parquet_dictionary dictionary;
    cf_buf plain, indices, body, packed, pages;
    ZSTD_CCtx *zstd;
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

static int add_page(job *self, cf_parquet_header header, const cf_buf *body,
                    cf_parquet_chunk *chunk, cf_buf *out)
{
    size_t room = ZSTD_compressBound(body->len), start = out->len;

    if ((!self->zstd && !(self->zstd = ZSTD_createCCtx())) ||
        cf_buf_reserve(&self->packed, room) < 0)
        return -ENOMEM;
    header.bytes = body->len;
    header.stored =
        ZSTD_compressCCtx(self->zstd, self->packed.data, room, body->data, body->len, ZSTD_LEVEL);
    if (ZSTD_isError(header.stored))
        return -ENOMEM;
    header.crc = &(uint32_t){(uint32_t)crc32_z(0, self->packed.data, header.stored)};
    int rc = cf_parquet_header_write(&header, out);
    chunk->bytes += out->len - start + header.bytes;
    chunk->stored += out->len - start + header.stored;
    return rc < 0 ? rc : cf_buf_add(out, self->packed.data, header.stored);
}

/* Completes the body with the values, or their indices, and returns their encoding or -ENOMEM. */
static int add_values(job *self, const cf_parquet_node *leaf, size_t count)
{
    int indexed = leaf->physical == CF_PQ_BOOLEAN
                      ? 0
                      : cf_parquet_dictionary_index(&self->dictionary, &self->plain, count,
                                                    leaf->width, &self->indices);

    if (indexed <= 0)
        return indexed < 0 || cf_buf_add(&self->body, self->plain.data, self->plain.len) < 0
                   ? -ENOMEM
                   : CF_PQ_PLAIN;
    /* Whole bytes suit zstd, which then finds runs and favours the common values. */
    unsigned width = CF_MAX(cf_parquet_bits(self->dictionary.count - 1), 8);
    cf_buf_byte(&self->body, (uint8_t)width);
    int rc = cf_parquet_pack(self->indices.data, sizeof(uint32_t), count, width, &self->body);
    return rc < 0 ? rc : CF_PQ_RLE_DICTIONARY;
}

static int add_data_page(job *self, cf_parquet_rows *rows, size_t leaf, cf_parquet_chunk *chunk)
{
    cf_parquet_tally tally;

    cf_buf_clear(&self->plain);
    cf_buf_clear(&self->body);
    int rc = cf_parquet_rows_select(rows, leaf, &tally, &self->err);
    if (rc < 0 || (rc = cf_parquet_rows_values(rows, &self->plain, &self->err)) < 0)
        return rc;
    cf_parquet_rows_bound(rows, &tally);
    cf_parquet_tally_add(&chunk->tally, &tally, rows->leaf);
    cf_parquet_rows_levels(rows, &self->body);
    if ((rc = add_values(self, rows->leaf, tally.values)) >= 0)
        rc = add_page(self, (cf_parquet_header){CF_PQ_DATA_PAGE, rc, .entries = tally.entries},
                      &self->body, chunk, &self->pages);
    return cf_check(&self->err, rc);
}

static int add_chunk(job *self, size_t leaf)
{
    cf_parquet_chunk *chunk = &self->writer->chunks[leaf];
    size_t start = self->chunks.len;
    int rc = 0;

    *chunk = (cf_parquet_chunk){0};
    cf_buf_clear(&self->pages);
    cf_parquet_dictionary_clear(&self->dictionary);
    for (size_t i = 0; rc == 0 && i < self->writer->count; i++)
        rc = add_data_page(self, &self->rows[i], leaf, chunk);
    if (rc < 0)
        return rc;
    cf_parquet_header header = {CF_PQ_DICTIONARY_PAGE, CF_PQ_PLAIN,
                                .entries = self->dictionary.count};
    if (header.entries)
        rc = add_page(self, header, &self->dictionary.page, chunk, &self->chunks);
    chunk->dictionary = self->chunks.len - start;
    return cf_check(&self->err,
                    rc < 0 ? rc : cf_buf_add(&self->chunks, self->pages.data, self->pages.len));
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
    cf_buf *buffers[] = {&self->chunks, &self->plain,  &self->indices,
                         &self->body,   &self->packed, &self->pages};

    for (size_t i = 0; i < CF_COUNT(buffers); i++)
        cf_buf_free(buffers[i]);
    cf_parquet_dictionary_free(&self->dictionary);
    ZSTD_freeCCtx(self->zstd);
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
    cf_buf_free(&writer->groups.list);
    cf_parquet_layout_close(&writer->layout);
    free(writer);
}
