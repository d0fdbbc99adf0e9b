/* colfs copy. */
#include "src/locate/open.h"
#include "tools/cli/bucket.h"
#include "tools/cli/terminal.h"

static int run_copy(cf_call *call)
{
    cf_traffic traffic = {0};
    const cf_copy_spec spec = {.force = cf_call_text(call, "force") != NULL,
                               .lazy = cf_call_text(call, "lazy") != NULL,
                               .traffic = &traffic};
    cf_copied done;

    cf_progress_count("copying", &traffic.bytes, &traffic.total);
    int rc = cf_location_copy(call->operands.at[0], call->operands.at[1],
                              cf_call_text(call, "version"), spec, &done, &call->err);
    cf_progress_stop();
    if (rc < 0)
        return rc;
    if (!done.versions && !done.tags && !traffic.files)
        cf_say("%s is up to date", call->operands.at[1]);
    else
        cf_say("copied %s and %s of %s%s%s%s", cf_amount_of(done.versions, "version").text,
               cf_amount_of(done.tags, "tag").text, cf_amount_of(done.datasets, "dataset").text,
               traffic.bytes ? ", moving " : "",
               traffic.bytes ? cf_amount_bytes(traffic.bytes).text : "",
               spec.lazy ? "; a lazy copy needs its source, and is no backup" : "");
    if (done.tags_moved)
        cf_say("moved %s to match the source", cf_amount_of(done.tags_moved, "tag").text);
    return 0;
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
