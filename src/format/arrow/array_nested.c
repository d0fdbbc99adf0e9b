/* Converting whole columns: walking down nested arrays, and filling dictionaries. */
#include <errno.h>
#include <inttypes.h>

#include "src/format/arrow/array_run.h"

/* Dictionaries are the one thing that is held whole. */
#define DICTIONARY_BYTES (1U << 30)
#define KEPT_WINDOW (256U << 10)

/* Rows of the children of an array. */
typedef struct range {
    uint64_t first, count;
} range;

static bool is_leaf(const cf_arrow_array *array)
{
    return array->dictionary || !array->type.type.nested;
}

static int check_length(const cf_arrow_array *array, range rows, cf_error *err)
{
    if (rows.first > array->length || rows.count > array->length - rows.first)
        return cf_arrow_damaged(err, "a nested value has more items than its array");
    return 0;
}

/* The rows of its children that a row owns. */
static int owned_by(const cf_arrow_run *run, uint32_t i, range *out, cf_error *err)
{
    const cf_arrow_array *array = run->array;
    cf_arrow_layout layout = array->type.layout;
    const uint8_t *size;

    if (layout == CF_ARROW_STRUCT || layout == CF_ARROW_FIXED_LIST) {
        out->count = layout == CF_ARROW_STRUCT ? 1 : array->type.width;
        if (__builtin_mul_overflow(run->first + i, out->count, &out->first))
            out->first = UINT64_MAX;
    } else if (layout == CF_ARROW_LIST) {
        out->first = (uint64_t)cf_arrow_run_at(run, i);
        out->count = (uint64_t)cf_arrow_run_at(run, i + 1) - out->first;
    } else {
        int rc = cf_arrow_fetch(array->data, run->first + i, 1, array->type.width,
                                &run->windows->data, &size, err);
        if (rc < 0)
            return rc;
        *out = (range){(uint64_t)cf_arrow_run_at(run, i),
                       (uint64_t)cf_flat_load(size, array->type.width)};
    }
    return out->first > INT64_MAX || out->count > INT64_MAX
               ? cf_arrow_damaged(err, "offsets run backwards")
               : 0;
}

/* What a walk does. It measures if `bytes` is set, and else fills the nodes. */
typedef struct walk {
    cf_arrow_scratch *scratch;
    uint64_t *bytes;
    cf_error *err;
} walk;

static bool is_over(const walk *with)
{
    return with->bytes && *with->bytes > CF_RECORD_MAX;
}

static int visit(const walk *with, const cf_arrow_array *array, range rows, cf_shredded *node);

static int visit_children(const walk *with, const cf_arrow_array *array, range rows,
                          cf_shredded *node)
{
    int rc = 0;

    for (size_t i = 0; rc == 0 && rows.count && i < array->child_count; i++) {
        const cf_arrow_array *child = &array->children[i];
        if ((rc = check_length(child, rows, with->err)) < 0)
            break;
        if (with->bytes)
            *with->bytes +=
                CF_MIN(rows.count, UINT32_MAX) * CF_MAX(cf_type_width(child->field.type), 1);
        if (!with->bytes || cf_type_width(child->field.type) == 0)
            rc = visit(with, child, rows, node ? &node->children[i] : NULL);
    }
    return rc;
}

/* Visits what the rows that are not null own, joining ranges that follow each other. */
static int visit_nested(const walk *with, const cf_arrow_run *run, cf_shredded *node)
{
    range pending = {0};
    int rc = 0;

    for (uint32_t i = 0; rc == 0 && i < run->count && !is_over(with); i++) {
        bool null = cf_arrow_run_is_null(run, i);
        range owned = {0};
        if (!null && (rc = owned_by(run, i, &owned, with->err)) < 0)
            return rc;
        if (owned.count &&
            (owned.first != pending.first + pending.count || pending.count > INT32_MAX)) {
            rc = visit_children(with, run->array, pending, node);
            pending = (range){owned.first, 0};
        }
        pending.count += owned.count;
        if (rc == 0 && node)
            rc = cf_check(with->err,
                          cf_shredded_push(node, (uint32_t)CF_MIN(owned.count, UINT32_MAX), null));
    }
    return rc < 0 ? rc : visit_children(with, run->array, pending, node);
}

static int visit_leaf(const walk *with, const cf_arrow_run *run, cf_shredded *node)
{
    cf_vector *leaf = &with->scratch->leaf;

    if (with->bytes)
        return cf_arrow_run_measure(run, with->bytes, with->err);
    cf_vector_reset(leaf, run->array->field.type);
    int rc = cf_arrow_run_convert(run, leaf, with->err);
    if (run->windows->data.bytes.cap > KEPT_WINDOW) {
        cf_buf_free(&run->windows->data.bytes);
        run->windows->data.spool = NULL;
    }
    return rc < 0 ? rc
                  : cf_check(with->err, cf_shred_more(leaf, 0, leaf->count, CF_SHRED_DENSE, node));
}

