/* A view's summary as a table, as the text of `.stats`, and as JSON. */
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "codec/text/parse.h"
#include "codec/text/text.h"
#include "src/query/shared.h"
#include "src/query/stats/frequencies.h"
#include "src/query/stats/summary.h"

enum { NAME, TYPE, NULLS, DISTINCT, MIN, MAX, MEAN, Q1, MEDIAN, Q3, COMMONEST, FIGURES };

static const char *const headings[FIGURES] = {
    "name", "type", "nulls", "distinct", "min", "max", "mean", "q1", "median", "q3", "commonest"};

/* One column's summary on its way to text. */
typedef struct line {
    const cf_field *field;
    cf_summary summary;
    bool json;
    cf_buf text, spare;
} line;

static void add_string(line *self, const void *text, size_t len)
{
    if (self->json)
        cf_text_string(text, len, CF_AS_JSON, &self->text);
    else
        cf_buf_add(&self->text, text, len);
}

static void add_mark(line *self)
{
    if (self->summary.estimated && !self->json)
        cf_buf_byte(&self->text, '~');
}

static void add_value(line *self, const cf_vector *values, uint32_t row)
{
    cf_text_run run = {.first = row, .count = 1, .dialect = CF_AS_JSON, .after = ' '};

    if (!self->json)
        self->text.failed |= cf_text_value(values, row, &self->text) < 0;
    else if (cf_text_format(values, &run, &self->text) == 0)
        self->text.len--;
}

static void add_common_value(line *self, uint32_t row)
{
    const cf_vector *values = &self->summary.commonest;
    size_t len;

    cf_vector_at(values, row, &len);
    if (len < CF_FREQUENCIES_BYTES) {
        add_value(self, values, row);
        return;
    }
    cf_buf_clear(&self->spare);
    cf_text_value(values, row, &self->spare);
    self->spare.len = cf_utf8_prefix(self->spare.data, self->spare.len);
    self->text.failed |= cf_buf_printf(&self->spare, "…") < 0;
    add_string(self, self->spare.data, self->spare.len);
}

static void add_commonest(line *self)
{
    cf_buf_printf(&self->text, "%s", self->json ? "[" : "");
    for (uint32_t i = 0; i < self->summary.commonest.count; i++) {
        cf_buf_printf(&self->text, "%s%s", i ? ", " : "", self->json ? "{\"value\": " : "");
        add_common_value(self, i);
        cf_buf_printf(&self->text, "%s", self->json ? ", \"count\": " : " (");
        add_mark(self);
        cf_buf_printf(&self->text, "%" PRIu64 "%s", self->summary.counts[i],
                      self->json ? "}" : ")");
    }
    cf_buf_printf(&self->text, "%s", self->json ? "]" : "");
}

static void add_mean(line *self)
{
    cf_vector mean = {.type.kind = CF_FLOAT64};

    self->text.failed |= cf_vector_push(&mean, &self->summary.mean, sizeof(double)) < 0;
    if (mean.count)
        add_value(self, &mean, 0);
    cf_vector_free(&mean);
}

static bool has_figure(const line *self, int figure)
{
    const cf_summary *summary = &self->summary;

    if (figure <= DISTINCT)
        return figure < DISTINCT || self->field->type.kind != CF_BLOB;
    if (figure <= MEAN)
        return figure == MEAN ? summary->has_mean : summary->stats.range.count > 0;
    return figure == COMMONEST ? self->json || summary->commonest.count > 0
                               : summary->quartiles.count > 0;
}

/* Replaces the line's text with one figure. Returns whether the column has it. */
static bool spell(line *self, int figure)
{
    const cf_summary *summary = &self->summary;
    char type[CF_TYPE_NAME_MAX];

    self->text.len = 0;
    if (!has_figure(self, figure))
        return false;
    if (figure == DISTINCT || (figure >= Q1 && figure <= Q3))
        add_mark(self);
    if (figure <= TYPE) {
        const char *text =
            figure == NAME ? self->field->name : cf_type_name(self->field->type, type);
        add_string(self, text, strlen(text));
    } else if (figure <= DISTINCT) {
        cf_buf_printf(&self->text, "%" PRIu64,
                      figure == NULLS ? summary->stats.nulls : summary->distinct);
    } else if (figure <= MAX) {
        add_value(self, &summary->stats.range, (uint32_t)(figure - MIN));
    } else if (figure == MEAN) {
        add_mean(self);
    } else if (figure <= Q3) {
        add_value(self, &summary->quartiles, (uint32_t)(figure - Q1));
    } else {
        add_commonest(self);
    }
    return true;
}

