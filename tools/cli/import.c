/* colfs import. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "src/base/io.h"
#include "src/dataset/import.h"
#include "tools/cli/command.h"
#include "tools/cli/terminal.h"

typedef struct request {
    cf_source_options source;
    cf_source_type *types;
    uint64_t fragment_rows;
} request;

static int read_character(cf_call *call, const char *option, char *out)
{
    const char *word = cf_call_text(call, option);

    if (!word)
        return 0;
    if (strcmp(word, "\\t") == 0 || strcmp(word, "tab") == 0)
        word = "\t";
    if (!word[0] || word[1] || word[0] == '\n' || word[0] == '\r')
        return cf_call_misuse(call, "--%s must be one ASCII character or \\t, not \"%s\"", option,
                              word);
    *out = word[0];
    return 0;
}

static int read_punctuation(cf_call *call, cf_source_options *source)
{
    const char *quote = cf_call_text(call, "quote");
    int point = -1;

    source->no_quote = quote && strcmp(quote, "none") == 0;
    int rc = source->no_quote ? 0 : read_character(call, "quote", &source->quote);
    if (rc == 0)
        rc = read_character(call, "delimiter", &source->delimiter);
    if (rc == 0)
        rc = cf_call_choice(call, "decimal", ".|,", &point);
    if (point >= 0)
        source->point = point ? ',' : '.';
    if (rc == 0 && !source->no_quote && source->delimiter == (quote ? source->quote : '"'))
        return cf_call_misuse(call, "the delimiter and the quote must differ");
    return rc;
}

static int read_types(cf_call *call, request *req)
{
    cf_words given = cf_call_all(call, "type");

    req->source.types = req->types = calloc(given.count + 1, sizeof *req->types);
    if (!req->types)
        return cf_check(&call->err, -ENOMEM);
    for (size_t i = 0; i < given.count; i++) {
        const char *word = given.at[i], *equals = strrchr(word, '=');
        if (!equals || equals == word)
            return cf_call_misuse(call, "--type must be COLUMN=TYPE, not \"%s\"", word);
        int rc = cf_call_parse_type(call, equals + 1, &req->types[i].type);
        if (rc < 0)
            return rc;
        req->types[i].column = strndup(word, (size_t)(equals - word));
        if (!req->types[i].column)
            return cf_check(&call->err, -ENOMEM);
        req->source.type_count++;
    }
    return 0;
}

static int read_request(cf_call *call, request *req)
{
    const char *format = cf_call_text(call, "format");
    cf_words nulls = cf_call_all(call, "null");
    cf_source_options *source = &req->source;
    int order = -1, ragged = -1;

    if (format && cf_source_format_parse(format, &source->format) < 0)
        return cf_call_misuse(
            call, "--format must be one of csv|tsv|jsonl|json|arrow|text, not \"%s\"", format);
    int rc = read_punctuation(call, source);
    if (rc == 0)
        rc = read_types(call, req);
    if (rc == 0)
        rc = cf_call_choice(call, "date-order", "dmy|mdy", &order);
    if (rc == 0)
        rc = cf_call_choice(call, "ragged", "pad|skip", &ragged);
    if (rc == 0)
        rc = cf_call_number(call, "skip", 0, INT64_MAX, &source->skip);
    if (rc == 0)
        rc = cf_call_number(call, "fragment-rows", 1, INT64_MAX, &req->fragment_rows);
    source->date_order = (cf_date_order)(CF_DATES_DMY + order);
    source->ragged = (cf_ragged)(CF_RAGGED_PAD + ragged);
    source->header = cf_call_text(call, "no-header") ? CF_HEADER_NONE : CF_HEADER_FIRST;
    source->encoding = cf_call_text(call, "encoding");
    source->nulls = nulls.at;
    source->null_count = nulls.count;
    return rc;
}

static int open_input(cf_call *call, cf_source_options *source, int *fd)
{
    const char *file = call->operands.at[1], *slash = strrchr(file, '/');
    bool named = strcmp(file, "-") != 0;
    struct stat status;

    *fd = named ? open(file, O_RDONLY | O_CLOEXEC) : dup(STDIN_FILENO);
    if (*fd < 0 || fstat(*fd, &status) < 0)
        return cf_fail_errno(&call->err, "cannot read %s", file);
    if (S_ISDIR(status.st_mode))
        return cf_fail(&call->err, -EISDIR,
                       "%s is a directory; to store its files, mount the store and cp -r it into a "
                       "dataset",
                       file);
    if (named)
        source->name = slash ? slash + 1 : file;
    return 0;
}

static void say_report(const char *dataset, const char *report)
{
    while (report && *report) {
        size_t len = strcspn(report, "\n");
        cf_say("%s: %.*s", dataset, (int)len, report);
        report += len + (report[len] == '\n');
    }
}

static int import_from(cf_call *call, request *req, int fd)
{
    cf_write_mode mode = cf_call_text(call, "append") ? CF_WRITE_APPEND : CF_WRITE_REPLACE;
    const char *dataset = call->location.dataset;
    cf_import *import = NULL;
    cf_spool *input = NULL;

    req->source.directory = cf_store_folder(call->store, CF_FOLDER_TMP);
    int rc = cf_spool_from_fd(req->source.directory, fd, &input, &call->err);
    if (rc < 0)
        return rc;
    if (!isatty(fd))
        cf_progress_start("importing", input);
    rc = cf_import_stage(call->store, dataset, mode, input, &req->source, req->fragment_rows,
                         &import, &call->err);
    if (rc == 0)
        rc = cf_call_commit(call, cf_change_import(&call->change, import, &call->err));
    cf_progress_stop();
    if (rc == 0)
        say_report(dataset, cf_import_report(import));
    if (rc == 0 && isatty(STDERR_FILENO))
        cf_say("%s: imported %s", dataset, cf_amount_of(cf_import_rows(import), "row").text);
    cf_import_free(import);
    cf_spool_free(input);
    return rc;
}

static int run_import(cf_call *call)
{
    request req = {0};
    int fd = -1;

    int rc = read_request(call, &req);
    if (rc == 0)
        rc = open_input(call, &req.source, &fd);
    if (rc == 0)
        rc = cf_call_open(call, cf_locate_dataset, CF_STORE_CREATE);
    if (rc == 0)
        rc = cf_call_begin(call);
    if (rc == 0)
        rc = import_from(call, &req, fd);
    cf_io_close(fd);
    for (size_t i = 0; i < req.source.type_count; i++)
        free((void *)req.types[i].column);
    free(req.types);
    return rc;
}

const cf_command cf_import_command = {
    "import",
    "DATASET FILE|-",
    2,
    2,
    "Write a table file to a dataset",
    "Replaces its rows as a new version, or merges on `path` if it has a blob column.\n"
    "Makes the store if it is missing. Whatever is guessed goes to standard error.",
    run_import,
    {
        {"append", .help = "add the rows to those that are there"},
        {"format", "F", .help = "csv, tsv, jsonl, json, arrow or text"},
        {"type", "COLUMN=TYPE", .repeats = true, .help = "a type in place of the inferred one"},
        {"delimiter", "C", .help = "the character between cells; \\t is a tab"},
        {"quote", "C|none", .help = "the character around cells"},
        {"decimal", "C", .help = "the decimal mark: . or ,"},
        {"encoding", "E", .help = "any that iconv knows"},
        {"null", "TEXT", .repeats = true, .help = "a spelling of null in every column"},
        {"skip", "N", .help = "lines to pass over before the header"},
        {"no-header", .help = "the first row is data"},
        {"date-order", "dmy|mdy", .help = "how to read 01/02/2024"},
        {"ragged", "pad|skip", .help = "fill short rows with nulls, or skip misfits"},
        {"fragment-rows", "N", .help = "rows in a fragment (default 1048576)"},
        CF_CHANGE_OPTIONS,
    },
};
