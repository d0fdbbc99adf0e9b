#include "src/format/csv/delimited.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "src/format/csv/sniff.h"
#include "src/format/report.h"
#include "src/format/text/columns.h"

typedef struct delimited {
    cf_records records;
    cf_tokenizer tokenizer;
    uint64_t skip;   /* lines before the data */
    uint64_t blanks; /* among them */
    cf_buf guesses;  /* lines for the report */
} delimited;

static int delimited_next(cf_records *records, cf_grid *grid, cf_error *err)
{
    return cf_tokenizer_next(&((delimited *)records)->tokenizer, grid, CF_PAGE_ROWS, err);
}

static int delimited_rewind(cf_records *records, cf_error *err)
{
    delimited *d = (delimited *)records;

    return cf_tokenizer_seek(&d->tokenizer, d->skip, err);
}

static void report_misfits(const cf_tokenizer *tokenizer, cf_buf *report)
{
    const char *plural = cf_plural(tokenizer->misfits);

    if (tokenizer->trimmed)
        cf_buf_printf(report, "dropped or added empty cells at the end of %" PRIu64 " row%s",
                      tokenizer->misfits, plural);
    else if (tokenizer->ragged == CF_RAGGED_PAD)
        cf_buf_printf(report, "padded %" PRIu64 " short row%s with nulls", tokenizer->misfits,
                      plural);
    else
        cf_buf_printf(report, "skipped %" PRIu64 " ragged row%s", tokenizer->misfits, plural);
    for (size_t i = 0; i < CF_MIN(tokenizer->misfits, CF_TOKENIZER_EXAMPLES); i++)
        cf_buf_printf(report, "%s line %" PRIu64, i ? "," : ":", tokenizer->misfit_lines[i]);
    cf_buf_printf(report, "%s\n", tokenizer->misfits > CF_TOKENIZER_EXAMPLES ? ", ..." : "");
}

static void delimited_report(const cf_records *records, cf_buf *report)
{
    const delimited *d = (const delimited *)records;
    uint64_t blanks = d->blanks + d->tokenizer.blanks;

    cf_charset_report(d->tokenizer.text, report);
    if (d->guesses.len)
        cf_buf_printf(report, "%s", (const char *)d->guesses.data);
    if (blanks)
        cf_buf_printf(report, "skipped %" PRIu64 " blank row%s\n", blanks, cf_plural(blanks));
    if (d->tokenizer.hollow && records->syntax.escapes == CF_DOUBLED)
        cf_buf_printf(report, "read %" PRIu64 " row%s of delimiters alone as nulls\n",
                      d->tokenizer.hollow, cf_plural(d->tokenizer.hollow));
    if (d->tokenizer.misfits)
        report_misfits(&d->tokenizer, report);
}

static void delimited_close(cf_records *records)
{
    delimited *d = (delimited *)records;

    cf_charset_close(d->tokenizer.text);
    cf_tokenizer_free(&d->tokenizer);
    cf_names_free(&records->names);
    cf_buf_free(&d->guesses);
    free(d);
}

static delimited *delimited_new(cf_charset *text)
{
    delimited *d = calloc(1, sizeof *d);

    if (!d) {
        cf_charset_close(text);
        return NULL;
    }
    d->records.next = delimited_next;
    d->records.rewind = delimited_rewind;
    d->records.report = delimited_report;
    d->records.close = delimited_close;
    d->tokenizer.text = text;
    d->tokenizer.syntax = (cf_syntax){CF_BACKSLASHED, CF_NO_MARK, CF_NO_MARK};
    return d;
}

/* Goes to the first row of data, or frees the records if `rc` is a failure. */
static int start(delimited *d, int rc, cf_records **out, cf_error *err)
{
    d->records.syntax = d->tokenizer.syntax;
    d->tokenizer.width = d->records.names.count;
    if (rc == 0)
        rc = cf_check(err, d->guesses.failed ? -ENOMEM : 0);
    if (rc == 0)
        rc = delimited_rewind(&d->records, err);
    *out = rc == 0 ? &d->records : NULL;
    if (rc < 0)
        delimited_close(&d->records);
    return rc;
}

static size_t width_of_target(const cf_schema *target)
{
    size_t count = 0;

    for (size_t i = 0; target && i < target->count; i++)
        count += cf_takes_text(&target->fields[i]);
    return count;
}

static int refuse_empty(const cf_sample *sample, cf_error *err)
{
    if (sample->failure.code)
        return cf_fail(err, sample->failure.code, "%s", sample->failure.message);
    return cf_fail(err, -EINVAL, "the file is empty; a table needs at least a header");
}

static int read_names(cf_sample *sample, cf_names *names)
{
    cf_cell cell;
    int rc = 0;

    for (size_t i = 0; rc == 0 && i < cf_grid_row_at(&sample->grid, sample->first)->width; i++)
        if ((rc = cf_grid_cell(&sample->grid, sample->first, i, &sample->scratch, &cell)) == 0)
            rc = cf_names_add(names, cell.text, cell.len);
    return rc;
}

/* Returns 1 if the names, once cleaned, cover the target's columns; else 0 or -ENOMEM. */
static int names_target(const cf_names *names, const cf_schema *target, cf_error *err)
{
    cf_schema cleaned = {0};
    int rc = cf_names_clean(names, &cleaned, NULL, NULL);
    bool all = rc == 0;

    for (size_t i = 0; all && i < target->count; i++) {
        const cf_field *field = &target->fields[i];
        all = !cf_takes_text(field) ||
              cf_names_find(names, field->name, strlen(field->name)) < names->count ||
              cf_schema_find(&cleaned, field->name);
    }
    cf_schema_free(&cleaned);
    return rc == -ENOMEM ? cf_check(err, rc) : all;
}

