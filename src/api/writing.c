#include "src/api/writing.h"

#include <errno.h>

#define KNOWN_FLAGS                                                                                \
    (COLFS_DRY_RUN | COLFS_STRICT | COLFS_UPDATE_ONLY | COLFS_REMOVE_MISSING | COLFS_FORCE)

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

int cf_writing_open(cf_writing *call, const char *path, unsigned flags)
{
    const colfs_write_options *options = &call->options;
    bool dry_run = options->flags & COLFS_DRY_RUN;

    if (dry_run || options->if_version || (options->flags & COLFS_STRICT))
        flags &= ~(unsigned)CF_STORE_CREATE;
    int rc = cf_call_store(path, flags, &call->location, &call->store, &call->err);
    if (rc < 0)
        return rc;
    call->change = cf_change_begin(call->store, call->location.dataset, CF_TXN_DURABLE);
    call->pending = true;
    call->change.message = options->message;
    call->change.dry_run = dry_run;
    call->change.notes = options->note ? &call->notes : NULL;
    if (options->if_version)
        call->change.expect = (cf_expect){.version = options->if_version, .same = CF_SAME_VERSION};
    return 0;
}

int cf_writing_begin(cf_writing *call, const char *path, const colfs_write_options *given)
{
    int rc = cf_writing_options(call, given);

    return rc < 0 ? rc : cf_writing_open(call, path, 0);
}

int cf_writing_commit(cf_writing *call, int rc)
{
    if (call->pending)
        rc = cf_change_commit(&call->change, rc, &call->err);
    call->pending = false;
    return rc;
}

int cf_writing_end(cf_writing *call, int rc, colfs_error *error)
{
    const cf_counts *counts = &call->change.counts;
    colfs_result *result = call->options.result;

    rc = cf_writing_commit(call, rc);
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
