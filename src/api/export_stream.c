/* A stream lends each batch to its consumer. A released loan goes back on the stream's free list,
 * and the reader then decodes into the same buffers. The free list takes no lock, so that a release
 * is safe on any thread and across a fork. */
#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "src/api/export.h"
#include "src/format/arrow/type.h"

#define FREE_SLOTS 8

typedef struct lent_column {
    struct ArrowArray array;
    const void *buffers[3];
    cf_buf wide_offsets;
} lent_column;

typedef struct loan {
    struct free_list *free_list;
    atomic_size_t holders; /* the struct array, and each child, which a consumer may move out */
    cf_batch batch;
    const void *no_validity;
    struct ArrowArray **children;
    size_t count;
    lent_column columns[];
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
    int state; /* the reader's last result */
    cf_error err;
} stream;

static void free_loan(loan *loan)
{
    for (size_t i = 0; i < loan->count; i++)
        cf_buf_free(&loan->columns[i].wide_offsets);
    cf_batch_free(&loan->batch);
    free(loan);
}

static loan *new_loan(free_list *free_list, size_t count)
{
    loan *made = calloc(1, sizeof *made + count * (sizeof(lent_column) + sizeof(void *)));

    if (!made)
        return NULL;
    made->free_list = free_list;
    made->count = count;
    made->children = (struct ArrowArray **)(made->columns + count);
    for (size_t i = 0; i < count; i++)
        made->children[i] = &made->columns[i].array;
    return made;
}

static loan *take_spare(free_list *free_list)
{
    loan *spare = NULL;

    for (size_t i = 0; !spare && i < FREE_SLOTS; i++)
        spare = atomic_exchange(&free_list->slots[i], NULL);
    return spare;
}

static void shelve(loan *spare)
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

static void leave_shelf(free_list *free_list)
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
    shelve(loan);
    leave_shelf(free_list);
}

static int lend_column(loan *loan, cf_vector *vector, lent_column *out)
{
    bool has_offsets = cf_type_width(vector->type) == 0;

    out->buffers[0] = vector->nulls ? vector->validity : NULL;
    out->buffers[1] = has_offsets ? vector->offsets : vector->values;
    out->buffers[2] = vector->values;
    out->array =
        (struct ArrowArray){.length = vector->count,
                            .null_count = vector->nulls,
                            .n_buffers = vector->type.kind == CF_NULL ? 0 : 2 + has_offsets,
                            .buffers = out->buffers,
                            .release = release_array,
                            .private_data = loan};
    if (vector->type.kind == CF_BOOL)
        cf_arrow_pack_bools(vector->values, vector->count, vector->values);
    if (vector->type.kind != CF_BLOB)
        return 0;
    size_t offsets = (size_t)vector->count + 1;
    if (cf_buf_reserve(&out->wide_offsets, offsets * sizeof(int64_t)) < 0)
        return -ENOMEM;
    cf_arrow_widen_offsets(vector->offsets, offsets, out->wide_offsets.data);
    out->buffers[1] = out->wide_offsets.data;
    return 0;
}

static int lend(loan *loan, struct ArrowArray *out, cf_error *err)
{
    for (size_t i = 0; i < loan->count; i++)
        if (lend_column(loan, &loan->batch.columns[i], &loan->columns[i]) < 0)
            return cf_check(err, -ENOMEM);
    loan->holders = loan->count + 1;
    loan->free_list->holders++;
    *out = (struct ArrowArray){.length = loan->batch.rows,
                               .n_buffers = 1,
                               .n_children = (int64_t)loan->count,
                               .buffers = &loan->no_validity,
                               .children = loan->children,
                               .release = release_array,
                               .private_data = loan};
    return CF_READ_BATCH;
}

static int lend_next(stream *stream, struct ArrowArray *out)
{
    loan *loan = take_spare(stream->free_list);

    if (!loan && !(loan = new_loan(stream->free_list, stream->reader->schema->count)))
        return cf_check(&stream->err, -ENOMEM);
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
    if (stream->state == CF_READ_BATCH)
        stream->state = lend_next(stream, out);
    return stream->state < 0 ? -stream->state : 0;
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
    leave_shelf(stream->free_list);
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
    *made = (stream){.reader = reader, .owner = owner, .free_list = spares, .state = CF_READ_BATCH};
    *out = (struct ArrowArrayStream){get_schema, get_next, get_last_error, release_stream, made};
    return 0;
}
