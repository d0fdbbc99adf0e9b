#include "fs/fuse/interrupt.h"

#include <errno.h>
#include <stdio.h>

#include "fs/compat/process.h"
#include "src/base/cancel.h"

/* A writer whose turn lasts this long is taken to be slow or stopped. */
#define PATIENCE_MS 1500
/* Waiters are polled more often than this, so a stall is over when none has been. */
#define STALL_LAPSES (CF_SECOND / 4)
#define LOOK_EVERY (CF_SECOND / 5)

typedef struct watch {
    cf_cancel_hook hook;
    fuse_req_t req;
    bool holds_directory, gave_way;
    int64_t next_look;
    cf_idset blocked; /* threads, at the last look */
    char holder[128];
} watch;

static _Thread_local watch watched;

/* The kernel reports every signal alike, and a timer or a child's exit must not cost a write. */
static bool is_cancelled(void *context)
{
    const watch *w = context;
    pid_t thread = fuse_req_ctx(w->req)->pid;

    return w->gave_way ||
           (fuse_req_interrupted(w->req) && (!thread || cf_process_is_interrupted(thread)));
}

/* The daemon hears nothing of those who wait for the directory, so it looks for them. */
static bool others_wait(watch *w)
{
    if (!fuse_req_ctx(w->req)->pid)
        return true;
    if (cf_uptime() < w->next_look)
        return false;
    w->next_look = cf_uptime() + LOOK_EVERY;
    return cf_process_any_blocked(&w->blocked);
}

static bool gives_up(void *context, const char *holder, int64_t milliseconds)
{
    watch *w = context;
    cf_fs *fs = fuse_req_userdata(w->req);
    int64_t now = cf_uptime();

    if (milliseconds >= PATIENCE_MS)
        fs->stalled_until = now + STALL_LAPSES;
    if (w->holds_directory && now < fs->stalled_until && others_wait(w)) {
        snprintf(w->holder, sizeof w->holder, "%s", holder);
        w->gave_way = true;
    }
    /* A release has no caller, and its write must still count. */
    return is_cancelled(w) || (fuse_session_exited(fs->session) && fuse_req_ctx(w->req)->pid);
}

void cf_interrupt_watch(fuse_req_t req)
{
    watched = (watch){.hook = {is_cancelled, gives_up, &watched}, .req = req};
    cf_cancel_set(&watched.hook);
}

void cf_interrupt_hold_directory(void)
{
    watched.holds_directory = true;
}

int cf_interrupt_end(cf_request *request, int rc)
{
    cf_cancel_set(NULL);
    cf_idset_free(&watched.blocked);
    if (rc != -EINTR || !watched.gave_way)
        return rc;
    return cf_fail(&request->err, -EBUSY,
                   "%s is writing, and to wait for it would hold up others in this directory; "
                   "try again",
                   watched.holder);
}
