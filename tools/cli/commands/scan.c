/* colfs scan and log. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "src/dataset/dataset.h"
#include "src/render/render.h"
#include "tools/cli/command.h"
#include "tools/cli/table.h"
#include "tools/cli/terminal.h"
#include "tools/cli/view_options.h"

static bool is_given(const cf_call *call, const char *option)
{
    return cf_call_text(call, option) != NULL;
}

/* --near, --vector, --metric and --limit make one stage, after all others. */
static int add_nearest(cf_call *call, cf_view_options *rows, uint64_t limit)
{
    const char *column = cf_call_text(call, "near"), *metric = cf_call_text(call, "metric");
    cf_buf text = {0};
    int known, rc = cf_call_choice(call, "metric", "cosine|l2|dot", &known);

    if (rc < 0 || (!column && !metric && !is_given(call, "vector")))
        return rc;
    if (!column || !is_given(call, "vector") || !is_given(call, "limit"))
        return cf_call_misuse(call, "a search needs --near COLUMN, --vector FILE and --limit K");
    cf_buf_printf(&text, "%s,%" PRIu64 ",%s,", column, limit, metric ? metric : "cosine");
    rc = cf_view_options_file(call, cf_call_text(call, "vector"), &text);
    if (rc == 0)
        rc = cf_view_options_add(call, rows, CF_VIEW_NEAREST, &text);
    cf_buf_free(&text);
    return rc;
}

static int read_delimiter(cf_call *call, char *out)
{
    const char *word = cf_call_text(call, "delimiter");

    if (word && (strcmp(word, "tab") == 0 || strcmp(word, "\\t") == 0))
        word = "\t";
    if (word && strlen(word) != 1)
        return cf_call_misuse(call, "--delimiter takes one character, or tab");
    *out = (char)(word ? word[0] : 0);
    return 0;
}

static bool wants_table(const cf_call *call)
{
    return is_given(call, "format") && strcmp(cf_call_text(call, "format"), "table") == 0;
}

static int read_output(cf_call *call, cf_stream_options *options)
{
    const char *word = cf_call_text(call, "format");
    const cf_format *format = cf_format_named(wants_table(call) ? "text" : word ? word : "csv");

    if (!format || !format->writable)
        return cf_call_misuse(call, "--format takes text|csv|tsv|jsonl|arrow|parquet|table, not %s",
                              word);
    *options = (cf_stream_options){.output = format->id,
                                   .limit = UINT64_MAX,
                                   .excel = is_given(call, "excel"),
                                   .no_header = is_given(call, "no-header"),
                                   .null = cf_call_text(call, "null"),
                                   .blobs = is_given(call, "blobs")};
    if (options->excel && format->id != CF_SOURCE_CSV && format->id != CF_SOURCE_TSV)
        return cf_call_misuse(call, "--excel goes with csv or tsv");
    if (wants_table(call) && (options->no_header || options->null || is_given(call, "delimiter")))
        return cf_call_misuse(call, "--no-header, --null and --delimiter go with csv or tsv");
    if (options->blobs && !format->typed)
        return cf_call_misuse(call, "--blobs goes with arrow or parquet");
    if (format->typed && !is_given(call, "count") && isatty(STDOUT_FILENO))
        return cf_call_misuse(call, "%s is not text; send it to a file or a pipe", format->title);
    int rc = cf_call_number(call, "limit", 0, UINT64_MAX, &options->limit);
    return rc < 0 ? rc : read_delimiter(call, &options->delimiter);
}

static int explain(cf_call *call, cf_view *view)
{
    uint64_t read, total;

    int rc = cf_view_explain(view, &read, &total, &call->err);
    if (rc == 0)
        fprintf(stderr, "zones: %" PRIu64 " of %" PRIu64 "\n", read, total);
    return rc;
}

static int print_count(cf_call *call, cf_view *view, uint64_t limit)
{
    uint64_t rows;

    int rc = cf_view_count(view, &rows, &call->err);
    if (rc == 0)
        cf_buf_printf(&call->out, "%" PRIu64 "\n", CF_MIN(rows, limit));
    return rc;
}

static void say_left_out(const cf_view *view)
{
    const cf_schema *schema = cf_view_schema(view);

    for (size_t i = 0; i < schema->count; i++)
        if (schema->fields[i].type.kind == CF_BLOB)
            cf_say("column %s is left out: only --format arrow and parquet hold files",
                   schema->fields[i].name);
}

static int print_rows(cf_call *call, cf_view *view, const cf_stream_options *options)
{
    if (is_given(call, "count"))
        return print_count(call, view, options->limit);
    if (!cf_format_of(options->output)->typed)
        say_left_out(view);
    if (wants_table(call))
        return cf_table_print_view(view, options->limit, &call->err);
    return cf_render_stream(view, options, STDOUT_FILENO, &call->err);
}

static int run_scan(cf_call *call)
{
    cf_stream_options options = {0};
    cf_view_options rows = {0};
    cf_view *view = NULL;

    int rc = read_output(call, &options);
    if (rc == 0)
        rc = cf_view_options_read(call, &rows);
    if (rc == 0)
        rc = add_nearest(call, &rows, options.limit);
    rows.spec.blobs = options.blobs;
    if (rc == 0)
        rc = cf_view_options_open(call, &rows, &view);
    if (rc == 0 && is_given(call, "explain"))
        rc = explain(call, view);
    if (rc == 0)
        rc = print_rows(call, view, &options);
    cf_view_close(view);
    cf_view_options_free(&rows);
    return rc;
}

const cf_command cf_scan_command = {
    "scan",
    "DATASET",
    1,
    1,
    "Print a dataset's rows",
    CF_PREDICATE_HELP "\nThe options that choose rows apply in the order given, and --near last.",
    run_scan,
    {
        CF_VIEW_OPTIONS,
        {"limit", "N", .help = "at most this many rows"},
        {"count", .help = "print only how many rows there are"},
        {"near", "COLUMN", .help = "the --limit rows whose vectors are nearest"},
        {"vector", "FILE", .help = "to this one, a JSON array (- is standard input)"},
        {"metric", "M", .help = "by cosine (default), l2 or dot"},
        {"format", "F", .help = "csv (default), tsv, jsonl, arrow, parquet, text or table"},
        {"null", "TEXT", .help = "how CSV or TSV spells a null"},
        {"delimiter", "C", .help = "what separates the cells of CSV or TSV"},
        {"no-header", .help = "leave out the names of the columns"},
        {"blobs", .help = "include the files, in Arrow or Parquet"},
        {"excel", .help = "add a byte-order mark, and disarm formulas"},
        {"explain", .help = "tell standard error how many zones are read"},
        CF_CACHE_OPTIONS,
    },
};

static int run_log(cf_call *call)
{
    int rc = cf_call_open(call, cf_locate_dataset, CF_STORE_READ_ONLY);

    if (rc < 0)
        return rc;
    return cf_log_print(call->store, call->location.dataset, 0, cf_call_text(call, "json") != NULL,
                        &call->out, &call->err);
}

const cf_command cf_log_command = {
    "log",
    "DATASET",
    1,
    1,
    "List a dataset's versions",
    "The newest comes first. A dropped dataset keeps its log until a vacuum.",
    run_log,
    {{"json", .help = "as a JSON array"}, CF_CACHE_OPTIONS},
};
