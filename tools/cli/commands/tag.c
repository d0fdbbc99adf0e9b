/* colfs tag. */
#include <inttypes.h>
#include <string.h>

#include "src/dataset/versions.h"
#include "tools/cli/bucket.h"
#include "tools/cli/command.h"

static int print_tag(void *out, const char *name, int64_t version, cf_error *err)
{
    cf_escape_line(out, name, strlen(name));
    return cf_check(err, cf_buf_printf(out, "\t%" PRId64 "\n", version));
}

static int run_tag(cf_call *call)
{
    const char *name = call->operands.count > 1 ? call->operands.at[1] : NULL;
    const char *word = call->operands.count > 2 ? call->operands.at[2] : NULL;
    bool removes = cf_call_text(call, "delete"), force = cf_call_text(call, "force");
    int64_t version = 0;

    if ((removes || force) && !name)
        return cf_call_misuse(call, "--%s needs the NAME of a tag", removes ? "delete" : "force");
    if (removes && word)
        return cf_call_misuse(call, "--delete takes no VERSION");
    int rc = cf_call_open(call, cf_locate_dataset, name ? 0 : CF_STORE_READ_ONLY);
    if (rc < 0 || (rc = cf_call_version(call, word, &version)) < 0)
        return rc;
    if (!name)
        return cf_list_tags(call->store, call->location.dataset, print_tag, &call->out, &call->err);
    cf_change *change = &call->change;
    *change = cf_change_begin(call->store, call->location.dataset, CF_TXN_DURABLE);
    return cf_call_commit(call, removes ? cf_change_untag(change, name, &call->err)
                                        : cf_change_tag(change, name, version, force, &call->err));
}

const cf_command cf_tag_command = {
    "tag",
    "DATASET [NAME [VERSION]]",
    1,
    3,
    "Name a version, or list the names",
    "Without VERSION, the newest gets the name. Vacuum keeps a version that has one.",
    run_tag,
    {
        {"delete", .help = "remove the tag"},
        {"force", .help = "move a tag that names another version"},
        CF_CACHE_OPTIONS,
    },
};
