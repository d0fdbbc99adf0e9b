#include "fs/tree/tags.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

#include "src/dataset/versions.h"

#define VERSIONS "../.versions/"

int cf_tag_node_find(cf_request *request, const char *dataset, const char *name, cf_found *found)
{
    cf_error *err = &request->err;
    cf_version head, tagged;
    int64_t number;

    int rc = isdigit((unsigned char)name[0]) || name[0] == '@'
                 ? -ENOENT
                 : cf_version_named(request->fs->store, dataset, name, &number, err);
    if (rc < 0 || (rc = cf_resolved_head(request, dataset, &head)) < 0 ||
        (rc = cf_version_require(request->fs->store, dataset, &head, number, &tagged, err)) < 0 ||
        (rc = cf_check(err, cf_buf_printf(&found->text, VERSIONS "%" PRId64, number))) < 0)
        return rc == -EINVAL ? -ENOENT : rc;
    found->attrs = (cf_attrs){
        .kind = CF_NODE_TAG,
        .mode = S_IFLNK | 0777,
        .mtime = tagged.time,
        .size = found->text.len,
        .content = (uint64_t)number,
    };
    return 0;
}

int cf_tag_node_make(cf_request *request, cf_node *tags, const char *name, const char *target)
{
    cf_error *err = &request->err;
    char version[CF_NAME_MAX + 1];
    cf_resolved resolved;
    int64_t number;

    size_t skipped = strncmp(target, VERSIONS, strlen(VERSIONS)) == 0 ? strlen(VERSIONS) : 0;
    size_t len = strcspn(target + skipped, "/");
    const char *rest = target + skipped + len;
    if (!skipped || len == 0 || len > CF_NAME_MAX || rest[strspn(rest, "/")])
        return cf_fail(err, -EINVAL, "a tag is a symlink to " VERSIONS "VERSION");
    *(char *)mempcpy(version, target + skipped, len) = '\0';
    int rc = cf_resolve(request, tags, &resolved);
    if (rc < 0 ||
        (rc = cf_version_named(request->fs->store, resolved.dataset, version, &number, err)) < 0)
        return rc;
    cf_change change = cf_request_change(request, resolved.dataset, 0);
    return cf_change_commit(&change, cf_change_tag(&change, name, number, false, err), err);
}

int cf_tag_node_remove(cf_request *request, cf_node *tags, const char *name)
{
    cf_resolved resolved;

    int rc = cf_resolve(request, tags, &resolved);
    if (rc < 0)
        return rc;
    cf_change change = cf_request_change(request, resolved.dataset, 0);
    return cf_change_commit(&change, cf_change_untag(&change, name, &request->err), &request->err);
}

int cf_tag_node_rename(cf_request *request, cf_node *tags, const char *from, const char *to)
{
    cf_error *err = &request->err;
    cf_resolved resolved;
    int64_t number;

    int rc = cf_resolve(request, tags, &resolved);
    if (rc < 0 ||
        (rc = cf_version_named(request->fs->store, resolved.dataset, from, &number, err)) < 0)
        return rc;
    cf_change change = cf_request_change(request, resolved.dataset, 0);
    if ((rc = cf_change_tag(&change, to, number, true, err)) == 0)
        rc = cf_change_untag(&change, from, err);
    return cf_change_commit(&change, rc, err);
}
