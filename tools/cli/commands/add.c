/* colfs add. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "src/dataset/files/add.h"
#include "tools/cli/command.h"
#include "tools/cli/terminal.h"

/* Cuts DATASET/COLUMN at its last slash. Returns the column, or NULL. */
static const char *split(const char *operand, char dataset[PATH_MAX])
{
    size_t len = strlen(operand);

    if (len >= PATH_MAX)
        return NULL;
    memcpy(dataset, operand, len + 1);
    while (len > 0 && dataset[len - 1] == '/')
        dataset[--len] = '\0';
    char *slash = strrchr(dataset, '/');
    if (!slash || slash == dataset)
        return NULL;
    *slash = '\0';
    return slash + 1;
}

/* A path with a name too many would otherwise make a store inside the store. */
static bool lies_in_store(const char *store)
{
    char path[PATH_MAX + sizeof "/" CF_MANIFEST_NAME];

    snprintf(path, sizeof path, "%s", store);
    for (char *slash; access(store, F_OK) < 0 && (slash = strrchr(path, '/')); *slash = '\0') {
        memcpy(slash, "/" CF_MANIFEST_NAME, sizeof "/" CF_MANIFEST_NAME);
        if (access(path, F_OK) == 0)
            return true;
    }
    return false;
}

static int locate(const char *path, cf_location *out, cf_error *err)
{
    int rc = cf_locate_dataset(path, out, err);

    return rc == 0 && lies_in_store(out->store)
               ? cf_fail(err, -EINVAL, "%s lies inside a store", out->store)
               : rc;
}

static void say_counts(cf_call *call, const char *column)
{
    const cf_counts *counts = &call->change.counts;

    cf_say("%s/%s: %s added, %" PRIu64 " changed, %" PRIu64 " removed, %" PRIu64 " left unchanged",
           call->location.dataset, column, cf_amount_of(counts->added, "file").text,
           counts->changed, counts->removed, counts->unchanged);
}

static int run_add(cf_call *call)
{
    const char *operand = call->operands.at[0], *source = call->operands.at[1];
    char dataset[PATH_MAX];
    _Atomic uint64_t done = 0;
    cf_add add = {split(operand, dataset), strcmp(source, "-") == 0 ? NULL : source, STDIN_FILENO,
                  cf_call_text(call, "delete") != NULL, &done};

    if (!add.column)
        return cf_call_misuse(call, "%s names no column; write STORE/DATASET/COLUMN", operand);
    if (!add.source && isatty(STDIN_FILENO))
        return cf_call_misuse(call, "- reads a tar or zip from a pipe, and this is a terminal");
    if (add.source && access(source, R_OK) < 0)
        return cf_fail_errno(&call->err, "cannot read %s", source);
    call->operands.at[0] = dataset;
    int rc = cf_call_open(call, locate, CF_STORE_CREATE);
    call->operands.at[0] = operand;
    if (rc < 0)
        return rc == -EINVAL
                   ? cf_fail_in(&call->err, rc, "%s must be STORE/DATASET/COLUMN", operand)
                   : rc;
    if ((rc = cf_call_begin(call)) < 0)
        return rc;
    cf_progress_count("adding", &done, NULL);
    rc = cf_call_commit(call, cf_change_add_files(&call->change, &add, &call->err));
    cf_add_settle(&call->change);
    if (rc == 0 && isatty(STDERR_FILENO))
        say_counts(call, add.column);
    return rc;
}

const cf_command cf_add_command = {
    "add",
    "DATASET/COLUMN SOURCE|-",
    2,
    2,
    "Store a directory or an archive as files",
    "Stores the contents of a directory, tar or zip in a blob column, as one version.\n"
    "Files that are stored already cost nothing. Makes whatever is missing of the store.",
    run_add,
    {
        {"delete", .help = "remove the files that the source lacks"},
        CF_CHANGE_OPTIONS,
    },
};
