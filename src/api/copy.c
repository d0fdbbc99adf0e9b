/* The public function that copies. */
#include "src/remote/copy.h"

#include <errno.h>

#include "src/api/writing.h"
#include "src/dataset/versions.h"

static int open_source(const char *path, const char *version, cf_location *from, cf_copy_spec *spec,
                       cf_error *err)
{
    cf_version newest;
    int rc = cf_location_open(path, cf_locate, CF_STORE_READ_ONLY, CF_STORE_CACHE, from,
                              &spec->source, err);

    if (rc < 0)
        return rc;
    if (!from->dataset[0])
        return version ? cf_fail(err, -EINVAL, "%s: a whole store has no versions", path) : 0;
    spec->from = from->dataset;
    rc = cf_version_named(spec->source, spec->from, version, &spec->version, err);
    /* A mistyped source must not leave a new store behind. */
    return rc < 0 ? rc : cf_snapshot_head(spec->source, spec->from, version, &newest, err);
}

static int copy_to(cf_writing *call, const char *target, cf_copy_spec *spec)
{
    cf_copied done = {0};

    cf_store_close(call->store);
    int rc = cf_location_open(target, spec->from ? cf_locate : cf_locate_store, CF_STORE_CREATE,
                              CF_STORE_CACHE, &call->location, &call->store, &call->err);
    spec->target = call->store;
    spec->to = call->location.dataset[0] ? call->location.dataset : spec->from;
    if (rc == 0 && (rc = cf_copy(spec, &done, &call->err)) == 0)
        rc = cf_remote_publish(call->store, spec->traffic, &call->err);
    call->change.counts.added = done.versions;
    if (rc == 0 && done.refused)
        return cf_fail(&call->err, -EEXIST, "%s", done.refusal.message);
    return rc;
}

int colfs_copy(const char *source, const char *target, const colfs_write_options *options,
               const char *version, colfs_error *error)
{
    cf_writing call = {0};
    cf_traffic traffic = {0};
    cf_location from;
    unsigned attempts = 0;
    int rc = cf_writing_options(&call, options);
    cf_copy_spec spec = {.force = call.options.flags & COLFS_FORCE,
                         .lazy = call.options.flags & COLFS_LAZY,
                         .traffic = &traffic};

    if (rc == 0 && ((call.options.flags & COLFS_DRY_RUN) || call.options.if_version))
        rc = cf_fail(&call.err, -ENOTSUP, "a copy takes no dry run, and no version to expect");
    if (rc == 0 && (rc = open_source(source, version, &from, &spec, &call.err)) == 0)
        do
            rc = copy_to(&call, target, &spec);
        while (cf_remote_retry(rc, &attempts));
    cf_store_close(spec.source);
    return cf_writing_end(&call, rc, error);
}
