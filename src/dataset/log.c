/* The log of a dataset's versions, as lines or JSON. */
#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <time.h>

#include "codec/text/parse.h"
#include "codec/text/text.h"
#include "src/dataset/change.h"
#include "src/dataset/dataset.h"

static const char *const op_names[CF_OPS] = {
    [CF_OP_CREATE] = "create",
    [CF_OP_IMPORT] = "import",
    [CF_OP_APPEND] = "append",
    [CF_OP_MERGE] = "merge",
    [CF_OP_WRITE_COLUMN] = "write-column",
    [CF_OP_RENAME_COLUMN] = "rename-column",
    [CF_OP_DROP_COLUMN] = "drop-column",
    [CF_OP_ALTER] = "alter",
    [CF_OP_DELETE] = "delete",
    [CF_OP_WRITE_FILE] = "write-file",
    [CF_OP_RENAME_FILE] = "rename-file",
    [CF_OP_REMOVE_FILE] = "remove-file",
    [CF_OP_RENAME] = "rename",
    [CF_OP_DROP] = "drop",
    [CF_OP_RESTORE] = "restore",
    [CF_OP_INDEX] = "index",
    [CF_OP_COMPACT] = "compact",
};

typedef struct printer {
    cf_buf *out;
    bool json, started;
    /* The entry not yet printed: its newest version, with that one's detail, and its oldest. */
    cf_version newest;
    cf_buf detail;
    int64_t oldest;
} printer;

/* A detail may quote bytes from a file, or a value cut in the middle of a character. */
static void mend_utf8(cf_buf *text)
{
    for (size_t at = 0; at < text->len;)
        if ((at += cf_utf8_prefix(text->data + at, text->len - at)) < text->len)
            text->data[at] = '?';
}

static void print_json(printer *log, const char *time)
{
    cf_buf_printf(log->out,
                  "%s\n  {\"version\": %" PRId64 ", \"first_version\": %" PRId64
                  ", \"time\": \"%s\", \"operation\": \"%s\", \"rows\": %" PRIu64 ", \"detail\": ",
                  log->started ? "," : "", log->newest.number, log->oldest, time,
                  op_names[log->newest.op], log->newest.rows);
    cf_text_string(cf_buf_text(&log->detail), log->detail.len, CF_AS_JSON, log->out);
    cf_buf_printf(log->out, "}");
}

static void print_line(printer *log, const char *time)
{
    if (log->oldest < log->newest.number)
        cf_buf_printf(log->out, "%" PRId64 "-", log->oldest);
    cf_buf_printf(log->out, "%" PRId64 "\t%s\t%s\t", log->newest.number, time,
                  op_names[log->newest.op]);
    cf_escape_line(log->out, cf_buf_text(&log->detail), log->detail.len);
    cf_buf_printf(log->out, "\n");
}

static void print_entry(printer *log)
{
    time_t seconds = (time_t)(log->newest.time / 1000000000);
    char time[40] = "";
    struct tm parts;

    if (gmtime_r(&seconds, &parts))
        strftime(time, sizeof time, "%Y-%m-%dT%H:%M:%SZ", &parts);
    if (log->oldest < log->newest.number)
        cf_buf_printf(&log->detail, " and %" PRId64 " more", log->newest.number - log->oldest);
    mend_utf8(&log->detail);
    (log->json ? print_json : print_line)(log, time);
    log->started = true;
}

static int add_version(void *context, const cf_version *version, const char *detail, cf_error *err)
{
    printer *log = context;
    bool of_files = version->op == CF_OP_WRITE_FILE || version->op == CF_OP_REMOVE_FILE;

    if (!of_files || version->op != log->newest.op || version->number != log->oldest - 1) {
        if (log->oldest)
            print_entry(log);
        log->newest = *version;
        log->detail.len = 0;
        cf_buf_printf(&log->detail, "%s", detail);
    }
    log->oldest = version->number;
    return log->detail.failed ? cf_check(err, -ENOMEM) : 0;
}

int cf_log_print(cf_store *store, const char *dataset, int64_t newest, bool json, cf_buf *out,
                 cf_error *err)
{
    printer log = {.out = out, .json = json};
    cf_version head;
    int rc = cf_snapshot_head(store, dataset, true, &head, err);

    cf_buf_printf(out, "%s", json ? "[" : "");
    if (rc == 0)
        rc = cf_catalog_versions(cf_store_manifest(store), head.dataset,
                                 newest ? newest : head.number, add_version, &log, err);
    if (log.oldest)
        print_entry(&log);
    cf_buf_printf(out, "%s", json ? "\n]\n" : "");
    if (rc == 0 && (out->failed || log.detail.failed))
        rc = cf_check(err, -ENOMEM);
    cf_buf_free(&log.detail);
    return rc;
}
