#include "src/query/stats/summary.h"

#include <errno.h>
#include <stdlib.h>

#include "codec/core/order.h"
#include "codec/text/parse.h"
#include "src/query/pick/pick.h"
#include "src/query/prefetch.h"
#include "src/query/stats/frequencies.h"

/* Estimated quartiles are then within about 0.3% of their rank. */
#define SAMPLE_VALUES 32768U
/* A value that a sample has fewer times than this may be there by chance. */
#define SAMPLE_REPEATS 10

typedef struct survey {
    cf_frequencies all, sample;
    uint64_t *chosen; /* the numbers of the sampled values; NULL where all surely fit a tally */
    size_t sampled;
    uint64_t seen;
    cf_vector picked;
    long double sum;
} survey;

#define SUM_EACH(type, total)                                                                      \
    for (uint32_t i = 0; i < values->count; i++)                                                   \
    (total) += ((const type *)values->values)[i]

/* A null's value is zero, so it adds nothing. */
static long double sum_of(const cf_vector *values)
{
    const cf_i128 *wide = values->values;
    cf_i128 low = 0, high = 0;
    long double real = 0;

    switch (values->type.kind) {
    case CF_FLOAT32:
        SUM_EACH(float, real);
        return real;
    case CF_FLOAT64:
        SUM_EACH(double, real);
        return real;
    case CF_INT32:
        SUM_EACH(int32_t, low);
        break;
    case CF_INT64:
        SUM_EACH(int64_t, low);
        break;
    case CF_DECIMAL:
        for (uint32_t i = 0; i < values->count; i++) {
            low += (int64_t)wide[i];
            high += (wide[i] - (int64_t)wide[i]) >> 64;
        }
        break;
    default:
        for (size_t i = 0, width = cf_type_width(values->type); i < values->count; i++)
            low += cf_order_key(values->type, (const uint8_t *)values->values + i * width);
    }
    return (long double)high * 0x1p64L + (long double)low;
}

static int add_sampled(survey *self, const cf_vector *values)
{
    uint64_t end = self->seen + values->count - values->nulls, number = self->seen;
    int rc = 0;

    cf_vector_reset(&self->picked, values->type);
    for (uint32_t row = 0;
         rc == 0 && self->sampled < SAMPLE_VALUES && self->chosen[self->sampled] < end; row++) {
        if (!values->nulls) {
            number = self->chosen[self->sampled];
            row = (uint32_t)(number - self->seen);
        }
        if (cf_vector_is_null(values, row) || number++ != self->chosen[self->sampled])
            continue;
        rc = cf_vector_append(&self->picked, values, row, 1);
        self->sampled++;
    }
    return rc < 0 ? rc : cf_frequencies_add(&self->sample, &self->picked);
}

/* Also -EBADMSG, if there are more values than the tallies have room for. */
static int add_values(survey *self, const cf_vector *values, uint64_t most)
{
    uint32_t count = values->count - values->nulls;

    if (count > most - self->seen)
        return -EBADMSG;
    int rc = cf_frequencies_add(&self->all, values);
    if (rc == 0 && self->chosen)
        rc = add_sampled(self, values);
    if (cf_type_is_number(values->type))
        self->sum += sum_of(values);
    self->seen += count;
    return rc;
}

static int open_survey(survey *self, cf_type type, uint64_t values)
{
    int rc = cf_frequencies_open(&self->all, type, values);

    if (rc < 0 || values <= CF_FREQUENCIES_VALUES)
        return rc;
    if (!(self->chosen = calloc(SAMPLE_VALUES, sizeof *self->chosen)))
        return -ENOMEM;
    rc = cf_pick_choose(values, SAMPLE_VALUES, 0, self->chosen);
    return rc < 0 ? rc : cf_frequencies_open(&self->sample, type, SAMPLE_VALUES);
}

static int by_value(const void *a, const void *b, void *tally)
{
    const cf_vector *values = &((const cf_frequencies *)tally)->values;

    return cf_order_rows(values, *(const uint32_t *)a, values, *(const uint32_t *)b);
}

