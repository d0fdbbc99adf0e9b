/* Why a column has its type, and why a cell does not fit it. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include "src/format/report.h"
#include "src/format/text/columns.h"

static const char *remedy(const cf_columns *columns, const cf_column *column, uint32_t traits)
{
    uint32_t barred = traits & column->plan.barred;
    bool dated = column->plan.type.kind >= CF_DATE && column->plan.type.kind <= CF_TIMESTAMPTZ;

    if (dated && (traits & CF_NEEDS_ORDER) && !column->plan.order)
        return columns->alone ? "write it as YYYY-MM-DD"
                              : "give --date-order to say whether the day or the month is first";
    if (!dated && (barred & CF_IS_GROUPED))
        return "write it with no marks between groups of digits";
    if (!dated && (barred & (CF_HAS_POINT | CF_HAS_COMMA)))
        return columns->alone ? "write it with a decimal point"
                              : "give --decimal to say which is the decimal mark";
    if (column->rule == CF_FORCED)
        return "mend it, or give --null or another --type";
    if (column->rule == CF_INFERRED)
        return "give the column's --type";
    if (barred & CF_IS_PADDED)
        return "its leading zero or + would be lost; drop that, or make the column a string with "
               "colfs alter";
    return "mend it, or change the column's type with colfs alter";
}

int cf_columns_refuse(const cf_columns *columns, cf_conversion *c, cf_error *err)
{
    const cf_column *column = &c->columns[c->column];
    char type[CF_TYPE_NAME_MAX];
    cf_guess guess;
    cf_cell cell;

    if (cf_grid_cell(&c->grid, c->row, c->column, &c->scratch, &cell) < 0)
        return cf_check(err, -ENOMEM);
    cf_convert_read(cell, c, &guess);
    cf_fail(err, -EINVAL, "line %" PRIu64 ": \"%s\" does not fit %s; %s",
            cf_grid_line(&c->grid, c->row, c->column), cf_excerpt_of(cell.text, cell.len).text,
            cf_type_name(column->rule == CF_INFERRED ? column->plan.type : column->given, type),
            remedy(columns, column, guess.traits));
    if (columns->alone)
        return -EINVAL;
    return cf_fail_in(err, -EINVAL, "column %s", columns->schema.fields[c->column].name);
}

/* Why a column that looks typed is a string, or NULL. */
static const char *why_string(const cf_columns *columns, const cf_column *column)
{
    uint32_t traits = column->plan.traits, classes = traits & CF_CLASSES;
    uint32_t barred = traits & column->plan.barred;

    if (traits & CF_SHORT_YEAR)
        return "its dates have two-digit years";
    if ((traits & CF_IS_GROUPED) && (barred & CF_IS_GROUPED))
        return "its numbers have marks between groups of digits";
    if ((classes & CF_IS_TEXT) ||
        (columns->syntax.escapes == CF_VERBATIM && (traits & CF_IS_DOUBTFUL)))
        return NULL;
    if (barred & CF_IS_PADDED)
        return "a number has a leading zero or a + (--type overrides)";
    if (classes == CF_IS_NUMBER && barred)
        return "the decimal mark is in doubt (--decimal says which it is)";
    if (barred & CF_NEEDS_ORDER)
        return "its values do not settle the order of day and month (--date-order does)";
    if (barred & (CF_NOT_DMY | CF_NOT_MDY | CF_DOTTED_NOT_DMY | CF_DOTTED_NOT_MDY))
        return "a date has its day and month the other way round (--date-order sets the order)";
    if ((classes & CF_IS_ZONED) && (classes & (CF_IS_STAMP | CF_IS_DATE)))
        return "it mixes times with and without a zone";
    if (classes & (classes - 1))
        return "it mixes values of several types";
    if (!classes || barred)
        return NULL;
    if (traits & CF_IS_EMPTY && columns->syntax.escapes != CF_BACKSLASHED)
        return "it holds an empty string (--null '' makes that null)";
    return "no other type holds each of its values exactly";
}

/* The lines of a report on columns, of which there may be thousands. */
typedef struct notes {
    cf_buf *report;
    const char *column;
    size_t count;
} notes;

static void note(notes *out, const char *what, const char *detail)
{
    if (out->count++ < CF_REPORT_LINES)
        cf_buf_printf(out->report, "column %s: %s%s\n", out->column, what, detail);
}

