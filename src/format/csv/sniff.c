#include "src/format/csv/sniff.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <strings.h>

#define SAMPLE_ROWS 160
#define SAMPLE_ROWS_MAX (1U << 20)
/* Each costs a new start, and one dialect's trouble may be another's table. */
#define BAD_COMMENTS_MAX 32
/* The percentage of rows that must match a header under titles, to prove an unusual delimiter. */
#define TITLED_EVENNESS 75

static int read_rows(const cf_sniff *sniff, uint32_t rows, cf_sample *out, cf_error *err)
{
    cf_tokenizer *tokenizer = sniff->tokenizer;

    tokenizer->dialect = out->dialect;
    int rc = cf_tokenizer_seek(tokenizer, out->skip, err);
    if (rc < 0)
        return rc;
    out->failure = (cf_error){0};
    rc = cf_tokenizer_next(tokenizer, &out->grid, rows, &out->failure);
    out->over_limit = tokenizer->over_limit;
    return rc < 0 && rc != -EINVAL ? cf_fail(err, rc, "%s", out->failure.message) : 0;
}

/* How many rows at the top are blank or comments. */
static uint32_t count_comments(const cf_sniff *sniff, const cf_grid *grid)
{
    uint32_t row = 0;

    while (row < cf_grid_count(grid) &&
           (!cf_grid_filled(grid, row, 1) || cf_layout_is_comment(grid, sniff->options, row)))
        row++;
    return row;
}

/* Reads on through comments that fill the sample, or whose quotes make no sense. */
static int read_past_comments(const cf_sniff *sniff, cf_sample *out, cf_error *err)
{
    const cf_grid *grid = &out->grid;
    char mark = sniff->options->comment ? sniff->options->comment : '#';

    for (uint32_t rows = SAMPLE_ROWS, tries = 0;; tries++) {
        int rc = read_rows(sniff, rows, out, err);
        uint32_t count = cf_grid_count(grid), comments = count_comments(sniff, grid);
        size_t fault = sniff->tokenizer->fault;
        if (rc < 0 || !sniff->header || out->over_limit || tries == BAD_COMMENTS_MAX)
            return rc;
        if (out->failure.code && comments == count && fault < grid->text.len &&
            grid->text.data[fault] == (uint8_t)mark) {
            out->comments += cf_grid_line_at(grid, fault) - out->skip;
            out->skip = cf_grid_line_at(grid, fault);
        } else if (count == rows && rows - comments < SAMPLE_ROWS / 2 && rows < SAMPLE_ROWS_MAX) {
            rows *= 8;
        } else {
            return 0;
        }
    }
}

static void score(const cf_sniff *sniff, cf_sample *sample)
{
    const cf_grid *grid = &sample->grid;
    const cf_layout *layout = &sample->layout;
    uint32_t count = cf_grid_count(grid), rows = sample->failure.code != 0, even = 0, split = 0;

    sample->score = layout->first == count && sample->over_limit;
    sample->evenness = 0;
    if (layout->first == count)
        return;
    uint32_t names = cf_grid_width(grid, layout->first);
    uint32_t width =
        layout->hashed || layout->row_names || layout->spare ? layout->profile.width : names;
    for (uint32_t row = layout->first; row < count; row = cf_layout_next_filled(grid, row + 1)) {
        bool fits = row == layout->first || cf_grid_width(grid, row) == width;
        /* A footer or a comment says nothing against a dialect. */
        if (!fits &&
            (cf_layout_is_comment(grid, sniff->options, row) ||
             (row >= layout->end && layout->profile.typed && layout->end > layout->first + 1 &&
              !cf_profile_compare(&layout->profile, grid, row).matches)))
            continue;
        rows++;
        even += fits;
        split += cf_grid_width(grid, row) > 1;
    }
    uint64_t evenness = sample->evenness = 100 * even / rows;
    if (width == 1 && sniff->width != 1)
        return;
    /* One column whose name, or some of whose values, happen to hold the character. */
    if (grid->syntax.delimiter != sniff->usual.syntax.delimiter && sniff->header &&
        !sample->failure.code &&
        (layout->titled ? evenness < TITLED_EVENNESS : split == 1 && count > layout->first + 1))
        return;
    /* To a delimiter that it lacks, a header looks like a title. */
    if (layout->titled)
        evenness /= 2;
    sample->score = (uint64_t)(width == sniff->width) << 48 | (evenness + 1) << 40 |
                    (uint64_t)(even > 1 ? layout->profile.typed : 0) << 16 | width;
}

