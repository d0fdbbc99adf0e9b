/* colfs diff. */
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "src/dataset/versions.h"
#include "src/diff/diff.h"
#include "src/render/render.h"
#include "tools/cli/bucket.h"
#include "tools/cli/command.h"
#include "tools/cli/table.h"
#include "tools/cli/terminal.h"

static int print_summary(cf_call *call, const cf_diff_summary *summary)
{
    cf_buf_printf(&call->out, "added: %" PRIu64 "\nremoved: %" PRIu64 "\nchanged: %" PRIu64 "\n",
                  summary->added, summary->removed, summary->changed);
    for (const char *at = cf_buf_text(&summary->columns); *at; at += strcspn(at, "\n") + 1) {
        cf_escape_line(&call->out, at, strcspn(at, "\n"));
        cf_buf_printf(&call->out, "\n");
    }
    return 0;
}

/* `format` is NULL for a table that is aligned. */
static int print_diff(cf_call *call, cf_diff *diff, const cf_format *format)
{
    const cf_diff_summary *summary = cf_diff_summary_of(diff);

    if (summary->stand_in)
        cf_say("%s: comparing with version %" PRId64
               ", since those between were vacuumed or dropped",
               call->location.dataset, summary->stand_in);
    if (summary->unkeyed)
        cf_say("%s: %s with a null or repeated key, shown as removed or added",
               call->location.dataset, cf_amount_of(summary->unkeyed, "row").text);
    if (cf_call_text(call, "summary"))
        return print_summary(call, summary);
    cf_call_say_lines(call, &summary->columns);
    if (!format)
        return cf_table_print_rows(cf_diff_rows(diff), &call->err);
    return cf_render_batches(cf_diff_rows(diff),
                             &(cf_stream_options){.output = format->id, .limit = UINT64_MAX},
                             STDOUT_FILENO, &call->err);
}

static int read_format(cf_call *call, const cf_format **out)
{
    const char *word = cf_call_text(call, "format");

    *out = cf_format_named(word ? word : "csv");
    if (word && cf_call_text(call, "summary"))
        return cf_call_misuse(call, "--summary prints no rows, so it takes no --format");
    if (word && strcmp(word, "table") == 0)
        return 0;
    if (!*out || !(*out)->writable)
        return cf_call_misuse(call, "--format takes table, %s, not %s",
                              cf_format_list(CF_FORMAT_WRITABLE).text, word);
    if ((*out)->typed && isatty(STDOUT_FILENO))
        return cf_call_misuse(call, "%s is not text; send it to a file or a pipe", (*out)->title);
    return 0;
}

/* The side that a call's dataset is, at the version that an operand of `asked` names. */
static int read_side(cf_call *asked, const cf_call *call, size_t operand, cf_diff_side *out)
{
    const char *word = operand < asked->operands.count ? asked->operands.at[operand] : NULL;

    *out = (cf_diff_side){call->store, call->location.dataset, 0};
    return cf_version_named(out->store, out->dataset, word, &out->version, &asked->err);
}

static int run_diff(cf_call *call)
{
    const char *with = cf_call_text(call, "with");
    cf_call other = {.command = call->command, .operands = {&with, 1}};
    cf_diff_options options = {.counts_only = cf_call_text(call, "summary") != NULL};
    const cf_format *format;
    cf_diff_side from, to;
    cf_diff *diff = NULL;
    cf_buf key = {0};

    int rc = read_format(call, &format);
    if (rc < 0 || (rc = cf_call_names(call, "key", &key)) < 0 ||
        (rc = cf_call_open(call, cf_locate_dataset, CF_STORE_READ_ONLY)) < 0)
        goto out;
    if (with && (rc = cf_call_open(&other, cf_locate_dataset, CF_STORE_READ_ONLY)) < 0)
        call->err = other.err;
    if (rc < 0 || (rc = read_side(call, call, 1, &from)) < 0 ||
        (rc = read_side(call, with ? &other : call, 2, &to)) < 0)
        goto out;
    options.key = (const char *const *)key.data;
    options.key_count = key.len / sizeof *options.key;
    cf_progress_start("comparing", NULL);
    rc = cf_diff_open(from, to, &options, &diff, &call->err);
    cf_progress_stop();
    if (rc == 0)
        rc = print_diff(call, diff, format);
out:
    cf_diff_free(diff);
    cf_buf_free(&key);
    cf_store_close(other.store);
    return rc;
}

const cf_command cf_diff_command = {
    "diff",
    "DATASET [FROM [TO]]",
    1,
    3,
    "Print the rows in which two versions differ",
    "By default these are the last two. The first column, change, is removed or added, or with a\n"
    "key also before or after. The exit status is 0 whether or not they differ.",
    run_diff,
    {
        {"with", "OTHER", .help = "TO is a version of this dataset; both default to the newest"},
        {"key", "A,B", .help = "match rows by these columns (with files: path)"},
        {"summary", .help = "print only the counts and the changes of schema"},
        {"format", "F", .help = "csv (default), tsv, jsonl, arrow, parquet, text or table"},
        CF_CACHE_OPTIONS,
    },
};
