/* The work goes in rounds. In each, every column gives the rows that all the leaves have queued,
 * and then fills its queues again. A round runs on the pool while the caller has the last batch. */
#include "src/format/parquet/read/reader.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "codec/nested/shred.h"
#include "src/base/pool.h"
#include "src/format/parquet/read/columns.h"
#include "src/format/parquet/read/leaf.h"

#define WORKERS_PER_THREAD 4
#define FINE_SCALE 9
#define FAR_SCALE 6

typedef struct column {
    const cf_parquet_node *node;
    cf_parquet_leaf *leaves;
    cf_shredded tree;
} column;

/* It has every so many columns, from its own number on. */
typedef struct worker {
    cf_task task;
    struct parquet_reader *owner;
    cf_parquet_codecs codecs;
    int rc;
    cf_error err;
} worker;

typedef struct parquet_reader {
    cf_reader reader;
    cf_parquet_footer footer;
    cf_parquet_columns found;
    column *columns;
    cf_parquet_leaf *leaves;
    worker *workers;
    size_t column_count, leaf_count, worker_count;
    bool started;
    uint64_t row;   /* the first of `batch` */
    cf_batch batch; /* that this round makes */
} parquet_reader;

bool cf_parquet_sniff(const uint8_t *head, size_t len)
{
    /* Text may start with the same letters, but then no control character follows at once. */
    bool binary = false;

    for (size_t i = CF_PARQUET_MAGIC_BYTES; i < len; i++)
        binary |= head[i] < '\t' || head[i] == 0x15;
    return binary && (memcmp(head, CF_PARQUET_MAGIC, CF_PARQUET_MAGIC_BYTES) == 0 ||
                      memcmp(head, CF_PARQUET_MAGIC_ENCRYPTED, CF_PARQUET_MAGIC_BYTES) == 0);
}

/* ---- One column's part of a round ---- */

/* Gives a nested node its rows, from the levels of any leaf below it. */
static int add_rows(const cf_parquet_node *node, const cf_parquet_leaf *leaf, size_t rows,
                    cf_shredded *out)
{
    const uint8_t *definitions = leaf->definitions.data, *repetitions = leaf->repetitions.data;
    size_t entries = cf_parquet_leaf_entries(leaf, rows);
    bool list = node->type.kind != CF_STRUCT;
    int rc = 0;

    for (size_t i = 0; rc == 0 && i < entries;) {
        uint8_t level = definitions[i++], repeat = node->repeat, defined = node->defined;
        uint32_t owned = level >= defined + list;
        bool sound = true;
        for (; repetitions && i < entries && repetitions[i] > repeat; i++) {
            owned += list && repetitions[i] == repeat + 1;
            sound &= definitions[i] >= defined + list;
        }
        if (!sound || (owned && level < defined + list))
            return -EINVAL;
        if (level >= node->exists)
            rc = cf_shredded_push(out, owned, level < defined);
    }
    return rc;
}

static int take_tree(const cf_parquet_node *node, cf_parquet_leaf *leaves, size_t rows,
                     cf_shredded *out)
{
    if (!node->type.nested)
        return cf_parquet_leaf_take(leaves, rows, &out->vector);
    int rc = add_rows(node, leaves, rows, out);
    cf_shredded *child = out->children;
    for (const cf_parquet_node *below = node + 1; rc == 0 && below < cf_parquet_after(node);
         below = cf_parquet_after(below), child++) {
        rc = take_tree(below, leaves + (below->leaf - node->leaf), rows, child);
        if (rc == 0 && child->vector.count != (uint32_t)out->vector.offsets[out->vector.count])
            rc = -EINVAL;
    }
    return rc;
}

static int take_column(column *from, size_t rows, cf_vector *out, cf_error *err)
{
    if (!from->node->type.nested)
        return cf_check(err, cf_parquet_leaf_take(from->leaves, rows, out));
    int rc = cf_shredded_reset(&from->tree, from->node->type);
    if (rc == 0 && (rc = take_tree(from->node, from->leaves, rows, &from->tree)) == 0)
        rc = cf_assemble(&from->tree, out);
    if (rc == -ERANGE)
        return cf_fail(err, -EINVAL, "a map has a null key");
    return rc == -EINVAL
               ? cf_parquet_damaged(err, "the levels of a nested value do not fit its type")
               : cf_check(err, rc);
}