static int take_sample(const cf_sniff *sniff, cf_dialect dialect, cf_sample *out, cf_error *err)
{
    out->dialect = dialect;
    out->skip = sniff->options->skip + sniff->told;
    out->comments = 0;
    int rc = read_past_comments(sniff, out, err);
    if (rc == 0)
        rc = cf_check(err, (sniff->header ? cf_layout_find : cf_layout_find_rows)(
                               &out->grid, sniff->options, &out->layout));
    if (rc == 0)
        score(sniff, out);
    return rc;
}

static void swap(cf_sample *a, cf_sample *b)
{
    cf_sample held = *a;

    *a = *b;
    *b = held;
}

static bool holds(const cf_sample *sample, char first, char second)
{
    const char pair[] = {first, second};
    const cf_buf *text = &sample->grid.text;

    return text->len && memmem(text->data, text->len, pair, second ? 2 : 1);
}

/* Whether most cells start with a space, and if asked, some with a quote after it. */
static bool is_padded(const cf_sample *sample, bool with_quotes)
{
    const cf_grid *grid = &sample->grid;
    size_t cells = 0, padded = 0;
    bool quotes = false;

    for (uint32_t row = sample->layout.first; row < cf_grid_count(grid); row++) {
        for (size_t i = 1; i < cf_grid_width(grid, row); i++, cells++) {
            cf_cell bare = cf_grid_bare(grid, row, i);
            padded += cf_grid_raw(grid, row, i).text[0] == ' ';
            quotes |= !bare.quoted && bare.len && bare.text[0] == grid->syntax.quote;
        }
    }
    return (quotes || !with_quotes) && padded && 2 * padded >= cells;
}

/* Takes the dialect if it makes no fault, and mends something or is known to be `likelier`. */
static int try_variant(const cf_sniff *sniff, cf_dialect dialect, bool likelier, cf_sample *best,
                       cf_error *err)
{
    cf_sample other = {0};
    int rc = take_sample(sniff, dialect, &other, err);

    if (rc == 0 && !other.failure.code &&
        (best->failure.code ? other.evenness == 100 : other.evenness + likelier > best->evenness))
        swap(best, &other);
    cf_sample_free(&other);
    return rc;
}

/* Samples with one delimiter, and with the ways of quoting that the text hints at. */
static int try_delimiter(const cf_sniff *sniff, char delimiter, cf_sample *out, cf_error *err)
{
    cf_dialect dialect = sniff->usual;
    char quote = dialect.syntax.quote;

    dialect.syntax.delimiter = delimiter;
    int rc = take_sample(sniff, dialect, out, err);
    if (rc < 0 || quote == CF_NO_MARK || sniff->options->quote || out->over_limit)
        return rc;
    bool padded = holds(out, ' ', quote) && is_padded(out, true);
    dialect.trim = true;
    if (padded || (out->failure.code && holds(out, quote, ' ')))
        rc = try_variant(sniff, dialect, padded, out, err);
    dialect.trim = out->dialect.trim || padded;
    dialect.backslash = true;
    if (rc == 0 && out->evenness < 100 && (holds(out, '\\', quote) || holds(out, '\\', delimiter)))
        rc = try_variant(sniff, dialect, false, out, err);
    /* TSV is often written with no thought of quotes, but then its header has none. */
    dialect = out->dialect;
    dialect.syntax.quote = CF_NO_MARK;
    if (rc == 0 && delimiter == '\t' && out->failure.code &&
        out->layout.first < cf_grid_count(&out->grid) &&
        !cf_grid_bare(&out->grid, out->layout.first, 0).quoted)
        rc = try_variant(sniff, dialect, false, out, err);
    return rc;
}

/* Whether most lines have a run of spaces between words, in a sample of one column. */
static bool has_gaps(const cf_sample *lines, bool *values)
{
    size_t rows = 0, gapped = 0;

    for (uint32_t row = lines->layout.first; row < cf_grid_count(&lines->grid); row++) {
        cf_cell cell = cf_grid_bare(&lines->grid, row, 0);
        rows += cell.len > 0;
        gapped += memmem(cell.text, cell.len, "  ", 2) != NULL;
    }
    *values = lines->layout.profile.typed > 0;
    return rows > 1 && 4 * gapped >= 3 * rows;
}

/* Whether single spaces are better taken as part of a cell, as in New York. */
static bool is_better_split(const cf_sample *wide, const cf_sample *narrow)
{
    const cf_layout *a = &wide->layout, *b = &narrow->layout;

    return wide->evenness > narrow->evenness ||
           (wide->evenness == 100 && a->first <= b->first && a->end >= b->end &&
            a->profile.typed >= b->profile.typed);
}

