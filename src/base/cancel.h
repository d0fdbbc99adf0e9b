/* Cancellation: whoever starts a piece of work on a thread may ask to be polled, and waits and
 * long loops on that thread then fail with -EINTR once it says so. Tasks of the pool are short and
 * are not polled. */
#ifndef CF_CANCEL_H
#define CF_CANCEL_H
#include "src/base/error.h"

/* Either function may be NULL. Both are called on the watched thread alone. */
typedef struct cf_cancel_hook {
    bool (*cancelled)(void *context);
    /* Called 20 times a second during a wait for a lock, with who has it and how long the wait has
     * lasted. Returning true gives up, as if cancelled. */
    bool (*waiting)(void *context, const char *holder, int64_t milliseconds);
    void *context;
} cf_cancel_hook;

/* Sets this thread's hook, or none for NULL, and returns the one before, to be put back. */
const cf_cancel_hook *cf_cancel_set(const cf_cancel_hook *hook);
bool cf_cancelled(void);
/* Returns 0, or -EINTR if the work is cancelled. */
int cf_cancel_check(cf_error *err);
/* Whether to give up a wait. */
bool cf_cancel_wait(const char *holder, int64_t milliseconds);
#endif
