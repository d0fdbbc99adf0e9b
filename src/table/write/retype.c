/* Changing a column's type, on request or to hold new values. No value ever changes. */
#include <errno.h>
#include <inttypes.h>
#include <math.h>

#include "codec/text/cast.h"
#include "codec/text/float.h"
#include "codec/text/parse.h"
#include "codec/text/reinterpret.h"
#include "src/table/layout/stored.h"
#include "src/table/layout/tail.h"
#include "src/table/write/modify.h"
#include "src/table/write/widen.h"
#include "src/table/zonemap/zone.h"

#define QUOTED_MAX 60

static int refuse_value(const cf_vector *values, uint32_t row, cf_type type, cf_error *err)
{
    char from[CF_TYPE_NAME_MAX], to[CF_TYPE_NAME_MAX];
    cf_buf text = {0};
    int rc = cf_check(err, cf_text_value(values, row, &text));

    if (rc == 0)
        rc = cf_fail(err, -ERANGE, "the %s value \"%.*s\" does not fit %s",
                     cf_type_name(values->type, from), (int)CF_MIN(text.len, QUOTED_MAX),
                     text.len ? (const char *)text.data : "", cf_type_name(type, to));
    cf_buf_free(&text);
    return rc;
}

int cf_values_fit(const cf_vector *values, cf_type type, cf_vector *out, cf_error *err)
{
    uint32_t row = 0;
    int rc = -ERANGE;

    if (values->nulls == values->count || cf_cast_keeps_sort(values->type, type))
        rc = cf_cast(values, type, out, &row);
    if (rc != -ERANGE)
        return cf_check(err, rc);
    while (cf_vector_is_null(values, row))
        row++;
    return refuse_value(values, row, type, err);
}

typedef int (*cast_fn)(const cf_vector *values, cf_type type, cf_vector *out, uint32_t *misfit);

/* Reads a column of the draft in another type, a batch for each block. It holds a fragment's
 * chunk while it reads that fragment, so the column may be filled from it. */
typedef struct caster {
    cf_reader reader;
    cf_snapshot *draft;
    cf_field old, new;
    cf_schema schema;
    cast_fn convert;
    uint64_t next_fragment, rows;
    uint32_t next_block;
    bool deleted_misfit; /* some deleted row's value has no equal in the new type */
    cf_fragment fragment;
    cf_buf pages;
    cf_vector all, live;
    uint32_t live_rows[CF_PAGE_ROWS];
} caster;

/* Moves to the next block. Returns 1, 0 at the end, or -errno. */
static int advance(caster *cast, cf_error *err)
{
    if (cast->next_block < cast->fragment.block_count)
        return 1;
    if (cast->next_fragment == cf_fragment_count(cast->draft))
        return 0;
    cast->next_block = 0;
    int rc = cf_fragment_load(cast->draft, cast->next_fragment++, &cast->fragment, err);
    if (rc == 0)
        rc = cf_chunk_fetch(cast->draft, cast->old.id, &cast->fragment, &cast->pages, err);
    return rc < 0 ? rc : 1;
}

static int cast_block(caster *cast, uint32_t i, cf_vector *out, cf_error *err)
{
    const cf_block *block = &cast->fragment.blocks[i];
    const cf_vector *live = &cast->all;
    uint32_t misfit = 0;
    int rc = cf_block_read(cast->draft, &cast->old, block, (cf_page_ref *)cast->pages.data + i,
                           &cast->all, err);

    if (rc < 0)
        return rc;
    if (block->live < block->rows) {
        cast->deleted_misfit |= cast->convert(&cast->all, cast->new.type, out, NULL) < 0;
        cf_vector_reset(&cast->live, cast->old.type);
        rc = cf_vector_gather(&cast->live, &cast->all, cast->live_rows,
                              cf_fragment_live_rows(&cast->fragment, i, cast->live_rows));
        live = &cast->live;
    }
    if (rc == 0 && (rc = cast->convert(live, cast->new.type, out, &misfit)) == -ERANGE)
        return cf_fail_in(err, refuse_value(live, misfit, cast->new.type, err), "line %" PRIu64,
                          cast->rows + misfit + 1);
    cast->rows += block->live;
    return cf_check(err, rc);
}