/* One column may be several with spaces between them, but prose must not pass for that. */
static int try_spaces(cf_sniff *sniff, cf_sample *out, cf_error *err)
{
    cf_sample narrow = {0}, wide = {0};
    cf_dialect dialect = sniff->usual;
    bool values, gaps = has_gaps(out, &values), told = sniff->options->aligned;

    dialect.syntax.delimiter = '\t';
    dialect.gap = 1;
    int rc = take_sample(sniff, dialect, &narrow, err);
    dialect.gap = 2;
    if (rc == 0 && gaps && (rc = take_sample(sniff, dialect, &wide, err)) == 0 && wide.score &&
        is_better_split(&wide, &narrow))
        swap(&narrow, &wide);
    const cf_layout *layout = &narrow.layout;
    bool even =
        narrow.score && narrow.evenness == 100 && layout->end > layout->first + 1 && !values;
    bool typed = narrow.score && layout->profile.typed;
    bool quoted = even && cf_grid_bare(&narrow.grid, layout->first, 0).quoted;
    bool wordless = out->layout.first < cf_grid_count(&out->grid) &&
                    !cf_cell_has_letter(cf_grid_bare(&out->grid, out->layout.first, 0));
    bool numeric = layout->profile.typed + (layout->profile.width > 2 && !layout->headless) > 1;
    if (rc == 0 && (told || (gaps && !values && (even || typed)) || quoted || (even && numeric)))
        swap(out, &narrow);
    else
        sniff->splittable =
            (gaps && !values) || (even && (typed || layout->profile.width > 2 || wordless));
    cf_sample_free(&narrow);
    cf_sample_free(&wide);
    return rc;
}

/* The delimiter that a first line such as sep=; names, or 0. */
static char find_sep_line(const cf_sample *sample)
{
    const char *text = (const char *)sample->grid.text.data;
    size_t quoted = sample->grid.text.len && text[0] == '"', end = 5 + 2 * quoted;

    if (sample->grid.text.len <= end || strncasecmp(text + quoted, "sep=", 4) != 0)
        return 0;
    char delimiter = text[quoted + 4];
    bool usable =
        delimiter > 0 && !strchr("\r\n", delimiter) && delimiter != sample->grid.syntax.quote;
    return usable && (text[end] == '\r' || text[end] == '\n') ? delimiter : 0;
}

static cf_dialect usual_dialect(const cf_source_options *options)
{
    cf_dialect dialect = {{CF_BACKSLASHED, '\t', CF_NO_MARK}, .gap = 0};

    if (options->format != CF_SOURCE_TEXT) {
        dialect = (cf_dialect){{CF_DOUBLED, options->format == CF_SOURCE_CSV ? ',' : '\t', '"'},
                               options->trim,
                               options->backslash,
                               0};
        if (options->quote || options->no_quote)
            dialect.syntax.quote = options->no_quote ? CF_NO_MARK : options->quote;
    }
    if (options->delimiter)
        dialect.syntax.delimiter = options->delimiter;
    return dialect;
}

/* A sample of one column may be a table under a line that lacks its delimiter. */
static void judge_lone_column(cf_sniff *sniff, cf_sample *lone)
{
    const cf_grid *grid = &lone->grid;
    cf_layout *layout = &lone->layout;

    for (const char *mark = "\t;|:"; *mark && layout->first + 3 < layout->end; mark++) {
        size_t count = cf_cell_count(cf_grid_raw(grid, layout->first + 1, 0), *mark);
        bool even = count > (*mark != '\t') && !layout->profile.typed;
        for (uint32_t row = layout->first + 1; even && row < layout->end; row++) {
            cf_cell cell = cf_grid_bare(grid, row, 0);
            even = !cell.quoted && cf_cell_count(cf_grid_raw(grid, row, 0), *mark) == count;
        }
        if (even && *mark == '\t' && !sniff->options->target)
            cf_fail(&layout->doubt, -EINVAL,
                    "line %" PRIu64
                    " has one cell, but tabs part those below it; give --skip %" PRIu64
                    " if it is a title, or --delimiter , to read one column",
                    cf_grid_line(grid, layout->first, 0), cf_grid_line(grid, layout->first, 0));
        else if (even)
            sniff->parting = *mark;
    }
}