/* Each is the least value that has a quarter, a half or three quarters of all at or below it. */
static int find_quartiles(cf_frequencies *tally, uint64_t total, cf_vector *out)
{
    uint32_t count = tally->values.count, *order = calloc(count + 1, sizeof *order);
    uint64_t below = 0;
    int rc = 0;

    if (!order)
        return -ENOMEM;
    for (uint32_t i = 0; i < count; i++)
        order[i] = i;
    qsort_r(order, count, sizeof *order, by_value, tally);
    for (uint32_t i = 0; i < count; i++) {
        below += tally->counts[order[i]];
        while (rc == 0 && out->count < 3 && 4 * below >= (out->count + 1) * total)
            rc = cf_vector_append(out, &tally->values, order[i], 1);
    }
    free(order);
    return rc;
}

/* Uses up the tally's counts. Of values that tie, the one that came first wins. */
static int find_commonest(cf_frequencies *tally, uint64_t total, cf_summary *out)
{
    int rc = 0;

    while (rc == 0 && out->commonest.count < CF_SUMMARY_COMMONEST) {
        uint32_t best = 0;
        for (uint32_t i = 1; i < tally->values.count; i++)
            best = tally->counts[i] > tally->counts[best] ? i : best;
        if (tally->counts[best] < (out->estimated ? SAMPLE_REPEATS : 2))
            break;
        out->counts[out->commonest.count] =
            (uint64_t)((cf_u128)tally->counts[best] * out->values / total);
        tally->counts[best] = 0;
        rc = cf_vector_append(&out->commonest, &tally->values, best, 1);
    }
    return rc;
}

static int conclude(survey *self, cf_type type, cf_summary *out)
{
    cf_frequencies *tally = self->all.overflowed ? &self->sample : &self->all;
    uint64_t total = self->all.overflowed ? self->sampled : out->values;
    int rc = 0;

    out->estimated = self->all.overflowed;
    out->distinct = CF_MIN(cf_frequencies_distinct(&self->all), out->values);
    out->has_mean = cf_type_is_number(type);
    if (out->has_mean)
        out->mean = (double)(self->sum / out->values / (long double)cf_powers_of_ten[type.scale]);
    if (cf_type_width(type) && type.kind != CF_BOOL)
        rc = find_quartiles(tally, total, &out->quartiles);
    return rc < 0 || cf_type_is_nested(type) ? rc : find_commonest(tally, total, out);
}

static int run_survey(cf_view *view, const cf_field *field, cf_summary *out, cf_error *err)
{
    cf_prefetch *prefetch = NULL;
    cf_batch batch = {0};
    survey self = {0};

    int rc = cf_check(err, open_survey(&self, field->type, out->values));
    if (rc == 0)
        rc = cf_prefetch_of_column(view, field, &prefetch, err);
    while (rc == 0 && (rc = cf_prefetch_next(prefetch, &batch, err)) > 0)
        rc = cf_check(err, add_values(&self, &batch.columns[0], out->values));
    if (rc == -EBADMSG || (rc == 0 && self.seen != out->values))
        rc = cf_fail(err, -EIO, "%s: column %s: its pages disagree with its count of values",
                     cf_view_plan(view)->dataset, field->name);
    if (rc == 0)
        rc = cf_check(err, conclude(&self, field->type, out));
    cf_prefetch_close(prefetch);
    cf_batch_free(&batch);
    cf_frequencies_close(&self.all);
    cf_frequencies_close(&self.sample);
    cf_vector_free(&self.picked);
    free(self.chosen);
    return rc;
}

int cf_view_summarize(cf_view *view, const cf_field *field, cf_summary *out, cf_error *err)
{
    uint64_t rows = 0;
    int rc = cf_view_stats(view, field, &out->stats, err);

    if (rc == 0)
        rc = cf_view_count(view, &rows, err);
    cf_vector_reset(&out->quartiles, field->type);
    cf_vector_reset(&out->commonest, field->type);
    out->values = rows - out->stats.nulls;
    out->distinct = 0;
    out->has_mean = out->estimated = false;
    if (rc < 0 || out->values == 0 || field->type.kind == CF_BLOB)
        return rc;
    return run_survey(view, field, out, err);
}

void cf_summary_free(cf_summary *summary)
{
    cf_column_stats_free(&summary->stats);
    cf_vector_free(&summary->quartiles);
    cf_vector_free(&summary->commonest);
}
