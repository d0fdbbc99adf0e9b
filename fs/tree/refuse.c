#include "fs/tree/refuse.h"

#include <errno.h>
#include <string.h>

#include "src/store/refusals.h"

int cf_refuse(cf_request *request, const cf_node *node, const char *name, int code, cf_spool *bytes)
{
    const char *cause = request->err.message[0] ? request->err.message : strerror(-code);
    cf_buf path = {0};

    if (code >= 0 || request->noted)
        return code;
    request->noted = true;
    if (code == -ENOSPC || code == -EDQUOT)
        bytes = NULL;
    bool named = cf_node_path(request->fs, node, name, &path) == 0;
    /* If this fails too, the caller still gets the number. */
    cf_refusals_add(request->fs->store, named && path.len ? (const char *)path.data : ".", cause,
                    bytes, NULL);
    cf_buf_free(&path);
    return code;
}

/* Programs repeat a call that fails with EINTR, and would do so for ever. */
int cf_refuse_again(cf_request *request, int code)
{
    request->noted = true;
    return code == -EINTR ? -EIO : code;
}

int cf_refuse_unless_plain(cf_request *request, const cf_node *node, const char *name, int code)
{
    switch (-code) {
    case 0:
    case ENOENT:
    case EEXIST:
    case ENOTDIR:
    case EISDIR:
    case ENOTEMPTY:
    case EXDEV:
    case EROFS:
    case EACCES:
    case EBADF:
    case ESTALE:
    case EINTR:
    case ENXIO:
    case ENOTTY:
    case EOPNOTSUPP:
        return -code;
    default:
        cf_refuse(request, node, name, code, NULL);
    }
    if (code == -EBADMSG || code == -ECANCELED)
        return EIO;
    return code == -ERANGE || code == -E2BIG ? EINVAL : -code;
}