static int choose(cf_sniff *sniff, cf_sample *out, cf_error *err)
{
    const cf_source_options *options = sniff->options;
    bool open = options->format == CF_SOURCE_CSV && !options->delimiter;
    char usual = sniff->usual.syntax.delimiter;
    cf_sample other = {0};

    int rc = try_delimiter(sniff, usual, out, err);
    if (rc < 0 || options->format == CF_SOURCE_TEXT)
        return rc;
    if ((sniff->told = find_sep_line(out)))
        return try_delimiter(sniff, open ? find_sep_line(out) : usual, out, err);
    for (const char *next = open ? ";\t|" : ""; rc == 0 && *next; next++)
        if (*next != sniff->usual.syntax.quote && holds(out, *next, 0) &&
            (rc = try_delimiter(sniff, *next, &other, err)) == 0 && other.score > out->score)
            swap(out, &other);
    cf_sample_free(&other);
    if (rc == 0 && (options->aligned || (!out->score && !options->delimiter && holds(out, ' ', 0))))
        rc = try_spaces(sniff, out, err);
    if (rc == 0 && open && out->layout.profile.width == 1)
        judge_lone_column(sniff, out);
    return rc;
}

int cf_sniff_dialect(cf_sniff *sniff, cf_sample *out, cf_error *err)
{
    sniff->usual = usual_dialect(sniff->options);
    sniff->told = sniff->splittable = false;
    sniff->parting = 0;
    if (sniff->usual.syntax.delimiter == sniff->usual.syntax.quote)
        return cf_fail(err, -EINVAL, "the delimiter and the quote must differ");
    int rc = choose(sniff, out, err);
    sniff->tokenizer->dialect = out->dialect;
    /* No need to read that far a second time. */
    return rc == 0 && out->over_limit ? cf_fail(err, -EINVAL, "%s", out->failure.message) : rc;
}

/* Whether there is one column, whose name has another format's delimiter. */
static bool is_csv(const cf_sample *sample)
{
    if (sample->layout.profile.width != 1 || sample->layout.headless)
        return false;
    cf_cell name = cf_grid_bare(&sample->grid, sample->layout.first, 0);
    return cf_cell_count(name, ',') || cf_cell_count(name, ';') || cf_cell_count(name, '|');
}

static bool has_apostrophes(const cf_sample *sample)
{
    if (sample->layout.first == cf_grid_count(&sample->grid))
        return false;
    cf_cell name = cf_grid_bare(&sample->grid, sample->layout.first, 0);
    return !name.quoted && name.len > 2 && name.text[0] == '\'' && name.text[name.len - 1] == '\'';
}

void cf_sniff_report(const cf_sniff *sniff, const cf_sample *sample, cf_buf *report)
{
    const cf_dialect *found = &sample->dialect, *usual = &sniff->usual;
    char mark = found->syntax.delimiter;
    const char *name = mark == '\t' ? "tab" : mark == ';' ? "semicolon" : "pipe";

    if (sniff->told)
        cf_buf_printf(report, "skipped the sep= line, which names the delimiter\n");
    else if (!sniff->options->aligned && (found->gap || mark != usual->syntax.delimiter))
        cf_buf_printf(report, "guessed the delimiter: %s (--delimiter overrides)\n",
                      found->gap ? "spaces" : name);
    if (sniff->parting && !sniff->options->target)
        cf_buf_printf(report,
                      "read one column, though %c may part several (--delimiter '%c' tries that)\n",
                      sniff->parting, sniff->parting);
    else if (sniff->splittable)
        cf_buf_printf(
            report,
            "read one column, though spaces may part several (--delimiter spaces tries that)\n");
    if (sniff->options->format == CF_SOURCE_TSV && is_csv(sample))
        cf_buf_printf(report,
                      "found no tabs, so read one column, which --format csv would split\n");
    if (!found->trim && sniff->header &&
        sample->layout.profile.typed < sample->layout.profile.width && is_padded(sample, false))
        cf_buf_printf(report, "kept the spaces before strings (--trim drops them)\n");
    if (sniff->header && has_apostrophes(sample))
        cf_buf_printf(report, "kept the ' around names and cells (--quote \"'\" drops it)\n");
    if (found->trim != usual->trim)
        cf_buf_printf(report, "dropped the spaces around cells (--quote '\"' keeps them)\n");
    if (found->backslash != usual->backslash)
        cf_buf_printf(report, "read backslashes as escapes (--quote '\"' overrides)\n");
    if (found->syntax.quote != usual->syntax.quote)
        cf_buf_printf(report, "read quotes as plain text (--quote '\"' overrides)\n");
}

void cf_sample_free(cf_sample *sample)
{
    cf_grid_free(&sample->grid);
    cf_buf_free(&sample->layout.profile.sorts);
}
