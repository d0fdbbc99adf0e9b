/* A stream lends each batch to its consumer. A released loan goes back on the stream's free list,
 * and the reader then decodes into the same buffers. The free list takes no lock, so that a release
 * is safe on any thread and across a fork. */
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "codec/nested/cell.h"
#include "codec/nested/shred.h"
#include "src/api/export.h"
#include "src/format/arrow/type.h"

#define FREE_SLOTS 8

/* An array, and the room for its children. Zeroed, it has none yet. */
typedef struct lent_array {
    struct ArrowArray array;
    const void *buffers[3];
    struct lent_array *children;
    size_t count;
    cf_buf wide_offsets;  /* of a blob column */
    cf_shredded shredded; /* of a nested column */
} lent_array;

typedef struct loan {
    struct free_list *free_list;
    atomic_size_t holders; /* every array, since a consumer may move a child out */
    cf_batch batch;
    lent_array record;
} loan;

typedef struct free_list {
    atomic_size_t holders; /* the stream, and each loan that is out */
    atomic_bool closed;
    _Atomic(loan *) slots[FREE_SLOTS];
} free_list;

typedef struct stream {
    cf_reader *reader;
    cf_export_owner owner;
    free_list *free_list;
    pthread_mutex_t lock; /* so that several threads may draw batches */
    int state;            /* the reader's last result */
    cf_error err;
} stream;

static void free_lent(lent_array *lent)
{
    for (size_t i = 0; i < lent->count; i++)
        free_lent(&lent->children[i]);
    free(lent->children);
    cf_buf_free(&lent->wide_offsets);
    cf_shredded_free(&lent->shredded);
}

static void free_loan(loan *loan)
{
    free_lent(&loan->record);
    cf_batch_free(&loan->batch);
    free(loan);
}

static loan *take_spare(free_list *free_list)
{
    loan *spare = NULL;

    for (size_t i = 0; !spare && i < FREE_SLOTS; i++)
        spare = atomic_exchange(&free_list->slots[i], NULL);
    return spare;
}

static void put_spare(loan *spare)
{
    free_list *free_list = spare->free_list;

    for (size_t i = 0; spare && i < FREE_SLOTS && !free_list->closed; i++)
        spare = atomic_exchange(&free_list->slots[i], spare);
    if (spare)
        free_loan(spare);
}

static void close_free_list(free_list *free_list)
{
    free_list->closed = true;
    for (loan *spare; (spare = take_spare(free_list));)
        free_loan(spare);
}

static void leave_free_list(free_list *free_list)
{
    if (atomic_fetch_sub(&free_list->holders, 1) > 1)
        return;
    close_free_list(free_list);
    free(free_list);
}

static void release_array(struct ArrowArray *array)
{
    loan *loan = array->private_data;
    free_list *free_list = loan->free_list;

    for (int64_t i = 0; i < array->n_children; i++)
        if (array->children[i]->release)
            array->children[i]->release(array->children[i]);
    array->release = NULL;
    if (atomic_fetch_sub(&loan->holders, 1) > 1)
        return;
    put_spare(loan);
    leave_free_list(free_list);
}

/* Describes a vector's own buffers, and makes room for `count` children. */
static int lend_array(loan *loan, cf_vector *vector, size_t count, lent_array *out)
{
    if (count && !out->children &&
        !(out->children = calloc(count, sizeof(lent_array) + sizeof(void *))))
        return -ENOMEM;
    struct ArrowArray **links = count ? (struct ArrowArray **)(out->children + count) : NULL;
    out->count = count;
    for (size_t i = 0; i < count; i++)
        links[i] = &out->children[i].array;
    out->buffers[0] = vector->nulls ? vector->validity : NULL;
    out->buffers[1] = cf_type_width(vector->type) ? vector->values : vector->offsets;
    out->buffers[2] = vector->values;
    out->array = (struct ArrowArray){
        .length = vector->count,
        .null_count = vector->nulls,
        .n_buffers = (int64_t)cf_arrow_buffer_count(cf_arrow_layout_of(vector->type)),
        .n_children = (int64_t)count,
        .buffers = out->buffers,
        .children = links,
        .release = release_array,
        .private_data = loan};
    if (vector->type.kind == CF_BOOL)
        cf_arrow_pack_bools(vector->values, vector->count, vector->values);
    loan->holders++;
    return 0;
}

static int lend_node(loan *loan, cf_shredded *node, lent_array *out)
{
    const cf_nested *nested = node->vector.type.nested;
    int rc = lend_array(loan, &node->vector, nested ? nested->count : 0, out);

    for (size_t i = 0; rc == 0 && i < out->count; i++)
        rc = lend_node(loan, &node->children[i], &out->children[i]);
    return rc;
}

