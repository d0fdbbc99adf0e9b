/* A value may have quotes, spaces, commas or a leading =, so its text alone proves no slip. It is
 * one if the dataset has no value that is spelled so, and has those that the mended text names. */
#include "src/query/notes.h"

#include <errno.h>

#include "codec/text/parse.h"
#include "src/query/prefetch.h"

static bool is_list(cf_test test)
{
    return test == CF_TEST_IN || test == CF_TEST_NOT_IN;
}

static bool is_ordering(cf_test test)
{
    return test >= CF_TEST_LT && test <= CF_TEST_GE;
}

static bool is_negated(cf_test test)
{
    return test == CF_TEST_NE || test == CF_TEST_NOT_IN;
}

static bool is_quoted(const char *text, size_t len)
{
    return len >= 2 && (*text == '\'' || *text == '"') && text[len - 1] == *text;
}

/* Appends a value, or each of a list, without the quotes around it. If `trim`, spaces go too. */
static void add_mended(const char *value, bool list, bool trim, cf_buf *out)
{
    do {
        const char *start = value, *end = value += strcspn(value, list ? "," : "");
        while (trim && start < end && *start == ' ')
            start++;
        while (trim && start < end && end[-1] == ' ')
            end--;
        int quotes = is_quoted(start, (size_t)(end - start));
        cf_buf_printf(out, "%.*s%s", (int)(end - start) - 2 * quotes, start + quotes,
                      *value ? "," : "");
    } while (*value++);
}

/* Counts the rows of the whole version whose column passes another test. */
static int count_rows(const cf_plan *plan, const cf_predicate *predicate, const char *test,
                      const char *value, uint64_t *rows, cf_error *err)
{
    cf_buf text = {0};
    cf_view *view = NULL;
    int rc = cf_check(err, cf_buf_printf(&text, "%.*s%s%s", (int)predicate->name_end,
                                         predicate->text, test, value));
    const char *where = (const char *)text.data;
    cf_view_spec spec = {.where = &where, .where_count = 1, .columns = &where};

    *rows = 0;
    if (rc == 0 && (rc = cf_view_of(plan->snapshot, &spec, &view, err)) == 0)
        rc = cf_view_count(view, rows, err);
    cf_view_close(view);
    cf_buf_free(&text);
    return rc;
}

/* The spelling that finds the rows that have a test's value. */
static const char *finder(cf_test test)
{
    if (test == CF_TEST_PREFIX || test == CF_TEST_CONTAINS)
        return test == CF_TEST_PREFIX ? ".prefix." : ".contains.";
    return test == CF_TEST_MATCH ? ".match." : is_list(test) ? ".in." : ".eq.";
}

/* Returns 1 if the stored values speak for the mended value, 0 if not, or -errno. */
static int is_meant(const cf_plan *plan, const cf_predicate *predicate, const char *mended,
                    bool as_list, cf_error *err)
{
    const char *value = predicate->text + predicate->value_start;
    uint64_t written, meant = 0;

    if (is_ordering(predicate->test)) {
        int rc = count_rows(plan, predicate, ".match.", "^(['\"]).*\\1$", &written, err);
        return rc < 0 ? rc : written == 0;
    }
    int rc = count_rows(plan, predicate, finder(predicate->test), value, &written, err);
    if (rc == 0 && (written == 0 || is_list(predicate->test)))
        rc = count_rows(plan, predicate, as_list ? ".in." : finder(predicate->test), mended, &meant,
                        err);
    return rc < 0 && rc != -ENOENT ? rc : meant > written;
}

/* Appends a line, and returns 1, if the predicate has a slip. Otherwise returns 0 or -errno. */
static int note_slip(const cf_plan *plan, const cf_predicate *predicate, bool split, cf_buf *out,
                     cf_error *err)
{
    const char *text = predicate->text, *value = text + predicate->value_start;
    bool equality = predicate->test <= CF_TEST_NOT_IN, list = split || is_list(predicate->test);
    bool doubled = equality && value[-1] == '=' && *value == '=';
    cf_buf mended = {0};

    add_mended(value + doubled, list, equality, &mended);
    int rc = cf_check(err, mended.failed ? -ENOMEM : 0);
    if (rc == 0 && (split || strcmp((const char *)mended.data, value) != 0))
        rc = is_meant(plan, predicate, (const char *)mended.data, list, err);
    if (rc > 0)
        cf_buf_printf(out,
                      "%s: predicate \"%.200s\": its value is taken as it is written, and none "
                      "is stored that way; did you mean %.*s%s%.200s?\n",
                      plan->dataset, text,
                      (int)(split ? predicate->name_end : predicate->value_start), text,
                      !split                        ? ""
                      : is_negated(predicate->test) ? ".notin."
                                                    : ".in.",
                      (const char *)mended.data);
    cf_buf_free(&mended);
    return rc;
}