static void note_header(delimited *d, const cf_sample *sample)
{
    const cf_grid *grid = &sample->grid;
    uint32_t width = cf_grid_row_at(grid, sample->first)->width;

    d->tokenizer.width_from = "the header";
    d->blanks = sample->first - sample->titles;
    d->skip = cf_grid_line(grid, sample->first, width - 1);
    cf_cell last = cf_grid_raw(grid, sample->first, width - 1);
    size_t from = (size_t)(last.text - (const char *)grid->text.data);
    d->skip += cf_grid_line_ends(grid, from, from + last.len);
    for (uint32_t row = 0; row < sample->first; row++) {
        cf_cell title = cf_grid_raw(grid, row, 0);
        if (cf_tokenizer_filled(grid, row, 1))
            cf_buf_printf(&d->guesses, "skipped line %" PRIu64 " as a title: %s\n",
                          cf_grid_line(grid, row, 0), cf_excerpt_of(title.text, title.len).text);
    }
    if (2 * cf_sample_values(sample, sample->first) >= width)
        cf_buf_printf(&d->guesses,
                      "took line %" PRIu64 " as the header, though it looks like data "
                      "(--no-header overrides)\n",
                      cf_grid_line(grid, sample->first, 0));
}

/* Returns 1 if the sample has a header, 0 if its first row is data, or -errno. */
static int take_header(delimited *d, const cf_source_options *options, cf_sample *sample,
                       cf_error *err)
{
    bool optional = options->header == CF_HEADER_IF_NAMED && width_of_target(options->target);

    if (sample->first == cf_grid_count(&sample->grid))
        return optional ? 0 : refuse_empty(sample, err);
    int rc = cf_check(err, read_names(sample, &d->records.names));
    if (rc < 0)
        return rc;
    rc = optional ? names_target(&d->records.names, options->target, err) : 1;
    if (rc == 1)
        note_header(d, sample);
    else
        cf_names_free(&d->records.names);
    return rc;
}

static int make_up_names(delimited *d, const cf_schema *target, const cf_sample *sample,
                         cf_error *err)
{
    cf_names *names = &d->records.names;
    char name[32];
    int rc = 0;

    d->tokenizer.width_from = "the dataset";
    for (size_t i = 0; rc == 0 && target && i < target->count; i++)
        if (cf_takes_text(&target->fields[i]))
            rc = cf_names_add(names, target->fields[i].name, strlen(target->fields[i].name));
    if (rc < 0 || names->count)
        return cf_check(err, rc);
    if (sample->first == cf_grid_count(&sample->grid))
        return refuse_empty(sample, err);
    d->tokenizer.width_from = "the first row";
    while (rc == 0 && names->count < cf_grid_row_at(&sample->grid, sample->first)->width) {
        int len = snprintf(name, sizeof name, "column_%zu", names->count + 1);
        rc = cf_names_add(names, name, (size_t)len);
    }
    return cf_check(err, rc);
}

static void note_delimiter(delimited *d, const cf_sniff *sniff)
{
    char mark = d->tokenizer.syntax.delimiter;
    const char *name = mark == '\t' ? "tab" : mark == ';' ? "semicolon" : "pipe";

    if (sniff->told)
        cf_buf_printf(&d->guesses, "skipped the sep= line, which names the delimiter\n");
    else if (mark != sniff->delimiters[0])
        cf_buf_printf(&d->guesses, "guessed the delimiter: %s (--delimiter overrides)\n", name);
}

static int find_layout(delimited *d, const cf_source_options *options, cf_sample *sample,
                       cf_error *err)
{
    const char given[] = {options->delimiter, '\0'};
    cf_sniff sniff = {.skip = options->skip,
                      .delimiters = options->format == CF_SOURCE_CSV ? ",;\t|" : "\t"};
    int rc = 0;

    if (options->delimiter)
        sniff.delimiters = given;
    if (sniff.delimiters[0] == d->tokenizer.syntax.quote)
        return cf_fail(err, -EINVAL, "the delimiter and the quote must differ");
    sniff.header = options->header != CF_HEADER_NONE && options->format != CF_SOURCE_TEXT;
    if (sniff.header && (rc = cf_sniff_layout(&sniff, &d->tokenizer, sample, err)) == 0)
        rc = take_header(d, options, sample, err);
    if (rc == 0) {
        sniff =
            (cf_sniff){options->skip, sniff.delimiters, .width = width_of_target(options->target)};
        if ((rc = cf_sniff_layout(&sniff, &d->tokenizer, sample, err)) == 0)
            rc = make_up_names(d, options->target, sample, err);
        d->skip = sniff.skip;
    }
    if (rc >= 0)
        note_delimiter(d, &sniff);
    return CF_MIN(rc, 0);
}

int cf_delimited_open(cf_charset *text, const cf_source_options *options, cf_records **out,
                      cf_error *err)
{
    delimited *d = delimited_new(text);
    cf_sample sample = {0};

    if (!d)
        return cf_check(err, -ENOMEM);
    d->tokenizer.ragged = options->ragged;
    if (options->format != CF_SOURCE_TEXT) {
        d->tokenizer.syntax.escapes = CF_DOUBLED;
        if (!options->no_quote)
            d->tokenizer.syntax.quote = options->quote ? options->quote : '"';
    }
    int rc = find_layout(d, options, &sample, err);
    cf_sample_free(&sample);
    return start(d, rc, out, err);
}

int cf_delimited_column(cf_charset *text, const char *name, cf_records **out, cf_error *err)
{
    delimited *d = delimited_new(text);

    if (!d)
        return cf_check(err, -ENOMEM);
    return start(d, cf_check(err, cf_names_add(&d->records.names, name, strlen(name))), out, err);
}
