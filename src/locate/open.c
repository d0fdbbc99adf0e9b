#include "src/locate/open.h"

#include <errno.h>
#include <stdio.h>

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
