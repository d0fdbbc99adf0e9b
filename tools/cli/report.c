#include "tools/cli/report.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "codec/text/text.h"
#include "tools/cli/terminal.h"

static void add_key(cf_report *report, const char *name)
{
    if (report->in_list)
        cf_buf_printf(report->out, "%s\"%s\": ", report->fields ? ", " : "", name);
    else
        cf_buf_printf(report->out, "%s\n  \"%s\": ", report->fields ? "," : "{", name);
    report->fields++;
}

static size_t characters(const char *text)
{
    size_t count = 0;

    for (; *text; text++)
        count += (*text & 0xc0) != 0x80;
    return count;
}

/* Adds a value that JSON takes as it is, or any value for a person. */
static void add_bare(cf_report *report, const char *name, const char *text, bool numeric)
{
    if (report->json) {
        add_key(report, name);
        cf_buf_printf(report->out, "%s", text);
    } else if (!report->in_list) {
        cf_buf_printf(report->out, "%-15s%s\n", name, text);
    } else {
        size_t field = report->fields++, width = CF_MAX(characters(text), strlen(name));
        report->headings[field] = name;
        report->numeric[field] = numeric;
        report->widths[field] = CF_MAX(report->widths[field], width);
        cf_buf_add(&report->cells, text, strlen(text) + 1);
    }
}

void cf_report_text(cf_report *report, const char *name, const char *text)
{
    add_bare(report, name, report->json ? "" : text, false);
    if (report->json)
        cf_text_string(text, strlen(text), CF_AS_JSON, report->out);
}

void cf_report_number(cf_report *report, const char *name, uint64_t number)
{
    char text[24];

    snprintf(text, sizeof text, "%" PRIu64, number);
    add_bare(report, name, text, true);
}

void cf_report_bytes(cf_report *report, const char *name, uint64_t bytes)
{
    if (report->json)
        cf_report_number(report, name, bytes);
    else
        add_bare(report, name, cf_amount_bytes(bytes).text, true);
}

void cf_report_flag(cf_report *report, const char *name, bool flag)
{
    static const char *const words[2][2] = {{"no", "yes"}, {"false", "true"}};

    add_bare(report, name, words[report->json][flag], false);
}

void cf_report_words(cf_report *report, const char *name, const char *const *words, size_t count)
{
    const char *quote = report->json ? "\"" : "";
    cf_buf text = {0};

    cf_buf_printf(&text, "%s", report->json ? "[" : count ? "" : "-");
    for (size_t i = 0; i < count; i++)
        cf_buf_printf(&text, "%s%s%s%s", i ? ", " : "", quote, words[i], quote);
    cf_buf_printf(&text, "%s", report->json ? "]" : "");
    report->out->failed |= text.failed;
    if (!text.failed)
        add_bare(report, name, (const char *)text.data, false);
    cf_buf_free(&text);
}

void cf_report_list(cf_report *report, const char *name)
{
    if (report->json)
        add_bare(report, name, "[", false);
    report->in_list = true;
}

void cf_report_record(cf_report *report)
{
    if (report->json)
        cf_buf_printf(report->out, "%s\n    {", report->records ? "}," : "");
    report->records++;
    report->fields = 0;
}

static void print_cell(cf_report *report, size_t field, const char *text)
{
    int spare = (int)(report->widths[field] - characters(text));
    bool right = report->numeric[field], last = field + 1 == report->fields;

    cf_buf_printf(report->out, "%*s%s%*s%s", right ? spare : 0, "", text, right || last ? 0 : spare,
                  "", last ? "\n" : "  ");
}

static void print_table(cf_report *report)
{
    const char *cell = (const char *)report->cells.data;

    cf_buf_byte(report->out, '\n');
    for (size_t field = 0; field < report->fields; field++)
        print_cell(report, field, report->headings[field]);
    for (size_t i = 0; i < report->records * report->fields; i++, cell += strlen(cell) + 1)
        print_cell(report, i % report->fields, cell);
}

void cf_report_end(cf_report *report)
{
    report->out->failed |= report->cells.failed;
    if (report->json)
        cf_buf_printf(report->out, "%s]\n}\n", report->records ? "}\n  " : "");
    else if (report->records && !report->out->failed)
        print_table(report);
    cf_buf_free(&report->cells);
}
