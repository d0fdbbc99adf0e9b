#include "src/api/call.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char *colfs_library_version(void)
{
    return COLFS_VERSION;
}

void colfs_free(void *memory)
{
    free(memory);
}

int cf_call_end(int rc, const cf_error *err, colfs_error *error)
{
    if (rc >= 0)
        return 0;
    if (error) {
        error->code = -rc;
        snprintf(error->message, sizeof error->message, "%s",
                 err->code ? err->message : strerror(-rc));
    }
    return -rc;
}

int cf_call_options(const void *given, void *options, size_t size, cf_error *err)
{
    size_t given_size;

    memset(options, 0, size);
    if (!given)
        return 0;
    memcpy(&given_size, given, sizeof given_size);
    if (given_size < size)
        return cf_fail(err, -EINVAL, "the options have no valid size; start from the _INIT macro");
    for (size_t i = size; i < given_size; i++)
        if (((const uint8_t *)given)[i])
            return cf_fail(err, -ENOTSUP, "the options need a newer libcolfs than " COLFS_VERSION);
    memcpy(options, given, size);
    return 0;
}

int cf_call_store(const char *path, unsigned flags, cf_location *location, cf_store **out,
                  cf_error *err)
{
    int rc = cf_locate_dataset(path, location, err);

    *out = NULL;
    if (rc < 0)
        return rc;
    if (location->read_only && !(flags & CF_STORE_READ_ONLY))
        return cf_fail(err, -EROFS, "%s is mounted read-only", path);
    return cf_store_open(location->store, flags, CF_STORE_CACHE, out, err);
}

int cf_call_path(const cf_store *store, const char *dataset, char **out, cf_error *err)
{
    cf_buf path = {0};
    int rc = cf_buf_printf(&path, "%s/%s", cf_store_path(store), dataset);

    if (rc < 0)
        cf_buf_free(&path);
    *out = (char *)path.data;
    return cf_check(err, rc);
}

int cf_call_list(const cf_buf *items, size_t count, colfs_bytes **out, cf_error *err)
{
    *out = NULL;
    if (count == 0)
        return 0;
    colfs_bytes *list = items->failed ? NULL : malloc(count * sizeof *list + items->len);
    if (!list)
        return cf_check(err, -ENOMEM);
    cf_bytes copy = cf_bytes_of(memcpy(list + count, items->data, items->len), items->len);
    for (size_t i = 0; i < count; i++) {
        cf_bytes item = cf_bytes_sized(&copy);
        list[i] = (colfs_bytes){item.at, item.left};
    }
    *out = list;
    return 0;
}
