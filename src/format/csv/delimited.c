#include "src/format/csv/delimited.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "src/format/csv/header.h"
#include "src/format/report.h"

typedef struct delimited {
    cf_records records;
    cf_tokenizer tokenizer;
    uint64_t skip;   /* lines before the data */
    uint64_t blanks; /* among them */
    cf_buf guesses;  /* lines for the report */
    cf_profile profile;
} delimited;

static int delimited_next(cf_records *records, cf_grid *grid, cf_error *err)
{
    cf_tokenizer *tokenizer = &((delimited *)records)->tokenizer;
    cf_names *names = &records->names;
    int rc = cf_tokenizer_next(tokenizer, grid, CF_PAGE_ROWS, err);

    /* A column with no name is one after all, once it has a value. */
    for (size_t column = names->count; rc == 0 && column < tokenizer->width; column++)
        for (uint32_t row = 0; rc == 0 && names->count <= column && row < cf_grid_count(grid);
             row++)
            while (rc == 0 && names->count <= column && cf_grid_raw(grid, row, column).len)
                rc = cf_check(err, cf_names_add(names, "", 0));
    return rc;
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
    const cf_tokenizer *tokenizer = &d->tokenizer;
    uint64_t blanks = d->blanks + tokenizer->blanks;

    cf_charset_report(tokenizer->text, report);
    if (d->guesses.len)
        cf_buf_printf(report, "%s", (const char *)d->guesses.data);
    if (blanks)
        cf_buf_printf(report, "skipped %" PRIu64 " blank row%s\n", blanks, cf_plural(blanks));
    if (tokenizer->hollow && records->syntax.escapes == CF_DOUBLED)
        cf_buf_printf(report, "read %" PRIu64 " row%s of delimiters alone as nulls\n",
                      tokenizer->hollow, cf_plural(tokenizer->hollow));
    if (tokenizer->misfits)
        report_misfits(tokenizer, report);
    if (tokenizer->asides.spare || records->names.count < tokenizer->width)
        cf_buf_printf(report,
                      "dropped the empty cells at the end of each row, which have no name\n");
    if (tokenizer->comments)
        cf_buf_printf(report, "skipped %" PRIu64 " comment%s among the rows\n", tokenizer->comments,
                      cf_plural(tokenizer->comments));
    if (tokenizer->headers)
        cf_buf_printf(report, "skipped %" PRIu64 " repeat%s of the header (--header keeps them)\n",
                      tokenizer->headers, cf_plural(tokenizer->headers));
    if (tokenizer->footer_report.len)
        cf_buf_printf(report, "%s", (const char *)tokenizer->footer_report.data);
}

static void delimited_close(cf_records *records)
{
    delimited *d = (delimited *)records;

    cf_charset_close(d->tokenizer.text);
    cf_tokenizer_free(&d->tokenizer);
    cf_names_free(&records->names);
    cf_buf_free(&d->guesses);
    cf_buf_free(&d->profile.sorts);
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
    d->tokenizer.dialect.syntax = (cf_syntax){CF_BACKSLASHED, CF_NO_MARK, CF_NO_MARK};
    return d;
}

/* Goes to the first row of data, or frees the records if `rc` is a failure. */
static int start(delimited *d, int rc, cf_records **out, cf_error *err)
{
    d->records.syntax = cf_dialect_rewritten(&d->tokenizer.dialect);
    d->tokenizer.width = CF_MAX(d->tokenizer.width, d->records.names.count);
    if (rc == 0)
        rc = cf_check(err, d->guesses.failed ? -ENOMEM : 0);
    if (rc == 0)
        rc = delimited_rewind(&d->records, err);
    *out = rc == 0 ? &d->records : NULL;
    if (rc < 0)
        delimited_close(&d->records);
    return rc;
}

