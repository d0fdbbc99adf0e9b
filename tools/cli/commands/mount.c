/* colfs mount, unmount and errors. */
#include <errno.h>

#include "fs/fs.h"
#include "src/remote/address.h"
#include "src/store/refusals.h"
#include "tools/cli/bucket.h"
#include "tools/cli/command.h"
#include "tools/cli/terminal.h"

static int run_mount(cf_call *call)
{
    cf_words fuse_options = cf_call_all(call, "options");
    cf_buf joined = {0};
    uint64_t cache = 0;
    bool in_bucket = cf_is_address(call->operands.at[0]);

    int rc = cf_call_size(call, "cache", &cache);
    if (rc == 0 && !in_bucket)
        rc = cf_locate_store(call->operands.at[0], &call->location, &call->err);
    for (size_t i = 0; rc == 0 && i < fuse_options.count; i++)
        rc = cf_check(&call->err, cf_buf_printf(&joined, "%s%s", i ? "," : "", fuse_options.at[i]));
    cf_fs_options options = {
        .store = in_bucket ? call->operands.at[0] : call->location.store,
        .mountpoint = call->operands.at[1],
        .foreground = cf_call_text(call, "foreground") != NULL,
        .read_only = cf_call_text(call, "read-only") != NULL,
        .nested = cf_call_text(call, "nested") != NULL,
        .cache_bytes = cache,
        .options = (const char *)joined.data,
    };
    if (rc == 0)
        rc = cf_fs_mount(&options, &call->err);
    cf_buf_free(&joined);
    return rc;
}

const cf_command cf_mount_command = {
    "mount",
    "STORE MNT",
    2,
    2,
    "Show a store's datasets as directories",
    "Makes STORE and MNT if they are missing, and returns once the mount serves.\n"
    "STORE may be s3://BUCKET/PREFIX, which is mounted read-only.",
    run_mount,
    {
        {"foreground", .letter = 'f', .help = "serve in this process until the unmount"},
        {"read-only", .help = "refuse every write"},
        {"nested", .help = "read JSON's arrays and objects as lists and structs"},
        {"cache", "SIZE", .help = "memory for decoded data, such as 512M (default 128M)"},
        {"options", "LIST", .letter = 'o', .repeats = true,
         .help = "for FUSE, such as allow_other"},
        CF_CACHE_OPTIONS,
    },
};

static int run_unmount(cf_call *call)
{
    cf_buf note = {0};
    int rc = cf_fs_unmount(call->operands.at[0], &note, &call->err);

    if (note.len)
        cf_say("%s", (const char *)note.data);
    cf_buf_free(&note);
    return rc;
}

const cf_command cf_unmount_command = {
    "unmount",   "MNT",         1,
    1,           "End a mount", "Returns once every write is on disk and the daemon has gone.",
    run_unmount, {{0}},
};

static int run_errors(cf_call *call)
{
    bool clear = cf_call_text(call, "clear") != NULL;
    uint64_t lines = 0;

    int rc = cf_call_open(call, cf_locate_store, clear ? 0 : CF_STORE_READ_ONLY);
    if (rc == 0 && clear)
        return cf_refusals_clear(call->store, &call->out, &call->err);
    if (rc == 0)
        rc = cf_refusals_list(call->store, &call->out, &call->err);
    for (size_t i = 0; i < call->out.len; i++)
        lines += call->out.data[i] == '\n';
    if (rc < 0 || lines == 0)
        return rc;
    return cf_fail(&call->err, -EINVAL, "%s; --clear forgets them and frees their kept bytes",
                   cf_amount_of(lines, "refusal").text);
}

const cf_command cf_errors_command = {
    "errors",
    "MNT",
    1,
    1,
    "Print the writes and lookups that a mount refused",
    "Each line has the time, the path, the cause and where the bytes were kept.\n"
    "Exits 1 if there are any, so that a script can check its redirections.",
    run_errors,
    {{"clear", .help = "then forget them, free their bytes, and exit 0"}},
};
