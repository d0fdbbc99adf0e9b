/* What can be the path of an entry. */
#include <errno.h>
#include <string.h>

#include "codec/text/parse.h"
#include "src/blob/entry.h"
#include "src/format/report.h"

static const char too_long[] = "is past the limit of 4096 bytes";
static const char name_too_long[] = "has a name past the limit of 255 bytes";
static const char not_utf8[] = "is not UTF-8";

static const char *name_fault(const uint8_t *name, size_t len)
{
    if (len == 2 && name[0] == '.' && name[1] == '.')
        return "escapes the column's directory";
    if (len == 1 && name[0] == '.')
        return "has a \".\" in it; write a/b, not ./a/b";
    if (len == 0)
        return "has a slash too many";
    return len > CF_NAME_MAX ? name_too_long : NULL;
}

const char *cf_path_fault(cf_bytes path)
{
    const char *fault = NULL;

    if (path.left == 0)
        return "is empty";
    if (path.left > CF_PATH_MAX)
        return too_long;
    if (cf_utf8_prefix(path.at, path.left) < path.left)
        return not_utf8;
    if (memchr(path.at, 0, path.left))
        return "has a NUL byte";
    if (path.at[0] == '/')
        return "escapes the column's directory; paths are relative to it";
    for (size_t start = 0, at = 0; !fault && at <= path.left; at++)
        if (at == path.left || path.at[at] == '/') {
            fault = name_fault(path.at + start, at - start);
            start = at + 1;
        }
    return fault;
}

int cf_entry_check_path(const char *path, cf_error *err)
{
    size_t len = strlen(path);
    const char *fault = cf_path_fault(cf_bytes_of(path, len));

    if (!fault)
        return 0;
    int code = fault == too_long || fault == name_too_long ? -ENAMETOOLONG : -EINVAL;
    return cf_fail(err, fault == not_utf8 ? -EILSEQ : code, "the path \"%s\" %s",
                   cf_excerpt_of(path, len).text, fault);
}

bool cf_path_of_cell(const cf_vector *paths, uint32_t row, cf_path *out)
{
    size_t len;

    if (paths->type.kind != CF_STRING || cf_vector_is_null(paths, row))
        return false;
    const uint8_t *bytes = cf_vector_at(paths, row, &len);
    if (cf_path_fault(cf_bytes_of(bytes, len)))
        return false;
    memcpy(out->text, bytes, len);
    out->text[len] = '\0';
    return true;
}

size_t cf_path_parent_len(const char *path)
{
    const char *slash = strrchr(path, '/');

    return slash ? (size_t)(slash - path) : 0;
}
