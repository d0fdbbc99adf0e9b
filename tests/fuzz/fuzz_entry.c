/* An entry that parses is one that the mount can show, and a path that passes stays inside. */
#include <stdlib.h>
#include <string.h>

#include "src/blob/entry.h"

static void check_path(const uint8_t *data, size_t size)
{
    char framed[CF_PATH_MAX + 3] = "/";

    if (size > CF_PATH_MAX)
        abort();
    memcpy(framed + 1, data, size);
    framed[size + 1] = '/';
    if (strlen(framed) != size + 2 || strstr(framed, "//") || strstr(framed, "/./") ||
        strstr(framed, "/../"))
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    cf_entry entry;

    if (cf_entry_parse(cf_bytes_of(data, size), &entry) == 0 &&
        !(S_ISREG(entry.mode) || S_ISLNK(entry.mode) || (S_ISDIR(entry.mode) && !entry.content)))
        abort();
    if (!cf_path_fault(cf_bytes_of(data, size)))
        check_path(data, size);
    return 0;
}