static int fill_leaf(cf_parquet_leaf *leaf, cf_parquet_codecs *codecs, cf_error *err)
{
    int rc = cf_parquet_leaf_fill(leaf, codecs, err);

    return cf_fail_in(err, rc, "row group %zu", leaf->group);
}

static void run_worker(cf_task *task)
{
    worker *self = (worker *)task;
    parquet_reader *owner = self->owner;

    for (size_t i = (size_t)(self - owner->workers); self->rc == 0 && i < owner->column_count;
         i += owner->worker_count) {
        column *from = &owner->columns[i];
        if (owner->batch.rows)
            self->rc = take_column(from, owner->batch.rows, &owner->batch.columns[i], &self->err);
        for (size_t k = 0; self->rc == 0 && k < from->node->leaves; k++)
            self->rc = fill_leaf(&from->leaves[k], &self->codecs, &self->err);
        cf_fail_in(&self->err, self->rc, "column %s", owner->found.schema.fields[i].name);
    }
}

/* ---- Rounds ---- */

static int start_round(parquet_reader *self, cf_error *err)
{
    size_t rows = CF_MIN(self->footer.rows - self->row, CF_PAGE_ROWS);
    int rc = cf_check(err, cf_batch_reset(&self->batch, &self->found.schema));

    for (size_t i = 0; i < self->leaf_count; i++)
        rows = CF_MIN(rows, self->leaves[i].rows);
    self->batch.rows = (uint32_t)rows;
    for (size_t i = 0; rc == 0 && i < self->worker_count; i++)
        cf_task_submit(&self->workers[i].task, run_worker);
    return rc;
}

static int finish_round(parquet_reader *self, cf_error *err)
{
    /* The pool takes them from the first, so this thread helps from the last. */
    for (size_t i = self->worker_count; i-- > 0;)
        cf_task_wait(&self->workers[i].task);
    for (size_t i = 0; i < self->worker_count; i++)
        if (self->workers[i].rc < 0)
            return cf_fail(err, self->workers[i].rc, "%s", self->workers[i].err.message);
    return 0;
}

static int add_range(const parquet_reader *self, cf_vector *out)
{
    cf_pandas_range range = self->found.range;
    int rc = 0;

    for (uint64_t row = self->row; rc == 0 && row < self->row + self->batch.rows; row++)
        rc = cf_vector_push(out, &(uint64_t){(uint64_t)range.start + row * (uint64_t)range.step},
                            sizeof(uint64_t));
    return rc;
}

static int next(cf_reader *reader, cf_batch *batch, cf_error *err)
{
    parquet_reader *self = (parquet_reader *)reader;
    int rc = 0;

    /* The first round only fills the queues. */
    if (!self->started && (rc = start_round(self, err)) == 0 && (rc = finish_round(self, err)) == 0)
        rc = start_round(self, err);
    self->started = true;
    if (rc < 0 || (rc = finish_round(self, err)) < 0 || self->batch.rows == 0)
        return rc;
    if (self->found.has_range && add_range(self, &self->batch.columns[self->column_count]) < 0)
        return cf_check(err, -ENOMEM);
    cf_batch_swap(batch, &self->batch);
    self->row += batch->rows;
    rc = start_round(self, err);
    return rc < 0 ? rc : CF_READ_BATCH;
}

/* ---- Opening ---- */

static const cf_parquet_node *nodes_end(const parquet_reader *self)
{
    return (const cf_parquet_node *)(self->found.nodes.data + self->found.nodes.len);
}

/* Reads every INT96 as nanoseconds. Returns -ERANGE if one is too far for that. */
static int try_int96(const parquet_reader *self, cf_error *err)
{
    cf_parquet_leaf leaf = {.budget = CF_BATCH_BYTES};
    cf_parquet_codecs codecs = {0};
    cf_vector values = {0};
    int rc = 0;

    for (const cf_parquet_node *node = (const cf_parquet_node *)self->found.nodes.data;
         rc == 0 && node != nodes_end(self); node++) {
        if (node->physical != CF_PQ_INT96)
            continue;
        cf_parquet_leaf_begin(&leaf, &self->footer, node);
        while (rc == 0 && (rc = cf_parquet_leaf_fill(&leaf, &codecs, err)) == 0 && leaf.rows)
            rc = cf_check(err, cf_parquet_leaf_take(&leaf, leaf.rows, &values));
    }
    cf_vector_free(&values);
    cf_parquet_codecs_free(&codecs);
    cf_parquet_leaf_free(&leaf);
    /* Damage is met again later, where it can be told with its column. */
    return rc == -EINVAL ? 0 : rc;
}

