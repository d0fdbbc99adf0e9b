/* colfs stats. */
#include <unistd.h>

#include "src/query/stats/summary.h"
#include "tools/cli/table.h"
#include "tools/cli/view_options.h"

enum { AS_TABLE, AS_TSV, AS_JSON };

static int print_table(cf_call *call, cf_view *view)
{
    cf_schema schema = {0};
    cf_batch rows = {0};
    int rc = cf_view_summary_table(view, &schema, &rows, &call->err);

    if (rc == 0)
        rc = cf_table_format_wrapped(&schema, &rows, &call->out, &call->err);
    cf_batch_free(&rows);
    cf_schema_free(&schema);
    return rc;
}

static int run_stats(cf_call *call)
{
    int format = cf_call_text(call, "json") ? AS_JSON : isatty(STDOUT_FILENO) ? AS_TABLE : AS_TSV;
    cf_view_options rows = {.spec.blobs = true};
    cf_view *view = NULL;

    int rc = cf_call_choice(call, "format", "table|tsv|json", &format);
    if (rc == 0)
        rc = cf_view_options_read(call, &rows);
    if (rc == 0)
        rc = cf_view_options_open(call, &rows, &view);
    if (rc == 0 && format == AS_TABLE)
        rc = print_table(call, view);
    else if (rc == 0 && format == AS_TSV)
        rc = cf_view_summary_text(view, &call->out, &call->err);
    else if (rc == 0)
        rc = cf_view_summary_json(view, &call->out, &call->err);
    if (rc < 0)
        cf_buf_clear(&call->out);
    cf_view_close(view);
    cf_view_options_free(&rows);
    return rc;
}

const cf_command cf_stats_command = {
    "stats",
    "DATASET",
    1,
    1,
    "Summarize each column's values",
    "It gives nulls, distinct values, minimum, maximum, mean, quartiles and the\n"
    "commonest values. A ~ marks an estimate, made past 65,536 distinct values.",
    run_stats,
    {
        CF_VIEW_OPTIONS,
        {"format", "F", .help = "table (default on a terminal), tsv or json"},
        {"json", .help = "as a JSON array"},
        CF_CACHE_OPTIONS,
    },
};
