#include "src/locate/open.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include "src/dataset/versions.h"

int cf_location_open(const char *path, int (*locate)(const char *, cf_location *, cf_error *),
                     unsigned flags, size_t cache_bytes, cf_location *location, cf_store **out,
                     cf_error *err)
{
    char none[CF_NAME_MAX + 1];
    int rc;

    *out = NULL;
    if (cf_is_address(path)) {
        unsigned kinds = (locate == cf_locate_dataset ? 0 : CF_REMOTE_STORE) |
                         (locate == cf_locate_store ? 0 : CF_REMOTE_DATASET);
        memset(location, 0, sizeof *location);
        rc = cf_remote_open(path, kinds, flags, cache_bytes, location->dataset, out, err);
        if (rc == 0)
            snprintf(location->store, sizeof location->store, "%s", cf_remote_name(*out));
        return rc;
    }
    if ((rc = locate(path, location, err)) < 0)
        return rc;
    if (location->read_only && !(flags & CF_STORE_READ_ONLY))
        return cf_fail(err, -EROFS, "%s: the mount is read-only; its store is %s", path,
                       location->store);
    if (cf_is_address(location->store))
        return cf_remote_open(location->store, CF_REMOTE_STORE, flags, cache_bytes, none, out, err);
    return cf_remote_open_local(location->store, flags, cache_bytes, out, err);
}

static int open_source(const char *path, const char *version, cf_location *from, cf_copy_spec *spec,
                       cf_error *err)
{
    cf_version newest;
    int rc = cf_location_open(path, cf_locate, CF_STORE_READ_ONLY, CF_STORE_CACHE, from,
                              &spec->source, err);

    if (rc < 0)
        return rc;
    if (!from->dataset[0])
        return version ? cf_fail(err, -EINVAL, "%s is a whole store, which has no versions", path)
                       : 0;
    spec->from = from->dataset;
    rc = cf_version_named(spec->source, spec->from, version, &spec->version, err);
    /* A mistyped source must not leave a new store behind. */
    return rc < 0 ? rc : cf_snapshot_head(spec->source, spec->from, version, &newest, err);
}

static int copy_to(const char *path, cf_copy_spec spec, cf_copied *out, cf_error *err)
{
    cf_location to;
    int rc = cf_location_open(path, spec.from ? cf_locate : cf_locate_store, CF_STORE_CREATE,
                              CF_STORE_CACHE, &to, &spec.target, err);

    if (rc < 0)
        return rc;
    spec.to = to.dataset[0] ? to.dataset : spec.from;
    if ((rc = cf_copy(&spec, out, err)) == 0)
        rc = cf_remote_publish(spec.target, spec.traffic, err);
    cf_store_close(spec.target);
    return rc;
}

int cf_location_copy(const char *source, const char *target, const char *version, cf_copy_spec spec,
                     cf_copied *out, cf_error *err)
{
    cf_location from;
    unsigned attempts = 0;
    int rc = open_source(source, version, &from, &spec, err);

    if (rc == 0)
        do
            rc = copy_to(target, spec, out, err);
        while (cf_remote_retry(rc, &attempts));
    cf_store_close(spec.source);
    if (rc < 0 || out->refused == 0)
        return rc;
    return cf_fail(err, -EEXIST,
                   "copied %" PRIu64 " of %" PRIu64 " datasets; the first refusal was that %s",
                   out->datasets, out->datasets + out->refused, out->refusal.message);
}