static int caster_next(cf_reader *reader, cf_batch *batch, cf_error *err)
{
    caster *cast = (caster *)reader;
    int rc = cf_check(err, cf_batch_reset(batch, &cast->schema));

    while (rc == 0 && batch->rows == 0 && (rc = advance(cast, err)) == 1) {
        rc = cast_block(cast, cast->next_block++, batch->columns, err);
        batch->rows = batch->columns->count;
    }
    return rc < 0 ? rc : batch->rows ? CF_READ_BATCH : CF_READ_END;
}

static void caster_close(cf_reader *reader)
{
    caster *cast = (caster *)reader;

    cf_fragment_free(&cast->fragment);
    cf_buf_free(&cast->pages);
    cf_vector_free(&cast->all);
    cf_vector_free(&cast->live);
}

static void caster_start(caster *cast, cf_snapshot *draft, const cf_field *field, cf_type type)
{
    *cast = (caster){{&cast->schema, caster_next, caster_close},
                     draft,
                     *field,
                     *field,
                     .schema = {&cast->new, 1, 1},
                     .convert = cf_reinterpret};
    cast->new.type = type;
}

/* Changes nothing, and says whether the column's pages can stay. -ERANGE names line and value. */
static int survey(cf_snapshot *draft, const cf_field *field, cf_type type, cast_fn convert,
                  bool *in_place, cf_error *err)
{
    cf_batch batch = {0};
    caster cast;
    int rc = CF_READ_END;

    caster_start(&cast, draft, field, type);
    cast.convert = convert;
    if (!cf_type_is_valueless(field->type) && !cf_type_equal(field->type, type))
        while ((rc = caster_next(&cast.reader, &batch, err)) == CF_READ_BATCH)
            continue;
    *in_place = cf_cast_in_place(field->type, type) && !cast.deleted_misfit;
    caster_close(&cast.reader);
    cf_batch_free(&batch);
    return rc;
}

static int remeasure(cf_snapshot *draft, const cf_field *field, cf_error *err)
{
    cf_fragment fragment = {0};
    cf_buf list = {0};
    int rc = 0;

    for (uint64_t f = 0; rc == 0 && f < draft->version.fragments; f++) {
        if ((rc = cf_fragment_load(draft, f, &fragment, err)) == 0)
            rc = cf_chunk_fetch(draft, field->id, &fragment, &list, err);
        cf_page_ref *pages = (cf_page_ref *)list.data;
        for (uint32_t i = 0; rc == 0 && i < fragment.block_count; i++)
            rc = cf_block_remeasure(draft, field, &fragment, i, false, &pages[i], err);
        if (rc == 0)
            rc = cf_chunk_store(draft, field->id, &fragment, pages, err);
    }
    cf_fragment_free(&fragment);
    cf_buf_free(&list);
    return rc < 0 ? rc : cf_sums_update(draft, field->id, 0, draft->version.fragments, err);
}

static int apply(cf_txn *txn, cf_field *field, cf_type type, bool in_place, cf_error *err)
{
    cf_snapshot *draft = cf_txn_snapshot(txn);
    caster cast;

    if (cf_type_equal(field->type, type))
        return 0;
    if (cf_type_is_valueless(field->type)) {
        int rc = cf_check(err, cf_schema_retype(draft->schema, field, type));
        return rc < 0 ? rc : cf_column_empty(draft, field->id, err);
    }
    cf_draft_rewrites(draft);
    int rc = cf_tail_flush(txn, err);
    if (rc == 0 && in_place) {
        if ((rc = cf_check(err, cf_schema_retype(draft->schema, field, type))) == 0)
            rc = remeasure(draft, field, err);
        return rc < 0 ? rc : cf_zonemap_rebuild(draft, field, CF_PAGE_ROWS, err);
    }
    caster_start(&cast, draft, field, type);
    if (rc == 0)
        rc = cf_column_set_values(txn, field->id, &cast.reader, err);
    caster_close(&cast.reader);
    return rc;
}

static int place_misfit(cf_snapshot *draft, const cf_field *field, cf_error *err)
{
    return cf_fail_in(err, -ERANGE, "%s: column %s", draft->name, field->name);
}

int cf_column_retype(cf_txn *txn, uint32_t id, cf_type type, cf_error *err)
{
    cf_snapshot *draft = cf_txn_snapshot(txn);
    bool in_place = false;
    cf_field *field;
    int rc = cf_draft_field(draft, id, &field, err);

    if (rc == 0 && (rc = survey(draft, field, type, cf_reinterpret, &in_place, err)) == -ERANGE)
        return place_misfit(draft, field, err);
    return rc < 0 ? rc : apply(txn, field, type, in_place, err);
}

