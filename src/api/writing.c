#include "src/api/writing.h"

#include <errno.h>

#include "src/dataset/files/add.h"

#define KNOWN_FLAGS                                                                                \
    (COLFS_DRY_RUN | COLFS_STRICT | COLFS_UPDATE_ONLY | COLFS_REMOVE_MISSING | COLFS_FORCE |       \
     COLFS_LAZY | COLFS_NESTED)

int cf_writing_options(cf_writing *call, const colfs_write_options *given)
{
    const colfs_write_options *options = &call->options;
    int rc = cf_call_options(given, &call->options, offsetof(colfs_write_options, message),
                             sizeof *options, &call->err);

    if (rc < 0)
        return rc;
    if (options->mode > COLFS_COLUMNS)
        return cf_fail(&call->err, -ENOTSUP, "unknown mode %u", options->mode);
    if (options->flags & ~KNOWN_FLAGS)
        return cf_fail(&call->err, -ENOTSUP, "unknown flags %#x", options->flags);
    if (options->if_version < 0)
        return cf_fail(&call->err, -EINVAL, "versions are counted from 1");
    return 0;
}

static int attempt(cf_writing *call, cf_writing_fn steps, void *context)
{
    const colfs_write_options *options = &call->options;

    cf_buf_clear(&call->notes);
    call->change = cf_change_begin(call->store, call->location.dataset, CF_TXN_DURABLE);
    call->change.message = options->message;
    call->change.dry_run = options->flags & COLFS_DRY_RUN;
    call->change.notes = &call->notes;
    if (options->if_version)
        call->change.expect = (cf_expect){.version = options->if_version, .same = CF_SAME_VERSION};
    int rc = cf_change_commit(&call->change, steps(call, context), &call->err);
    if (rc == 0 && options->blob_count)
        cf_add_settle(&call->change);
    return rc < 0 ? rc : cf_remote_publish(call->store, NULL, &call->err);
}

int cf_writing_run(cf_writing *call, const char *path, unsigned flags, cf_writing_fn steps,
                   void *context)
{
    unsigned attempts = 0;
    bool in_bucket;
    int rc;

    if (call->options.if_version || (call->options.flags & (COLFS_DRY_RUN | COLFS_STRICT)))
        flags &= ~(unsigned)CF_STORE_CREATE;
    do {
        cf_store_close(call->store);
        if ((rc = cf_call_store(path, flags, &call->location, &call->store, &call->err)) < 0)
            return rc;
        in_bucket = cf_remote_is_checkout(call->store);
        rc = attempt(call, steps, context);
    } while (in_bucket && cf_remote_retry(rc, &attempts));
    return rc;
}

int cf_writing_end(cf_writing *call, int rc, colfs_error *error)
{
    const cf_counts *counts = &call->change.counts;
    colfs_result *result = call->options.result;

    if (result)
        *result = rc < 0 ? (colfs_result){0}
                         : (colfs_result){call->change.version, counts->added, counts->changed,
                                          counts->removed, counts->unchanged};
    if (rc >= 0)
        cf_call_tell(&call->notes, call->options.note, call->options.context);
    cf_store_close(call->store);
    cf_api_rows_free(&call->rows);
    cf_buf_free(&call->notes);
    return cf_call_end(rc, &call->err, error);
}

int cf_writing_call(const char *path, const colfs_write_options *given, cf_writing_fn steps,
                    void *context, colfs_error *error)
{
    cf_writing call = {0};
    int rc = cf_writing_options(&call, given);

    if (rc == 0)
        rc = cf_writing_run(&call, path, 0, steps, context);
    return cf_writing_end(&call, rc, error);
}