static int visit(const walk *with, const cf_arrow_array *array, range rows, cf_shredded *node)
{
    cf_arrow_run run;
    int rc = 0;

    for (uint64_t at = 0; rc == 0 && at < rows.count && !is_over(with); at += CF_PAGE_ROWS) {
        uint32_t count = (uint32_t)CF_MIN(rows.count - at, CF_PAGE_ROWS);
        if ((rc = cf_arrow_run_begin(&run, array, rows.first + at, count, with->scratch,
                                     with->err)) == 0)
            rc = is_leaf(array) ? visit_leaf(with, &run, node) : visit_nested(with, &run, node);
    }
    return rc;
}

int cf_arrow_array_measure(const cf_arrow_array *array, uint64_t first, uint32_t count,
                           cf_arrow_scratch *scratch, uint64_t *bytes, cf_error *err)
{
    *bytes = 0;
    scratch->parent_row = scratch->row + first;
    if (cf_type_width(array->field.type))
        return 0;
    return visit(&(walk){scratch, bytes, err}, array, (range){first, count}, NULL);
}

static int convert_nested(const cf_arrow_array *array, range rows, cf_arrow_scratch *scratch,
                          cf_vector *out, cf_error *err)
{
    int rc = cf_check(err, cf_shredded_reset(&scratch->nested, out->type));

    scratch->parent_row = scratch->row + rows.first;
    cf_vector_reset(out, out->type);
    if (rc < 0 || (rc = visit(&(walk){scratch, NULL, err}, array, rows, &scratch->nested)) < 0)
        return rc;
    if ((rc = cf_assemble(&scratch->nested, out)) == -ERANGE)
        return cf_fail(err, -EINVAL, "row %" PRIu64 ": a field is null, which its type rules out",
                       scratch->parent_row + 1);
    return cf_check(err, rc);
}

int cf_arrow_array_convert(const cf_arrow_array *array, uint64_t first, uint32_t count,
                           cf_arrow_scratch *scratch, cf_vector *out, cf_error *err)
{
    cf_arrow_run run;
    int rc;

    cf_vector_reset(out, array->field.type);
    if (is_leaf(array)) {
        scratch->parent_row = scratch->row + first;
        rc = cf_arrow_run_begin(&run, array, first, count, scratch, err);
        return rc < 0 ? rc : cf_arrow_run_convert(&run, out, err);
    }
    rc = convert_nested(array, (range){first, count}, scratch, out, err);
    /* A child does not know its rows' parents, so the faulty row is found by trying each. */
    for (uint32_t i = 0; rc == -EINVAL && i < count; i++)
        if (convert_nested(array, (range){first + i, 1}, scratch, out, err) < 0)
            break;
    return rc;
}

static uint64_t held_by(const cf_vector *entries)
{
    return cf_vector_bytes(entries) + (uint64_t)(entries->count - 1) * 4;
}

/* Adds a batch's worth of the entries from *at on. */
static int add_entries(cf_arrow_dictionary *dictionary, uint64_t *at, cf_arrow_scratch *scratch,
                       cf_error *err)
{
    const cf_arrow_array *values = &dictionary->values;
    cf_vector *entries = &dictionary->shared->entries;
    uint32_t count = (uint32_t)CF_MIN(values->length - *at, CF_PAGE_ROWS);
    uint64_t bytes, before = held_by(entries);
    int rc;

    while ((rc = cf_arrow_array_measure(values, *at, count, scratch, &bytes, err)) == 0 &&
           bytes > CF_BATCH_BYTES && count > 1)
        count /= 2;
    if (rc == 0 && (bytes > CF_RECORD_MAX || scratch->dictionary_bytes + bytes > DICTIONARY_BYTES))
        return cf_fail(err, -EINVAL,
                       "the dictionaries pass the limit of 1 GiB in all; decode the column");
    if (rc == 0 &&
        (rc = cf_arrow_array_convert(values, *at, count, scratch, &scratch->part, err)) == 0)
        rc = cf_check(err, cf_vector_append(entries, &scratch->part, 0, count));
    scratch->dictionary_bytes += held_by(entries) - before;
    *at += count;
    return rc;
}

int cf_arrow_dictionary_add(cf_arrow_dictionary *dictionary, bool replace,
                            cf_arrow_scratch *scratch, cf_error *err)
{
    cf_vector *entries = &dictionary->shared->entries;
    int rc = 0;

    if (replace && entries->count > 1) {
        scratch->dictionary_bytes -= held_by(entries) - cf_type_width(entries->type);
        cf_vector_free(entries);
        entries->type = dictionary->values.field.type;
        rc = cf_check(err, cf_vector_push_nulls(entries, 1));
    }
    scratch->row = entries->count - 1;
    for (uint64_t at = 0; rc == 0 && at < dictionary->values.length;)
        rc = add_entries(dictionary, &at, scratch, err);
    return cf_fail_in(err, rc, "its dictionary");
}
