/* colfs compact, vacuum and verify. */
#include <errno.h>
#include <inttypes.h>

#include "src/remote/remote.h"
#include "src/upkeep/upkeep.h"
#include "tools/cli/bucket.h"
#include "tools/cli/command.h"
#include "tools/cli/terminal.h"

static int run_compact(cf_call *call)
{
    cf_compaction done = {0};

    int rc = cf_call_open(call, cf_locate_dataset, 0);
    if (rc < 0 || (rc = cf_call_begin(call)) < 0)
        return rc;
    cf_progress_start("compacting", NULL);
    rc = cf_compact(&call->change, &done, &call->err);
    if (rc == 0 && !done.version && !done.packs_rewritten)
        cf_say("%s: compact already", call->location.dataset);
    else if (rc == 0)
        cf_say("%s: %s into %" PRIu64 ", %s purged, %s rewritten; colfs vacuum frees the old ones",
               call->location.dataset, cf_amount_of(done.fragments_before, "fragment").text,
               done.fragments_after, cf_amount_of(done.rows_purged, "deleted row").text,
               cf_amount_of(done.packs_rewritten, "pack").text);
    return rc;
}

const cf_command cf_compact_command = {
    "compact",
    "DATASET",
    1,
    1,
    "Merge small fragments, purge deleted rows and repack blobs",
    "No value changes. Earlier versions keep their room until colfs vacuum.",
    run_compact,
    {CF_CHANGE_OPTIONS},
};

static int run_vacuum(cf_call *call)
{
    cf_vacuum_options options = {.dry_run = cf_call_text(call, "dry-run") != NULL};
    uint64_t age = cf_call_text(call, "keep") ? 0 : CF_VACUUM_AGE;
    cf_vacuumed done = {0};

    int rc = cf_call_number(call, "keep", 1, INT64_MAX, &options.keep);
    if (rc == 0)
        rc = cf_call_age(call, "older-than", &age);
    if (rc == 0)
        rc = cf_call_open(call, cf_locate, options.dry_run ? CF_STORE_READ_ONLY : 0);
    if (rc < 0)
        return rc;
    options.age = (int64_t)age;
    options.dataset = call->location.dataset[0] ? call->location.dataset : NULL;
    cf_progress_start("vacuuming", NULL);
    rc = cf_remote_vacuum(call->store, &options, &done, &call->err);
    if (rc < 0)
        return rc;
    cf_buf_printf(
        &call->out, "%s %s, %s and %s, freeing %s%s\n",
        options.dry_run ? "would remove" : "removed", cf_amount_of(done.versions, "version").text,
        cf_amount_of(done.datasets, "dropped dataset").text, cf_amount_of(done.files, "file").text,
        options.dry_run ? "about " : "", cf_amount_bytes(done.bytes).text);
    if (done.open_versions)
        cf_say("spared %s that a reader has open",
               cf_amount_of(done.open_versions, "version").text);
    return 0;
}

const cf_command cf_vacuum_command = {
    "vacuum",
    "STORE|DATASET",
    1,
    1,
    "Destroy old versions and free their room",
    "Keeps the last 7 days unless told otherwise. Given both options, it keeps what\n"
    "either keeps. The newest version, and any that is tagged or open, always stays.",
    run_vacuum,
    {
        {"keep", "N", .help = "keep each dataset's last N versions"},
        {"older-than", "AGE", .help = "keep what is newer, such as 90s, 15m, 12h, 30d or 2w"},
        {"dry-run", .help = "only say what would go"},
        CF_CACHE_OPTIONS,
    },
};

static void print_fault(void *out, const char *fault)
{
    cf_buf_printf(out, "%s\n", fault);
}

static int run_verify(cf_call *call)
{
    cf_verified done = {0};

    int rc = cf_call_open(call, cf_locate_store, CF_STORE_READ_ONLY);
    if (rc < 0)
        return rc;
    cf_progress_start("verifying", NULL);
    rc = cf_remote_verify(call->store, print_fault, &call->out, &done, &call->err);
    if (rc < 0)
        return rc;
    if (done.faults)
        return cf_fail(&call->err, -EIO, "%s is damaged: %s", call->operands.at[0],
                       cf_amount_of(done.faults, "fault").text);
    cf_buf_printf(&call->out, "ok: %s, %s, %s, %s\n", cf_amount_of(done.datasets, "dataset").text,
                  cf_amount_of(done.versions, "version").text,
                  cf_amount_of(done.pages, "page").text, cf_amount_of(done.files, "file").text);
    return 0;
}

const cf_command cf_verify_command = {
    "verify",
    "STORE",
    1,
    1,
    "Check everything that any version holds",
    "Prints a line for each fault, and exits 1 if there is one.",
    run_verify,
    {CF_CACHE_OPTIONS},
};
