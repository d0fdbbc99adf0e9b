/* colfs import. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "src/base/io.h"
#include "src/dataset/files/add.h"
#include "src/dataset/import/import.h"
#include "src/remote/remote.h"
#include "tools/cli/bucket.h"
#include "tools/cli/command.h"
#include "tools/cli/source_options.h"
#include "tools/cli/terminal.h"

/* A spec, and what it points to. */
typedef struct request {
    cf_import_spec spec;
    cf_view_spec replaced;
    cf_buf key, columns;
    cf_file_listing files;
    int fd; /* of a file that comes alone, or -1 */
} request;

static int read_request(cf_call *call, request *req)
{
    cf_words replaced = cf_call_all(call, "replace");
    bool appends = cf_call_text(call, "append") || replaced.count;
    cf_import_spec *spec = &req->spec;
    int rc = cf_source_options_read(call, &spec->options);

    if (rc == 0)
        rc = cf_call_number(call, "fragment-rows", 1, INT64_MAX, &spec->fragment_rows);
    if (rc < 0 || (rc = cf_call_names(call, "key", &req->key)) < 0 ||
        (rc = cf_call_names(call, "columns", &req->columns)) < 0)
        return rc;
    spec->options.columns = (const char *const *)req->columns.data;
    spec->options.column_count = req->columns.len / sizeof *spec->options.columns;
    spec->key = (const char *const *)req->key.data;
    spec->key_count = req->key.len / sizeof *spec->key;
    spec->mode = spec->key_count ? CF_WRITE_MERGE : appends ? CF_WRITE_APPEND : CF_WRITE_REPLACE;
    spec->blobs = cf_call_all(call, "blob").at;
    spec->blob_count = cf_call_all(call, "blob").count;
    spec->update_only = cf_call_text(call, "update-only") != NULL;
    spec->strict = cf_call_text(call, "strict") != NULL;
    req->replaced = (cf_view_spec){.where = replaced.at, .where_count = replaced.count};
    spec->replaced = replaced.count ? &req->replaced : NULL;
    if (spec->key_count && appends)
        return cf_call_misuse(
            call, "--key merges the rows, so it goes with neither --append nor --replace");
    if (spec->update_only && !spec->key_count)
        return cf_call_misuse(call, "--update-only needs --key");
    if (spec->strict && spec->mode == CF_WRITE_REPLACE)
        return cf_call_misuse(call, "--strict needs --append, --replace or --key");
    return 0;
}

static bool is_directory(const char *path)
{
    struct stat status;

    return strcmp(path, "-") != 0 && stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

static int open_input(cf_call *call, request *req)
{
    const char *file = call->operands.at[1], *slash = strrchr(file, '/');
    bool named = strcmp(file, "-") != 0;

    if (call->operands.count > 2 || req->columns.len || is_directory(file)) {
        req->spec.files = &req->files;
        return cf_file_listing_make(call->operands.at + 1, call->operands.count - 1, &req->files,
                                    &call->err);
    }
    req->fd = named ? open(file, O_RDONLY | O_CLOEXEC) : dup(STDIN_FILENO);
    if (req->fd < 0)
        return cf_fail_errno(&call->err, "cannot read %s", file);
    if (named)
        req->spec.options.name = slash ? slash + 1 : file;
    return 0;
}

static int import_from(cf_call *call, cf_import_spec *spec, int fd)
{
    int rc = spec->files ? 0
                         : cf_spool_from_fd(cf_store_folder(call->store, CF_FOLDER_TMP), fd,
                                            &spec->input, &call->err);

    if (rc < 0)
        return rc;
    if (!isatty(fd))
        cf_progress_start("importing", spec->input);
    rc = cf_call_commit(call, cf_change_write_table(&call->change, spec, &call->err));
    if (rc == 0 && spec->blob_count)
        cf_add_settle(&call->change);
    if (rc == 0 && (spec->key_count || spec->replaced || spec->strict || call->change.dry_run))
        cf_call_say_counts(call);
    else if (rc == 0 && isatty(STDERR_FILENO))
        cf_say("%s: imported %s", call->location.dataset,
               cf_amount_of(call->change.counts.added + call->change.counts.changed, "row").text);
    cf_spool_free(spec->input);
    return rc;
}

static bool has_store(const char *path)
{
    cf_store *store;
    int rc = cf_store_open(path, CF_STORE_FILES_ONLY | CF_STORE_READ_ONLY, 0, &store, NULL);

    cf_store_close(store);
    return rc != -ENOENT && rc != -EINVAL;
}

/* An append that makes a store has most likely been given the wrong path, or an unmounted one. */
static int open_store(cf_call *call, const cf_import_spec *spec)
{
    bool creates = !spec->strict && !spec->update_only;
    bool local = !cf_is_address(call->operands.at[0]);
    int rc = local ? cf_locate_dataset(call->operands.at[0], &call->location, &call->err) : 0;
    bool is_new = rc == 0 && local && !has_store(call->location.store);

    if (is_new && cf_call_text(call, "dry-run"))
        return cf_fail(&call->err, -ENOENT, "there is no store %s, and a dry run makes none",
                       call->location.store);
    if (rc == 0)
        rc = cf_call_open(call, cf_locate_dataset, creates ? CF_STORE_CREATE : 0);
    if (rc == 0 && is_new && spec->mode != CF_WRITE_REPLACE)
        cf_say("made a new store, %s", cf_store_path(call->store));
    return rc < 0 ? rc : cf_call_begin(call);
}

static int run_import(cf_call *call)
{
    request req = {.fd = -1};

    int rc = read_request(call, &req);
    if (rc == 0)
        rc = open_input(call, &req);
    if (rc == 0 && (rc = open_store(call, &req.spec)) == 0)
        rc = import_from(call, &req.spec, req.fd);
    if (rc == -EINVAL && !call->misused && is_directory(call->operands.at[1]))
        cf_say("a directory is read as one table; to store its files as they are, use colfs add, "
               "or cp -r in a mount");
    cf_io_close(req.fd);
    cf_file_listing_free(&req.files);
    cf_buf_free(&req.columns);
    cf_source_options_free(&req.spec.options);
    cf_buf_free(&req.key);
    return rc;
}

const cf_command cf_import_command = {
    "import",
    "DATASET FILE...",
    2,
    SIZE_MAX,
    "Write table files to a dataset",
    "Replaces its rows as a new version, or merges on `path` if it has a blob column.\n"
    "A FILE may be - for standard input, or a directory, whose KEY=VALUE folders become columns.\n"
    "Makes the store if it is missing. Whatever is guessed goes to standard error.",
    run_import,
    {
        {"append", .help = "add the rows to those that are there"},
        {"key", "A,B", .help = "merge: rows with a stored key change, and others are added"},
        {"update-only", .help = "with --key, refuse a key that is not stored"},
        {"replace", "PRED", .repeats = true, .help = "delete the rows that match, then append"},
        {"strict", .help = "refuse a missing dataset, other columns, or a change of type"},
        {"columns", "A,B", .help = "only these columns, in this order"},
        {"blob", "COLUMN", .repeats = true,
         .help = "store its cells as the files of a blob column"},
        CF_DRY_RUN_OPTION,
        CF_SOURCE_OPTIONS,
        {"fragment-rows", "N", .help = "rows in a fragment (default 1048576)"},
        CF_CHANGE_OPTIONS,
        CF_CACHE_OPTIONS,
    },
};