/* Whether a string is 007 or +5, or a float32 would print with more digits, as 0.1 would. */
static bool would_be_respelled(const cf_vector *values, uint32_t row)
{
    size_t len;
    const void *value = cf_vector_at(values, row, &len);
    cf_number number;

    if (values->type.kind == CF_STRING)
        return cf_number_scan(value, len, '.', &number) && (number.padded || number.plus);
    double real = *(const float *)value;
    if (!isfinite(real) || real == 0)
        return false;
    cf_shortest narrow = cf_float_shortest(real, true), wide = cf_float_shortest(real, false);
    return narrow.digits != wide.digits || narrow.exponent != wide.exponent;
}

/* Refuses (-ERANGE) a cast that is exact but shows another number, which text must not bring about.
 */
static int check_spelling(cf_snapshot *draft, const cf_field *field, cf_type type, cf_error *err)
{
    cf_batch batch = {0};
    uint32_t row = 0;
    caster cast;
    int rc = 0;

    if (!(field->type.kind == CF_STRING && cf_type_is_number(type)) &&
        !(field->type.kind == CF_FLOAT32 && type.kind == CF_FLOAT64))
        return 0;
    caster_start(&cast, draft, field, field->type);
    while (row == batch.rows && (rc = caster_next(&cast.reader, &batch, err)) == CF_READ_BATCH)
        for (row = 0; row < batch.rows && !would_be_respelled(batch.columns, row); row++)
            continue;
    if (rc == CF_READ_BATCH)
        rc = cf_fail_in(err, refuse_value(batch.columns, row, type, err), "line %" PRIu64,
                        cast.rows - batch.rows + row + 1);
    caster_close(&cast.reader);
    cf_batch_free(&batch);
    return rc;
}

/* Applies the first of the types that both the column's values and the new ones fit. */
static int apply_first_fit(cf_txn *txn, cf_field *field, const cf_type *types, size_t count,
                           cf_fits_fn fits, void *context, cf_error *err)
{
    cf_snapshot *draft = cf_txn_snapshot(txn);
    cf_error first = {0};
    bool in_place = false;

    for (size_t i = 0; i < count; i++) {
        int rc = fits ? fits(context, types[i], err) : 0;
        if (rc == 0 && !cf_txn_is_typed(txn))
            rc = check_spelling(draft, field, types[i], err);
        if (rc == 0 && (rc = survey(draft, field, types[i], cf_cast, &in_place, err)) == 0)
            return apply(txn, field, types[i], in_place, err);
        if (rc != -ERANGE)
            return rc;
        if (i == 0 && err)
            first = *err;
    }
    return cf_fail(err, -EINVAL, "%s: column %s: %s; `colfs alter` changes a column's type",
                   draft->name, field->name, first.message);
}

int cf_column_widen(cf_txn *txn, uint32_t id, cf_type incoming, cf_fits_fn fits, void *context,
                    cf_type *agreed, cf_error *err)
{
    cf_type types[CF_CAST_CANDIDATES];
    cf_field *field;
    int rc = cf_draft_field(cf_txn_snapshot(txn), id, &field, err);

    if (rc == 0 && !cf_type_equal(field->type, incoming))
        rc = apply_first_fit(txn, field, types, cf_cast_candidates(field->type, incoming, types),
                             fits, context, err);
    if (rc == 0)
        *agreed = field->type;
    return rc;
}

typedef struct fitting {
    const cf_vector *values;
    cf_vector *out;
} fitting;

static int vector_fits(void *context, cf_type type, cf_error *err)
{
    const fitting *fit = context;

    return cf_values_fit(fit->values, type, fit->out, err);
}

int cf_column_fit(cf_txn *txn, uint32_t id, const cf_vector *values, cf_vector *out, cf_error *err)
{
    fitting fit = {values, out};
    cf_type agreed;
    int rc = cf_column_widen(txn, id, values->type, vector_fits, &fit, &agreed, err);

    return rc < 0 ? rc : cf_values_fit(values, agreed, out, err);
}

int cf_column_conform(cf_txn *txn, uint32_t id, cf_type type, cf_error *err)
{
    cf_type types[CF_CAST_CANDIDATES];
    cf_field *field;
    int rc = cf_draft_field(cf_txn_snapshot(txn), id, &field, err);

    if (rc < 0)
        return rc;
    return apply_first_fit(txn, field, types, cf_cast_candidates(type, field->type, types), NULL,
                           NULL, err);
}