static int refuse_empty(const cf_sample *sample, cf_error *err)
{
    if (sample->failure.code)
        return cf_fail(err, sample->failure.code, "%s", sample->failure.message);
    return cf_fail(err, -EINVAL, "the file is empty; a table needs at least a header");
}

/* The text of a range of rows, without the last line end. */
static cf_bytes text_of(const cf_grid *grid, uint32_t from, uint32_t to)
{
    cf_cell first = cf_grid_raw(grid, from, 0),
            last = cf_grid_raw(grid, to - 1, cf_grid_width(grid, to - 1) - 1);

    return cf_bytes_of(first.text, (size_t)(last.text + last.len - first.text));
}

/* The lines up to the end of a row. */
static uint64_t lines_through(const cf_grid *grid, uint32_t row)
{
    cf_bytes text = text_of(grid, row, row + 1);

    return cf_grid_line_at(grid, (size_t)(text.at + text.left - grid->text.data));
}

static void skip_preamble(delimited *d, const cf_source_options *options, const cf_sample *sample)
{
    const cf_grid *grid = &sample->grid;
    uint32_t first = sample->layout.first, top = cf_layout_next_filled(grid, 0);

    d->skip = first && first < cf_grid_count(grid) ? lines_through(grid, first - 1) : sample->skip;
    for (uint32_t row = 0; first < cf_grid_count(grid) && row < first; row++)
        d->blanks += !cf_grid_filled(grid, row, 1);
    if (sample->comments)
        cf_buf_printf(&d->guesses, "skipped the comments up to line %" PRIu64 "\n", sample->skip);
    if (sample->layout.preamble && top < first)
        cf_report_skipped(&d->guesses,
                          cf_layout_is_comment(grid, options, top) ? "a title or comment"
                                                                   : "a title",
                          grid->line, text_of(grid, 0, first));
}

static void skip_header(delimited *d, const cf_source_options *options, const cf_sample *sample)
{
    const cf_grid *grid = &sample->grid;
    const cf_layout *layout = &sample->layout;
    uint32_t below = cf_layout_next_filled(grid, layout->first + 1);
    cf_bytes header = text_of(grid, layout->first, layout->first + 1);

    d->tokenizer.width_from = "the header";
    d->skip = lines_through(grid, layout->first);
    if (options->header != CF_HEADER_GIVEN &&
        (layout->profile.typed || layout->profile.width > 1) && !layout->numbered &&
        !layout->headless && cf_grid_filled(grid, layout->first, 1))
        cf_buf_add(&d->tokenizer.asides.header, header.at, header.left);
    if (layout->numbered && !options->target)
        cf_buf_printf(&d->guesses,
                      "took line %" PRIu64
                      " as the header, though it looks like data (--no-header overrides)\n",
                      cf_grid_line(grid, layout->first, 0));
    if (layout->row_names && !options->row_names)
        cf_buf_printf(&d->guesses, "took the first column for row names, as R writes them\n");
    if (layout->units && below < cf_grid_count(grid)) {
        d->skip = lines_through(grid, below);
        cf_report_skipped(&d->guesses, "units", cf_grid_line(grid, below, 0),
                          text_of(grid, below, below + 1));
    }
}

/* Says what the tokenizer is to pass over. Rows that are appended with no header are all rows. */
static void set_asides(delimited *d, const cf_source_options *options, cf_sample *sample,
                       bool guess)
{
    const cf_grid *grid = &sample->grid;
    cf_layout *layout = &sample->layout;
    cf_asides *asides = &d->tokenizer.asides;
    size_t width = layout->profile.width;
    bool hashes = false;

    asides->comment = options->comment;
    asides->any_width = options->comment;
    asides->footer = options->footer;
    asides->wary = grid->syntax.delimiter == '\t' && sample->dialect.syntax.quote != CF_NO_MARK &&
                   !options->quote && d->records.names.count > 1;
    if (!guess || width < 2)
        return;
    if (layout->spare) {
        d->tokenizer.width = cf_grid_width(grid, layout->first);
        asides->spare = d->tokenizer.width < width;
    }
    for (uint32_t row = layout->first + 1; row < cf_grid_count(grid); row++)
        hashes |= cf_grid_width(grid, row) == width && cf_layout_is_comment(grid, options, row);
    if (!options->comment && (!hashes || cf_profile_sort(&layout->profile, 0) > CF_SORT_TEXT))
        asides->comment = '#';
    d->profile = layout->profile;
    layout->profile.sorts = (cf_buf){0};
    asides->profile = options->footer_given ? NULL : &d->profile;
}

