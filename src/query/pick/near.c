/* Exact nearest neighbours: the pool measures every row, and the caller keeps the nearest. */
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "codec/nested/cell.h"
#include "codec/text/parse.h"
#include "src/query/gather.h"
#include "src/query/pick/distance.h"
#include "src/query/prefetch.h"

/* A large page is decoded in pieces, which stay in the processor's cache. Each piece reads the
 * page's list of strips again, so there are only a few. */
#define PIECE_BYTES (512U << 10)
#define PIECES_MAX 12
#define SPACES " \t\r\n"

typedef struct search {
    cf_field column;
    uint64_t wanted;
    cf_probe probe;
    cf_buf values;      /* the probe's */
    uint64_t reference; /* the position of the row that gave the probe, or UINT64_MAX */
    cf_buf best;        /* of cf_ranked */
    double worst;       /* no row farther than this is among the nearest */
} search;

/* Takes "COLUMN,K," from the text. */
static int take_target(const cf_view *view, const char **text, search *out, cf_error *err)
{
    size_t len = strcspn(*text, ",");
    const char *name = *text;
    char type[CF_TYPE_NAME_MAX];
    cf_buf plain = {0};
    cf_subfield subfield;

    *text += len;
    if (*(*text)++ != ',' || !cf_pick_number(text, &out->wanted) || *(*text)++ != ',')
        return cf_fail(err, -ENOENT, "expected COLUMN,K,PREDICATE, such as vector,10,id=7");
    if (out->wanted == 0)
        return cf_fail(err, -ENOENT, "the number of rows must be at least 1");
    int rc = cf_check(err, cf_predicate_unescape(name, len, &plain));
    if (rc == 0 && !cf_subfield_find(cf_snapshot_schema(cf_view_snapshot(view)),
                                     (const char *)plain.data, &out->column, &subfield))
        rc = cf_fail(err, -ENOENT, "no column named \"%.255s\"", (const char *)plain.data);
    if (rc == 0 && !cf_distance_applies(out->column.type))
        rc = cf_fail(err, -ENOENT, "column %s is %.200s, not a list of numbers", out->column.name,
                     cf_type_name(out->column.type, type));
    cf_buf_free(&plain);
    return rc;
}

static int take_metric(const char **text, cf_metric *out, cf_error *err)
{
    static const char *const names[] = {"cosine,", "l2,", "dot,"};

    for (size_t i = 0; i < CF_COUNT(names); i++)
        if (strncmp(*text, names[i], strlen(names[i])) == 0) {
            *text += strlen(names[i]);
            *out = (cf_metric)i;
            return 0;
        }
    return cf_fail(err, -ENOENT, "the metric must be cosine, l2 or dot");
}

/* Numbers with commas or spaces between them, and perhaps in brackets. */
static int read_vector(const char *text, search *out, cf_error *err)
{
    /* The line of a float32 column must mean the very vector that is stored. */
    cf_type item = cf_type_item(out->column.type);
    cf_type type = item.kind == CF_FLOAT32 ? item : (cf_type){.kind = CF_FLOAT64};

    text += strspn(text, SPACES);
    bool brackets = *text == '[', more = false;
    text += brackets;
    for (text += strspn(text, SPACES); more || (*text && *text != ']');) {
        size_t len = strcspn(text, SPACES ",]");
        double value;
        if (cf_parse_rounded(text, len, type, &value) < 0)
            return cf_fail(err, -ENOENT, "item %zu of the vector, \"%.*s\", is not a number",
                           out->values.len / sizeof value + 1, (int)CF_MIN(len, 40), text);
        cf_buf_add(&out->values, &value, sizeof value);
        text += len + strspn(text + len, SPACES);
        more = *text == ',';
        text += more + strspn(text + more, SPACES);
    }
    if (brackets != (*text == ']') || text[brackets + strspn(text + brackets, SPACES)])
        return cf_fail(err, -ENOENT, "expected one vector, such as [0.5,1,2]");
    return cf_check(err, out->values.failed ? -ENOMEM : 0);
}

