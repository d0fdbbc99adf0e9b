/* colfs copy. */
#include "src/remote/copy.h"

#include <errno.h>

#include "src/dataset/versions.h"
#include "src/locate/open.h"
#include "tools/cli/bucket.h"
#include "tools/cli/terminal.h"

static int open_source(cf_call *call, cf_location *from, cf_copy_spec *spec)
{
    const char *version = cf_call_text(call, "version");
    cf_version newest;
    int rc = cf_location_open(call->operands.at[0], cf_locate, CF_STORE_READ_ONLY, CF_STORE_CACHE,
                              from, &spec->source, &call->err);

    if (rc < 0)
        return rc;
    if (!from->dataset[0])
        return version ? cf_call_misuse(call, "--version needs a dataset, not a whole store") : 0;
    spec->from = from->dataset;
    rc = cf_version_named(spec->source, spec->from, version, &spec->version, &call->err);
    call->misused |= rc == -EINVAL;
    /* A mistyped source must not leave a new store behind. */
    return rc < 0 ? rc : cf_snapshot_head(spec->source, spec->from, version, &newest, &call->err);
}

static void report(cf_call *call, const cf_copy_spec *spec, const cf_copied *done)
{
    const cf_traffic *traffic = spec->traffic;

    if (!done->versions && !done->tags && !traffic->files) {
        cf_say("%s%s is up to date", done->refused ? "the rest of " : "", call->operands.at[1]);
        return;
    }
    cf_say("copied %s and %s of %s, moving %s%s", cf_amount_of(done->versions, "version").text,
           cf_amount_of(done->tags, "tag").text,
           spec->from ? spec->from : cf_amount_of(done->datasets, "dataset").text,
           cf_amount_bytes(traffic->bytes).text,
           spec->lazy ? "; a lazy copy needs its source, and is no backup" : "");
    if (done->tags_moved)
        cf_say("moved %s to match the source", cf_amount_of(done->tags_moved, "tag").text);
}

static int copy(cf_call *call, cf_copy_spec *spec)
{
    cf_copied done;
    int rc = cf_location_open(call->operands.at[1], spec->from ? cf_locate : cf_locate_store,
                              CF_STORE_CREATE, CF_STORE_CACHE, &call->location, &call->store,
                              &call->err);

    if (rc < 0)
        return rc;
    spec->target = call->store;
    spec->to = call->location.dataset[0] ? call->location.dataset : spec->from;
    cf_progress_count("copying", &spec->traffic->bytes, &spec->traffic->total);
    rc = cf_copy(spec, &done, &call->err);
    if (rc == 0)
        rc = cf_remote_publish(call->store, spec->traffic, &call->err);
    cf_progress_stop();
    if (rc < 0)
        return rc;
    if (done.datasets || !done.refused)
        report(call, spec, &done);
    if (done.refused > 1)
        return cf_fail(&call->err, -EEXIST, "%s were refused, the first since %s",
                       cf_amount_of(done.refused, "dataset").text, done.refusal.message);
    return done.refused ? cf_fail(&call->err, -EEXIST, "%s", done.refusal.message) : 0;
}

static int run_copy(cf_call *call)
{
    cf_traffic traffic = {0};
    cf_copy_spec spec = {.force = cf_call_text(call, "force") != NULL,
                         .lazy = cf_call_text(call, "lazy") != NULL,
                         .traffic = &traffic};
    cf_location from;
    int rc = open_source(call, &from, &spec);

    if (rc == 0)
        rc = copy(call, &spec);
    cf_store_close(spec.source);
    return rc;
}

const cf_command cf_copy_command = {
    "copy",
    "SOURCE TARGET",
    2,
    2,
    "Copy a dataset or a store, with its history and tags",
    "Each side is a path or s3://BUCKET/PREFIX[/DATASET]. Run again, it sends only what is\n"
    "new. Within one store it shares the data, which makes it a branch.",
    run_copy,
    {
        {"version", "VERSION", .help = "copy only this version"},
        {"force", .help = "if the target has diverged, put the source's newest on top"},
        {"lazy", .help = "take only the manifest, and fetch data when it is read"},
        CF_CACHE_OPTIONS,
    },
};