/* `add` returns 0 or -ENOMEM. */
static int each_line(cf_view *view, bool json, int (*add)(line *self, void *out), void *out,
                     cf_error *err)
{
    const cf_schema *schema = cf_view_schema(view);
    line self = {.json = json};
    int rc = cf_check(err, cf_buf_reserve(&self.text, 1));

    for (size_t i = 0; rc == 0 && i < schema->count; i++) {
        self.field = &schema->fields[i];
        if ((rc = cf_view_summarize(view, self.field, &self.summary, err)) == 0)
            rc = cf_check(err, add(&self, out) < 0 || self.text.failed ? -ENOMEM : 0);
    }
    cf_summary_free(&self.summary);
    cf_buf_free(&self.text);
    cf_buf_free(&self.spare);
    return rc;
}

static int add_row(line *self, void *out)
{
    cf_batch *table = out;
    int rc = 0;

    for (int i = 0; rc == 0 && i < FIGURES; i++)
        rc = spell(self, i) ? cf_vector_push(&table->columns[i], self->text.data, self->text.len)
                            : cf_vector_push_nulls(&table->columns[i], 1);
    table->rows++;
    return rc;
}

int cf_view_summary_table(cf_view *view, cf_schema *schema, cf_batch *out, cf_error *err)
{
    int rc = 0;

    cf_schema_free(schema);
    for (int i = 0; rc == 0 && i < FIGURES; i++) {
        cf_field field = {.type.kind = CF_STRING};
        snprintf(field.name, sizeof field.name, "%s", headings[i]);
        rc = cf_schema_add(schema, &field);
    }
    rc = cf_check(err, rc < 0 ? rc : cf_batch_reset(out, schema));
    return rc < 0 ? rc : each_line(view, false, add_row, out, err);
}

static int add_object(line *self, void *context)
{
    cf_buf *out = context;

    cf_buf_printf(out, "%s\n  {", out->data[out->len - 1] == '[' ? "" : ",");
    for (int i = 0; i < FIGURES; i++) {
        cf_buf_printf(out, "\"%s\": ", headings[i]);
        if (!spell(self, i))
            cf_buf_printf(&self->text, "null");
        cf_buf_add(out, self->text.data, self->text.len);
        cf_buf_printf(out, ", ");
    }
    return cf_buf_printf(out, "\"values\": %" PRIu64 ", \"estimated\": %s}", self->summary.values,
                         self->summary.estimated ? "true" : "false");
}

int cf_view_summary_json(cf_view *view, cf_buf *out, cf_error *err)
{
    int rc = cf_check(err, cf_buf_byte(out, '['));

    if (rc == 0)
        rc = each_line(view, true, add_object, out, err);
    return rc < 0 ? rc : cf_check(err, cf_buf_printf(out, "\n]\n"));
}

static int add_line(line *self, void *out)
{
    for (int i = 0; i < FIGURES; i++) {
        if (spell(self, i))
            cf_text_string(self->text.data, self->text.len, CF_AS_COLUMN, out);
        else
            cf_buf_printf(out, "%s", cf_text_null(CF_AS_COLUMN));
        cf_buf_byte(out, i + 1 < FIGURES ? '\t' : '\n');
    }
    return ((cf_buf *)out)->failed ? -ENOMEM : 0;
}

static int make_text(cf_view *view, const void *context, void **object, size_t *bytes,
                     cf_error *err)
{
    cf_buf *text = *object = calloc(1, sizeof *text);

    (void)context;
    if (!text)
        return cf_check(err, -ENOMEM);
    for (int i = 0; i < FIGURES; i++)
        cf_buf_printf(text, "%s%c", headings[i], i + 1 < FIGURES ? '\t' : '\n');
    int rc = text->failed ? cf_check(err, -ENOMEM) : each_line(view, false, add_line, text, err);
    *bytes = text->cap;
    return rc;
}

static void destroy_text(void *text)
{
    cf_buf_free(text);
    free(text);
}

int cf_view_summary_text(cf_view *view, cf_buf *out, cf_error *err)
{
    static const cf_share_maker maker = {CF_SHARE_SUMMARY, make_text, destroy_text, NULL};
    cf_cached *cached = NULL;
    int rc = cf_view_cached(view, &maker, cf_view_key(view), &cached, err);

    if (rc == 0) {
        const cf_buf *text = cf_cached_object(cached);
        rc = cf_check(err, cf_buf_add(out, text->data, text->len));
    }
    cf_cached_release(cached);
    return rc;
}
