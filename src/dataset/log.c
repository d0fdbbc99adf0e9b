/* The log of a dataset's versions, as lines or JSON. */
#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <time.h>

#include "codec/text/parse.h"
#include "codec/text/text.h"
#include "src/dataset/change.h"
#include "src/dataset/dataset.h"
#include "src/manifest/tags.h"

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
    [CF_OP_UPDATE] = "update",
};

typedef struct printer {

    cf_buf *out;
    bool json, started;
    cf_buf tags; /* for each: a varint version, and its sized name */
    /* The entry not yet printed: its newest version, with that one's detail, and its oldest. */
    cf_version newest;
    cf_buf detail, message;
    int64_t oldest;

} printer;

/* A detail may quote bytes from a file, or a value cut in the middle of a character. */
static void mend_utf8(cf_buf *text)
{
    for (size_t at = 0; at < text->len;)
        if ((at += cf_utf8_prefix(text->data + at, text->len - at)) < text->len)
            text->data[at] = '?';
}

static int add_tag(void *tags, const char *name, int64_t version, cf_error *err)
{
    cf_buf_varint(tags, (uint64_t)version);
    return cf_check(err, cf_buf_sized(tags, name, strlen(name)));
}

/* Finds the next tag of a version, from a cursor over the printer's. */
static bool next_tag(cf_bytes *tags, int64_t version, cf_bytes *name)
{
    while (tags->left) {
        int64_t tagged = (int64_t)cf_bytes_varint(tags);
        *name = cf_bytes_sized(tags);
        if (tagged == version)
            return true;
    }
    return false;
}

static void print_tags(printer *log, const char *before, const char *after)
{
    cf_bytes tags = cf_bytes_of(log->tags.data, log->tags.len), name;
    size_t count = 0;

    while (next_tag(&tags, log->newest.number, &name)) {
        cf_buf_printf(log->out, "%s", count++ ? ", " : before);
        if (log->json)
            cf_text_string(name.at, name.left, CF_AS_JSON, log->out);
        else
            cf_escape_line(log->out, (const char *)name.at, name.left);
    }
    cf_buf_printf(log->out, "%s", count ? after : "");
}

static void print_json(printer *log, const char *time)
{
    cf_buf_printf(log->out,
                  "%s\n  {\"version\": %" PRId64 ", \"first_version\": %" PRId64
                  ", \"time\": \"%s\", \"operation\": \"%s\", \"rows\": %" PRIu64 ", \"detail\": ",
                  log->started ? "," : "", log->newest.number, log->oldest, time,
                  op_names[log->newest.op], log->newest.rows);
    cf_text_string(cf_buf_text(&log->detail), log->detail.len, CF_AS_JSON, log->out);
    if (log->message.len) {
        cf_buf_printf(log->out, ", \"message\": ");
        cf_text_string(cf_buf_text(&log->message), log->message.len, CF_AS_JSON, log->out);
    }
    print_tags(log, ", \"tags\": [", "]");
    cf_buf_printf(log->out, "}");
}

static void print_line(printer *log, const char *time)
{
    if (log->oldest < log->newest.number)
        cf_buf_printf(log->out, "%" PRId64 "-", log->oldest);
    cf_buf_printf(log->out, "%" PRId64 "\t%s\t%s\t", log->newest.number, time,
                  op_names[log->newest.op]);
    cf_escape_line(log->out, cf_buf_text(&log->detail), log->detail.len);
    if (log->message.len) {
        cf_buf_printf(log->out, "; message: ");
        cf_escape_line(log->out, cf_buf_text(&log->message), log->message.len);
    }
    print_tags(log, "; tags: ", "");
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
    mend_utf8(&log->message);
    (log->json ? print_json : print_line)(log, time);
    log->started = true;
}

static int add_version(void *context, const cf_version_entry *entry, cf_error *err)
{
    printer *log = context;
    const cf_version *version = &entry->version;
    bool of_files = version->op == CF_OP_WRITE_FILE || version->op == CF_OP_REMOVE_FILE;
    cf_bytes tags = cf_bytes_of(log->tags.data, log->tags.len), name;
    bool stands_out =
        log->message.len || entry->message[0] || next_tag(&tags, version->number, &name);

    if (!of_files || stands_out || version->op != log->newest.op ||
        version->number != log->oldest - 1) {
        if (log->oldest)
            print_entry(log);
        log->newest = *version;
        log->detail.len = log->message.len = 0;
        cf_buf_printf(&log->detail, "%s", entry->detail);
        cf_buf_printf(&log->message, "%s", entry->message);
    }
    log->oldest = version->number;
    return log->detail.failed || log->message.failed ? cf_check(err, -ENOMEM) : 0;
}

int cf_log_print(cf_store *store, const char *dataset, int64_t newest, bool json, cf_buf *out,
                 cf_error *err)
{
    cf_manifest *manifest = cf_store_manifest(store);
    printer log = {.out = out, .json = json};
    cf_version head;
    int rc = cf_snapshot_head(store, dataset, true, &head, err);

    cf_buf_printf(out, "%s", json ? "[" : "");
    if (rc == 0)
        rc = cf_tags_list(manifest, head.dataset, add_tag, &log.tags, err);
    if (rc == 0)
        rc = cf_catalog_log(manifest, head.dataset, newest ? newest : head.number, add_version,
                            &log, err);
    if (log.oldest)
        print_entry(&log);
    cf_buf_printf(out, "%s", json ? "\n]\n" : "");
    if (rc == 0 && (out->failed || log.detail.failed))
        rc = cf_check(err, -ENOMEM);
    cf_buf_free(&log.detail);
    cf_buf_free(&log.message);

    cf_buf_free(&log.tags);
    return rc;
}
