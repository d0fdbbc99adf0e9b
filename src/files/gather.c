/* What the readers of directories and of archives share. */
#include "src/files/gather.h"

#define SKIPS_NAMED 10
#define SECOND 1000000000

int cf_gather_skip(cf_gather *gather, const char *path, const char *what, cf_error *err)
{
    if (++gather->skipped > SKIPS_NAMED + 1)
        return 0;
    return cf_check(err,
                    gather->skipped > SKIPS_NAMED
                        ? cf_buf_printf(gather->notes, "left out further ones too\n")
                        : cf_buf_printf(gather->notes, "left out %s, which is %s\n", path, what));
}

int64_t cf_gather_time(int64_t seconds, int64_t nanoseconds)
{
    return CF_MAX(CF_MIN(seconds, INT64_MAX / SECOND - 1), INT64_MIN / SECOND) * SECOND +
           nanoseconds;
}
