#include "fs/fuse/dropped.h"

#include <errno.h>
#include <fuse_log.h>
#include <stdatomic.h>
#include <stdio.h>

static atomic_uint dropped;

/* libfuse logs before it answers, so the count has moved by the time the writer closes. */
static void on_log(enum fuse_log_level level, const char *format, va_list args)
{
    if (level <= FUSE_LOG_ERR && errno == ENOMEM)
        dropped++;
    vfprintf(stderr, format, args);
}

void cf_dropped_watch(void)
{
    fuse_set_log_func(on_log);
}

unsigned cf_dropped_count(void)
{
    return dropped;
}

int cf_dropped_check(unsigned count, cf_error *err)
{
    if (count == dropped)
        return 0;
    return cf_fail(err, -ENOMEM,
                   "memory ran out while the file was open, so a write to it may be missing; "
                   "write it again");
}