static int take_reference(cf_prefetch *first, search *out, cf_error *err)
{
    cf_batch batch = {0};
    uint32_t row[CF_PAGE_ROWS];
    int rc = cf_prefetch_next(first, &batch, err);

    if (rc <= 0) {
        cf_batch_free(&batch);
        return rc < 0 ? rc : cf_fail(err, -ENOENT, "no row matches the predicate");
    }
    cf_slice_kept(cf_prefetch_slice(first), row);
    out->reference = cf_slice_position(cf_prefetch_slice(first), row[0]);
    uint32_t size = cf_cell_at(&batch.columns[0], 0).count;
    rc = cf_check(err, cf_buf_reserve(&out->values, size * sizeof(double) + 1));
    if (rc == 0 && !cf_distance_widen(&batch.columns[0], 0, size, (double *)out->values.data))
        rc = cf_fail(err, -ENOENT, "the first row that matches has a null for, or in, its vector");
    out->values.len = rc == 0 ? size * sizeof(double) : 0;
    cf_batch_free(&batch);
    return rc;
}

/* Reads the vector of the first row that the stages before the search and the predicate leave. */
static int read_reference(cf_view *view, const cf_view_stage *stages, size_t before,
                          const char *predicate, search *out, cf_error *err)
{
    cf_view_stage *chain = calloc(before + 2, sizeof *chain);
    const char *name = out->column.name;
    cf_view_spec spec = {
        .columns = &name, .column_count = 1, .stages = chain, .stage_count = before + 2};
    cf_prefetch *prefetch = NULL;
    cf_view *first;

    if (!chain)
        return cf_check(err, -ENOMEM);
    memcpy(chain, stages, before * sizeof *chain);
    chain[before] = (cf_view_stage){CF_VIEW_WHERE, predicate};
    chain[before + 1] = (cf_view_stage){CF_VIEW_RANGE, "1-1"};
    int rc = cf_view_of(cf_view_snapshot(view), &spec, &first, err);
    if (rc == 0 && (rc = cf_prefetch_of_view(first, 0, &prefetch, err)) == 0)
        rc = take_reference(prefetch, out, err);
    cf_prefetch_close(prefetch);
    cf_view_close(first);
    free(chain);
    return rc;
}

static int make_probe(search *self, cf_error *err)
{
    cf_probe *probe = &self->probe;
    uint32_t fixed = self->column.type.nested->size;
    bool zero = true;

    probe->values = (double *)self->values.data;
    probe->size = (uint32_t)(self->values.len / sizeof(double));
    if (probe->size == 0)
        return cf_fail(err, -ENOENT, "the vector is empty");
    if (fixed && probe->size != fixed)
        return cf_fail(err, -ENOENT, "the vector has %u items, and those of column %s have %u",
                       probe->size, self->column.name, fixed);
    for (uint32_t i = 0; i < probe->size; i++) {
        if (!isfinite(probe->values[i]))
            return cf_fail(err, -ENOENT, "item %u of the vector is not finite", i + 1);
        zero &= probe->values[i] == 0;
    }
    if (zero && probe->metric == CF_METRIC_COSINE)
        return cf_fail(err, -ENOENT, "the vector is all zeros, so it has no cosine with any other");
    return 0;
}

static int measure(const search *self, const cf_vector *vectors, double *out, cf_error *err)
{
    uint32_t misfit = 0;
    int rc = cf_distance_measure(&self->probe, vectors, out, &misfit);

    if (rc != -EDOM)
        return cf_check(err, rc);
    return cf_fail(err, -ENOENT, "the vector has %u items, and a row of column %s has %u",
                   self->probe.size, self->column.name, misfit);
}

