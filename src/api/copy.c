/* The public function that copies. */
#include "src/remote/copy.h"

#include <errno.h>

#include "src/api/writing.h"

int colfs_copy(const char *source, const char *target, const colfs_write_options *options,
               const char *version, colfs_error *error)
{
    cf_writing call = {0};
    cf_traffic traffic = {0};
    cf_copied done = {0};
    int rc = cf_writing_options(&call, options);
    cf_copy_spec spec = {.force = call.options.flags & COLFS_FORCE,
                         .lazy = call.options.flags & COLFS_LAZY,
                         .traffic = &traffic};

    if (rc == 0 && ((call.options.flags & COLFS_DRY_RUN) || call.options.if_version))
        rc = cf_fail(&call.err, -ENOTSUP, "a copy takes no dry run, and no version to expect");
    if (rc == 0)
        rc = cf_location_copy(source, target, version, spec, &done, &call.err);
    call.change.counts.added = done.versions;
    return cf_writing_end(&call, rc, error);
}
