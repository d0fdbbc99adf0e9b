/* colfs scan and log. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "src/dataset/dataset.h"
#include "src/query/predicate.h"
#include "src/query/view.h"
#include "src/render/render.h"
#include "tools/cli/command.h"
#include "tools/cli/terminal.h"

static int open_view(cf_call *call, int64_t version, cf_view **out)
{
    const char *columns = cf_call_text(call, "columns");
    cf_words where = cf_call_all(call, "where");
    cf_view_spec spec = {.where = where.at, .where_count = where.count};
    char *list = columns ? strdup(columns) : NULL;
    cf_buf names = {0};
    int rc =
        columns ? cf_check(&call->err, list ? cf_column_list_split(list, &names) : -ENOMEM) : 0;

    spec.columns = (const char *const *)names.data;
    spec.column_count = names.len / sizeof *spec.columns;
    if (rc == 0)
        rc = cf_view_open(call->store, call->location.dataset, version, &spec, out, &call->err);
    cf_buf_free(&names);
    free(list);
    return rc;
}

static int read_output(cf_call *call, cf_stream_options *options)
{
    int output = CF_OUTPUT_CSV;

    int rc = cf_call_choice(call, "format", "text|csv|tsv|jsonl|arrow", &output);
    if (rc == 0)
        rc = cf_call_number(call, "limit", 0, UINT64_MAX, &options->limit);
    options->output = (cf_output)output;
    options->excel = cf_call_text(call, "excel") != NULL;
    if (rc == 0 && options->excel && output != CF_OUTPUT_CSV && output != CF_OUTPUT_TSV)
        return cf_call_misuse(call, "--excel goes with csv or tsv");
    if (rc == 0 && output == CF_OUTPUT_ARROW && !cf_call_text(call, "count") &&
        isatty(STDOUT_FILENO))
        return cf_call_misuse(call, "Arrow is not text; send it to a file or a pipe");
    return rc;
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
            cf_say("column %s is left out: only --format arrow holds files",
                   schema->fields[i].name);
}

static int run_scan(cf_call *call)
{
    cf_stream_options options = {.limit = UINT64_MAX};
    cf_view *view = NULL;
    uint64_t version = 0;

    int rc = read_output(call, &options);
    if (rc == 0)
        rc = cf_call_number(call, "version", 1, INT64_MAX, &version);
    if (rc == 0)
        rc = cf_call_open(call, cf_locate_dataset, CF_STORE_READ_ONLY);
    if (rc == 0)
        rc = open_view(call, (int64_t)version, &view);
    if (rc == 0 && cf_call_text(call, "explain"))
        rc = explain(call, view);
    if (rc == 0 && options.output != CF_OUTPUT_ARROW && !cf_call_text(call, "count"))
        say_left_out(view);
    if (rc == 0 && cf_call_text(call, "count"))
        rc = print_count(call, view, options.limit);
    else if (rc == 0)
        rc = cf_render_stream(view, &options, STDOUT_FILENO, &call->err);
    cf_view_close(view);
    return rc;
}

const cf_command cf_scan_command = {
    "scan",
    "DATASET",
    1,
    1,
    "Print a dataset's rows",
    "A predicate is COLUMN=VALUE, COLUMN.null, COLUMN.notnull, or COLUMN.OP.VALUE\n"
    "with one of eq ne lt le gt ge prefix in.",
    run_scan,
    {
        {"columns", "A,B", .help = "these columns, in this order"},
        {"where", "PRED", .repeats = true, .help = "only rows that match"},
        {"version", "N", .help = "as it was at this version"},
        {"limit", "N", .help = "at most this many rows"},
        {"count", .help = "print only how many rows there are"},
        {"format", "F", .help = "csv (default), tsv, jsonl, arrow or text"},
        {"excel", .help = "add a byte-order mark, and disarm formulas"},
        {"explain", .help = "tell standard error how many zones are read"},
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
    {{"json", .help = "as a JSON array"}},
};