static int find_columns(parquet_reader *self, const cf_source_options *options, cf_buf *report,
                        cf_error *err)
{
    cf_buf repeated = {0};
    cf_error far = {0};
    int rc = cf_parquet_columns_read(&self->footer, options, FINE_SCALE, &self->found, report, err);

    if (rc < 0 || (rc = try_int96(self, &far)) == 0)
        return rc;
    if (rc != -ERANGE)
        return cf_fail(err, rc, "%s", far.message);
    cf_parquet_columns_free(&self->found);
    rc = cf_parquet_columns_read(&self->footer, options, FAR_SCALE, &self->found, &repeated, err);
    cf_buf_free(&repeated);
    return rc;
}

static double claimed_bytes(const cf_parquet_footer *footer, const cf_parquet_node *leaf)
{
    double bytes = 1;

    for (size_t group = 0; group < footer->groups; group++)
        bytes += (double)footer->chunks[group * footer->leaves + leaf->leaf].bytes;
    return bytes;
}

/* Each leaf gets an equal share of a batch's bytes, or more if it has more of the file. */
static void share_budget(parquet_reader *self)
{
    double total = 0;

    for (size_t i = 0; i < self->leaf_count; i++)
        total += claimed_bytes(&self->footer, self->leaves[i].node);
    for (size_t i = 0; i < self->leaf_count; i++) {
        double share = claimed_bytes(&self->footer, self->leaves[i].node) / total;
        self->leaves[i].budget = (size_t)(CF_BATCH_BYTES * CF_MAX(share, 1.0 / self->leaf_count));
    }
}

static int lay_out(parquet_reader *self)
{
    const cf_parquet_node *node = (const cf_parquet_node *)self->found.nodes.data;
    size_t count = self->found.schema.count - self->found.has_range;
    size_t workers = CF_MIN(count, (size_t)WORKERS_PER_THREAD * cf_pool_threads());

    self->columns = calloc(count + 1, sizeof *self->columns);
    self->leaves = calloc(self->footer.leaves + 1, sizeof *self->leaves);
    self->workers = calloc(workers + 1, sizeof *self->workers);
    if (!self->columns || !self->leaves || !self->workers)
        return -ENOMEM;
    for (; self->worker_count < workers; self->worker_count++)
        self->workers[self->worker_count].owner = self;
    for (; self->column_count < count; self->column_count++) {
        self->columns[self->column_count] =
            (column){.node = node, .leaves = self->leaves + self->leaf_count};
        for (const cf_parquet_node *end = cf_parquet_after(node); node < end; node++)
            if (!node->type.nested)
                cf_parquet_leaf_begin(&self->leaves[self->leaf_count++], &self->footer, node);
    }
    share_budget(self);
    return 0;
}

static void close_reader(cf_reader *reader)
{
    parquet_reader *self = (parquet_reader *)reader;

    for (size_t i = 0; i < self->worker_count; i++) {
        cf_task_cancel(&self->workers[i].task);
        cf_parquet_codecs_free(&self->workers[i].codecs);
    }
    for (size_t i = 0; i < self->leaf_count; i++)
        cf_parquet_leaf_free(&self->leaves[i]);
    for (size_t i = 0; i < self->column_count; i++)
        cf_shredded_free(&self->columns[i].tree);
    free(self->workers);
    free(self->leaves);
    free(self->columns);
    cf_batch_free(&self->batch);
    cf_parquet_columns_free(&self->found);
    cf_parquet_footer_free(&self->footer);
    free(self);
}

int cf_parquet_open(cf_spool *input, const cf_source_options *options, cf_buf *report,
                    cf_reader **out, cf_error *err)
{
    parquet_reader *self = calloc(1, sizeof *self);

    *out = NULL;
    if (!self)
        return cf_check(err, -ENOMEM);
    self->reader = (cf_reader){&self->found.schema, next, close_reader};
    int rc = cf_parquet_footer_read(input, &self->footer, err);
    if (rc == 0 && (rc = find_columns(self, options, report, err)) == 0)
        rc = cf_check(err, lay_out(self));
    if (rc < 0)
        close_reader(&self->reader);
    else
        *out = &self->reader;
    return rc;
}