static int note_slips(const cf_plan *plan, const cf_predicate *predicate, cf_buf *out,
                      cf_error *err)
{
    if (predicate->compared.kind != CF_STRING || predicate->of_lines ||
        predicate->test >= CF_TEST_NULL)
        return 0;
    int rc = note_slip(plan, predicate, false, out, err);
    if (rc == 0 && predicate->test <= CF_TEST_NE &&
        strchr(predicate->text + predicate->value_start, ','))
        rc = note_slip(plan, predicate, true, out, err);
    return CF_MIN(rc, 0);
}

static void note_numbers(const cf_plan *plan, const cf_predicate *predicate,
                         const cf_vector *values, cf_buf *out)
{
    uint32_t numbers = 0, other = UINT32_MAX;
    cf_number number;
    size_t len;

    for (uint32_t row = 0; row < values->count; row++) {
        const char *text = (const char *)cf_vector_at(values, row, &len);
        if (cf_vector_is_null(values, row))
            continue;
        if (cf_number_scan(text, len, '.', &number))
            numbers++;
        else
            other = CF_MIN(other, row);
    }
    if (numbers <= (values->count - values->nulls) / 2)
        return;
    cf_buf_printf(out,
                  "%s: predicate \"%.200s\" compares text, in which 9 is above 10, since column "
                  "%s is a string",
                  plan->dataset, predicate->text, predicate->field.name);
    if (other != UINT32_MAX) {
        const char *text = (const char *)cf_vector_at(values, other, &len);
        cf_buf_printf(out, " with cells such as \"");
        cf_escape_line(out, text, cf_utf8_prefix(text, CF_MIN(len, 40)));
        cf_buf_printf(out, "\" (import --null makes those null)");
    }
    cf_buf_printf(out, "; alter --type makes it a number\n");
}

/* The column's first block stands for the rest. */
static int note_order(const cf_plan *plan, const cf_predicate *predicate, cf_buf *out,
                      cf_error *err)
{
    const char *name = predicate->field.name, *value = predicate->text + predicate->value_start;
    cf_view_spec spec = {.columns = &name, .column_count = 1};
    cf_cursor *cursor = NULL;
    cf_slice slice = {0};
    cf_batch batch = {0};
    cf_number number;
    cf_view *column;

    if (predicate->compared.kind != CF_STRING || !is_ordering(predicate->test) ||
        !cf_number_scan(value, strlen(value), '.', &number))
        return 0;
    int rc = cf_view_of(plan->snapshot, &spec, &column, err);
    if (rc == 0 && (rc = cf_cursor_open(column, 0, 0, &cursor, err)) == 0 &&
        (rc = cf_cursor_next(cursor, &slice, err)) > 0 &&
        (rc = cf_slice_read(&slice, &batch, err)) == 0)
        note_numbers(plan, predicate, &batch.columns[0], out);
    cf_batch_free(&batch);
    cf_slice_free(&slice);
    cf_cursor_close(cursor);
    cf_view_close(column);
    return rc;
}

int cf_view_notes(cf_view *view, cf_buf *out, cf_error *err)
{
    const cf_plan *plan = cf_view_plan(view);
    int rc = 0;

    for (size_t i = 0; rc == 0 && i < plan->predicate_count; i++)
        if ((rc = note_slips(plan, &plan->predicates[i], out, err)) == 0)
            rc = note_order(plan, &plan->predicates[i], out, err);
    return rc == 0 && out->failed ? cf_check(err, -ENOMEM) : rc;
}

int cf_view_refuse_slips(cf_view *view, cf_error *err)
{
    const cf_plan *plan = cf_view_plan(view);
    cf_buf line = {0};
    int rc = 0;

    for (size_t i = 0; rc == 0 && !line.len && i < plan->predicate_count; i++)
        if (is_negated(plan->predicates[i].test) || is_ordering(plan->predicates[i].test))
            rc = note_slips(plan, &plan->predicates[i], &line, err);
    if (rc == 0 && line.failed)
        rc = cf_check(err, -ENOMEM);
    if (rc == 0 && line.len)
        rc = cf_fail(err, -ENOENT, "%.*s", (int)line.len - 1, (const char *)line.data);
    cf_buf_free(&line);
    return rc;
}
