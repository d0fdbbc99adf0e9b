#include "src/base/cancel.h"

#include <errno.h>

static _Thread_local const cf_cancel_hook *current;

const cf_cancel_hook *cf_cancel_set(const cf_cancel_hook *hook)
{
    const cf_cancel_hook *before = current;

    current = hook;
    return before;
}

bool cf_cancelled(void)
{
    return current && current->cancelled && current->cancelled(current->context);
}

int cf_cancel_check(cf_error *err)
{
    return cf_cancelled() ? cf_fail(err, -EINTR, "interrupted") : 0;
}

bool cf_cancel_wait(const char *holder, int64_t milliseconds)
{
    return cf_cancelled() || (current && current->waiting &&
                              current->waiting(current->context, holder, milliseconds));
}