/* Gives the batch a distance for each kept row. */
static int read_distances(const void *context, cf_slice *slice, cf_batch *batch, cf_error *err)
{
    cf_field column = cf_distance_field;
    uint32_t rows[CF_PAGE_ROWS], pieces = slice->pages[0].size / PIECE_BYTES + 1;
    uint32_t step = slice->rows / CF_MIN(pieces, PIECES_MAX) + 1;
    cf_batch piece = {0};

    int rc = cf_slice_filter(slice, err);
    uint32_t count = cf_slice_kept(slice, rows);
    if (rc == 0)
        rc = cf_check(err, cf_batch_reset(batch, &(cf_schema){.fields = &column, .count = 1}));
    if (rc == 0)
        rc = cf_check(err, cf_vector_push_nulls(&batch->columns[0], count));
    for (uint32_t first = 0; rc == 0 && first < count; first += step) {
        cf_slice_keep_none(slice);
        for (uint32_t i = first; i < CF_MIN(first + step, count); i++)
            cf_slice_keep(slice, rows[i]);
        if ((rc = cf_slice_read(slice, &piece, err)) == 0)
            rc = measure(context, &piece.columns[0], (double *)batch->columns[0].values + first,
                         err);
    }
    for (uint32_t i = 0; i < count; i++)
        cf_slice_keep(slice, rows[i]);
    batch->rows = count;
    cf_batch_free(&piece);
    return rc;
}

static int compare_ranked(const void *a, const void *b)
{
    const cf_ranked *x = a, *y = b;

    if (x->distance != y->distance)
        return x->distance < y->distance ? -1 : 1;
    return (x->position > y->position) - (x->position < y->position);
}

static size_t best_count(const search *self)
{
    return self->best.len / sizeof(cf_ranked);
}

static void keep_nearest(search *self)
{
    cf_ranked *best = (cf_ranked *)self->best.data;

    qsort(best, best_count(self), sizeof *best, compare_ranked);
    if (best_count(self) < self->wanted)
        return;
    self->best.len = self->wanted * sizeof *best;
    self->worst = best[self->wanted - 1].distance;
}

static int offer(search *self, const cf_slice *slice, const double *distances)
{
    uint32_t rows[CF_PAGE_ROWS], count = cf_slice_kept(slice, rows);

    for (uint32_t i = 0; i < count; i++) {
        cf_ranked row = {cf_slice_position(slice, rows[i]), distances[i]};
        if (row.position == self->reference)
            row.distance = -INFINITY;
        if (!(row.distance <= self->worst))
            continue;
        if (cf_buf_add(&self->best, &row, sizeof row) < 0)
            return -ENOMEM;
        if (best_count(self) / 2 > self->wanted)
            keep_nearest(self);
    }
    return 0;
}

static int run_search(cf_view *view, search *self, cf_error *err)
{
    cf_prefetch *prefetch;
    cf_batch batch = {0};

    int rc = cf_prefetch_of_column(view, &self->column, &prefetch, err);
    if (rc == 0)
        cf_prefetch_read_with(prefetch, read_distances, self);
    while (rc == 0 && (rc = cf_prefetch_next(prefetch, &batch, err)) > 0)
        rc = cf_check(err, offer(self, cf_prefetch_slice(prefetch), batch.columns[0].values));
    cf_prefetch_close(prefetch);
    cf_batch_free(&batch);
    return rc;
}

int cf_pick_near(cf_view *view, const cf_view_stage *stages, size_t count, cf_pick *out,
                 cf_error *err)
{
    search self = {.reference = UINT64_MAX, .worst = INFINITY};
    const char *text = stages[count - 1].text;

    int rc = take_target(view, &text, &self, err);
    if (rc == 0 && stages[count - 1].kind == CF_VIEW_NEAR)
        rc = read_reference(view, stages, count - 1, text, &self, err);
    else if (rc == 0 && (rc = take_metric(&text, &self.probe.metric, err)) == 0)
        rc = read_vector(text, &self, err);
    if (rc == 0 && (rc = make_probe(&self, err)) == 0)
        rc = cf_check(err, cf_buf_reserve(&self.best, sizeof(cf_ranked)));
    if (rc == 0 && (rc = run_search(view, &self, err)) == 0)
        keep_nearest(&self);
    cf_buf_free(&self.values);
    out->count = best_count(&self);
    out->ranked = rc < 0 ? NULL : calloc(out->count + 1, sizeof *out->ranked);
    if (out->ranked)
        memcpy(out->ranked, self.best.data, self.best.len);
    if (out->ranked && self.reference != UINT64_MAX)
        out->ranked[0].distance = 0;
    cf_buf_free(&self.best);
    return rc < 0 ? rc : cf_check(err, out->ranked ? cf_pick_index(out) : -ENOMEM);
}