/* Returns 1 if the table has a header, which was read, and 0 if not. */
static int find_header(delimited *d, cf_sniff *sniff, cf_sample *sample, cf_error *err)
{
    const cf_source_options *options = sniff->options;
    bool optional =
        options->header == CF_HEADER_IF_NAMED && cf_header_target_width(options->target);

    sniff->header = true;
    int rc = cf_sniff_dialect(sniff, sample, err);
    if (rc < 0)
        return rc;
    if (sample->layout.first == cf_grid_count(&sample->grid))
        return optional ? 0 : refuse_empty(sample, err);
    rc = cf_header_read(sample, options, &d->records.names, &d->guesses, err);
    /* The target's names tell a header from a row. */
    bool settled = cf_header_target_width(options->target) &&
                   (rc == 0 ? optional || !sample->layout.preamble : sample->layout.like_rows);
    if (rc >= 0 && !settled && sample->layout.doubt.code)
        return cf_fail(err, -EINVAL, "%s", sample->layout.doubt.message);
    if (rc == 0 && !optional)
        cf_buf_printf(&d->guesses,
                      "took line %" PRIu64 " as a row, not a header (--header overrides)\n",
                      cf_grid_line(&sample->grid, sample->layout.first, 0));
    return rc;
}

static int name_rows(delimited *d, const cf_schema *target, const cf_sample *sample, cf_error *err)
{
    const cf_layout *layout = &sample->layout;
    bool known = cf_header_target_width(target);

    if (!known && layout->first == cf_grid_count(&sample->grid))
        return refuse_empty(sample, err);
    d->tokenizer.width_from = known ? "the dataset" : "the first row";
    return cf_check(
        err, cf_header_make_up(target, layout->profile.width - layout->spare, &d->records.names));
}

static int find_table(delimited *d, const cf_source_options *options, cf_sample *sample,
                      cf_error *err)
{
    cf_sniff sniff = {.options = options, .tokenizer = &d->tokenizer};
    bool told = options->header == CF_HEADER_NONE || options->format == CF_SOURCE_TEXT;
    size_t width = cf_header_target_width(options->target);

    int rc = told ? 0 : find_header(d, &sniff, sample, err);
    bool header = rc == 1;
    if (rc == 0 &&
        (told || (width && (options->header == CF_HEADER_IF_NAMED || !sample->layout.preamble)))) {
        sniff.header = false;
        sniff.width = width;
        rc = cf_sniff_dialect(&sniff, sample, err);
    }
    if (rc < 0 || (!header && (rc = name_rows(d, options->target, sample, err)) < 0))
        return rc;
    cf_sniff_report(&sniff, sample, &d->guesses);
    skip_preamble(d, options, sample);
    if (header)
        skip_header(d, options, sample);
    set_asides(d, options, sample,
               options->header != CF_HEADER_GIVEN && options->format != CF_SOURCE_TEXT &&
                   (header || !width));
    return cf_check(err, d->tokenizer.asides.header.failed ? -ENOMEM : 0);
}

int cf_delimited_open(cf_charset *text, const cf_source_options *options, cf_records **out,
                      cf_error *err)
{
    delimited *d = delimited_new(text);
    cf_sample sample = {0};

    if (!d)
        return cf_check(err, -ENOMEM);
    d->tokenizer.ragged = options->ragged;
    int rc = find_table(d, options, &sample, err);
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