/* Fixed lists of a fixed width with no null at any level lie just as Arrow wants their items. */
static int lend_nested(loan *loan, cf_vector *vector, lent_array *out)
{
    size_t width = cf_cell_width(vector->type),
           items = (size_t)vector->count * vector->type.nested->size;
    int rc;

    if (vector->type.kind == CF_FIXED_LIST && width && !vector->nulls &&
        cf_vector_bytes(vector) == items * width) {
        cf_vector flat = {cf_type_item(vector->type), (uint32_t)items, .values = vector->values};
        rc = lend_array(loan, vector, 1, out);
        return rc < 0 ? rc : lend_array(loan, &flat, 0, out->children);
    }
    rc = cf_shred(vector, CF_SHRED_ARROW, &out->shredded);
    return rc < 0 ? rc : lend_node(loan, &out->shredded, out);
}

static int lend_column(loan *loan, cf_vector *vector, lent_array *out)
{
    int rc =
        vector->type.nested ? lend_nested(loan, vector, out) : lend_array(loan, vector, 0, out);

    if (rc < 0 || vector->type.kind != CF_BLOB)
        return rc;
    size_t offsets = (size_t)vector->count + 1;
    if (cf_buf_reserve(&out->wide_offsets, offsets * sizeof(int64_t)) < 0)
        return -ENOMEM;
    cf_arrow_widen_offsets(vector->offsets, offsets, out->wide_offsets.data);
    out->buffers[1] = out->wide_offsets.data;
    return 0;
}

static int lend(loan *loan, struct ArrowArray *out, cf_error *err)
{
    cf_vector rows = {.type.kind = CF_STRUCT, .count = loan->batch.rows};
    int rc = lend_array(loan, &rows, loan->batch.count, &loan->record);

    for (size_t i = 0; rc == 0 && i < loan->batch.count; i++)
        rc = lend_column(loan, &loan->batch.columns[i], &loan->record.children[i]);
    if (rc < 0)
        return cf_check(err, rc);
    loan->free_list->holders++;
    *out = loan->record.array;
    return CF_READ_BATCH;
}

static int lend_next(stream *stream, struct ArrowArray *out)
{
    loan *loan = take_spare(stream->free_list);

    if (!loan && !(loan = calloc(1, sizeof *loan)))
        return cf_check(&stream->err, -ENOMEM);
    loan->free_list = stream->free_list;
    int rc = stream->reader->next(stream->reader, &loan->batch, &stream->err);
    if (rc == CF_READ_BATCH)
        rc = lend(loan, out, &stream->err);
    if (rc != CF_READ_BATCH) {
        free_loan(loan);
        close_free_list(stream->free_list);
    }
    return rc;
}

static int get_next(struct ArrowArrayStream *self, struct ArrowArray *out)
{
    stream *stream = self->private_data;

    *out = (struct ArrowArray){0};
    pthread_mutex_lock(&stream->lock);
    if (stream->state == CF_READ_BATCH)
        stream->state = lend_next(stream, out);
    int state = stream->state;
    pthread_mutex_unlock(&stream->lock);
    return state < 0 ? -state : 0;
}

static int get_schema(struct ArrowArrayStream *self, struct ArrowSchema *out)
{
    stream *stream = self->private_data;

    return -cf_export_schema(stream->reader->schema, out, &stream->err);
}

static const char *get_last_error(struct ArrowArrayStream *self)
{
    const stream *stream = self->private_data;

    return stream->err.code ? stream->err.message : NULL;
}

static void release_stream(struct ArrowArrayStream *self)
{
    stream *stream = self->private_data;

    cf_reader_close(stream->reader);
    stream->owner.close(stream->owner.handle);
    close_free_list(stream->free_list);
    leave_free_list(stream->free_list);
    free(stream);
    self->release = NULL;
}

int cf_export_stream(cf_reader *reader, cf_export_owner owner, struct ArrowArrayStream *out,
                     cf_error *err)
{
    stream *made = malloc(sizeof *made);
    free_list *spares = calloc(1, sizeof *spares);

    if (!made || !spares) {
        cf_reader_close(reader);
        owner.close(owner.handle);
        free(made);
        free(spares);
        return cf_check(err, -ENOMEM);
    }
    spares->holders = 1;
    *made = (stream){.reader = reader,
                     .owner = owner,
                     .free_list = spares,
                     .lock = PTHREAD_MUTEX_INITIALIZER,
                     .state = CF_READ_BATCH};
    *out = (struct ArrowArrayStream){get_schema, get_next, get_last_error, release_stream, made};
    return 0;
}