static void note_guesses(const cf_columns *columns, const cf_column *column, notes *out)
{
    uint32_t traits = column->plan.traits;
    bool month_first = column->plan.order == CF_DATES_MDY;

    if (traits & CF_IS_GROUPED)
        note(out, "dropped the marks between groups of digits", " (--type or --decimal overrides)");
    if ((traits & CF_HAS_COMMA) && !columns->options->point)
        note(out, "read commas as decimal marks", " (--decimal overrides)");
    if ((traits & CF_HAS_POINT) && !columns->options->point && columns->syntax.delimiter == ';' &&
        !(columns->marks & CF_SURE_POINT))
        note(out, "read points as decimal marks", ", though they may group thousands");
    if ((traits & CF_NEEDS_ORDER) && column->plan.order && !columns->options->date_order)
        note(out, month_first ? "read dates month first" : "read dates day first",
             " (--date-order overrides)");
    else if (traits & CF_IS_RESPELT)
        note(out, "respelt dates as YYYY-MM-DD", "");
    if (column->rule != CF_INFERRED)
        return;
    if ((traits & CF_IS_DATE) && (traits & CF_IS_STAMP))
        note(out, "read dates with no time as midnight", "");
    if (traits & CF_IS_NULL_WORD)
        note(out, "read NA and its like as null", "");
    if ((traits & CF_IS_EMPTY) && columns->syntax.escapes == CF_DOUBLED)
        note(out, "read \"\" as null, since every value is quoted", "");
}

static void add_null_option(cf_buf *out, const char *text)
{
    cf_buf_printf(out, " --null '");
    for (; *text; text++)
        cf_buf_printf(out, *text == '\'' ? "'\\%c'" : "%c", *text);
    cf_buf_printf(out, "'");
}

/* Names the cells that keep a column from being numbers, dates or bools. */
static void note_marks(const cf_columns *columns, const cf_census *census, notes *out)
{
    const char *sort = census->traits == CF_IS_NUMBER                 ? "numbers"
                       : census->traits == CF_IS_BOOL                 ? "bools"
                       : census->traits & (CF_IS_NUMBER | CF_IS_BOOL) ? "values"
                                                                      : "dates or times";
    size_t count = census->closed ? 1 : census->count;
    cf_buf text = {0};

    if (census->closed)
        cf_buf_printf(&text, "since");
    else
        cf_buf_printf(&text, "though it is %s but for %" PRIu64 " cell%s:", sort, census->texts,
                      cf_plural(census->texts));
    for (size_t i = 0; i < count; i++)
        cf_buf_printf(&text, "%s line %" PRIu64 " holds \"%s\"", i ? "," : "",
                      census->marks[i].line, census->marks[i].text.text);
    if (columns->alone) {
        cf_buf_printf(&text, " (write \\N for null)");
    } else if (census->closed) {
        cf_buf_printf(&text, ", among other texts (--null makes a text null)");
    } else {
        cf_buf_printf(&text, "; for nulls there, give");
        for (size_t i = 0; i < count; i++)
            add_null_option(&text, census->marks[i].text.text);
    }
    out->report->failed |= text.failed;
    if (!text.failed)
        note(out, "kept as a string, ", (const char *)text.data);
    cf_buf_free(&text);
}

static void note_string(const cf_columns *columns, size_t at, notes *out)
{
    const cf_census *census = &columns->censuses[at];
    const char *why = why_string(columns, &columns->each[at]);

    if (census->json && columns->options->nested)
        why = "no one type holds all its JSON values exactly";
    else if (census->json)
        why = columns->alone ? "it is JSON (mount --nested reads lists and structs)"
                             : "it is JSON (--nested reads lists and structs)";
    else if (!why && census->amounts && !census->values)
        why = "its numbers have a currency sign or a %";
    else if (!why && !census->values && (columns->each[at].plan.traits & CF_IS_GROUPED))
        why = "its groups of digits may not be numbers";
    if (why)
        note(out, "kept as a string, since ", why);
    else if (census->values && census->count &&
             (!census->closed || census->values >= census->texts))
        note_marks(columns, census, out);
}

static void note_lookalike(const cf_census *census, notes *out)
{
    char detail[sizeof(cf_excerpt) + 128];

    snprintf(detail, sizeof detail,
             "%s on line %" PRIu64 " may be a code or a label (--type COLUMN=string keeps it)",
             census->marks[0].text.text, census->marks[0].line);
    note(out, "read as numbers, though ", detail);
}

void cf_columns_report(const cf_columns *columns, cf_buf *report)
{
    notes out = {.report = report};

    for (size_t i = 0; i < columns->schema.count; i++) {
        const cf_column *column = &columns->each[i];
        out.column = columns->schema.fields[i].name;
        if (cf_type_width(column->plan.type))
            note_guesses(columns, column, &out);
        else if (cf_type_is_valueless(column->plan.type) && (column->plan.traits & CF_IS_NULL_WORD))
            note(&out, "read NA and its like as null",
                 ", since it holds nothing else (--type overrides)");
        else if (column->rule == CF_INFERRED && column->plan.type.kind == CF_STRING)
            note_string(columns, i, &out);
        if (columns->censuses[i].lookalike)
            note_lookalike(&columns->censuses[i], &out);
    }
    if (out.count > CF_REPORT_LINES)
        cf_buf_printf(report, "and %zu more such notes\n", out.count - CF_REPORT_LINES);
}
